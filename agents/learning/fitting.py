"""Fit the network with scikit-learn, and compare layer sizes."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from expert.lab.train import Structure, TrainingReport, TrainingTask

from .batches import Batch, batch, name_columns
from .mlp import Layers, Mlp

_STRUCTURES = ("16", "32", "64", "128", "256", "64x64")
_SEEDS = 3
_TRAINING_FRACTIONS = (0.1, 0.25, 0.5)
_ROWS_PER_STEP = 64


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
    fitter, interrupted = _Fitter(network, epochs, task), True
    structures, by_size, by_epoch = list[Structure](), [], []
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
                best_error, network.layers = by_epoch[-1][1], layers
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
