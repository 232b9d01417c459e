"""Labelled positions as matrices, in the shape that each form of network learns from."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expert.lab.fit.examples import Example, Split

from .mlp import BoardMlp, Layers, Matrix, Mlp, MoveMlp, forward


class Batch(ABC):
    """`optimal`, `legal` and the probabilities have a row for each position."""

    optimal: NDArray[np.bool_]
    legal: NDArray[np.bool_]

    @abstractmethod
    def probabilities(self, layers: Layers) -> Matrix: ...

    @abstractmethod
    def inputs_and_targets(self) -> tuple[Matrix, NDArray[Any]]: ...

    def is_optimal(self, probabilities: Matrix) -> NDArray[np.bool_]:
        """Return, for each position, whether the move played is optimal."""
        picks = np.where(self.legal, probabilities, -1).argmax(axis=1)
        return np.asarray(self.optimal[np.arange(len(picks)), picks])

    def error(self, layers: Layers) -> float:
        """Return the fraction of positions in which the move played is not optimal."""
        return float(1 - self.is_optimal(self.probabilities(layers)).mean())


class BoardBatch(Batch):
    """One row of inputs for each position."""

    def __init__(self, network: BoardMlp, examples: Sequence[Example]) -> None:
        moves = network.outputs
        self.inputs = network.encode([each.state for each in examples])
        self.optimal = np.array(
            [[e.values.get(move) == e.value for move in moves] for e in examples]
        )
        self.legal = np.array([[move in each.values for move in moves] for each in examples])

    def probabilities(self, layers: Layers) -> Matrix:
        return forward(layers, self.inputs)

    def inputs_and_targets(self) -> tuple[Matrix, NDArray[Any]]:
        return self.inputs, self.optimal.astype(int)


class MoveBatch(Batch):
    """One row of inputs for each legal move of each position."""

    def __init__(self, network: MoveMlp, examples: Sequence[Example]) -> None:
        self.inputs = np.vstack([network.encode(e.state, list(e.values)) for e in examples])
        counts = np.array([len(each.values) for each in examples])
        self.legal = np.arange(counts.max()) < counts[:, None]
        self.optimal = np.zeros_like(self.legal)
        self.optimal[self.legal] = [v == e.value for e in examples for v in e.values.values()]

    def probabilities(self, layers: Layers) -> Matrix:
        probabilities = np.zeros(self.legal.shape)
        probabilities[self.legal] = forward(layers, self.inputs)[:, 0]
        return probabilities

    def inputs_and_targets(self) -> tuple[Matrix, NDArray[Any]]:
        # Where all moves are equal, as in a lost position, even a blunder is labelled optimal.
        has_mistake = (self.legal != self.optimal).any(axis=1)
        rows = np.repeat(has_mistake | ~has_mistake.any(), self.legal.sum(axis=1))
        return self.inputs[rows], self.optimal[self.legal][rows].astype(int)


def batch(network: Mlp, examples: Sequence[Example]) -> Batch:
    if isinstance(network, MoveMlp):
        return MoveBatch(network, examples)
    assert isinstance(network, BoardMlp)
    return BoardBatch(network, examples)


def name_columns(network: Mlp, split: Split) -> None:
    """Give a blank network an input for each feature that occurs in training, and its outputs."""
    names = set[str]()
    if isinstance(network, MoveMlp):
        for each in split.training:
            names.update(*network.features(each.state, list(each.values)))
    else:
        assert isinstance(network, BoardMlp)
        for each in split.training:
            names.update(network.game.input_features(each.state))
        moves = {move for part in split for each in part for move in each.values}
        network.outputs = {move: n for n, move in enumerate(sorted(moves))}
    network.inputs = {name: n for n, name in enumerate(sorted(names))}
