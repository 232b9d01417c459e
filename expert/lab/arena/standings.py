"""The arena's results, which are tallied game by game, so that no game has to be kept."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct, structs

from expert.lab.arena.entrants import Entrant
from expert.lab.arena.records import GameRecord
from expert.lab.fallback import fallback_warning
from expert.lab.outputs import plot, write_csv
from expert.lab.statistics import PairScores, Sprt, ratings
from expert.support.text import count, on_one_line, printable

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

    def ranked(self) -> list[int]:
        """Return the indexes of `agents`, the strongest first."""
        elos = [-1e9 if each.elo is None else each.elo for each in self.agents]
        return sorted(range(len(elos)), key=lambda row: -elos[row])

    def write_csv(self, path: Path) -> None:
        rows = (structs.astuple(self.agents[row]) for row in self.ranked())
        write_csv(path, Standing.__struct_fields__, rows)

    def write_plot(self, path: Path) -> None:
        rated = [self.agents[row] for row in self.ranked()[::-1] if self.agents[row].games]
        with plot(path, height=1.5 + 0.3 * len(rated)) as (axes,):
            margin = [(each.elo_high or 0) - (each.elo or 0) for each in rated]
            axes.errorbar(
                [e.elo for e in rated], range(len(rated)), xerr=margin, fmt="o", capsize=4
            )
            axes.set_yticks(range(len(rated)), [printable(each.name) for each in rated])
            axes.set(xlabel="Elo, with 95% interval", title=printable(self.game))


class Tally:
    def __init__(
        self, game: str, entrants: Sequence[Entrant], pairs: Sequence[tuple[int, int]]
    ) -> None:
        self._game = game
        self._agents = [Standing(each.name, error=each.error) for each in entrants]
        self._pairings = [Pairing(entrants[a].name, entrants[b].name, (a, b)) for a, b in pairs]
        self._scores = [PairScores() for _ in pairs]
        self._illegal: dict[tuple[int, str], str] = {}  # by agent and rule
        self._entrants = entrants
        self._answers = [Counter[str]() for _ in entrants]
        self._seconds = [0.0] * len(entrants)
        self._decisions = [0] * len(entrants)
        self._seen: list[set[tuple[str, ...]]] = [set() for _ in pairs]  # Each holds up to 3 games.
        self._random_moves = self._moves = 0

    def add(self, index: int, number: int, record: GameRecord) -> int:
        """Count a pairing's game with this number, and return the half points that `a` won."""
        pairing, seat_of_a = self._pairings[index], number % 2
        if not record.forfeit:
            self._random_moves += record.opening
            self._moves += len(record.moves)
            if len(self._seen[index]) < 3:
                self._seen[index].add(record.moves)
        for row, seat in zip(pairing.rows, (seat_of_a, 1 - seat_of_a)):
            agent = self._agents[row]
            agent.games += 1
            self._seconds[row] += record.seconds[seat]
            self._answers[row].update(record.answers[seat])
            self._decisions[row] += record.decisions[seat]
            if _count(agent, record.winner, seat) == 0 and record.forfeit:
                agent.forfeits += 1
                agent.error = agent.error or on_one_line(record.forfeit)
            for rule, warning in record.illegal_choices[seat].items():
                self._illegal.setdefault((row, rule), f"{agent.name}: {warning}")
        half_points = _count(pairing, record.winner, seat_of_a)
        self._scores[index].add(number, half_points)
        return half_points

    def results(self, seconds: float, interrupted: bool, sprt: Sprt | None) -> Results:
        played = [(*p.rows, each) for p, each in zip(self._pairings, self._scores) if each.games]
        elos = ratings(len(self._agents), played)
        for row, (agent, (elo, margin)) in enumerate(zip(self._agents, elos)):
            if agent.games:
                agent.score = round((agent.wins + agent.draws / 2) / agent.games, 4)
                agent.elo, agent.elo_low, agent.elo_high = (
                    round(value, 1) + 0.0 for value in (elo, elo - margin, elo + margin)
                )
            if self._decisions[row]:
                agent.seconds_per_move = round(self._seconds[row] / self._decisions[row], 7)
        test = SprtResult(sprt.verdict, sprt.elo, sprt.log_likelihood_ratio) if sprt else None
        warnings = list(self._warnings())
        return Results(
            self._game, self._pairings, self._agents, seconds, interrupted, test, warnings
        )

    def _warnings(self) -> Iterator[str]:
        yield from self._illegal.values()
        for entrant, answers, moves in zip(self._entrants, self._answers, self._decisions):
            for stage in entrant.agent.rule_stages[:1] if entrant.agent and answers else ():
                if warning := fallback_warning(stage.program, answers, moves):
                    yield f"{entrant.name}: {warning}"
        repeating = [
            f"{each.a} and {each.b}"
            for each, seen in zip(self._pairings, self._seen)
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


def _count(row: Pairing | Standing, winner: int | None, seat: int) -> int:
    if winner is None:
        row.draws += 1
        return 1
    if winner == seat:
        row.wins += 1
        return 2
    row.losses += 1
    return 0
