"""Train a learner: by games, against itself or an opponent, or on the solver's labels."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple, Protocol, runtime_checkable

from msgspec import Struct

from expert.games.chance import play_out
from expert.games.game import Game, History
from expert.play.advisors import make_advisor
from expert.play.agent import Agent
from expert.play.stage import CurvePoint, Episode, Learner, TrainingStep
from expert.support.errors import UsageError
from expert.support.long_work import Progress, no_progress
from expert.support.seeds import derive_seed
from expert.support.writing import Output
from expert.tools.fit.examples import (
    Example,
    Labeller,
    Split,
    Unlabelled,
    label_states,
    opening_states,
    solvable_states,
    solver_judge,
    split,
)
from expert.tools.fit.judge import Judge
from expert.tools.outputs import plot

MODEL = "model"  # Its kind of output.
_MAX_CACHED = 100_000
_SAMPLES_PER_OPENING = 4
_Chooser = Callable[[Any, Sequence[str], Random], str]


class TrainOptions(Struct, frozen=True, kw_only=True):
    seed: int = 0
    behind: Agent | None = None  # Rules that go first, so that it learns only to break their ties.
    # For a learner that plays:
    games: int | None = None
    against: Agent | None = None
    test_games: int = 100  # For each point of the learning curve.
    points: int = 20
    # For one that learns from labels:
    samples: int = 5000
    sweep: bool = False


def run(
    game: Game[Any],
    learner: "Learner | SupervisedLearner",
    options: TrainOptions,
    progress: Progress = no_progress,
    *,
    checkpoint: Callable[[], object] = lambda: None,
    lock: AbstractContextManager[object] | None = None,
) -> "GamesReport | LabelsReport":
    """Train the learner in the way that suits it. `checkpoint` is called when it is worth saving.

    After Ctrl-C it reports on what was learned. An exception from `progress` cancels it. `lock` is
    held for one game at a time, so that another thread may use the learner in between.
    """
    if isinstance(learner, Learner):
        return _by_games(
            Trainer(game, learner, options), progress, checkpoint, lock or nullcontext()
        )
    parts = _collect(game, options, progress)
    report = learner.fit(TrainingTask(parts, options.seed, options.sweep, progress))
    checkpoint()
    return LabelsReport(report, parts)


def save_model(learner: "Learner | SupervisedLearner", out: Output) -> None:
    """A learner writes to whatever path it is given, so it gets one where nothing can be lost."""
    with TemporaryDirectory() as folder:
        path = Path(folder, out.path.name)
        learner.save(path)
        content = path.read_bytes()
    out.write(content)


# Learning from games


class GamesReport(Struct, frozen=True):
    games: int  # All that the learner has played, in earlier runs too.
    seconds: float
    curve: list[CurvePoint]
    game: str
    against: str  # The opponent in the test games.
    interrupted: bool

    def write_plot(self, out: Output) -> None:
        games = [point.games for point in self.curve]
        with plot(out) as (axes,):
            axes.plot(games, [100 * point.wins for point in self.curve], "o-", label="won")
            axes.plot(games, [100 * point.losses for point in self.curve], "s--", label="lost")
            axes.set(xlabel="games of training", ylabel="% of test games", ylim=(-2, 102))
            axes.set_title(f"{self.game}, against {self.against}")
            axes.legend()


def _by_games(
    trainer: "Trainer",
    progress: Progress,
    checkpoint: Callable[[], object],
    lock: AbstractContextManager[object],
) -> GamesReport:
    learner = trainer.learner
    options = trainer.options
    games = options.games or learner.default_games
    every = max(1, games // options.points)
    started = perf_counter()
    interrupted = False
    try:
        for number in range(1, games + 1):
            is_measured = number % every == 0 or number == games
            with lock:
                if not learner.curve:
                    trainer.measure()
                trainer.play_and_learn()
                if is_measured:
                    trainer.measure()
            progress(number, games)
            if is_measured:
                checkpoint()
    except KeyboardInterrupt:
        interrupted = True
        checkpoint()
    return GamesReport(
        games=learner.games,
        seconds=perf_counter() - started,
        curve=list(learner.curve),
        game=trainer.game.name,
        against=options.against.name if options.against else "random",
        interrupted=interrupted,
    )


class Trainer:
    def __init__(self, game: Game[Any], learner: Learner, options: TrainOptions) -> None:
        self.game = game
        self.learner = learner
        self.options = options
        self._left_open: dict[str, Sequence[str]] = {}

    def play_and_learn(self) -> None:
        learner = self.learner
        seats: list[_Chooser | None] = [learner.explore, learner.explore]
        if self.options.against:
            seats[learner.games % 2] = None
        learner.learn(self._play(seats, Random(derive_seed(self.options.seed, learner.games))))

    def measure(self) -> None:
        """Add a point to the learning curve, from games against the opponent or random moves."""
        rng = Random(self.options.seed)
        values = []
        for number in range(self.options.test_games):
            seats: list[_Chooser | None] = [None, None]
            seats[number % 2] = self._best_move
            values.append(self.game.value(self._play(seats, rng).end, number % 2))
        rates = (values.count(value) / len(values) for value in (1, -1))
        self.learner.curve.append(CurvePoint(self.learner.games, *rates))

    def _best_move(self, state: Any, moves: Sequence[str], rng: Random) -> str:
        return rng.choice(self.learner.advise(state, moves, 0).keep)

    def _play(self, seats: Sequence[_Chooser | None], rng: Random) -> Episode:
        """Play one game. The opponent plays each seat that is None."""
        game = self.game
        against = self.options.against
        behind = self.options.behind
        history: list[tuple[Any, str]] = []
        steps = []

        def pick(state: Any, legal: Sequence[str]) -> str:
            chooser = seats[game.to_move(state)]
            if not chooser:
                if against:
                    return against.pick(state, rng.getrandbits(32), history)
                return rng.choice(legal)
            moves = self._open_moves(behind, state, history) if behind else legal
            if behind and len(moves) == 1:
                return moves[0]
            move = chooser(state, moves, rng)
            steps.append(TrainingStep(state, moves, move))
            return move

        start = game.start()
        *_, end = start, *play_out(game, start, history, pick)
        return Episode(steps, end)

    def _open_moves(self, behind: Agent, state: Any, history: History) -> Sequence[str]:
        if behind.depends_on_history:
            return behind.decide_state(state, history=history).best
        position = self.game.format(state)
        if position not in self._left_open:
            if len(self._left_open) > _MAX_CACHED:
                self._left_open.clear()
            self._left_open[position] = behind.decide_state(state).best
        return self._left_open[position]


class OnlineTrainer:
    """Trains an agent's learner on games that are played elsewhere, and saves it after each."""

    def __init__(self, agent: Agent, open_output: Callable[..., Output]) -> None:
        self.game = agent.game
        found = [(name, stage) for name, stage in agent.stages if isinstance(stage, Learner)]
        if not found:
            raise UsageError(f"{agent.name} holds nothing that learns from games, such as menace")
        name, self.learner = found[0]
        # A shipped model is never written to.
        path = self.learner.model or Path(f"{name}.npz")
        if not self.learner.model and path.exists():
            raise UsageError(f"{path} exists; to go on from it, play {name}:model={path}")
        self.out = open_output(path, MODEL, is_edit=bool(self.learner.model))

    def learn(self, history: Sequence[tuple[Any, str]], end: Any) -> None:
        self.learner.learn(Episode.of(self.game, history, end))
        save_model(self.learner, self.out)


# Learning from labels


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
    bias: float  # The error of the move that all seeds pick together.
    variance: float  # How often one seed is right where that move is wrong, or the other way round.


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


class LabelsReport(NamedTuple):
    fit: TrainingReport
    split: Split

    @property
    def interrupted(self) -> bool:
        return self.fit.interrupted

    def write_plot(self, out: Output) -> None:
        self.fit.write_plot(out)


class _TieLabeller(Labeller):
    """Keeps the positions in which the rules leave a choice, and only the moves that they leave."""

    def __init__(self, judge: Judge, rules: Agent) -> None:
        super().__init__(judge)
        self._rules = rules

    def label(self, position: Unlabelled) -> Example | None:
        tied = self._rules.decide_state(position.state).best
        example = super().label(position) if len(tied) > 1 else None
        if not example:
            return None
        return replace(example, values={move: example.values[move] for move in tied})


def _collect(game: Game[Any], options: TrainOptions, progress: Progress) -> Split:
    def label(judge: Judge, states: Sequence[Any]) -> list[Example]:
        labeller = _TieLabeller(judge, options.behind) if options.behind else Labeller(judge)
        return label_states(labeller, states, progress)

    solved = label(solver_judge(game), solvable_states(game, options.samples, options.seed))
    parts = split(solved, options.seed)
    # A search's labels are estimates, so they are fit for training, and not for testing.
    search = Agent(game, "alphabeta", [("alphabeta", make_advisor(game, "alphabeta"))])
    early = opening_states(game, options.samples // _SAMPLES_PER_OPENING, options.seed)
    parts.training.extend(label(Judge.of(game, search, None), early))
    return parts
