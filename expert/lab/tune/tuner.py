"""Fit values to the solver's labels or by matches, and confirm them on fresh games."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from itertools import count
from time import monotonic
from typing import Any, Literal, TypeVar

import numpy as np
from msgspec import Struct, structs

from expert.lab.arena.entrants import Entrant
from expert.lab.arena.executors import Executor
from expert.lab.arena.match import game_scores
from expert.lab.arena.records import GameRecord
from expert.lab.arena.seating import tables
from expert.lab.arena.tournament import Settings, pickled_player, run_arena
from expert.lab.statistics import MeanScore
from expert.lab.tune import labels
from expert.lab.tune.labels import Labelled, Priorities
from expert.lab.tune.model import Positions, Scores, linear_model
from expert.lab.tune.search import Search
from expert.lab.tune.subject import Subject
from expert.language.directives.tunables import Tunable, Values
from expert.support.errors import ExpertError
from expert.support.progress import Progress
from expert.support.seeds import derive_seed

Method = Literal["labels", "matches"]
Item = TypeVar("Item")
# The shares of the time budget by which labelling and fitting end. Confirming gets the rest.
_LABELLED_BY, _FITTED_BY = 0.45, 0.75
_GAMES_A_ROUND = 24
_OPENING_LENGTHS = 4  # Longer random openings vary the positions.
_FEWEST_POSITIONS = 10
_POSITIONS_WITHOUT_A_MODEL = 400
_POSITIONS_A_JOB = 50
_MOST_GENERATIONS = 400
_PULL = 0.003
_TEMPERATURE = Tunable(" temperature", -1.5, 1.5, 0.0, 0, 0, "")  # Its logarithm is fitted too.


class Estimate(Struct, frozen=True):
    """A mean score with its 95% interval. In a classic game, a win is 1 and a draw a half."""

    score: float
    low: float
    high: float


class Tuning(Struct, kw_only=True):
    values: Values
    original: Values
    method: Method = "matches"
    positions: int = 0  # Those that were labelled, and the share of them that it gets right.
    optimal: tuple[float, float] | None = None
    games: int = 0  # Those that each version played for the confirmation.
    before: Estimate | None = None
    after: Estimate | None = None
    gain: Estimate | None = None
    interrupted: bool = False


class Tuner:
    def __init__(
        self,
        subject: Subject,
        opponents: Sequence[Entrant],
        settings: Settings,
        seconds: float,
        executor: Executor,
        progress: Progress,
    ) -> None:
        """`settings.games` is the most to play for the confirmation."""
        self._subject, self._game, self._opponents = subject, subject.game, opponents
        self._settings, self._seconds = settings, seconds
        self._executor, self._progress = executor, progress
        self._started = monotonic()
        self._seatings = tables(1, len(opponents), len(self._game.players))[0]
        self.result = Tuning(values=subject.values, original=subject.values)

    def tune(self, method: Method | None, samples: int) -> Tuning:
        """Without a method, labels are used if the solver gives enough of them."""
        try:
            labelled = self._label(samples) if method != "matches" else []
            if len(labelled) >= _FEWEST_POSITIONS:
                self._fit_to(labelled)
            elif method == "labels":
                raise ExpertError("the solver labelled too few positions; use --method matches")
            else:
                self._fit_by_matches()
            self._confirm()
        except KeyboardInterrupt:
            self.result.interrupted = True
        return self.result

    def _label(self, samples: int) -> list[Labelled]:
        """Take positions from the agent's own games, since those are the ones that it meets."""
        game, original, found = self._game, self._subject.original, list[Labelled]()
        player, seen = pickled_player(original), set[str]()
        for number in count():
            records: list[GameRecord] = []
            opening = self._settings.opening + number % _OPENING_LENGTHS
            settings = structs.replace(self._round(f"label {number}"), opening=opening)
            arena = game, [original], self._opponents, settings, self._tick, records.append
            if run_arena(*arena, self._executor).interrupted:
                raise KeyboardInterrupt
            jobs, known = [], len(seen)
            for index, record in enumerate(records):
                own = (s for s, _ in record.replay(game) if game.to_move(s) == index % 2)
                states = [state for state in own if game.key(state) not in seen]
                seen.update(map(game.key, states))
                jobs.append(labels.label(self._executor, player, states, self._settings.memory_mb))
            for job in jobs:
                if self._is_past(_LABELLED_BY) and job.cancel():
                    continue
                found += self._result_of(job)
            is_dry = number >= _OPENING_LENGTHS and (not found or len(seen) == known)
            if len(found) >= samples or is_dry or self._is_past(_LABELLED_BY):
                break
        return found[:samples]

    def _fit_to(self, labelled: Sequence[Labelled]) -> None:
        subject, result = self._subject, self.result
        positions, scores_for = self._scorer(labelled)
        result.method, result.positions = "labels", len(positions.moves)
        first = scores_for(subject.values)
        # The temperature starts from the usual spread of priorities, which the user's units set.
        middle = scores_for({t.name: t.nearest((t.low + t.high) / 2) for t in subject.tunables})
        spreads = [np.ma.masked_invalid(each).std(axis=1).mean() for each in (first, middle)]
        unit = float(spreads[0] or spreads[1] or 1)
        search = Search([*subject.tunables, _TEMPERATURE], self._settings.seed, _PULL)
        least = min(positions.loss(first, unit * 10**power) for power in np.linspace(-1.5, 1.5, 13))
        result.optimal = (positions.accuracy(first),) * 2
        for _ in range(_MOST_GENERATIONS):
            losses = []
            for candidate in map(dict, search.ask()):
                temperature = unit * 10 ** candidate.pop(_TEMPERATURE.name)
                scores = scores_for(candidate)
                losses.append(positions.loss(scores, temperature))
                if losses[-1] < least:
                    least, result.values = losses[-1], candidate
                    result.optimal = result.optimal[0], positions.accuracy(scores)
                if self._is_past(_FITTED_BY):
                    return
            search.tell(losses)
            if search.is_finished:
                return

    def _scorer(self, labelled: Sequence[Labelled]) -> tuple[Positions, Callable[[Values], Scores]]:
        def positions_of(some: Sequence[Labelled]) -> Positions:
            return Positions(some, [self._game.moves(each.state) for each in some])

        subject, positions = self._subject, positions_of(labelled)
        model = linear_model(
            subject.program, subject.tunables, positions, lambda v: self._run(v, labelled)
        )
        if model:
            return positions, model
        few = labelled[:_POSITIONS_WITHOUT_A_MODEL]
        positions = positions_of(few)
        return positions, lambda values: positions.scores(self._run(values, few))

    def _run(self, values: Values, labelled: Sequence[Labelled]) -> list[Priorities]:
        player, states = (
            pickled_player(self._subject.with_values(values)),
            [e.state for e in labelled],
        )
        size = min(_POSITIONS_A_JOB, math.ceil(len(states) / self._executor.width))
        parts = [states[first : first + size] for first in range(0, len(states), size)]
        jobs = [labels.score(self._executor, player, p, self._settings.memory_mb) for p in parts]
        return [e for job, p in zip(jobs, parts) for e in self._result_of(job) or [{}] * len(p)]

    def _fit_by_matches(self) -> None:
        """The candidates of a generation share their openings. Each generation gets new ones."""
        search = Search(self._subject.tunables, self._settings.seed)
        for generation in range(_MOST_GENERATIONS):
            if self._is_past(_FITTED_BY) or search.is_finished:
                return
            scores = []
            for values in search.ask():
                if self._is_past((1 + _FITTED_BY) / 2):
                    return
                games = self._scores(self._subject.with_values(values), f"fit {generation}")
                scores.append(-math.inf if None in games else sum(filter(None, games)))
            # Ranks, because the penalty for leaving the bounds knows nothing of the game's units.
            search.tell([sum(other > score for other in scores) / len(scores) for score in scores])
            self.result.values = search.best

    def _confirm(self) -> None:
        result, totals = self.result, [MeanScore() for _ in range(3)]
        tuned, seats = self._subject.with_values(result.values), len(self._seatings)
        ranges = [(-math.inf, math.inf)] * 3 if self._game.has_scores else [(0, 1), (0, 1), (-1, 1)]
        for number in count():
            before, after = (
                self._scores(e, f"confirm {number}") for e in (self._subject.original, tuned)
            )
            for old, new in zip(before, after):
                if old is not None and new is not None:
                    for total, score in zip(totals, (old, new, new - old)):
                        total.add(result.games // seats, score)
                    result.games += 1
            result.before, result.after, result.gain = map(_estimate, totals, ranges)
            if (number + 1) * len(before) >= self._settings.games or self._is_past(1):
                return

    def _scores(self, entrant: Entrant, name: str) -> list[float | None]:
        scores = game_scores(
            self._game, entrant, self._opponents, self._round(name), self._tick, self._executor
        )
        if self._game.has_scores:
            return scores
        return [None if score is None else (score + 1) / 2 for score in scores]

    def _round(self, name: str) -> Settings:
        """Each name gives other openings and deals."""
        seats = len(self._seatings)
        games = math.ceil(_GAMES_A_ROUND / seats) * seats
        return structs.replace(
            self._settings, games=games, seed=derive_seed(self._settings.seed, name)
        )

    def _result_of(self, job: "Future[Item]") -> Item:
        while not wait([job], timeout=0.2).done:
            self._tick()
        return job.result()

    def _tick(self, *_: Any) -> None:
        self._progress(int(min(monotonic() - self._started, self._seconds)), int(self._seconds))

    def _is_past(self, share: float) -> bool:
        self._tick()
        return monotonic() > self._started + share * self._seconds


def _estimate(total: MeanScore, possible: tuple[float, float]) -> Estimate | None:
    mean, low, high = total.estimate()
    if mean is None or low is None or high is None:
        return None
    return Estimate(mean, max(low, possible[0]), min(high, possible[1]))
