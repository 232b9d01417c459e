"""A multilayer perceptron that scores each move from a game's input features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from expert import Game

Matrix = NDArray[np.floating[Any]]
Layers = list[tuple[Matrix, Matrix]]  # Each layer has weights and biases.


class Mlp:
    """The layers, with the column of each input feature and of each output move."""

    def __init__(self, game: Game[Any]) -> None:
        self.game = game
        self.inputs: dict[str, int] = {}
        self.outputs: dict[str, int] = {}
        self.layers: Layers = []

    def encode(self, states: Sequence[Any]) -> Matrix:
        rows = np.zeros((len(states), len(self.inputs)))
        for row, state in zip(rows, states):
            names = self.inputs.keys() & self.game.input_features(state)
            row[[self.inputs[name] for name in names]] = 1
        return rows

    def predict(self, states: Sequence[Any]) -> Matrix:
        """Return, for each state, the probability that each move is optimal."""
        return forward(self.layers, self.encode(states))


def forward(layers: Layers, rows: Matrix) -> Matrix:
    for weights, biases in layers[:-1]:
        rows = np.maximum(0, rows @ weights + biases)
    logits = rows @ layers[-1][0] + layers[-1][1]
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))  # type: ignore[no-any-return]
