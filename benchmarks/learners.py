"""Rules, search and learners side by side, and what training costs."""

from measure import report, scratch_file, show, show_match, timed

SMALL_NETWORK = "network:hidden=32,epochs=40"  # as shipped for the large games
# For each game: the opponent, the agents that need no training, and the learners.
FIELDS = {
    "tictactoe": (
        "random",
        ["perfect", "classic", "alphabeta", "mcts"],
        ["menace", "qlearning", "network"],
    ),
    "quarto": (
        "naive",
        ["master", "alphabeta:depth=3", "mcts:simulations=200"],
        ["qlearning", SMALL_NETWORK],
    ),
    "connect4": (
        "shortest-win",
        ["tactics", "alphabeta", "mcts:simulations=200"],
        ["qlearning", SMALL_NETWORK],
    ),
}


def trained(game, learner, seed=0):
    """The words for the learner with its new model."""
    model = scratch_file("model.npz")
    told, taken = timed(report, "train", game, learner, "--out", model, "--seed", seed)
    show(f"{game}: training {learner}", f"{taken:.0f} s, {model.stat().st_size / 1000:.0f} kB")
    if "test_optimal" in told:
        shares = f"{told['test_optimal']:.1%}, {told['random_optimal']:.1%}"
        show("  optimal in test positions, and a random move", shares)
    return f"{learner.partition(':')[0]}:model={model}"


def comparison():
    for game, (opponent, ready, learners) in FIELDS.items():
        for agent in ready:
            show_match(game, agent, opponent, 100)
        for learner in learners:
            show_match(game, trained(game, learner), opponent, 100)


def quarto_forms():
    for form in ("features", "table"):
        agent = trained("quarto", f"qlearning:form={form}")
        for opponent in ("random", "naive"):
            show_match("quarto", agent, opponent, 400)


def menace_proofs():
    for seed in range(5):
        told = report("verify", "tictactoe", "--agent", trained("tictactoe", "menace", seed))
        figure = f"{told['optimal']}, {told['never_loses']}"
        show(f"  seed {seed}: optimal positions, and never loses", figure, "True")


if __name__ == "__main__":
    comparison()
    quarto_forms()
    menace_proofs()
