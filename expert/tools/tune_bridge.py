"""Tune the rules of a `Bridge` in the user's own game, of which only the score is known."""

from collections.abc import Iterator, Sequence
from random import Random
from typing import Literal

from msgspec import field

from expert.language.tunables import Values
from expert.process.jobs import open_executor
from expert.support.errors import UsageError
from expert.support.long_work import Progress, no_progress
from expert.tools.fit.bridge_game import BridgeGame, Lineup
from expert.tools.fit.bridge_trial import BridgeTrial
from expert.tools.fit.budget import Budget, Workers
from expert.tools.fit.gradient import Pace, Policy, by_gradient
from expert.tools.fit.self_play import Episode
from expert.tools.fit.trial import FitOptions
from expert.tools.fit.tuning_methods import FITTED_BY, by_matches
from expert.tools.tune import Tuning, fit_and_test

# The shares of the budget by which the gradient and the matches end, if both are used.
_GRADIENT_UNTIL = 0.42
_MATCHES_UNTIL = 0.74
_BEGUN_BY = 0.6  # A first game that has not ended by then leaves no time for a fit.
_TRIAL_SHARE = 0.005  # Of the budget, for each set of values that tests for linear priorities.
_TRIAL_VALUES = 4
_TRIAL_GAMES = 12
# Pairs of games with one seed give a gradient with little noise, so the steps can be long.
_PACE = Pace(first_step=0.5, last_step=0.01, close_calls=0.4, fewest_games=8, until=FITTED_BY)
_FEWEST_STEPS = 8
_STEP_SHARE = 0.01  # Of the budget.
_MOST_GAMES_A_ROUND = 2000
_TEST_GAMES = 10_000  # At most.


class BridgeTuneOptions(FitOptions, frozen=True, kw_only=True):
    samples: int = 0
    games: int = field(default_factory=lambda: _TEST_GAMES)
    method: Literal["gradient", "matches"] | None = None


class BridgeTuning(Tuning, kw_only=True):
    why_here: str = ""  # Why no worker could play the games.
    was_asked: bool = True  # Whether the games made any decision with the bridge that they got.
    is_flat: bool = False  # Whether the values changed no score at all.


def run(
    game: BridgeGame, options: BridgeTuneOptions, progress: Progress = no_progress
) -> BridgeTuning:
    """Fit the values and test them. This writes nothing, and Ctrl-C gives the best so far."""
    budget = Budget(options.seconds, progress, options.started)
    try:
        with open_executor(options.workers, None) as executor:
            return _Tuner(game, options, Workers(executor, budget, game.memory_mb)).tune()
    finally:
        game.close()


class _Tuner:
    def __init__(self, game: BridgeGame, options: BridgeTuneOptions, workers: Workers) -> None:
        self._tunable = game.tunable
        self._options = options
        self._budget = workers.budget
        values = game.tunable.values
        self._report = BridgeTuning(
            method="matches", has_scores=True, values=values, original=values, start=values
        )
        self._trial = BridgeTrial(game, options, workers, self._report)

    def tune(self) -> BridgeTuning:
        report = self._report
        fit_and_test(self._tunable, self._fit(), self._test, self._budget, report)
        report.why_here = self._trial.why_here
        report.was_asked = bool(self._trial.decisions)
        if report.gain and report.gain.low == report.gain.high == 0:
            report.is_flat = True
            report.values = report.original
            report.warnings = []
        return report

    def _test(self, values: Values) -> None:
        self._trial.test(Lineup(values, draws=True), Lineup(self._report.original, draws=True))

    def _fit(self) -> Iterator[Values]:
        method = self._options.method
        if not self._trial.begin(Lineup(self._tunable.start), until=_BEGUN_BY):
            return
        is_linear = method != "matches" and self._is_linear()
        if method == "gradient" and not is_linear:
            raise UsageError("the method gradient needs priorities that are linear in the globals")
        steps = (
            self._trial.games_in(_GRADIENT_UNTIL - self._budget.share_spent) / _PACE.fewest_games
        )
        if method == "gradient":
            yield from self._by_gradient(FITTED_BY)
        elif is_linear and steps >= _FEWEST_STEPS:
            yield from self._by_both()
        else:
            yield from self._by_matches(FITTED_BY)

    def _by_both(self) -> Iterator[Values]:
        """The gradient is that of a player who errs at random, and may need other values.

        So matches go on from its result, and the better of the two results is kept.
        """
        report = self._report
        yield from self._by_gradient(_GRADIENT_UNTIL)
        first = report.values
        *_, second = first, *self._by_matches(_MATCHES_UNTIL)
        games = self._games_in((FITTED_BY - _MATCHES_UNTIL) / 3)
        lineups = [Lineup(first), Lineup(second)]
        pairs = list(zip(*self._trial.round("play-off", lineups, max(1, games), FITTED_BY)))
        report.played += 2 * len(pairs)
        if sum(other.score - one.score for one, other in pairs) > 0:
            report.method = "gradient, then matches"
            yield second

    def _is_linear(self) -> bool:
        rng = Random(0)
        notes = []
        for number in range(_TRIAL_VALUES):
            lineup = Lineup(self._tunable.start, foresee=self._tunable.random_values(rng))
            games = min(_TRIAL_GAMES, max(1, self._trial.games_in(_TRIAL_SHARE)))
            (results,) = self._trial.round(f"linear {number}", [lineup], games, FITTED_BY)
            notes += [note for each in results for note in each.notes]
            if not all(notes):
                return False
            if notes and self._budget.is_past(_GRADIENT_UNTIL / 2):
                break
        return bool(notes)

    def _by_gradient(self, until: float) -> Iterator[Values]:
        def explore(name: str, policy: Policy) -> list[Episode]:
            """Each seed is played twice, and the difference is free of the seed's luck."""
            lineups = [Lineup(self._tunable.start, policy=policy, attempt=n) for n in range(2)]
            games = max(_PACE.fewest_games, self._games_in(_STEP_SHARE))
            return [
                Episode([0] * len(one.notes), one.notes, [one.score - other.score])
                for pair in zip(*self._trial.round(name, lineups, games // 2, until))
                for one, other in (pair, pair[::-1])
            ]

        self._report.method = "gradient"
        pace = _PACE._replace(until=until)
        return by_gradient(self._tunable, explore, pace, self._budget, self._report)

    def _by_matches(self, until: float) -> Iterator[Values]:
        def play_each(
            name: str, candidates: Sequence[Values], share: float
        ) -> Iterator[list[float]]:
            games = max(1, self._games_in(share) // len(candidates))
            for results in self._trial.round(name, list(map(Lineup, candidates)), games, until):
                yield [each.score for each in results]

        start = self._tunable.starting_at(self._report.values)
        return by_matches(start, play_each, self._budget, self._options.seed, self._report, until)

    def _games_in(self, share: float) -> int:
        return min(self._trial.games_in(share), _MOST_GAMES_A_ROUND)
