"""The arena's results, which are tallied game by game, so that no game has to be kept."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from msgspec import Struct, structs

from expert.games.game import Game
from expert.support.text import count, on_one_line, printable
from expert.support.writing import Output
from expert.tools.entrants import Entrant
from expert.tools.fallback import fallback_warning, silence_error, silence_warning
from expert.tools.match import Fixture, Table
from expert.tools.outputs import plot, write_rows
from expert.tools.saved_games import GameRecord
from expert.tools.statistics import Estimate, MeanScore, PairScores, Sprt, as_fields, ratings

_MIN_GAMES_TO_VARY = 6
_MAX_RANDOM_FRACTION = 0.75


class Pairing(Struct):
    """The wins, draws and losses of `a` against `b`. `rows` are their indexes in `agents`."""

    a: str
    b: str
    rows: tuple[int, int]
    wins: int = 0
    draws: int = 0
    losses: int = 0

    def __str__(self) -> str:
        return f"won {self.wins:,}, drew {self.draws:,} and lost {self.losses:,}"


class Standing(Struct):
    """One agent's totals. `error` says why it did not load, or why it first forfeited."""

    name: str
    games: int = 0
    wins: int = 0
    draws: int = 0
    losses: int = 0
    forfeits: int = 0
    score: float | None = None  # Its share of the points.
    elo: Estimate | None = None
    mean_score: Estimate | None = None  # A classic game has none.
    seconds_per_move: float | None = None
    error: str | None = None


class SprtResult(Struct, frozen=True):
    verdict: str
    elo: float
    log_likelihood_ratio: float


class Standings(Struct, frozen=True):
    game: str
    is_classic: bool
    pairings: list[Pairing]
    agents: list[Standing]
    games: int
    seconds: float
    interrupted: bool
    sprt: SprtResult | None
    warnings: list[str]

    def rating(self, agent: Standing) -> Estimate | None:
        """The number that ranks the agent."""
        return agent.elo if self.is_classic else agent.mean_score

    def ranked(self) -> list[int]:
        """Return the indexes of `agents`, the strongest first."""

        def weakness(row: int) -> float:
            rating = self.rating(self.agents[row])
            return -rating.score if rating else math.inf

        return sorted(range(len(self.agents)), key=weakness)

    def as_json(self) -> dict[str, object]:
        fields = structs.asdict(self)
        del fields["is_classic"]
        return fields | {"agents": [self._row(each) for each in self.agents]}

    def write_csv(self, out: Output) -> None:
        write_rows(out, [self._row(self.agents[row]) for row in self.ranked()])

    def _row(self, agent: Standing) -> dict[str, object]:
        row: dict[str, object] = {
            "name": agent.name,
            "games": agent.games,
            "wins": agent.wins,
            "draws": agent.draws,
            "losses": agent.losses,
            "forfeits": agent.forfeits,
            "score": agent.score,
            **as_fields(agent.elo, "elo", "elo_low", "elo_high"),
            "seconds_per_move": agent.seconds_per_move,
            "error": agent.error,
        }
        if not self.is_classic:
            row.update(as_fields(agent.mean_score, "mean_score", "score_low", "score_high"))
        return row

    def write_plot(self, out: Output) -> None:
        names = []
        scores = []
        margins = []
        for row in reversed(self.ranked()):
            if rating := self.rating(self.agents[row]):
                names.append(printable(self.agents[row].name))
                scores.append(rating.score)
                margins.append(rating.margin if rating.has_interval else 0)
        with plot(out, height=1.5 + 0.3 * len(names)) as (axes,):
            axes.errorbar(scores, range(len(names)), xerr=margins, fmt="o", capsize=4)
            axes.set_yticks(range(len(names)), names)
            measure = "Elo" if self.is_classic else "Mean score"
            axes.set(xlabel=f"{measure}, with 95% interval", title=printable(self.game))


class Tally:
    """At a table of more than two, each pair of agents is compared by their scores."""

    def __init__(
        self,
        game: Game[Any],
        entrants: Sequence[Entrant],
        tables: Sequence[Table],
        sprt: Sprt | None,
    ) -> None:
        self._game = game
        self._sprt = sprt
        self._first_of_pair = 0  # The first agent's half points in the last game.
        self._agents = [Standing(each.name, error=each.error) for each in entrants]
        pairs = (pair for each in tables for pair in combinations(sorted(set(each[0])), 2))
        self._pairings = {
            (a, b): Pairing(entrants[a].name, entrants[b].name, (a, b)) for a, b in pairs
        }
        self._scores = {pair: PairScores() for pair in self._pairings}
        self._means = [MeanScore() for _ in entrants]
        self._illegal: dict[tuple[int, str], str] = {}  # by agent and rule
        self._entrants = entrants
        self._answers = [Counter[str]() for _ in entrants]
        self._seconds = [0.0] * len(entrants)
        self._decisions = [0] * len(entrants)
        # Each holds up to 3 games.
        self._seen: dict[tuple[int, int], set[tuple[str, ...]]] = {p: set() for p in self._pairings}
        self._games = 0
        self._moves = 0
        self._random_moves = 0

    def is_decided(self) -> bool:
        """Whether the sequential test needs no more games."""
        return self._sprt is not None and self._sprt.verdict != "undecided"

    def add(self, fixture: Fixture, record: GameRecord) -> None:
        self._games += 1
        seats: dict[int, list[int]] = {row: [] for row in sorted(fixture.seating)}
        for seat, row in enumerate(fixture.seating):
            seats[row].append(seat)
            self._add_seat(row, seat, record)
        if not record.forfeit:
            self._random_moves += record.opening
            self._moves += len(record.moves)
        results: dict[int, float] = {}
        for row, row_results in seats.items():
            self._agents[row].games += 1
            score = record.score_of(row_results)
            if score is not None and not self._game.is_classic:
                self._means[row].add(record.deal, score)
            results[row] = -(record.forfeited_by in row_results) if score is None else score
        for a, b in combinations(results, 2):
            half_points = _count(self._pairings[a, b], results[a], results[b])
            self._scores[a, b].add(fixture.deal, half_points)
            if not record.forfeit and len(self._seen[a, b]) < 3:
                self._seen[a, b].add(record.moves)
        if len(results) == 1:
            return
        won = [
            _count(
                self._agents[row],
                row_results,
                max(results[other] for other in results if other != row),
            )
            for row, row_results in results.items()
        ]
        if self._sprt and fixture.number % 2:
            self._sprt.add(self._first_of_pair + won[0])
        self._first_of_pair = won[0]

    def _add_seat(self, row: int, seat: int, record: GameRecord) -> None:
        agent = self._agents[row]
        self._seconds[row] += record.seconds[seat]
        self._answers[row].update(record.answers[seat])
        self._decisions[row] += record.decisions[seat]
        if record.forfeit and record.forfeited_by == seat:
            agent.forfeits += 1
            agent.error = agent.error or on_one_line(record.forfeit)
        for rule, warning in record.illegal_choices[seat].items():
            self._illegal.setdefault((row, rule), f"{agent.name}: {warning}")

    def standings(self, seconds: float, interrupted: bool) -> Standings:
        sprt = self._sprt
        if silent := self._silent():
            self._forfeit_all(silent)
            sprt = None  # It was fed the results of random moves.
        played = [(*pair, each) for pair, each in self._scores.items() if each.games]
        elos = ratings(len(self._agents), played)
        for row, (agent, elo) in enumerate(zip(self._agents, elos)):
            # One seat does not beat the mean of several half of the time, even among equals.
            if len(self._game.players) == 2 and agent.wins + agent.draws + agent.losses:
                agent.score = round((agent.wins + agent.draws / 2) / agent.games, 4)
                agent.elo = elo.rounded(1)
            if self._decisions[row]:
                agent.seconds_per_move = round(self._seconds[row] / self._decisions[row], 7)
            agent.mean_score = self._means[row].estimate()
        test = SprtResult(sprt.verdict, sprt.elo, sprt.log_likelihood_ratio) if sprt else None
        return Standings(
            game=self._game.name,
            is_classic=self._game.is_classic,
            pairings=list(self._pairings.values()),
            agents=self._agents,
            games=self._games,
            seconds=seconds,
            interrupted=interrupted,
            sprt=test,
            warnings=list(self._warnings(silent)),
        )

    def _silent(self) -> dict[int, str]:
        """By row, the error of each mapped program that never answered."""
        errors = {
            row: silence_error(entrant.agent, self._answers[row].total(), self._decisions[row])
            for row, entrant in enumerate(self._entrants)
            if entrant.agent
        }
        return {row: error for row, error in errors.items() if error}

    def _forfeit_all(self, errors: Mapping[int, str]) -> None:
        """These agents lose every game, as one does that does not load. A mapping has two seats."""
        for row, error in errors.items():
            agent = self._agents[row]
            agent.forfeits = agent.games
            agent.error = agent.error or error
        for (a, b), old in self._pairings.items():
            if a not in errors and b not in errors:
                continue
            new = self._pairings[a, b] = Pairing(old.a, old.b, old.rows)
            scores = self._scores[a, b] = PairScores()
            for number in range(old.wins + old.draws + old.losses):
                scores.add(number // 2, _count(new, a not in errors, b not in errors))
            won = new.wins - old.wins
            drawn = new.draws - old.draws
            lost = new.losses - old.losses
            for agent, wins, losses in (self._agents[a], won, lost), (self._agents[b], lost, won):
                agent.wins += wins
                agent.draws += drawn
                agent.losses += losses

    def _warnings(self, silent: Collection[int]) -> Iterator[str]:
        yield from self._illegal.values()
        stages = (stage for each in self._entrants if each.agent for stage in each.agent.stages)
        caveats = ((name, getattr(stage, "caveat", "")) for name, stage in stages)
        yield from dict.fromkeys(f"{name}: {caveat}" for name, caveat in caveats if caveat)
        for entrant, answers, moves in zip(self._entrants, self._answers, self._decisions):
            if entrant.agent and entrant.agent.rule_stages and answers:
                program = entrant.agent.rule_stages[0].program
                if warning := fallback_warning(program, answers, moves):
                    yield f"{entrant.name}: {warning}"
        for row, entrant in enumerate(self._entrants):
            if entrant.agent and row not in silent:
                answered = self._answers[row].total()
                if warning := silence_warning(entrant.agent, answered, self._decisions[row]):
                    yield f"{entrant.name}: {warning}"
        if not self._game.is_classic and any(each.forfeits for each in self._agents):
            yield "a forfeited game has no scores, so the means leave it out"
        repeating = [
            f"{each.a} and {each.b}"
            for each, seen in zip(self._pairings.values(), self._seen.values())
            if 0 < len(seen) <= 2 and each.wins + each.draws + each.losses >= _MIN_GAMES_TO_VARY
        ]
        if repeating:
            more = f", as did {count(len(repeating) - 1, 'other pairing')}" if repeating[1:] else ""
            yield (
                f"{repeating[0]} played the same games again and again{more}, so the intervals "
                "are far too narrow; --opening 2 varies the games"
            )
        if self._random_moves > _MAX_RANDOM_FRACTION * self._moves:
            yield "nearly every move was a random one of the opening; give a smaller --opening"


def _count(row: Pairing | Standing, own: float, other: float) -> int:
    """Count a result, and return its half points."""
    if own == other:
        row.draws += 1
        return 1
    if own > other:
        row.wins += 1
        return 2
    row.losses += 1
    return 0
