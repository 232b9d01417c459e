"""A neural network trained on the solver's labels. Playing needs only numpy."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from msgspec import Struct, structs

from expert import Advice, Game
from expert.support.errors import UsageError
from expert.support.extras import require

from . import Count
from .learning.mlp import BoardMlp, Mlp, MoveMlp, forward
from .learning.modelfile import Arrays, Trained, pack_texts, unpack_texts

if TYPE_CHECKING:
    from expert.tools.train import TrainingReport, TrainingTask

Form = Literal["board", "moves"]


class NetworkSettings(Struct, frozen=True):
    hidden: str = "128"  # the sizes of the hidden layers, as in 64x64
    epochs: int = 150
    form: Form = "board"  # Version 1 files have no other form, and do not name it.


class Network(Trained[NetworkSettings]):
    """A neural network that has learned from the solver which moves are optimal."""

    name = "network"

    def __init__(
        self,
        game: Game[Any],
        model: Path | None = None,
        blank: bool = False,
        hidden: str | None = None,
        epochs: Count | None = None,
        form: Form | None = None,
    ) -> None:
        if hidden and not re.fullmatch(r"[1-9]\d{0,3}(x[1-9]\d{0,3}){0,5}", hidden):
            raise UsageError("hidden gives the layer sizes, as in 128 or 64x64")
        start = game.start()
        describes_moves = game.move_features(start, game.moves(start)) is not None
        if form == "moves" and not describes_moves:
            raise UsageError(f"form=moves needs move_features, which {game.name} does not have")
        by_moves = form == "moves" if form else describes_moves and not game.fits_value_table()
        defaults = NetworkSettings(hidden or "128")
        if by_moves:  # It learns from every move of a position, so it needs fewer epochs.
            defaults = structs.replace(defaults, epochs=30, form="moves")
        self._mlp = _blank_mlp(game, defaults.form)
        super().__init__(game, model, blank, defaults, epochs=epochs)
        if form and form != self.settings.form:
            raise UsageError(f"this model has form={self.settings.form}, which cannot change")
        if hidden and hidden != self.settings.hidden:
            raise UsageError(f"this model has hidden={self.settings.hidden}, which cannot change")

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        mlp = self._mlp
        if not mlp.layers:
            return Advice(moves, note="it has not been trained")
        values = dict(zip(moves, mlp.probabilities(state, moves)))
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
        arrays: dict[str, Any] = {"inputs": pack_texts(list(mlp.inputs))}
        if isinstance(mlp, BoardMlp):
            arrays["outputs"] = pack_texts(list(mlp.outputs))
        for number, (weights, biases) in enumerate(mlp.layers):
            arrays[f"weights{number}"] = weights.astype(np.float32)
            arrays[f"biases{number}"] = biases.astype(np.float32)
        return arrays

    def _from_arrays(self, arrays: Arrays) -> None:
        mlp = self._mlp = _blank_mlp(self.game, self.settings.form)
        mlp.inputs = {name: n for n, name in enumerate(unpack_texts(arrays["inputs"]))}
        outputs = 1
        if isinstance(mlp, BoardMlp):
            mlp.outputs = {name: n for n, name in enumerate(unpack_texts(arrays["outputs"]))}
            outputs = len(mlp.outputs)
        count = self.settings.hidden.count("x") + 2
        mlp.layers = [(arrays[f"weights{n}"], arrays[f"biases{n}"]) for n in range(count)]
        probe = forward(mlp.layers, np.ones((1, len(mlp.inputs))))
        if probe.shape != (1, outputs) or not np.isfinite(probe).all():
            raise ValueError("the layers do not fit together")


def _blank_mlp(game: Game[Any], form: Form) -> Mlp:
    return MoveMlp(game) if form == "moves" else BoardMlp(game)
