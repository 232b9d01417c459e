"""Play rounds of a user's own game: in the workers if it can be sent there, and otherwise here."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain, repeat

import cloudpickle
import psutil

from expert.bridge.bridge import without_log
from expert.process import workers
from expert.process.jobs import Job, Shared, run_jobs, share
from expert.process.workers import WorkerDied
from expert.support.errors import GameError, described
from expert.support.seeds import derive_seed
from expert.tools.fit.bridge_game import BridgeGame, GameResult, Lineup, game_named
from expert.tools.fit.budget import Workers
from expert.tools.fit.trial import TEST, FitOptions, FitReport, Played, Trial

_SEEDS = 2**29  # All seeds fit in 31 bits, which any library takes.
_GRACE_SHARE = 0.02  # Of the budget. A game that asks the bridge nothing for so long is killed.
_STARTED_BY = 0.4  # As a share of the budget.
_COMPARED_GAMES = 3
_COMPARED_SHARE = 0.02  # Of the budget. A longer game is not played again here.
_LEAST_SECONDS = 0.0002  # Sending a result takes about so long.
_ROUND_SHARE = 0.02  # Of the budget, for a round of the test.


class BridgeTrial(Trial[Lineup]):
    digits = None  # The scores may have any scale.

    def __init__(
        self, game: BridgeGame, options: FitOptions, workers: Workers, report: FitReport
    ) -> None:
        super().__init__(options, workers.budget, report)
        self._game = game
        self._workers = workers
        self._shared: Shared | None = None
        # A worker may import all that the user's program has.
        self._memory_mb = workers.memory_mb + psutil.Process().memory_info().rss // 2**20
        self._seconds_a_game = math.inf  # In the last round.
        self.why_here = ""  # Why the games are played in this process, though workers were wanted.
        self.decisions = 0

    @property
    def width(self) -> int:
        return self._workers.executor.width if self._shared else 1

    def games_in(self, share_of_time: float) -> int:
        """How many games like those of the last round fit into this share of the budget."""
        return int(share_of_time * self._budget.seconds * self.width / self._seconds_a_game)

    def begin(self, lineup: Lineup, until: float) -> bool:
        """Find out where the games can be played. Return whether one ended in time."""
        if self._options.workers != 0:
            self.why_here = self._try_workers(lineup, until)
            if not self.why_here:
                return math.isfinite(self._seconds_a_game)
            self._shared = None
        return bool(self.round("first", [lineup], 1, until)[0])

    def play(self, version: Lineup, name: str, until: float, games: int) -> Sequence[Played]:
        (results,) = self.round(name, [version], games, until)
        return [Played(deal, each.score) for deal, each in enumerate(results)]

    def test(self, new: Lineup, original: Lineup | None = None, until: float = 1) -> None:
        games = max(self.width, self.games_in(_ROUND_SHARE))
        self.games_a_round = min(games, self._options.games)
        super().test(new, original, until)

    def round(
        self, name: str, lineups: Sequence[Lineup], games: int, until: float
    ) -> list[list[GameResult]]:
        """Each lineup plays the same seeds. If the time runs out, the last games are missing."""
        seeds = self._seeds(name, games)
        deadline = self._budget.deadline(until)
        results: list[list[GameResult]] = [[] for _ in lineups]
        games_to_play = ((n, seed) for n in range(len(lineups)) for seed in seeds)
        answers = self._in_workers(lineups, seeds, until) if self._shared else repeat(None)
        for (number, seed), answer in zip(games_to_play, answers):
            if isinstance(answer, WorkerDied | GameError):
                raise self._failure(answer, seed, lineups[number], deadline)
            if not self._shared:
                self._budget.tick()
                answer = self._game.play(seed, lineups[number], deadline)
            if not answer:
                break
            results[number].append(answer)
        self._note(list(chain(*results)))
        return results

    def _seeds(self, name: str, games: int) -> range:
        """They follow each other, so `seed % 2` takes turns. The test has a range of its own."""
        first = derive_seed(self._options.seed, name) % _SEEDS + 2 * _SEEDS * name.startswith(TEST)
        return range(first, first + games)

    def _note(self, results: Sequence[GameResult]) -> None:
        self.decisions += sum(each.decisions for each in results)
        if results:
            mean = sum(each.seconds for each in results) / len(results)
            self._seconds_a_game = mean + _LEAST_SECONDS

    def _try_workers(self, lineup: Lineup, until: float) -> str:
        """Return why the workers cannot play, if they cannot.

        A worker imports the user's modules anew, and so misses what the program has set in them.
        The first games are therefore played here too, and must end alike.
        """
        try:
            with without_log(self._game.bridge):
                self._shared = share(share(self._game, "the game", cloudpickle.dumps))
        except Exception as error:
            return described(error)
        if problem := self._start_workers():
            return problem
        deadline = self._budget.deadline(until)
        seeds = self._seeds("first", self.width)
        answers = list(self._in_workers([lineup], seeds, until))
        self._note([each for each in answers if isinstance(each, GameResult)])
        if self.width < _COMPARED_GAMES <= self.games_in(_COMPARED_SHARE):
            seeds = self._seeds("first", _COMPARED_GAMES)
            answers += self._in_workers([lineup], seeds[self.width :], until)
        compared_by = self._budget.share_spent + _COMPARED_SHARE
        for number, (seed, answer) in enumerate(zip(seeds, answers)):
            if isinstance(answer, WorkerDied):
                raise self._failure(answer, seed, lineup, deadline)
            if isinstance(answer, GameError):
                self._game.play(seed, lineup, deadline)
                return f"only in a worker, {answer.message}"
            if not answer or number >= _COMPARED_GAMES or self._budget.is_past(compared_by):
                continue
            is_quick = answer.seconds < 2 * _COMPARED_SHARE * self._budget.seconds
            if is_quick and self._ends_otherwise(seed, lineup, answer.score, deadline):
                return "a game ends otherwise in a worker, which imports your modules anew"
        return ""

    def _start_workers(self) -> str:
        """Return why they cannot load the game, if they cannot."""
        assert self._shared
        deadline = self._budget.deadline(_STARTED_BY)
        jobs = repeat(Job(_try_loading, self._shared, (), self._memory_mb, deadline), self.width)
        problems = list(run_jobs(self._workers.executor, jobs, self._budget.tick, str))
        for problem in filter(None, problems):
            return f"a worker cannot load the game: {problem}"
        return "" if problems else "the workers took too much of the time to start"

    def _ends_otherwise(self, seed: int, lineup: Lineup, score: float, deadline: float) -> bool:
        """Scores that vary here too come from luck that the seed does not fix."""
        scores = set()
        for _ in range(_COMPARED_GAMES):
            result = self._game.play(seed, lineup, deadline)
            if not result or math.isclose(result.score, score):
                return False
            scores.add(result.score)
        return len(scores) == 1

    def _in_workers(
        self, lineups: Sequence[Lineup], seeds: range, until: float
    ) -> Iterator[GameResult | WorkerDied | GameError | None]:
        """A worker loads each lineup that it plays, so there are only enough jobs to share out."""
        assert self._shared
        pieces = math.lcm(len(lineups), self.width) // len(lineups)
        size = math.ceil(len(seeds) / pieces)
        deadline = self._budget.deadline(until)
        jobs = (
            Job(
                _play_in_worker,
                self._shared,
                (lineup, deadline),
                self._memory_mb,
                deadline=self._budget.deadline(min(until + _GRACE_SHARE, 1)),
                items=seeds[start : start + size],
            )
            for lineup in lineups
            for start in range(0, len(seeds), size)
        )
        batches = run_jobs(self._workers.executor, jobs, self._budget.tick, lambda death: death)
        return chain.from_iterable(batches)

    def _failure(
        self,
        answer: WorkerDied | GameError,
        seed: int,
        lineup: Lineup,
        deadline: float,
    ) -> GameError:
        if isinstance(answer, GameError):
            self._game.play(seed, lineup, deadline)  # Here it raises with a traceback to debug.
            return answer
        return GameError(f"play failed in {game_named(seed, lineup)}: {answer}")


# In a worker. The game comes as a pickle, so that a failure to load it can be told from any other.


@cache
def _loaded(shared: Shared) -> BridgeGame:
    game: BridgeGame = cloudpickle.loads(shared.pickled)
    game.end_isolation()
    return game


def _try_loading(shared: Shared) -> str:
    try:
        _loaded(shared)
    except (Exception, SystemExit) as error:
        return repr(error)
    return ""


def _play_in_worker(
    shared: Shared, seed: int, lineup: Lineup, deadline: float
) -> GameResult | GameError | None:
    game = _loaded(shared)
    try:
        with workers.unsupervised():
            return game.play(seed, lineup, deadline)
    except GameError as error:
        return error
