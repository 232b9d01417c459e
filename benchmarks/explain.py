"""The cost of recording and explaining a decision, against that of making it."""

import resource
from random import Random

from measure import medians, scratch_file, show

import expert
from expert.engine.votes import Scorecard

THREATS = "; include: threats\n(defrule w (win (side me) (square ?s)) => (choose ?s))"


def saved(name, text):
    path = scratch_file(name)
    path.write_text(text)
    return path


def states_of(game, count, most_moves):
    rng, states = Random(0), []
    while len(states) < count:
        state = game.start()
        for _ in range(rng.randrange(most_moves)):
            state = game.play(state, rng.choice(game.moves(state))) if game.moves(state) else state
        states += [state] if game.moves(state) else []
    return states


def compare(title, agent, states):
    decide, record, explain = medians(
        lambda: [agent.decide_state(state).move for state in states],
        lambda: [agent.record(state).decision.move for state in states],
        lambda: [agent.explain_state(state).move for state in states],
    )
    each = f"{decide / len(states) * 1e6:,.0f} us"
    show(f"recorded / decide ({each}), {title}", f"{record / decide:.1f}", "at most 5")
    show(f"explain / decide, {title}", f"{explain / decide:.1f}", "at most 25")


def shipped():
    for game, name, count, most_moves in [
        ("tictactoe", "classic", 300, 8),
        ("tictactoe", "perfect", 200, 8),
        ("connect4", "tactics", 50, 30),
        ("quarto", "master", 50, 26),
    ]:
        agent = expert.load_agent(game, name)
        compare(name, agent, states_of(agent.game, count, most_moves))


def scorecard():
    """As tuning uses it: from the votes of a run that is not recorded."""
    agent = expert.load_agent("connect4", "master")
    (stage,), game = agent.rule_stages, agent.game
    states = states_of(game, 50, 30)

    def with_scorecard(state):
        outcome = stage.run(state, game.moves(state), 0)
        return Scorecard(outcome.votes, outcome.chosen)

    decide, scored = medians(
        lambda: [agent.decide_state(state) for state in states],
        lambda: list(map(with_scorecard, states)),
    )
    show("scorecard / decide, Connect Four's master", f"{scored / decide:.2f}", "at most 1.1")


def large_board():
    game = saved("game.yaml", "rows: 26\ncolumns: 26\nk: 5")
    agent = expert.load_agent(game, saved("threats.clp", THREATS))
    compare("26 by 26", agent, states_of(agent.game, 3, 120))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    show("peak memory of the process, 26 by 26", f"{peak:.0f} MB", "under 300 MB")


def growth_with_or():
    bridge = expert.Bridge("(defrule r (or (a ?x) (b ?x)) => (assert (c ?x)))")
    few, many = ([("a", n) for n in range(count)] for count in (100, 1000))
    short, long = medians(lambda: bridge.explain(few), lambda: bridge.explain(many))
    show("explain with `or`: 1,000 facts / 100 facts", f"{long / short:.1f}", "at most 15")


if __name__ == "__main__":
    large_board()
    shipped()
    scorecard()
    growth_with_or()
