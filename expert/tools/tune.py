"""Tune: pick a way to fit an agent's globals, and test the result on games the fit never saw."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Literal

from msgspec import field

from expert.language.tunables import Values
from expert.play.advisors import cannot_serve
from expert.play.load_agent import plan_agent
from expert.support.errors import ExpertError, UsageError
from expert.support.long_work import Progress, no_progress
from expert.tools.fit.budget import Budget, Workers
from expert.tools.fit.judge import Judge, solver_judges
from expert.tools.fit.self_play import SelfPlay
from expert.tools.fit.trial import (
    FitOptions,
    FitReport,
    GameTrial,
    load_opponent,
    open_workers,
    usual_opponent,
)
from expert.tools.fit.tunable_agent import TunableAgent, linear_model
from expert.tools.fit.tunable_rules import TunableRules
from expert.tools.fit.tuning_methods import (
    FITTED_BY,
    LabelFit,
    by_gradient_against_itself,
    by_matches,
    by_values,
)
from expert.tools.statistics import Estimate

_CHOSEN_BY = 0.1  # The share of the time budget for each of the two trials that pick a method.
_SOLVING_SECONDS = 0.5
_FEWEST_POSITIONS = 10
_SEARCH_SHARE = 0.35  # Of the time after the fit, for the match that shows whether a search helps.


class TuneOptions(FitOptions, frozen=True, kw_only=True):
    method: Literal["labels", "self-play", "gradient", "matches"] | None = None
    opening: int | None = None


class Tuning(FitReport, kw_only=True):
    values: Values
    original: Values
    start: Values
    positions: int = 0  # Those that were labelled, and the share of them that it gets right.
    optimal: tuple[float, float] | None = None
    rejected: Values | None = None  # The fitted values, if they played worse than the old ones.
    warnings: list[str] = field(default_factory=list)  # Of sentences that may now be false.

    @property
    def gain(self) -> Estimate | None:
        return self.match.gain if self.match else None

    @property
    def is_doubtful(self) -> bool:
        """Whether the test showed no clear gain."""
        return bool(self.gain and self.gain.low <= 0)

    @property
    def has_result(self) -> bool:
        """Values that did not move count only if the work came as far as the test."""
        if self.too_short or self.rejected:
            return False
        return bool(self.gain) or self.values not in (self.original, self.start)


def run(tunable: TunableAgent, options: TuneOptions, progress: Progress = no_progress) -> Tuning:
    """Fit the values and test them. This writes nothing.

    After Ctrl-C it returns the best so far. An exception from `progress` cancels it, workers too.
    """
    if options.teacher and options.method not in (None, "labels"):
        raise UsageError(
            f"a teacher gives labels, so it does not go with --method {options.method}"
        )
    if options.method == "labels" and not (tunable.game.is_classic or options.teacher):
        instead = "use --method matches, or give a --teacher"
        raise cannot_serve("--method labels", tunable.game, instead)
    with open_workers(options, tunable.load_options, progress) as workers:
        return _Tuner(tunable, options, workers).tune()


def fit_and_test(
    tunable: TunableRules,
    fit: Iterator[Values],
    test: Callable[[Values], None],
    budget: Budget,
    report: Tuning,
) -> None:
    """Fill in the report. After Ctrl-C it has the best values so far."""
    is_fitted = False
    try:
        for values in fit:
            report.values = values
            is_fitted = True
        is_fitted = is_fitted or bool(report.optimal)
        report.too_short = not is_fitted and budget.is_past(FITTED_BY / 2)
        if not report.too_short:
            test(report.values)
    except KeyboardInterrupt:
        report.interrupted = report.is_partial = True
    if report.gain and report.gain.high < 0 and report.start == report.original:
        report.rejected = report.values
        report.values = report.original
    report.warnings = tunable.reversals(report.values)


class _Tuner:
    def __init__(self, tunable: TunableAgent, options: TuneOptions, workers: Workers) -> None:
        game = tunable.game
        self._tunable = tunable
        self._options = options
        self._workers = workers
        self._budget = workers.budget
        self._report = Tuning(
            method=options.method or "matches",
            values=tunable.values,
            original=tunable.values,
            start=tunable.start,
        )
        self._teacher = None
        if options.teacher:
            self._teacher = plan_agent(game, options.teacher, tunable.fit_options, options.seed)
        if options.against:
            opponent = load_opponent(game, options.against, tunable.load_options)
        else:
            opponent = usual_opponent(tunable.original, tunable.load_options)
        opening = options.opening
        if opening is None:
            opening = 0 if game.has_chance else 2
        self._trial = GameTrial(game, opponent, opening, options, workers, self._report)

    def tune(self) -> Tuning:
        report = self._report
        tunable = self._tunable

        def test(values: Values) -> None:
            left = 1 - self._budget.share_spent
            until = 1 - _SEARCH_SHARE * left if self._tries_search else 1
            self._trial.test(tunable.with_values(values), tunable.original, until)

        fit_and_test(tunable, self._fit_with_a_curve(), test, self._budget, report)
        if self._tries_search and not (report.too_short or report.interrupted):
            try:
                self._trial.test_search(partial(tunable.with_values, report.values))
            except KeyboardInterrupt:
                report.interrupted = True
        return report

    @property
    def _tries_search(self) -> bool:
        return self._tunable.can_search and self._tunable.game.is_classic

    def _fit_with_a_curve(self) -> Iterator[Values]:
        self._add_point(self._tunable.start)
        for values in self._fit():
            yield values
            self._add_point(values)

    def _add_point(self, values: Values) -> None:
        if self._trial.wants_a_point:
            self._trial.add_point(self._tunable.with_values(values))

    def _play_each(
        self, name: str, candidates: Sequence[Values], share: float
    ) -> Iterator[list[float | None]]:
        games = self._trial.games_in(share / len(candidates))
        for values in candidates:
            played = self._trial.play(self._tunable.with_values(values), name, FITTED_BY, games)
            yield [each.score for each in played]

    def _fit(self) -> Iterator[Values]:
        """Yield better and better values, by the first method that suits the game and the rules."""
        tunable = self._tunable
        report = self._report
        method = self._options.method
        seed = self._options.seed
        play = SelfPlay(self._workers, seed, last_share=FITTED_BY + 0.05)
        model = None if method == "matches" else linear_model(tunable, play, _CHOSEN_BY)
        if self._budget.is_past(FITTED_BY):
            return
        if self._has_labels():
            report.method = "labels"
            labels = LabelFit(tunable, model, self._workers)
            judge = Judge.of(tunable.game, self._teacher, _SOLVING_SECONDS)
            labels.collect(judge, self._trial, self._options.samples)
            if len(labels.examples) >= _FEWEST_POSITIONS:
                report.positions = len(labels.examples)
                yield from labels.fit(seed)
                report.optimal = labels.optimal
                return
            if self._budget.is_past(FITTED_BY / 2):
                return
            if method or self._teacher:
                raise ExpertError("too few positions could be labelled; try another --method")
        if method in ("self-play", "gradient") and not model:
            raise UsageError(f"--method {method} needs priorities that are linear in the globals")
        if method == "self-play" and not tunable.judges_positions():
            raise UsageError(
                "--method self-play needs a game for two with nothing hidden, and rules that weigh "
                "after- facts; use --method gradient"
            )
        if not model:
            report.method = "matches"
            start = tunable.starting_at(tunable.start)
            yield from by_matches(start, self._play_each, self._budget, seed, report)
        elif method != "gradient" and tunable.judges_positions():
            report.method = "self-play"
            yield from by_values(tunable, play, report)
        else:
            report.method = "gradient"
            yield from by_gradient_against_itself(tunable, model, play, report)

    def _has_labels(self) -> bool:
        if self._options.method:
            return self._options.method == "labels"
        deadline = self._budget.deadline(2 * _CHOSEN_BY)
        return bool(self._teacher) or solver_judges(self._tunable.game, deadline)
