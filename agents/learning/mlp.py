"""Multilayer perceptrons that score moves from a game's features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expert import Game

Matrix = NDArray[np.floating[Any]]
Layers = list[tuple[Matrix, Matrix]]  # Each layer has weights and biases.


class Mlp(ABC):
    """The layers, with the column of each input feature."""

    def __init__(self, game: Game[Any]) -> None:
        self.game = game
        self.inputs: dict[str, int] = {}
        self.layers: Layers = []

    @abstractmethod
    def probabilities(self, state: Any, moves: Sequence[str]) -> list[float]:
        """Return the probability that each move is optimal."""


class BoardMlp(Mlp):
    """Reads the whole board once, and has an output for each move."""

    def __init__(self, game: Game[Any]) -> None:
        super().__init__(game)
        self.outputs: dict[str, int] = {}

    def encode(self, states: Sequence[Any]) -> Matrix:
        rows = np.zeros((len(states), len(self.inputs)))
        for row, state in zip(rows, states):
            names = self.inputs.keys() & self.game.input_features(state)
            row[[self.inputs[name] for name in names]] = 1
        return rows

    def probabilities(self, state: Any, moves: Sequence[str]) -> list[float]:
        row = forward(self.layers, self.encode([state]))[0]
        return [float(row[self.outputs[move]]) if move in self.outputs else 0.0 for move in moves]


class MoveMlp(Mlp):
    """Reads the board as seen from one move, and has one output. All moves share the weights."""

    def features(self, state: Any, moves: Sequence[str]) -> list[list[str]]:
        return self.game.move_features(state, moves) or [[] for _ in moves]

    def encode(self, state: Any, moves: Sequence[str]) -> Matrix:
        rows = np.zeros((len(moves), len(self.inputs)), np.float32)
        for row, names in zip(rows, self.features(state, moves)):
            for name in names:
                if name in self.inputs:
                    row[self.inputs[name]] += 1
        return rows

    def probabilities(self, state: Any, moves: Sequence[str]) -> list[float]:
        # One row at a time, because in a batch, rounding could part moves that look the same.
        rows = self.encode(state, moves).astype(float)
        return [float(forward(self.layers, row[None])[0, 0]) for row in rows]


def forward(layers: Layers, rows: Matrix) -> Matrix:
    for weights, biases in layers[:-1]:
        rows = np.maximum(0, rows @ weights + biases)
    logits = rows @ layers[-1][0] + layers[-1][1]
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))  # type: ignore[no-any-return]
