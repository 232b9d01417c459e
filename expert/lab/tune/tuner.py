"""Pick a way to fit the values, and test the result on games that the fit never saw."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Literal

from msgspec import Struct

from expert.lab.fitting.self_play import Episode, SelfPlay
from expert.lab.fitting.trial import GAMES_A_ROUND, Trial
from expert.lab.labels.judge import Judge, solver_judges
from expert.lab.statistics import Estimate, MeanScore
from expert.lab.tune.by_labels import FEWEST_POSITIONS, LabelFit
from expert.lab.tune.by_self_play import by_gradient, by_values, judges_positions
from expert.lab.tune.cma_search import Search
from expert.lab.tune.linear_model import linear_model
from expert.lab.tune.tuned_agent import Subject
from expert.language.tunables import Values
from expert.play.agent import Agent
from expert.support.errors import ExpertError, UsageError

Method = Literal["labels", "self-play", "gradient", "matches"]
# The shares of the time budget by which choosing a method and fitting end. The test gets the rest.
_CHOSEN_BY, _FITTED_BY = 0.1, 0.8
_MOST_GENERATIONS = 400
_SOLVING_SECONDS = 0.5


class Tuning(Struct, kw_only=True):
    values: Values
    original: Values
    method: Method = "matches"
    positions: int = 0  # Those that were labelled, and the share of them that it gets right.
    optimal: tuple[float, float] | None = None
    played: int = 0  # The games that it learned from.
    too_short: bool = False  # Whether the time ran out before anything could be fitted.
    games: int = 0  # Those that each version played for the test.
    before: Estimate | None = None
    after: Estimate | None = None
    gain: Estimate | None = None
    rejected: Values | None = None  # The fitted values, if they played worse than the old ones.
    interrupted: bool = False


class Tuner:
    def __init__(self, subject: Subject, trial: Trial, teacher: Agent | None = None) -> None:
        """The trial's `settings.games` is the most to play for the test."""
        self._subject, self._trial, self._budget, self._teacher = (
            subject,
            trial,
            trial.budget,
            teacher,
        )
        seed, memory_mb = trial.settings.seed, trial.settings.memory_mb
        self._play = SelfPlay(trial.executor, trial.budget, seed, memory_mb, _FITTED_BY + 0.05)
        self._episodes: list[Episode] = []
        self.result = Tuning(values=subject.values, original=subject.values)

    def tune(self, method: Method | None, samples: int) -> Tuning:
        result, subject, trial, is_fitted = self.result, self._subject, self._trial, False
        try:
            if trial.wants_a_point:
                trial.add_point(subject.with_values(subject.start))
            for result.values in self._fit(method, samples):
                is_fitted = True
                if trial.wants_a_point:
                    trial.add_point(subject.with_values(result.values))
            is_fitted |= bool(result.optimal)
            result.too_short = not is_fitted and self._budget.is_past(_FITTED_BY / 2)
            if not result.too_short:
                self._test()
        except KeyboardInterrupt:
            result.interrupted = True
        if result.gain and result.gain.high < 0 and subject.start == subject.values:
            result.rejected, result.values = result.values, result.original
        result.played += len(self._episodes)
        return result

    @property
    def has_result(self) -> bool:
        """Values that did not move count only if the work came as far as the test."""
        result = self.result
        if result.too_short or result.rejected:
            return False
        return bool(result.gain) or result.values not in (result.original, self._subject.start)

    def _fit(self, method: Method | None, samples: int) -> Iterator[Values]:
        """Yield better and better values, by the first method that suits the game and the rules."""
        subject, result, game = self._subject, self.result, self._subject.game
        model = None if method == "matches" else linear_model(subject, self._play, _CHOSEN_BY)
        result.method = method or result.method
        if self._budget.is_past(_FITTED_BY):
            return
        deadline = self._budget.deadline(2 * _CHOSEN_BY)
        if method == "labels" or (not method and (self._teacher or solver_judges(game, deadline))):
            fit, result.method = LabelFit(subject, model, self._trial, _FITTED_BY), "labels"
            fit.label(Judge.of(game, self._teacher, _SOLVING_SECONDS), samples)
            if len(fit.labelled) >= FEWEST_POSITIONS:
                result.positions = len(fit.labelled)
                yield from fit.fit()
                result.optimal = fit.optimal
                return
            if self._budget.is_past(_FITTED_BY / 2):
                return
            if method or self._teacher:
                raise ExpertError("too few positions could be labelled; try another --method")
        if method in ("self-play", "gradient") and not model:
            raise UsageError(f"--method {method} needs priorities that are linear in the globals")
        if method == "self-play" and not judges_positions(subject):
            raise UsageError(
                "--method self-play needs a game for two with nothing hidden, and rules that weigh "
                "after- facts; use --method gradient"
            )
        if not model:
            result.method = "matches"
            yield from self._by_matches()
        elif method != "gradient" and judges_positions(subject):
            result.method = "self-play"
            yield from by_values(subject, self._play, _FITTED_BY, self._episodes)
        else:
            result.method = "gradient"
            yield from by_gradient(subject, model, self._play, _FITTED_BY, self._episodes)

    def _by_matches(self) -> Iterator[Values]:
        """The candidates of a generation share their openings. Each generation gets new ones."""
        subject, trial = self._subject, self._trial
        tunables = [each._replace(value=subject.start[each.name]) for each in subject.tunables]
        search = Search(tunables, trial.settings.seed)
        for generation in range(_MOST_GENERATIONS):
            if search.is_finished:
                return
            scores = []
            for values in search.ask():
                games = trial.play(subject.with_values(values), f"fit {generation}", _FITTED_BY)
                self.result.played += len(games)
                if self._budget.is_past(_FITTED_BY):
                    return
                own = list(map(trial.score, games))
                scores.append(-math.inf if None in own else sum(filter(None, own)))
            # Ranks, because the penalty for leaving the bounds knows nothing of the game's units.
            search.tell([sum(other > score for other in scores) / len(scores) for score in scores])
            yield search.best

    def _test(self) -> None:
        """Both versions play the same openings, and each gets half of the time that is left."""
        result, trial, totals = self.result, self._trial, [MeanScore() for _ in range(3)]
        original, tuned = self._subject.original, self._subject.with_values(result.values)
        meets_itself = [each.spec for each in trial.opponents] == [original.spec]
        for number in count():
            halfway = (self._budget.spent / self._budget.seconds + 1) / 2
            after = trial.play(tuned, f"confirm {number}", 1 if meets_itself else halfway)
            before: list[float | None] = [0.5] * len(after)
            if after and not (meets_itself and trial.game.is_classic):
                games = trial.play(original, f"confirm {number}", 1, len(after))
                before = list(map(trial.score, games))
            for old, seated in zip(before, after):
                if old is not None and (new := trial.score(seated)) is not None:
                    for total, score in zip(totals, (old, new, new - old)):
                        total.add(number * GAMES_A_ROUND + seated.record.deal, score)
                    result.games += 1
            result.before, result.after = map(trial.estimate, totals[:2])
            result.gain = trial.estimate(totals[2], is_gain=True)
            is_enough = (number + 1) * len(after) >= trial.settings.games
            if is_enough or not after or self._budget.is_past(1):
                return
