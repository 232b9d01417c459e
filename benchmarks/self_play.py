"""Strategies that `suggest` learns with no solver, against OpenSpiel's MCTS.

Name some tasks to run only those. The matches use a seed that no fit uses.
"""

import sys

from measure import report, scratch_file, show, timed

from expert.tools.statistics import match_score

SECONDS = 420
# The simulations of the opponent, the number of games, and the score to reach.
TASKS = {"checkers": (100, 60, "70%"), "clobber": (100, 60, "60%"), "othello": (1000, 40, "85%")}


def match(game, rules, simulations, games, target):
    words = "--opening", 2, "--games", games, "--seed", 2026
    own = report("arena", game, rules, f"openspiel-mcts:simulations={simulations}", *words)
    own = next(each for each in own["agents"] if each["name"] == str(rules))
    low, high = match_score(own["elo_low"]), match_score(own["elo_high"])
    result = f"{own['score']:.1%} ({low:.1%} to {high:.1%}) in {games} games"
    show(f"  against {simulations} simulations", result, target)


def suggested(name):
    game = f"openspiel:{name}"
    out = scratch_file("s.clp")
    words = "--out", out, "--seconds", SECONDS, "--max-rules", 14
    told, taken = timed(report, "suggest", game, *words)
    show(f"suggest {game}", f"{len(told['rules'])} rules, {told['played']} games, {taken:.0f} s")
    print("  " + ", ".join(each["name"] for each in told["rules"]))
    show("  positions to search", told["positions"])
    match(game, out, *TASKS[name])


if __name__ == "__main__":
    for task in sys.argv[1:] or TASKS:
        suggested(task)
