"""Rules, search and learners side by side, and what training costs."""

import json
import os
from pathlib import Path

from measure import report, run_parts, scratch_file, show, show_match, show_rule_counts, timed

from expert.tools.statistics import wilson

TEST_SEED = 2024  # No setting was chosen on these games.
# For each game: the opponent, the agents that need no training, and the learners.
FIELDS = {
    "tictactoe": (
        "random",
        ["perfect", "classic", "alphabeta", "mcts"],
        ["menace", "qlearning", "network"],
    ),
    "quarto": (
        "naive",
        ["alphabeta:depth=3", "mcts:simulations=200"],
        ["qlearning"],
    ),
    "connect4": (
        "shortest-win",
        ["tactics", "alphabeta", "mcts:simulations=200"],
        ["qlearning"],
    ),
}


def trained(game, learner, seed=0):
    """The words for the learner with its new model."""
    model = scratch_file("model.npz")
    before = os.times()
    told, taken = timed(report, "train", game, learner, "--out", model, "--seed", seed)
    cpu = sum(os.times()[2:4]) - sum(before[2:4])  # the children's user and system time
    cost = f"{taken:.0f} s, {cpu:.0f} s of CPU, {model.stat().st_size / 1000:.0f} kB"
    show(f"{Path(game).name}: training {learner}", cost)
    if "test_optimal" in told:
        shares = f"{told['test_optimal']:.1%}, {told['random_optimal']:.1%}"
        show("  optimal in test positions, and a random move", shares)
    return f"{learner.partition(':')[0]}:model={model}"


def comparison():
    for game, (opponent, ready, learners) in FIELDS.items():
        for agent in ready:
            show_rule_counts(game, agent)
            show_match(game, agent, opponent, 100)
        for learner in learners:
            show_match(game, trained(game, learner), opponent, 100)


def show_wins(game, agent, opponent, games, target="", opening=0):
    """Show a match's result with its interval, and return its games."""
    saved = scratch_file("games.jsonl")
    words = ["--games", games, "--seed", TEST_SEED, "--opening", opening, "--save", saved]
    (pairing,) = report("arena", game, agent, opponent, *words)["pairings"]
    shares = " ".join(f"{100 * pairing[key] / games:.1f}" for key in ("wins", "draws", "losses"))
    wins = wilson(pairing["wins"], games)
    what = f"  v {opponent}, {games} games, {opening} random moves first"
    show(what, f"{shares} %, wins {wins.low:.1%} to {wins.high:.1%}", target)
    return [json.loads(line) for line in saved.read_text().splitlines()]


def replies():
    """How much of `qlearning`'s strength is the search of the opponent's replies."""
    for game in ("connect4", f"{Path(__file__).with_name('one_ply.py')}:ConnectFour"):
        show_wins(game, trained(game, "qlearning"), "shortest-win", 1000)


def quarto_table():
    agent = trained("quarto", "qlearning:form=table")
    games = show_wins("quarto", agent, "random", 4000, "60% wins")
    for what, is_short in (("within six placements", True), ("later", False)):
        part = [each for each in games if (len(each["moves"]) <= 12) == is_short]
        winners = [each["players"][each["winner"]] for each in part if each["winner"] is not None]
        losses = winners.count("random")
        show(f"    games won and lost {what}", f"{len(winners) - losses}, {losses}")
    show_wins("quarto", agent, "naive", 1000)
    show("quarto: a blank table", "")
    show_wins("quarto", "qlearning:form=table,blank=true", "random", 4000)


def networks():
    for game, opponent in (("quarto", "naive"), ("connect4", "shortest-win")):
        agent = trained(game, "network")
        show_wins(game, agent, "random", 1000, "90% wins")
        for opening in (0, 4):
            show_wins(game, agent, opponent, 1000, "a score of 50%", opening)


def menace_proofs():
    for seed in range(5):
        told = report("verify", "tictactoe", "--agent", trained("tictactoe", "menace", seed))
        figure = f"{told['optimal']}, {told['never_loses']}"
        show(f"  seed {seed}: optimal positions, and never loses", figure, "True")


if __name__ == "__main__":
    run_parts(comparison, replies, quarto_table, networks, menace_proofs)
