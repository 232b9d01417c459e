"""What a search adds to the strength of the `master` rule bases, and to the time of a decision."""

import time
from pathlib import Path
from unittest.mock import patch

from measure import report, run_parts, show

import expert
from expert.tools.statistics import match_score

EXAMPLE = Path(__file__).parent.parent / "examples" / "othello"
OTHELLO = f"{EXAMPLE / 'othello.py'}:Othello"
# Fixed budgets make the match repeatable. `equal_time` shows what they cost on this machine.
SEARCHING = f"{EXAMPLE / 'master.clp'}:search=32"
MCTS = "openspiel-mcts:simulations=2100"


def match(game, agent, opponent, opening, target=""):
    options = ("--games", 200, "--opening", opening, "--seed", 2026)
    agents = report("arena", game, agent, opponent, *options)["agents"]
    own = next(each for each in agents if each["name"] == agent)
    low, high = match_score(own["elo_low"]), match_score(own["elo_high"])
    counts = "-".join(str(own[each]) for each in ("wins", "draws", "losses"))
    result = f"{own['score']:.1%} ({low:.1%} to {high:.1%}), {counts}"
    show(f"{Path(game).name}: {Path(agent).name} v {opponent}", result, target)


def cpu_seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def states_of_games(agent, games):
    """Those of some games of the agent against itself."""
    game = agent.game
    states = []
    for seed in range(games):
        state = game.start()
        while game.moves(state):
            states.append(state)
            state = game.play(state, agent.pick(state, seed))
    return states


def overhead():
    """The time of a searched decision, over that of the ordinary decisions in it."""
    for game, name, games in (
        (OTHELLO, "master", 1),
        ("openspiel:othello", EXAMPLE / "master.clp", 1),
        ("connect4", "master", 3),
        ("quarto", "master", 3),
        ("quarto", "risky", 10),
        ("tictactoe", "one-step", 200),
    ):
        agent = expert.load_agent(game, f"{name}:search=30")
        whole, runs = time_of_searches(agent, states_of_games(expert.load_agent(game, name), games))
        added = whole - sum(runs)
        figure = f"{added / sum(runs):.1%}, {added / len(runs) * 1e6:.0f} µs a position"
        show(f"{Path(game).name}: what the search adds to {Path(name).stem}", figure, "10%")


def time_of_searches(agent, states):
    (stage,) = agent.rule_stages
    run = stage.run
    runs = []

    def timed_run(*arguments, **keywords):
        started = time.perf_counter()
        outcome = run(*arguments, **keywords)
        runs.append(time.perf_counter() - started)
        return outcome

    with patch.object(stage, "run", timed_run):
        return sum(agent.decide_state(state).seconds for state in states), runs


def explaining():
    for game in (OTHELLO, "connect4", "quarto"):
        agent = expert.load_agent(game, "master:search=30")
        states = states_of_games(expert.load_agent(game, "master"), 1)[::3]
        agent.explain_state(states[0])
        deciding = sum(cpu_seconds(agent.decide_state, state) for state in states)
        explained = sum(cpu_seconds(agent.explain_state, state) for state in states)
        show(f"{Path(game).name}: explaining, over deciding", f"{explained / deciding:.1f} times")


def equal_time():
    states = states_of_games(expert.load_agent("openspiel:othello", EXAMPLE / "master.clp"), 2)
    for words in (SEARCHING, MCTS):
        agent = expert.load_agent("openspiel:othello", words)
        seconds = sum(cpu_seconds(agent.decide_state, state) for state in states) / len(states)
        show(f"a move of {Path(words).name}", f"{seconds:.2f} s", "0.2 s")


def othello():
    match(OTHELLO, "master:search=10", "master", 4, "85%")


def mcts():
    match("openspiel:othello", SEARCHING, MCTS, 2, "75%")


def quarto():
    match("quarto", "master:search=60", "alphabeta:depth=4", 0, "55%")


def connect4():
    for agent in ("master", "master:search=30"):
        match("connect4", agent, "alphabeta:depth=8", 4)


if __name__ == "__main__":
    run_parts(overhead, explaining, equal_time, othello, mcts, quarto, connect4)
