"""Test a result in games that no fit has seen."""

import math
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from expert.games.game import Game
from expert.lab.entrants import Entrant
from expert.lab.fitting.budget import Budget
from expert.lab.match import MatchSettings, play_match, tables
from expert.lab.outputs import plot
from expert.lab.saved_games import AgentGame
from expert.lab.statistics import Estimate, MeanScore, wilson
from expert.process.jobs import Executor
from expert.support.seeds import derive_seed
from expert.support.writing import Output

GAMES_A_ROUND = 24
_CURVE_POINTS = 8
_CURVE_SHARE = 0.02  # Of the budget, for each point.


class Trial:
    def __init__(
        self,
        game: Game[Any],
        opponents: Sequence[Entrant],
        settings: MatchSettings,
        executor: Executor,
        budget: Budget,
        draws_curve: bool = False,
    ) -> None:
        self.game, self.opponents, self.settings = game, opponents, settings
        self.executor, self.budget = executor, budget
        self.curve: list[tuple[float, Estimate]] = []
        self._next_point = 0 if draws_curve else math.inf

    def play(
        self, entrant: Entrant, name: str, until: float, games: int = GAMES_A_ROUND, longer: int = 0
    ) -> list[AgentGame]:
        """Each name gives other openings and deals. The games end at this share of the budget."""
        seats = len(tables(1, len(self.opponents), len(self.game.players))[0])
        settings = structs.replace(
            self.settings,
            games=math.ceil(games / seats) * seats,
            seed=derive_seed(self.settings.seed, name),
            opening=self.settings.opening + longer,
            deadline=self.budget.deadline(until),
        )
        tick = self.budget.tick
        played = play_match(self.game, entrant, self.opponents, settings, tick, self.executor)
        return played[: len(played) // seats * seats]

    def score(self, seated: AgentGame) -> float | None:
        """None if somebody forfeited."""
        if seated.record.forfeit or seated.score is None:
            return None
        return seated.score if self.game.has_scores else (seated.score + 1) / 2

    def estimate(self, total: MeanScore, is_gain: bool = False) -> Estimate | None:
        found = total.estimate()
        if not found or not found.has_interval:
            return None
        if self.game.has_scores:
            return found
        if not is_gain and found.score in (0, 1):
            # A clean sweep has no spread, but proves no certainty.
            found = wilson(round(found.score * total.games), total.games)
        return Estimate(found.score, max(found.low, -is_gain), min(found.high, 1))

    def mean(self, games: Sequence[AgentGame]) -> Estimate | None:
        total = MeanScore()
        for each in games:
            if (score := self.score(each)) is not None:
                total.add(each.record.deal, score)
        return self.estimate(total)

    @property
    def wants_a_point(self) -> bool:
        return self.budget.spent >= self._next_point

    def add_point(self, entrant: Entrant) -> None:
        """Play a short match for the curve."""
        spent, seconds = self.budget.spent, self.budget.seconds
        until = min(1, spent / seconds + _CURVE_SHARE)
        if estimate := self.mean(self.play(entrant, "curve", until, 4 * GAMES_A_ROUND)):
            self.curve.append((spent, estimate))
        self._next_point = spent + min(seconds / _CURVE_POINTS, spent)

    def write_plot(self, out: Output, final: Estimate | None) -> None:
        points = [*self.curve, *([(self.budget.spent, final)] if final else [])]
        scale = 1 if self.game.has_scores else 100
        scores = [scale * each.score for _, each in points]
        below = [scale * (each.score - each.low) for _, each in points]
        above = [scale * (each.high - each.score) for _, each in points]
        against = "".join(f" against {each.name}" for each in self.opponents)
        with plot(out) as (axes,):
            axes.errorbar([at for at, _ in points], scores, (below, above), fmt="o-", capsize=3)
            axes.set(xlabel="seconds", ylabel="score" if scale == 1 else "score, %")
            axes.set_title(f"The score{against}, with 95% intervals")
