"""A neural network taught by the solver. It plays with numpy alone."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from expert import Advice, Game
from expert.support.errors import UsageError
from expert.support.extras import require

from .learning.modelfile import Arrays, Trained, pack_texts, unpack_texts
from .options import Count

if TYPE_CHECKING:
    from expert.lab.train.supervised import Lesson, Study

Matrix = NDArray[np.floating[Any]]
Layers = list[tuple[Matrix, Matrix]]


class Settings(Struct, frozen=True):
    hidden: str = "128"  # the sizes of the hidden layers, as in 64x64
    epochs: int = 150


class Network(Trained[Settings]):
    """A neural network that has learned from the solver which moves are optimal."""

    name = "network"

    def __init__(
        self,
        game: Game[Any],
        model: Path | None = None,
        blank: bool = False,
        hidden: str | None = None,
        epochs: Count | None = None,
    ) -> None:
        if hidden and not re.fullmatch(r"[1-9]\d{0,3}(x[1-9]\d{0,3}){0,5}", hidden):
            raise UsageError("hidden gives the layer sizes, as in 128 or 64x64")
        self.inputs: dict[str, int] = {}
        self.outputs: dict[str, int] = {}
        self.layers: Layers = []
        super().__init__(game, model, blank, Settings(hidden or "128"), epochs=epochs)
        if hidden and hidden != self.settings.hidden:
            raise UsageError(f"this model has hidden={self.settings.hidden}, which cannot change")

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        if not self.layers:
            return Advice(moves, note="it has not been trained")
        chances = forward(self.layers, self.encode([state]))[0]
        values = {m: float(chances[self.outputs[m]]) if m in self.outputs else 0.0 for m in moves}
        best = max(values.values())
        note = f"it is optimal with probability {best:.2f}"
        return Advice([move for move in moves if values[move] == best], values, note)

    def study(self, lesson: "Lesson") -> "Study":
        require("sklearn", "learn")
        from .learning.fitting import study

        return study(self, lesson)

    def encode(self, states: Sequence[Any]) -> Matrix:
        rows = np.zeros((len(states), len(self.inputs)))
        for row, state in zip(rows, states):
            names = self.inputs.keys() & self.game.input_features(state)
            row[[self.inputs[name] for name in names]] = 1
        return rows

    def _to_arrays(self) -> Arrays:
        arrays: dict[str, Any] = {
            "inputs": pack_texts(list(self.inputs)),
            "outputs": pack_texts(list(self.outputs)),
        }
        for number, (weights, biases) in enumerate(self.layers):
            arrays[f"weights{number}"] = weights.astype(np.float32)
            arrays[f"biases{number}"] = biases.astype(np.float32)
        return arrays

    def _from_arrays(self, arrays: Arrays) -> None:
        self.inputs = {name: n for n, name in enumerate(unpack_texts(arrays["inputs"]))}
        self.outputs = {name: n for n, name in enumerate(unpack_texts(arrays["outputs"]))}
        count = self.settings.hidden.count("x") + 2
        self.layers = [(arrays[f"weights{n}"], arrays[f"biases{n}"]) for n in range(count)]
        trial = forward(self.layers, self.encode([self.game.start()]))
        if trial.shape != (1, len(self.outputs)) or not np.isfinite(trial).all():
            raise ValueError("the layers do not fit together")


def forward(layers: Layers, rows: Matrix) -> Matrix:
    for weights, biases in layers[:-1]:
        rows = np.maximum(0, rows @ weights + biases)
    logits = rows @ layers[-1][0] + layers[-1][1]
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))  # type: ignore[no-any-return]
