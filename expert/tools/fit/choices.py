"""Read the priorities that rules give, and judge how likely they make the best moves."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from expert.engine.votes import Scorecard, total
from expert.games.game import History
from expert.play.agent import Agent

# For each move that `choose` and `avoid` leave, what each rule adds to its priority.
Priorities = Mapping[str, Mapping[str, float]]
Floats = NDArray[np.float64]
Scores = Floats  # A row for each position. A move that cannot be played has -inf.
HOPELESS = 0.02  # This much probability is given free, so that no one position dominates.


class Ranking(NamedTuple):
    """What an agent's rules make of a position."""

    best: Sequence[str]
    priorities: Priorities
    voters: set[str]  # The rules that voted.


def rank(
    agent: Agent,
    state: Any,
    history: History | None = None,
    moves: Sequence[str] | None = None,
    seed: int = 0,
) -> Ranking:
    """Run the agent's first rule base. Without a history, it starts with a fresh memory."""
    stage = agent.rule_stages[0]
    moves = moves or agent.game.moves(state)
    if history is None:
        outcome = stage.run(state, moves, seed)
    else:
        outcome = stage.run_in_game(state, moves, seed, history=history)
    card = Scorecard(outcome.votes, outcome.chosen)
    return Ranking(
        best=outcome.best,
        priorities=priorities_in(card),
        voters={str(vote.rule) for vote in outcome.votes},
    )


def priorities_in(card: Scorecard) -> Priorities:
    return {move: card.column(move) for move in card.contenders()}


def totals(priorities: Priorities) -> dict[str, float]:
    return {move: total(list(parts.values())) for move, parts in priorities.items()}


def softmax(scores: Scores, temperature: float) -> Scores:
    top = scores.max(axis=-1, keepdims=True)
    weights = np.exp((scores - np.where(np.isfinite(top), top, 0)) / temperature)
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1)  # type: ignore[no-any-return]


class Choices:
    """Labelled positions as arrays, with a row for each position and a column for each move."""

    def __init__(self, moves: Sequence[Sequence[str]], best: Iterable[Collection[str]]) -> None:
        self.moves = moves
        self.is_best = np.zeros((len(moves), max(map(len, moves))), bool)
        for row, (row_moves, good) in enumerate(zip(moves, best)):
            self.is_best[row, : len(row_moves)] = [move in good for move in row_moves]

    def scores(self, run: Iterable[Mapping[str, float]]) -> Scores:
        scores = np.full(self.is_best.shape, -np.inf)
        for row, (moves, priority) in enumerate(zip(self.moves, run)):
            scores[row, : len(moves)] = [priority.get(move, -np.inf) for move in moves]
        return scores

    def chance_of_best(self, scores: Scores, temperature: float) -> NDArray[Any]:
        return (softmax(scores, temperature) * self.is_best).sum(axis=1)  # type: ignore[no-any-return]

    def loss(self, scores: Scores, temperature: float) -> float:
        """The log loss of picking moves by softmax. Unlike a count of mistakes, it is smooth."""
        return float(-np.log(self.chance_of_best(scores, temperature) + HOPELESS).mean())

    def accuracy(self, scores: Scores) -> float:
        kept = scores == scores.max(axis=1, keepdims=True)
        return float(((kept & self.is_best).sum(axis=1) / kept.sum(axis=1)).mean())
