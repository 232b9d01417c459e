"""Train a learner by self-play or against an opponent, alone or behind a rule base."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from expert.games.game import Game, History
from expert.lab.outputs import plot
from expert.lab.train.supervised import SupervisedLearner
from expert.play.agent import Agent
from expert.play.stage import CurvePoint, Episode, Learner, Step
from expert.support.errors import UsageError
from expert.support.seeds import derive_seed
from expert.support.writing import Output

MODEL = "model"  # Its kind of output.
_MAX_CACHED = 100_000
_Chooser = Callable[[Any, Sequence[str], Random], str]


class Trainer:
    def __init__(
        self,
        game: Game[Any],
        learner: Learner,
        seed: int = 0,
        against: Agent | None = None,
        behind: Agent | None = None,
        test_games: int = 100,
    ) -> None:
        self.game = game
        self.learner = learner
        self.seed = seed
        self.against = against
        self.behind = behind
        self.test_games = test_games
        self._left_open: dict[str, Sequence[str]] = {}

    def train(self, games: int, points: int = 20) -> Iterator[bool]:
        """Play and learn. After each game, yield whether the learning curve gained a point."""
        learner, every = self.learner, max(1, games // points)
        if not learner.curve:
            self.measure()
        for number in range(1, games + 1):
            rng = Random(derive_seed(self.seed, learner.games))
            seats: list[_Chooser | None] = [learner.explore, learner.explore]
            if self.against:
                seats[learner.games % 2] = None
            learner.learn(self._play(seats, rng))
            if measured := number % every == 0 or number == games:
                self.measure()
            yield measured

    def measure(self) -> None:
        """Add a point to the learning curve, from games against the opponent or random moves."""
        rng, values = Random(self.seed), []
        for number in range(self.test_games):
            seats: list[_Chooser | None] = [None, None]
            seats[number % 2] = self._best_move
            values.append(self.game.value(self._play(seats, rng).end, number % 2))
        rates = (values.count(value) / self.test_games for value in (1, -1))
        self.learner.curve.append(CurvePoint(self.learner.games, *rates))

    def _best_move(self, state: Any, moves: Sequence[str], rng: Random) -> str:
        return rng.choice(self.learner.advise(state, moves, 0).keep)

    def _play(self, seats: Sequence[_Chooser | None], rng: Random) -> Episode:
        """Play one game. The opponent plays each seat that is None."""
        game, state, steps = self.game, self.game.start(), []
        history: list[tuple[Any, str]] = []
        while moves := game.moves(state):
            if chooser := seats[game.to_move(state)]:
                moves = self._open_moves(state, history) if self.behind else moves
                move = moves[0]
                if len(moves) > 1 or not self.behind:
                    move = chooser(state, moves, rng)
                    steps.append(Step(state, moves, move))
            elif self.against:
                move = self.against.pick(state, rng.getrandbits(32), history)
            else:
                move = rng.choice(moves)
            history.append((state, move))
            state = game.play(state, move)
        return Episode(steps, state)

    def _open_moves(self, state: Any, history: History) -> Sequence[str]:
        assert self.behind
        if self.behind.depends_on_history:
            return self.behind.decide_state(state, history=history).best
        position = self.game.format(state)
        if position not in self._left_open:
            if len(self._left_open) > _MAX_CACHED:
                self._left_open.clear()
            self._left_open[position] = self.behind.decide_state(state).best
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


def save_model(learner: Learner | SupervisedLearner, out: Output) -> None:
    """A learner writes to whatever path it is given, so it gets one where nothing can be lost."""
    with TemporaryDirectory() as folder:
        path = Path(folder, out.path.name)
        learner.save(path)
        content = path.read_bytes()
    out.write(content)


def write_curve(out: Output, curve: Sequence[CurvePoint], title: str) -> None:
    games = [point.games for point in curve]
    with plot(out) as (axes,):
        axes.plot(games, [100 * point.wins for point in curve], "o-", label="won")
        axes.plot(games, [100 * point.losses for point in curve], "s--", label="lost")
        axes.set(xlabel="games of training", ylabel="% of test games", title=title, ylim=(-2, 102))
        axes.legend()
