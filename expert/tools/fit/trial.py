"""Test a result in games that no fit has seen, and report on the whole fit."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, Generic, NamedTuple

from msgspec import Struct, field

from expert.games.game import Game
from expert.language.options import LoadOptions
from expert.play.advisors import has_heuristic
from expert.play.agent import Agent
from expert.process.jobs import open_executor
from expert.support.errors import UsageError
from expert.support.long_work import Progress
from expert.support.seeds import derive_seed
from expert.support.writing import Output
from expert.tools.entrants import Entrant, load_entrants
from expert.tools.fit.budget import Budget, Workers
from expert.tools.fit.examples import Unlabelled
from expert.tools.fit.tunable_rules import Version
from expert.tools.match import MatchSettings, play_match, tables, usual_opponents
from expert.tools.outputs import plot
from expert.tools.saved_games import AgentGame
from expert.tools.statistics import Estimate, MeanScore, wilson

TEST = "confirm"  # The names of the closing test's rounds begin with this.
_GAMES_A_ROUND = 24
_FEWEST_GAMES = 4
_SEARCH_TRIED = 10  # Positions. With more, there would be time for too few games.
_MOST_SEARCH_GAMES = 100
_CURVE_POINTS = 8
_CURVE_SHARE = 0.02  # Of the budget, for each point.


class FitOptions(Struct, frozen=True, kw_only=True):
    """What tune and suggest both take. Each is the command's option of that name."""

    seconds: float
    samples: int
    games: int
    teacher: str | None = None
    against: str | None = None
    plot: bool = False  # Whether to play short matches on the way, for the curve.
    workers: int | None = None
    scheduler: str | None = None
    seed: int = 0
    started: float | None = None  # When the seconds began, as `time.time` counts, if not just now.


class Played(NamedTuple):
    """One game of a trial."""

    deal: int  # The games of a deal share their luck.
    score: float | None  # It is None if somebody forfeited.
    result: float | None = None  # 1, 0 or -1, if the game is won, drawn or lost.


class MatchResult(Struct):
    """The closing test. `before` and `gain` need an original that played the same deals."""

    games: int = 0  # Those without a forfeit, which are the ones that the estimates count.
    wins: int = 0
    draws: int = 0
    losses: int = 0
    before: Estimate | None = None
    after: Estimate | None = None
    gain: Estimate | None = None
    is_against_original: bool = False  # `before` is then a half by definition.

    def count_result(self, played: Played) -> None:
        self.wins += played.result == 1
        self.draws += played.result == 0
        self.losses += played.result == -1

    def sentence(self, against: str | None) -> str:
        results = f"won {self.wins:,}, drew {self.draws:,} and lost {self.losses:,}"
        score = f", which is a score of {self.after.text()}" if self.after else ""
        return f"Against {against} it {results}{score}."


class SearchTest(Struct, frozen=True):
    """The result with a search of so many positions, against itself without one."""

    positions: int
    games: int
    score: Estimate
    seconds_per_move: float  # With the search.

    def sentence(self) -> str:
        return (
            f"With a search of {self.positions:,} positions it scored {self.score.text()} "
            f"against itself without one, in {self.games:,} games."
        )


class FitReport(Struct, kw_only=True):
    """What tune and suggest both report. It is filled in as the work goes on."""

    method: str
    played: int = 0  # The games that it learned from.
    too_short: bool = False  # Whether the time ran out before anything could be learned.
    interrupted: bool = False
    is_partial: bool = False  # Whether Ctrl-C may have cut the result short.
    against: str | None = None
    has_scores: bool = False
    match: MatchResult | None = None
    search: SearchTest | None = None
    curve: list[tuple[float, Estimate]] = field(default_factory=list)  # By the seconds spent.

    @property
    def has_result(self) -> bool:
        """Whether it is worth writing over an earlier result."""
        return not self.too_short

    def write_plot(self, out: Output) -> None:
        scale = 1 if self.has_scores else 100
        seconds = [spent for spent, _ in self.curve]
        scores = [scale * each.score for _, each in self.curve]
        below = [scale * (each.score - each.low) for _, each in self.curve]
        above = [scale * (each.high - each.score) for _, each in self.curve]
        against = f" against {self.against}" if self.against else ""
        with plot(out) as (axes,):
            axes.errorbar(seconds, scores, (below, above), fmt="o-", capsize=3)
            axes.set(xlabel="seconds", ylabel="score" if self.has_scores else "score, %")
            axes.set_title(f"The score{against}, with 95% intervals")


@contextmanager
def open_workers(
    options: FitOptions, load_options: LoadOptions, progress: Progress
) -> Iterator[Workers]:
    """However the block ends, the workers end with it."""
    budget = Budget(options.seconds, progress, options.started)
    with open_executor(options.workers, options.scheduler) as executor:
        yield Workers(executor, budget, load_options.limits.memory_mb)


def load_opponent(game: Game[Any], spec: str, load_options: LoadOptions) -> Agent | None:
    """A folder stands for its first rule file."""
    entrants = load_entrants(game, [spec], load_options, keep_broken=False)
    if entrants and entrants[0].error:
        raise UsageError(f"the opponent does not load: {entrants[0].error}")
    return entrants[0].agent if entrants else None


def usual_opponent(original: Agent, load_options: LoadOptions) -> Agent | None:
    """With none, the agent fills every seat."""
    game = original.game
    if game.is_classic and not has_heuristic(game):
        return original  # A search would be no stronger than random moves.
    specs = usual_opponents(game)
    return load_opponent(game, specs[0], load_options) if specs else None


class Trial(ABC, Generic[Version]):
    """Plays versions of some rules in the same games, and writes the results in the report."""

    games_a_round = _GAMES_A_ROUND
    digits: int | None = 4  # To which the estimates are rounded.

    def __init__(self, options: FitOptions, budget: Budget, report: FitReport) -> None:
        self._options = options
        self._budget = budget
        self._report = report

    @abstractmethod
    def play(self, version: Version, name: str, until: float, games: int) -> Sequence[Played]:
        """Each name gives other games. They end at the share `until` of the budget."""

    def meets_itself(self, original: Version) -> bool:
        """Whether its score is a half by definition."""
        return False

    def test(self, new: Version, original: Version | None = None, until: float = 1) -> None:
        """Both versions play the same openings, and each gets half of the time that is left."""
        match = self._report.match = MatchResult()
        match.is_against_original = original is not None and self.meets_itself(original)
        baseline = None if match.is_against_original else original
        # Short rounds keep the two versions in step.
        round_size = self._options.games if original is None else self.games_a_round
        before = MeanScore()
        after = MeanScore()
        gain = MeanScore()
        for number in count():
            name = f"{TEST} {number}"
            halfway = (self._budget.share_spent + until) / 2
            games = self.play(new, name, until if baseline is None else halfway, round_size)
            old_scores: list[float | None] = [0.5] * len(games)
            if games and baseline is not None:
                old_scores = [each.score for each in self.play(baseline, name, until, len(games))]
            for old_score, played in zip(old_scores, games):
                match.count_result(played)
                if old_score is None or played.score is None:
                    continue
                deal = number * round_size + played.deal
                before.add(deal, old_score)
                after.add(deal, played.score)
                gain.add(deal, played.score - old_score)
                match.games += 1
            match.after = self._estimate(after)
            if original is not None:
                match.before = self._estimate(before)
                match.gain = self._estimate(gain, is_gain=True)
            is_enough = (number + 1) * len(games) >= self._options.games
            if is_enough or not games or original is None or self._budget.is_past(until):
                break
        if match.after:
            self._report.curve.append((self._budget.spent, match.after))

    def _estimate(self, total: MeanScore, is_gain: bool = False) -> Estimate | None:
        found = total.estimate(self.digits)
        if not found or not found.has_interval:
            return None
        if self._report.has_scores:
            return found
        if not is_gain and found.score in (0, 1):
            # A clean sweep has no spread, but proves no certainty.
            found = wilson(round(found.score * total.games), total.games)
        return Estimate(found.score, max(found.low, -1 if is_gain else 0), min(found.high, 1))


class GameTrial(Trial[Agent]):
    """In a `Game`, the versions are agents, and all meet one opponent."""

    def __init__(
        self,
        game: Game[Any],
        opponent: Agent | None,
        opening: int,
        options: FitOptions,
        workers: Workers,
        report: FitReport,
    ) -> None:
        super().__init__(options, workers.budget, report)
        self._game = game
        self._opponent = opponent
        self._opening = opening
        self._workers = workers
        self._games = 0  # All that were played, and how long they took.
        self._seconds = 0.0
        self._next_point = 0 if options.plot else math.inf
        report.against = opponent.name if opponent else None
        report.has_scores = game.has_scores

    def play(self, version: Agent, name: str, until: float, games: int) -> Sequence[Played]:
        return list(map(self._scored, self._play(version, name, until, games)))

    def meets_itself(self, original: Agent) -> bool:
        return original.name == self._report.against and self._game.is_classic

    def test_search(self, with_search: Callable[[int], Agent], until: float = 1) -> None:
        """The rules with a search of some positions play themselves without one."""
        games = min(self._options.games, _MOST_SEARCH_GAMES)
        agent = with_search(_SEARCH_TRIED)
        total = MeanScore()
        seconds = 0.0
        decisions = 0
        for played in self._play(agent, "search", until, games, opponent=with_search(1)):
            if (score := self._scored(played).score) is not None:
                total.add(played.record.deal, score)
                seconds += played.record.seconds[played.seats[0]]
                decisions += played.record.decisions[played.seats[0]]
        if estimate := self._estimate(total):
            per_move = seconds / max(1, decisions)
            self._report.search = SearchTest(_SEARCH_TRIED, total.games, estimate, per_move)

    @property
    def wants_a_point(self) -> bool:
        return self._budget.spent >= self._next_point

    def add_point(self, agent: Agent) -> None:
        """Play a short match for the curve."""
        spent = self._budget.spent
        until = min(1, self._budget.share_spent + _CURVE_SHARE)
        total = MeanScore()
        for played in self.play(agent, "curve", until, 4 * _GAMES_A_ROUND):
            if played.score is not None:
                total.add(played.deal, played.score)
        if estimate := self._estimate(total):
            self._report.curve.append((spent, estimate))
        self._next_point = spent + min(self._budget.seconds / _CURVE_POINTS, spent)

    def games_in(self, share: float) -> int:
        """How many games like those so far fit into this share of the budget, up to a round."""
        fitting = share * self._budget.seconds * self._games / (self._seconds or 1)
        return max(_FEWEST_GAMES, min(_GAMES_A_ROUND, int(fitting / 2) * 2))

    def positions(
        self, agent: Agent, name: str, until: float, extra_opening: int
    ) -> Iterator[list[Unlabelled]]:
        """For each game of a round, the positions in which the agent decided."""
        for played in self._play(agent, name, until, extra_opening=extra_opening):
            history = list(played.record.replay(self._game))
            yield [
                Unlabelled(history[ply][0], ply, history=history[:ply] if agent.has_memory else ())
                for ply in played.own_turns(self._game, history)
            ]

    def _play(
        self,
        agent: Agent,
        name: str,
        until: float,
        games: int = _GAMES_A_ROUND,
        extra_opening: int = 0,
        opponent: Agent | None = None,
    ) -> Sequence[AgentGame]:
        """Each name gives other openings and deals. The games end at this share of the budget."""
        opponent = opponent or self._opponent
        opponents = [_entrant(opponent)] if opponent else []
        seats = len(tables(1, len(opponents), len(self._game.players))[0])
        settings = MatchSettings(
            games=math.ceil(games / seats) * seats,
            seed=derive_seed(self._options.seed, name),
            opening=self._opening + extra_opening,
            memory_mb=self._workers.memory_mb,
            deadline=self._budget.deadline(until),
        )
        began = self._budget.spent
        played = play_match(
            self._game,
            _entrant(agent),
            opponents,
            settings,
            progress=self._budget.tick,
            executor=self._workers.executor,
        )
        self._games += len(played)
        self._seconds += self._budget.spent - began
        return played[: len(played) // seats * seats]

    def _scored(self, played: AgentGame) -> Played:
        score = None if played.record.forfeit else played.score
        if score is not None and not self._game.has_scores:
            score = (score + 1) / 2
        return Played(played.record.deal, score, played.score)


def _entrant(agent: Agent) -> Entrant:
    return Entrant(agent.name, agent.name, agent)
