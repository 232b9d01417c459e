"""Strategies that `suggest` and `tune` learn with no solver, against OpenSpiel's MCTS.

Name some tasks to run only those. The matches use a seed that no fit uses.
"""

import sys
from pathlib import Path

from measure import report, scratch_file, show, timed

from expert.tools.statistics import match_score

MASTER = Path(__file__).parent.parent / "examples" / "othello" / "master.clp"
# The seconds for suggest, and the number of games against each number of simulations.
TASKS = {
    "othello": (420, {100: 100}),
    "breakthrough": (420, {1000: 60}),
    "checkers": (150, {100: 60}),
    "clobber": (60, {100: 200, 1000: 100}),
}


def match(game, rules, simulations, games):
    words = "--opening", 2, "--games", games, "--seed", 2026
    own = report("arena", game, rules, f"openspiel-mcts:simulations={simulations}", *words)
    own = next(each for each in own["agents"] if each["name"] == str(rules))
    low, high = match_score(own["elo_low"]), match_score(own["elo_high"])
    result = f"{own['score']:.1%} ({low:.1%} to {high:.1%}) in {games} games"
    show(f"  against {simulations} simulations", result)


def suggested(name):
    game, (seconds, matches), out = f"openspiel:{name}", TASKS[name], scratch_file("s.clp")
    words = "--out", out, "--seconds", seconds, "--max-rules", 14
    told, taken = timed(report, "suggest", game, *words)
    show(f"suggest {game}", f"{len(told['rules'])} rules, {told['played']} games, {taken:.0f} s")
    print("  " + ", ".join(each["name"] for each in told["rules"]))
    for simulations, games in matches.items():
        match(game, out, simulations, games)


if __name__ == "__main__":
    for task in sys.argv[1:] or [*TASKS, "master"]:
        if task == "master":
            show("Othello's master", "")
            match("openspiel:othello", MASTER, 1000, 100)
        else:
            suggested(task)
