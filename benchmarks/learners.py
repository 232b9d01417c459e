"""Rules, search and learners side by side, and what training costs."""

import tempfile
from pathlib import Path

from measure import report, show, show_match, timed

FIELDS = {
    "tictactoe": (
        "random",
        ["perfect", "classic", "alphabeta", "mcts", "menace", "qlearning", "network"],
    ),
    "quarto": (
        "naive",
        ["master", "alphabeta:depth=3", "mcts:simulations=200", "qlearning", "network"],
    ),
    "connect4": (
        "shortest-win",
        ["tactics", "alphabeta", "mcts:simulations=200", "qlearning", "network"],
    ),
}


def comparison():
    for game, (opponent, agents) in FIELDS.items():
        for agent in agents:
            show_match(game, agent, opponent, 100)


def training(game, learner, opponents):
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.npz")
        _, taken = timed(report, "train", game, learner, "--out", model)
        show(f"{game}: training {learner}", f"{taken:.0f} s, {model.stat().st_size / 1000:.0f} kB")
        for opponent in opponents:
            show_match(game, f"{learner.partition(':')[0]}:model={model}", opponent, 400)


if __name__ == "__main__":
    comparison()
    training("tictactoe", "menace", ["random"])
    for form in ("features", "table"):
        training("quarto", f"qlearning:form={form}", ["random", "naive"])
