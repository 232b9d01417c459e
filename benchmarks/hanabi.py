"""The score and the speed of Hanabi's `conventions`, on deals that had no part in tuning it."""

import json
from pathlib import Path

from measure import report, scratch_file, show

HANABI = f"{Path(__file__).parent.parent / 'examples' / 'hanabi' / 'hanabi.py'}:Hanabi"
SEED = 2025


def self_play(players, games, target=""):
    saved = scratch_file("games.jsonl")
    options = ("--games", games, "--seed", SEED, "--workers", 1, "--save", saved)
    (agent,) = report("arena", f"{HANABI}:{players}", "conventions", *options)["agents"]
    scores = [json.loads(line)["scores"][0] for line in saved.read_text().splitlines()]
    mean, what = agent["mean_score"], f"{players} players, {games} deals"
    speed = f"{agent['seconds_per_move'] * 1e3:.1f} ms"
    show(what, f"{mean:.2f} ± {agent['score_high'] - mean:.2f}, {speed}", target)
    counts = f"{scores.count(25)}, {scores.count(0)}, {agent['forfeits']}"
    show(f"{what}: perfect, lost, forfeited", counts)


if __name__ == "__main__":
    self_play(2, 1000, "at least 20, at most 20 ms")
    for players in (3, 4, 5):
        self_play(players, 200)
