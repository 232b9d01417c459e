"""The cost of recording and explaining a decision, against that of making it."""

import resource
from random import Random

from measure import medians, scratch_file, show

import expert
from expert.engine.votes import Scorecard
from expert.explain.screen import SCREEN_HEIGHT, explanation_on_screen

THREATS = "; include: threats\n(defrule w (win (side me) (square ?s)) => (choose ?s))"
# It builds the whole game tree as facts. Whoever takes the last stone wins.
NIM = """(deftemplate node (slot id) (slot stones) (slot value (default open)))
(defrule root (stones ?n) => (assert (node (id 1) (stones ?n))))
(defrule expand (node (id ?i) (stones ?n&:(> ?n 1)) (value open))
  => (assert (node (id (* 2 ?i)) (stones (- ?n 1))) (node (id (+ (* 2 ?i) 1)) (stones (- ?n 2))))
  (assert (children ?i (* 2 ?i) (+ (* 2 ?i) 1))))
(defrule leaf ?f <- (node (stones ?n&0|1) (value open)) => (modify ?f (value (- (* 2 ?n) 1))))
(defrule back-up (children ?i ?a ?b) ?f <- (node (id ?i) (value open))
  (node (id ?a) (value ?x&~open)) (node (id ?b) (value ?y&~open))
  => (modify ?f (value (- 0 (min ?x ?y)))))
(defrule win (node (id ?i&2|3) (value -1)) => (choose (- ?i 1)))
(defrule resign (node (id 1) (value -1)) (node (id 2) (value 1)) => (choose 1))
(defrule last-stone (stones 1) => (choose 1))"""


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


def compare(title, decide, explain):
    """`explain` gives explanations, whose unfired rules are probed only when they are shown."""
    once, *others = medians(
        decide,
        explain,
        lambda: [explanation_on_screen(each, SCREEN_HEIGHT) for each in explain()],
        lambda: [list(each.not_fired) for each in explain()],
    )
    explained, on_screen, whole = (each / once for each in others)
    each = f"{once / len(decide()) * 1e6:,.0f} us"
    show(f"explain / decide ({each}), {title}", f"{explained:.1f}", "at most 10")
    show(f"with the text of one screen, {title}", f"{on_screen:.1f}")
    show(f"with the reasons of all unfired rules, {title}", f"{whole:.1f}")


def compare_agent(title, agent, states):
    compare(
        title,
        lambda: [agent.decide_state(state) for state in states],
        lambda: [agent.explain_state(state) for state in states],
    )


def minimax_in_rules():
    bridge = expert.Bridge(NIM)
    facts, moves = [("stones", 16)], [1, 2]
    compare(
        "minimax in rules",
        lambda: [bridge.decide(facts, moves)],
        lambda: [bridge.explain(facts, moves)._explanation],
    )


def shipped():
    for game, name, count, most_moves in [
        ("tictactoe", "classic", 300, 8),
        ("tictactoe", "perfect", 200, 8),
        ("connect4", "tactics", 50, 30),
        ("quarto", "master", 50, 26),
    ]:
        agent = expert.load_agent(game, name)
        compare_agent(name, agent, states_of(agent.game, count, most_moves))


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
    compare_agent("26 by 26", agent, states_of(agent.game, 3, 120))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    show("peak memory of the process, 26 by 26", f"{peak:.0f} MB", "under 300 MB")


def growth_with_or():
    bridge = expert.Bridge("(defrule r (or (a ?x) (b ?x)) => (assert (c ?x)))")
    few, many = ([("a", n) for n in range(count)] for count in (100, 1000))
    short, long = medians(lambda: str(bridge.explain(few)), lambda: str(bridge.explain(many)))
    show("explain with `or`: 1,000 facts / 100 facts", f"{long / short:.1f}", "at most 15")


if __name__ == "__main__":
    large_board()
    shipped()
    minimax_in_rules()
    scorecard()
    growth_with_or()
