"""The arena's results, which are tallied game by game, so that no game has to be kept."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from msgspec import Struct, structs

from expert.games.game import Game
from expert.lab.arena.entrants import Entrant
from expert.lab.arena.records import GameRecord
from expert.lab.arena.seating import Seating
from expert.lab.fallback import fallback_warning, silence_error, silence_warning
from expert.lab.outputs import plot, write_csv
from expert.lab.statistics import MeanScore, PairScores, Sprt, ratings
from expert.support.text import count, on_one_line, printable
from expert.support.writing import Output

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
    score: float | None = None
    elo: float | None = None
    elo_low: float | None = None
    elo_high: float | None = None
    seconds_per_move: float | None = None
    error: str | None = None

    def rating(self) -> tuple[float | None, float | None]:
        """The number that ranks the agent, and the top of its interval."""
        return self.elo, self.elo_high


class ScoredStanding(Standing):
    """In a game that is not a classic one, the mean score has a 95% interval."""

    mean_score: float | None = None
    score_low: float | None = None
    score_high: float | None = None

    def rating(self) -> tuple[float | None, float | None]:
        return self.mean_score, self.score_high


class SprtResult(Struct, frozen=True):
    verdict: str
    elo: float
    log_likelihood_ratio: float


class Results(Struct, frozen=True):
    game: str
    pairings: list[Pairing]
    agents: list[Standing]
    seconds: float
    interrupted: bool
    sprt: SprtResult | None
    warnings: list[str]
    games: int

    @property
    def has_scores(self) -> bool:
        return isinstance(self.agents[0], ScoredStanding)

    def ranked(self) -> list[int]:
        """Return the indexes of `agents`, the strongest first."""
        values = [each.rating()[0] for each in self.agents]
        return sorted(
            range(len(values)), key=lambda row: (values[row] is None, -(values[row] or 0))
        )

    def write_csv(self, out: Output) -> None:
        rows = (structs.astuple(self.agents[row]) for row in self.ranked())
        write_csv(out, self.agents[0].__struct_fields__, rows)

    def write_plot(self, out: Output) -> None:
        ranked = (self.agents[row] for row in self.ranked()[::-1])
        rated = [each for each in ranked if each.rating()[0] is not None]
        intervals = [each.rating() for each in rated]
        with plot(out, height=1.5 + 0.3 * len(rated)) as (axes,):
            values = [value for value, _ in intervals]
            margin = [0 if high is None else high - (value or 0) for value, high in intervals]
            axes.errorbar(values, range(len(rated)), xerr=margin, fmt="o", capsize=4)
            axes.set_yticks(range(len(rated)), [printable(each.name) for each in rated])
            measure = "Mean score" if self.has_scores else "Elo"
            axes.set(xlabel=f"{measure}, with 95% interval", title=printable(self.game))


class Tally:
    """At a table of more than two, each pair of agents is compared by their scores."""

    def __init__(
        self, game: Game[Any], entrants: Sequence[Entrant], tables: Sequence[Sequence[Seating]]
    ) -> None:
        self._game = game
        self._tables = tables
        kind = Standing if game.is_classic else ScoredStanding
        self._agents = [kind(each.name, error=each.error) for each in entrants]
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
        self._games = self._random_moves = self._moves = 0

    def add(self, table: int, number: int, record: GameRecord) -> int:
        """Count a table's game with this number, and return its first agent's half points."""
        seatings = self._tables[table]
        self._games += 1
        seats: dict[int, list[int]] = {row: [] for row in sorted(seatings[0])}
        for seat, row in enumerate(seatings[number % len(seatings)]):
            seats[row].append(seat)
            self._add_seat(row, seat, record)
        if not record.forfeit:
            self._random_moves += record.opening
            self._moves += len(record.moves)
        results: dict[int, float] = {}
        for row, own in seats.items():
            self._agents[row].games += 1
            if (score := record.score_of(own)) is not None and record.scores:
                self._means[row].add(record.deal, score)
            results[row] = -(record.forfeited_by in own) if score is None else score
        for a, b in combinations(results, 2):
            half_points = _count(self._pairings[a, b], results[a], results[b])
            self._scores[a, b].add(number, half_points, len(seatings))
            if not record.forfeit and len(self._seen[a, b]) < 3:
                self._seen[a, b].add(record.moves)
        if len(results) == 1:
            return 0
        won = [
            _count(self._agents[row], own, max(results[other] for other in results if other != row))
            for row, own in results.items()
        ]
        return won[0]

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

    def results(self, seconds: float, interrupted: bool, sprt: Sprt | None) -> Results:
        if silent := self._silent():
            self._forfeit_all(silent)
            sprt = None  # It was fed the results of random moves.
        played = [(*pair, each) for pair, each in self._scores.items() if each.games]
        elos = ratings(len(self._agents), played)
        for row, (agent, (elo, margin)) in enumerate(zip(self._agents, elos)):
            # One seat does not beat the mean of several half of the time, even among equals.
            if len(self._game.players) == 2 and agent.wins + agent.draws + agent.losses:
                agent.score = round((agent.wins + agent.draws / 2) / agent.games, 4)
                agent.elo, agent.elo_low, agent.elo_high = (
                    round(value, 1) + 0.0 for value in (elo, elo - margin, elo + margin)
                )
            if self._decisions[row]:
                agent.seconds_per_move = round(self._seconds[row] / self._decisions[row], 7)
            if isinstance(agent, ScoredStanding):
                agent.mean_score, agent.score_low, agent.score_high = self._means[row].estimate()
        test = SprtResult(sprt.verdict, sprt.elo, sprt.log_likelihood_ratio) if sprt else None
        pairings, warnings = list(self._pairings.values()), list(self._warnings(silent))
        return Results(
            self._game.name,
            pairings,
            self._agents,
            seconds,
            interrupted,
            test,
            warnings,
            self._games,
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
                scores.add(number, _count(new, a not in errors, b not in errors))
            won, drawn, lost = new.wins - old.wins, new.draws - old.draws, new.losses - old.losses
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
            for stage in entrant.agent.rule_stages[:1] if entrant.agent and answers else ():
                if warning := fallback_warning(stage.program, answers, moves):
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
    if own == other:
        row.draws += 1
        return 1
    if own > other:
        row.wins += 1
        return 2
    row.losses += 1
    return 0
