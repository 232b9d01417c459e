"""A neural network trained on the solver's labels. Playing needs only numpy."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct, structs

from expert import Advice, Game
from expert.support.errors import UsageError
from expert.support.extras import require

from .learning.mlp import Mlp
from .learning.modelfile import Arrays, Trained, pack_texts, unpack_texts
from .options import Count

if TYPE_CHECKING:
    from expert.lab.train.supervised import TrainingReport, TrainingTask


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
        self._mlp = Mlp(game)
        super().__init__(game, model, blank, Settings(hidden or "128"), epochs=epochs)
        if hidden and hidden != self.settings.hidden:
            raise UsageError(f"this model has hidden={self.settings.hidden}, which cannot change")

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        mlp = self._mlp
        if not mlp.layers:
            return Advice(moves, note="it has not been trained")
        probabilities = mlp.predict([state])[0]
        values = {
            m: float(probabilities[mlp.outputs[m]]) if m in mlp.outputs else 0.0 for m in moves
        }
        best = max(values.values())
        note = f"it is optimal with probability {best:.2f}"
        return Advice([move for move in moves if values[move] == best], values, note)

    def fit(self, task: "TrainingTask") -> "TrainingReport":
        require("sklearn", "learn")
        from .learning.fitting import fit

        report = fit(self._mlp, self.settings.hidden, self.settings.epochs, task)
        self.settings = structs.replace(self.settings, hidden=report.hidden)
        return report

    def _to_arrays(self) -> Arrays:
        mlp = self._mlp
        arrays: dict[str, Any] = {
            "inputs": pack_texts(list(mlp.inputs)),
            "outputs": pack_texts(list(mlp.outputs)),
        }
        for number, (weights, biases) in enumerate(mlp.layers):
            arrays[f"weights{number}"] = weights.astype(np.float32)
            arrays[f"biases{number}"] = biases.astype(np.float32)
        return arrays

    def _from_arrays(self, arrays: Arrays) -> None:
        mlp = self._mlp
        mlp.inputs = {name: n for n, name in enumerate(unpack_texts(arrays["inputs"]))}
        mlp.outputs = {name: n for n, name in enumerate(unpack_texts(arrays["outputs"]))}
        count = self.settings.hidden.count("x") + 2
        mlp.layers = [(arrays[f"weights{n}"], arrays[f"biases{n}"]) for n in range(count)]
        probe = mlp.predict([self.game.start()])
        if probe.shape != (1, len(mlp.outputs)) or not np.isfinite(probe).all():
            raise ValueError("the layers do not fit together")
