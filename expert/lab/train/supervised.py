"""The interface of learners that train on the solver's labels instead of playing games."""

from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from msgspec import Struct

from expert.lab.labels.examples import Split
from expert.lab.outputs import plot
from expert.support.long_work import Progress
from expert.support.writing import Output


class TrainingTask(NamedTuple):
    split: Split
    seed: int
    sweep: bool
    progress: Progress


class Structure(Struct, frozen=True):
    hidden: str
    parameters: int
    training_error: float
    validation_error: float
    bias: float
    variance: float


class TrainingReport(Struct, frozen=True):
    """The result of training. Each `*_optimal` is the fraction of positions played optimally."""

    hidden: str
    positions: list[int]  # These are the sizes of the training, validation and test sets.
    training_optimal: float
    validation_optimal: float
    test_optimal: float
    random_optimal: float  # This is the baseline of random legal moves on the test set.
    structures: list[Structure]
    errors_by_epoch: list[tuple[float, float]]  # training, validation
    errors_by_size: list[tuple[int, float, float]]
    interrupted: bool

    def write_plot(self, out: Output) -> None:
        with plot(out, 3 if self.errors_by_size else 1) as (by_epoch, *others):
            by_epoch.plot(self.errors_by_epoch, label=["training", "validation"])
            by_epoch.set(xlabel="epoch", ylabel="share of moves not optimal", title=self.hidden)
            if others:
                by_size, by_structure = others
                sizes, *errors = zip(*self.errors_by_size)
                for label, column in zip(("training", "validation"), errors):
                    by_size.plot(sizes, column, "o-", label=label)
                by_size.set(xlabel="training positions", title=self.hidden)
                names = [f"{each.hidden}\n{each.parameters:,}" for each in self.structures]
                for field in ("training_error", "validation_error", "bias", "variance"):
                    values = [getattr(each, field) for each in self.structures]
                    by_structure.plot(names, values, "o-", label=field.replace("_", " "))
                by_structure.set(xlabel="hidden layers, and parameters")
            for axes in (by_epoch, *others):
                axes.legend()


@runtime_checkable
class SupervisedLearner(Protocol):
    model: Path | None

    def fit(self, task: TrainingTask) -> TrainingReport: ...

    def save(self, path: Path) -> None: ...
