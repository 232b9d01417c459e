"""The strength of the two `master` rule bases, on a seed that had no part in tuning them."""

import time

from measure import report, run_parts, show, show_rule_counts

from expert.tools.statistics import match_score

SEED = 2026


def match(game, opponent, games, opening):
    options = ("--games", games, "--opening", opening, "--seed", SEED)
    master = report("arena", game, "master", opponent, *options)["agents"][0]
    low, high = match_score(master["elo_low"]), match_score(master["elo_high"])
    counts = "-".join(str(master[each]) for each in ("wins", "draws", "losses"))
    result = f"{master['score']:.1%} ({low:.1%} to {high:.1%}), {counts}"
    speed = f"{master['seconds_per_move'] * 1e3:.1f} ms"
    show(f"{game} master v {opponent}", f"{result}, {speed}")


def connect4():
    show_rule_counts("connect4", "master")
    for opponent in ("alphabeta:depth=4", "alphabeta:depth=6", "tactics"):
        match("connect4", opponent, 600, 4)


def quarto():
    show_rule_counts("quarto", "master")
    for opponent in ("alphabeta:depth=4", "block-risky"):
        match("quarto", opponent, 300, 0)


def review():
    started = time.perf_counter()
    points = report("review", "connect4", "--agent", "tactics", "--games", 100)["turning_points"]
    proved = f"{sum(each['proved'] for each in points)} of {len(points)} proved"
    show("review of 100 Connect Four games", f"{time.perf_counter() - started:.0f} s, {proved}")


if __name__ == "__main__":
    run_parts(connect4, quarto, review)
