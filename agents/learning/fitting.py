"""Turn labelled positions into matrices, fit networks with scikit-learn, and compare them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from expert.tools.fit.examples import Example, Split
from expert.tools.train import Structure, TrainingReport, TrainingTask

from .mlp import BoardMlp, Layers, Matrix, Mlp, MoveMlp, forward

_STRUCTURES = ("16", "32", "64", "128", "256", "64x64")
_SEEDS = 3
_TRAINING_FRACTIONS = (0.1, 0.25, 0.5)
_ROWS_PER_STEP = 64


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


class _Fitter:
    def __init__(self, network: Mlp, epochs: int, task: TrainingTask) -> None:
        self.network = network
        self.epoch_count = epochs
        self.task = task
        if not network.layers:
            name_columns(network, task.split)
        self.training, self.validation, self.test = (batch(network, part) for part in task.split)
        self.done = 0
        fits = len(_STRUCTURES) * _SEEDS + len(_TRAINING_FRACTIONS) + 1 if task.sweep else 1
        self.total = fits * epochs

    def epochs(self, hidden: str, seed: int, part: Batch, start: Layers) -> Iterator[Layers]:
        inputs, optimal = part.inputs_and_targets()
        classes = np.arange(optimal.shape[1] if optimal.ndim > 1 else 2)
        model = MLPClassifier(
            [int(size) for size in hidden.split("x")],
            alpha=0.003,
            batch_size=min(_ROWS_PER_STEP, len(inputs)),
            learning_rate_init=0.005,
            random_state=np.random.RandomState(seed % 2**32),
        )
        for epoch in range(self.epoch_count):
            model.partial_fit(inputs, optimal, classes=classes)
            # The saved weights can go in only after the first epoch has created the arrays.
            for saved, current in zip(
                start if epoch == 0 else (), zip(model.coefs_, model.intercepts_)
            ):
                current[0][:], current[1][:] = saved
            self.done += 1
            self.task.progress(self.done, self.total)
            yield [(w.copy(), b.copy()) for w, b in zip(model.coefs_, model.intercepts_)]

    def best(self, hidden: str, seed: int, part: Batch) -> Layers:
        """Return the layers from the epoch with the lowest validation error."""
        return min(self.epochs(hidden, seed, part, []), key=self.validation.error)

    def some_classes(self, fraction: float, seed: int) -> Batch:
        examples = self.task.split.training
        classes = np.random.default_rng(seed % 2**32).permutation(sorted({e.key for e in examples}))
        kept = set(classes[: max(1, int(fraction * len(classes)))])
        return batch(self.network, [each for each in examples if each.key in kept])

    def structure(self, hidden: str) -> Structure:
        """Measure one choice of layer sizes, fitting each seed on its own 90% of the classes.

        Bias is the error of the ensemble of all seeds. Variance is how often a single seed picks a
        different move from the ensemble, and that changes the outcome.
        """
        seeds = range(self.task.seed, self.task.seed + _SEEDS)
        parts = [self.some_classes(0.9, seed) for seed in seeds]
        fitted = [self.best(hidden, seed, part) for seed, part in zip(seeds, parts)]
        validation = self.validation
        probabilities = [validation.probabilities(layers) for layers in fitted]
        ensemble = validation.is_optimal(np.mean(probabilities, axis=0))
        differs = [validation.is_optimal(each) != ensemble for each in probabilities]
        return Structure(
            hidden,
            sum(weights.size + biases.size for weights, biases in fitted[0]),
            float(np.mean([part.error(layers) for part, layers in zip(parts, fitted)])),
            float(np.mean([validation.error(layers) for layers in fitted])),
            float(1 - ensemble.mean()),
            float(np.mean(differs)),
        )


def fit(network: Mlp, hidden: str, epochs: int, task: TrainingTask) -> TrainingReport:
    """Train the network in place. After Ctrl-C, it keeps the best epoch so far."""
    fitter = _Fitter(network, epochs, task)
    interrupted = True
    structures = list[Structure]()
    by_size = []
    by_epoch = []
    best_error = fitter.validation.error(network.layers) if network.layers else 2.0
    # For matrices this small, extra threads cost more than they save.
    with threadpool_limits(1), suppress(KeyboardInterrupt):
        if task.sweep:
            structures += map(fitter.structure, _STRUCTURES)
            hidden = min(structures, key=lambda each: each.validation_error).hidden
            for fraction in _TRAINING_FRACTIONS:
                part = fitter.some_classes(fraction, task.seed)
                layers = fitter.best(hidden, task.seed, part)
                by_size.append(
                    (len(part.legal), part.error(layers), fitter.validation.error(layers))
                )
        for layers in fitter.epochs(hidden, task.seed, fitter.training, network.layers):
            by_epoch.append((fitter.training.error(layers), fitter.validation.error(layers)))
            if by_epoch[-1][1] < best_error:
                best_error = by_epoch[-1][1]
                network.layers = layers
        interrupted = False
    if not network.layers:
        raise KeyboardInterrupt
    errors = [
        part.error(network.layers) for part in (fitter.training, fitter.validation, fitter.test)
    ]
    if by_size:
        by_size.append((len(task.split.training), errors[0], errors[1]))
    test = fitter.test
    at_random = float(((test.optimal & test.legal).sum(axis=1) / test.legal.sum(axis=1)).mean())
    sizes = [len(part) for part in task.split]
    return TrainingReport(
        hidden=hidden,
        positions=sizes,
        training_optimal=1 - errors[0],
        validation_optimal=1 - errors[1],
        test_optimal=1 - errors[2],
        random_optimal=at_random,
        structures=structures,
        errors_by_epoch=by_epoch,
        errors_by_size=by_size,
        interrupted=interrupted,
    )
