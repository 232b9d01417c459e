"""Fit the network with scikit-learn, and compare layer sizes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from expert.lab.train.examples import Example
from expert.lab.train.supervised import Structure, TrainingReport, TrainingTask

from .mlp import Layers, Matrix, Mlp, forward

_STRUCTURES = ("16", "32", "64", "128", "256", "64x64")
_SEEDS = 3
_TRAINING_FRACTIONS = (0.1, 0.25, 0.5)
_BATCH = 64


class _Table(NamedTuple):
    inputs: Matrix
    optimal: NDArray[np.bool_]
    legal: NDArray[np.bool_]

    def picks(self, probabilities: Matrix) -> NDArray[Any]:
        return np.where(self.legal, probabilities, -1).argmax(axis=1)  # type: ignore[no-any-return]

    def error_of(self, picks: NDArray[Any]) -> float:
        return float(1 - self.optimal[np.arange(len(picks)), picks].mean())

    def error(self, layers: Layers) -> float:
        """Return the fraction of positions in which the move played is not optimal."""
        return self.error_of(self.picks(forward(layers, self.inputs)))


class _Fitter:
    def __init__(self, network: Mlp, epochs: int, task: TrainingTask) -> None:
        self.network = network
        self.epoch_count = epochs
        self.task = task
        if not network.layers:
            examples = task.split.training
            names = {name for each in examples for name in network.game.input_features(each.state)}
            network.inputs = {name: n for n, name in enumerate(sorted(names))}
            moves = {move for part in task.split for each in part for move in each.values}
            network.outputs = {move: n for n, move in enumerate(sorted(moves))}
        self.training, self.validation, self.test = map(self._table, task.split)
        self.done = 0
        fits = len(_STRUCTURES) * _SEEDS + len(_TRAINING_FRACTIONS) + 1 if task.sweep else 1
        self.total = fits * epochs

    def _table(self, examples: Sequence[Example]) -> _Table:
        outputs = self.network.outputs
        return _Table(
            self.network.encode([each.state for each in examples]),
            np.array(
                [[each.values.get(move) == each.value for move in outputs] for each in examples]
            ),
            np.array([[move in each.values for move in outputs] for each in examples]),
        )

    def epochs(
        self, hidden: str, seed: int, rows: NDArray[Any] | slice, start: Layers
    ) -> Iterator[Layers]:
        inputs, optimal = self.training.inputs[rows], self.training.optimal[rows].astype(int)
        model = MLPClassifier(
            [int(size) for size in hidden.split("x")],
            alpha=0.003,
            batch_size=min(_BATCH, len(inputs)),
            learning_rate_init=0.005,
            random_state=np.random.RandomState(seed % 2**32),
        )
        for epoch in range(self.epoch_count):
            model.partial_fit(inputs, optimal, classes=np.arange(optimal.shape[1]))
            # The saved weights can go in only after the first epoch has created the arrays.
            for saved, current in zip(
                start if epoch == 0 else (), zip(model.coefs_, model.intercepts_)
            ):
                current[0][:], current[1][:] = saved
            self.done += 1
            self.task.progress(self.done, self.total)
            yield [(w.copy(), b.copy()) for w, b in zip(model.coefs_, model.intercepts_)]

    def best(self, hidden: str, seed: int, rows: NDArray[Any] | slice) -> Layers:
        """Return the layers from the epoch with the lowest validation error."""
        return min(self.epochs(hidden, seed, rows, []), key=self.validation.error)

    def rows_of_classes(self, fraction: float, seed: int) -> NDArray[Any]:
        keys = np.array([each.key for each in self.task.split.training])
        classes = np.random.default_rng(seed % 2**32).permutation(np.unique(keys))
        return np.isin(keys, classes[: max(1, int(fraction * len(classes)))])

    def structure(self, hidden: str) -> Structure:
        """Measure one choice of layer sizes, fitting each seed on its own 90% of the classes.

        Bias is the error of the ensemble of all seeds. Variance is how often a single seed picks a
        different move from the ensemble, and that changes the outcome.
        """
        seeds = range(self.task.seed, self.task.seed + _SEEDS)
        rows = [self.rows_of_classes(0.9, seed) for seed in seeds]
        fitted = [self.best(hidden, seed, part) for seed, part in zip(seeds, rows)]
        table, index = self.validation, np.arange(len(self.validation.inputs))
        probabilities = [forward(layers, table.inputs) for layers in fitted]
        ensemble = table.picks(np.mean(probabilities, axis=0))
        differs = [
            table.optimal[index, table.picks(c)] != table.optimal[index, ensemble]
            for c in probabilities
        ]
        subset = (_Table(*(column[part] for column in self.training)) for part in rows)
        return Structure(
            hidden,
            sum(weights.size + biases.size for weights, biases in fitted[0]),
            float(np.mean([part.error(layers) for part, layers in zip(subset, fitted)])),
            float(np.mean([table.error(layers) for layers in fitted])),
            table.error_of(ensemble),
            float(np.mean(differs)),
        )


def fit(network: Mlp, hidden: str, epochs: int, task: TrainingTask) -> TrainingReport:
    """Train the network in place. After Ctrl-C, it keeps the best epoch so far."""
    fitter, interrupted = _Fitter(network, epochs, task), True
    structures, by_size, by_epoch = list[Structure](), [], []
    best_error = fitter.validation.error(network.layers) if network.layers else 2.0
    # For matrices this small, extra threads cost more than they save.
    with threadpool_limits(1), suppress(KeyboardInterrupt):
        if task.sweep:
            structures += map(fitter.structure, _STRUCTURES)
            hidden = min(structures, key=lambda each: each.validation_error).hidden
            for fraction in _TRAINING_FRACTIONS:
                rows = fitter.rows_of_classes(fraction, task.seed)
                layers = fitter.best(hidden, task.seed, rows)
                subset = _Table(*(column[rows] for column in fitter.training))
                by_size.append(
                    (int(rows.sum()), subset.error(layers), fitter.validation.error(layers))
                )
        for layers in fitter.epochs(hidden, task.seed, slice(None), network.layers):
            by_epoch.append((fitter.training.error(layers), fitter.validation.error(layers)))
            if by_epoch[-1][1] < best_error:
                best_error, network.layers = by_epoch[-1][1], layers
        interrupted = False
    if not network.layers:
        raise KeyboardInterrupt
    errors = [
        table.error(network.layers) for table in (fitter.training, fitter.validation, fitter.test)
    ]
    if by_size:
        by_size.append((len(task.split.training), errors[0], errors[1]))
    test = fitter.test
    at_random = float(((test.optimal & test.legal).sum(axis=1) / test.legal.sum(axis=1)).mean())
    sizes = [len(part) for part in task.split]
    return TrainingReport(
        hidden,
        sizes,
        1 - errors[0],
        1 - errors[1],
        1 - errors[2],
        at_random,
        structures,
        by_epoch,
        by_size,
        interrupted,
    )
