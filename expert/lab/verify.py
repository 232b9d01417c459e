"""Holds an agent against the solver, counting every move that it might play."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from time import perf_counter
from typing import Any, Literal

from msgspec import Struct

from expert.games.game import Game
from expert.lab.positions import MOST_EXHAUSTIVE, Played, all_positions, sampled_games
from expert.lab.statistics import wilson
from expert.play.agent import Agent
from expert.play.bulk import deciding_all
from expert.play.stage import Oracle, Progress, no_progress
from expert.wording import VALUE_NAMES, count

_SECONDS_A_SAMPLE = 5.0
# A state, the moves that might be played, the value of each move, and the game that it is from.
_Row = tuple[Any, Sequence[str], dict[str, int] | None, Played | None]


class Mistake(Struct, frozen=True):
    """The position was worth `value`; after `move` it is worth `value_after`."""

    position: str
    move: str
    best: tuple[str, ...]
    rules: tuple[str, ...]
    by: str
    value: int
    value_after: int
    symmetry_class: str

    def __str__(self) -> str:
        change = f"{VALUE_NAMES[self.value]} into {VALUE_NAMES[self.value_after]}"
        return f"{self.position}  {self.move} turns {change}; best: {' '.join(self.best)}"

    @property
    def blame(self) -> str:
        return " + ".join(self.rules) or ("no rule spoke" if self.by == "ties" else self.by)


class Defeat(Struct, frozen=True):
    """`games` counts the ways to beat the agent in this seat; None where it is not known."""

    seat: str
    moves: tuple[str, ...]
    games: int | None
    unavoidable: bool  # The seat is lost even with perfect play.

    def __str__(self) -> str:
        ways = f" in {count(self.games, 'game')}. The shortest:" if self.games else ":"
        fate = ", as anyone would be," if self.unavoidable else ""
        return f"As {self.seat} it is beaten{fate}{ways} {' '.join(self.moves)}"


class Change(Struct, frozen=True):
    position: str
    before: tuple[str, ...]
    after: tuple[str, ...]
    effect: Literal["better", "worse", "same"]


class Report(Struct, frozen=True):
    agent: str
    positions: int
    optimal: int
    exhaustive: bool
    never_loses: bool | None
    perfect: bool | None  # every move that it might play is optimal
    mistakes: list[Mistake]
    defeats: list[Defeat]
    interval: tuple[float, float] | None  # 95%, for the optimal share of a sample
    unsolved: int  # sampled positions that were left out for lack of time
    changes: list[Change] | None
    seconds: float

    def sentences(self, subject: str) -> Iterator[str]:
        scope = "positions" if self.exhaustive else "sampled positions"
        yield f"{subject} is optimal in {self.optimal:,} of {self.positions:,} {scope}."
        if self.interval:
            low, high = self.interval
            yield f"With 95% confidence, that is {low:.1%} to {high:.1%} of such positions."
        if self.unsolved:
            yield f"{count(self.unsolved, 'more position')} could not be solved in time."
        if self.perfect:
            yield "Proved: every move that it might play is optimal."
        if self.never_loses:
            yield "Proved: it never loses, in either seat."
        elif self.never_loses is None:
            why = "its moves depend on lots or the clock" if self.exhaustive else "this is a sample"
            yield f"No defeat was found, but that is no proof: {why}."

    def groups(self) -> list[tuple[str, list[Mistake], list[Mistake]]]:
        """By blame, the most first: the mistakes, and one of each symmetry class among them."""
        grouped = defaultdict(list)
        for mistake in self.mistakes:
            grouped[mistake.blame].append(mistake)
        return [
            (blame, some, list({m.symmetry_class: m for m in reversed(some)}.values())[::-1])
            for blame, some in sorted(grouped.items(), key=lambda pair: -len(pair[1]))
        ]


class Verifier:
    """What is worked out for a game once, however many agents are then verified."""

    def __init__(
        self,
        game: Game[Any],
        oracle: Oracle,
        samples: int = 200,
        seed: int = 0,
        most_exhaustive: int = MOST_EXHAUSTIVE,
    ) -> None:
        self.game = game
        self.oracle = oracle
        self.samples = samples
        self.seed = seed
        self.states = all_positions(game, most_exhaustive)
        self._values: list[dict[str, int] | None] = []  # of those states

    def verify(
        self,
        agent: Agent,
        against: Agent | None = None,
        progress: Progress = no_progress,
        blame: bool = True,
    ) -> Report:
        """`blame` finds the rules behind each mistake, which takes a trace."""
        started, game, exhaustive = perf_counter(), self.game, self.states is not None
        mistakes, changes, plays, unsolved, judged = [], [], {}, 0, 0
        defeats: list[Defeat] = []
        rows = self._all(agent, progress) if exhaustive else self._sample(agent, progress)
        for state, moves, values, played in rows:
            if values is None:
                unsolved += 1
                continue
            judged += 1
            plays[game.format(state)] = moves
            worst = min(moves, key=values.__getitem__)
            if values[worst] < max(values.values()):
                mistakes.append(self._mistake(agent, state, worst, values, blame))
            if against and (before := against.might_play(state)) != moves:
                gain = values[worst] - min(values[move] for move in before)
                effect: Any = "better" if gain > 0 else "worse" if gain < 0 else "same"
                changes.append(Change(game.format(state), tuple(before), tuple(moves), effect))
            if played and not defeats:
                defeats += self._sampled_defeat(agent, played, state, worst, values[worst])
        if exhaustive:
            defeats = [each for seat in (0, 1) for each in self._shortest_defeat(plays, seat)]
        proven = exhaustive and agent.repeatable
        optimal = judged - len(mistakes)
        return Report(
            agent.name,
            judged,
            optimal,
            exhaustive,
            False if defeats else True if proven else None,
            False if mistakes else True if proven else None,
            mistakes,
            defeats,
            None if exhaustive else wilson(optimal, judged),
            unsolved,
            changes if against else None,
            perf_counter() - started,
        )

    def _all(self, agent: Agent, progress: Progress) -> Iterator[_Row]:
        states = self.states or []
        with deciding_all(agent, states, progress) as decided:
            for state in states[len(self._values) :]:
                progress(len(self._values), len(states))
                self._values.append(self.oracle.move_values(state))
            plays = decided()
        for number, row in enumerate(zip(states, plays, self._values)):
            progress(number, len(states))
            yield *row, None

    def _sample(self, agent: Agent, progress: Progress) -> Iterator[_Row]:
        """One position from each game, so that the positions are independent."""
        lot = Random(self.seed)
        games = sampled_games(self.game, agent.pick, self.oracle.reaches, self.seed)
        for number, played in enumerate(islice(games, self.samples)):
            progress(number, self.samples)
            state = played.states[lot.choice(played.usable)]
            values = self.oracle.move_values(state, _SECONDS_A_SAMPLE)
            yield state, agent.might_play(state), values, played

    def _mistake(
        self, agent: Agent, state: Any, move: str, values: dict[str, int], blame: bool
    ) -> Mistake:
        decision, value = agent.decide_state(state) if blame else None, max(values.values())
        spoke = decision and agent.rule_stages and any(each.spoke for _, each in decision.stages)
        rules = agent.explain_state(state).rules_for(move) if spoke else ()
        best = tuple(each for each in values if values[each] == value)
        key = self.game.key(state)
        return Mistake(
            self.game.format(state),
            move,
            best,
            tuple(sorted(rules)),
            decision.by if decision else "",
            value,
            values[move],
            key,
        )

    def _shortest_defeat(self, plays: dict[str, Sequence[str]], seat: int) -> list[Defeat]:
        game, start = self.game, self.game.start()
        shortest, losses = _lost_games(game, plays, seat)
        if not shortest:
            return []
        value = self.oracle.value(start) or 0
        unavoidable = (value if game.to_move(start) == seat else -value) < 0
        return [Defeat(game.players[seat], shortest, losses, unavoidable)]

    def _sampled_defeat(
        self, agent: Agent, played: Played, state: Any, move: str, value: int
    ) -> list[Defeat]:
        """The sampled game if it was lost; else that game from a lost position on, punished."""
        game, moves = self.game, played.moves
        end = played.states[-1]
        if game.value(end, played.seat) >= 0 and value < 0:
            moves = [*moves[: played.states.index(state)], move]
            end = game.play(state, move)
            while game.moves(end):
                values = None
                if game.to_move(end) != played.seat:
                    values = self.oracle.move_values(end, _SECONDS_A_SAMPLE)
                moves.append(max(values, key=values.__getitem__) if values else agent.pick(end, 0))
                end = game.play(end, moves[-1])
        lost = game.value(end, played.seat) < 0
        return [Defeat(game.players[played.seat], tuple(moves), None, False)] if lost else []


def never_loses(game: Game[Any], plays: dict[str, Sequence[str]]) -> bool:
    """For an agent that might play these moves in each position."""
    return not any(_lost_games(game, plays, seat)[1] for seat in (0, 1))


def _lost_games(
    game: Game[Any], plays: dict[str, Sequence[str]], seat: int
) -> tuple[tuple[str, ...], int]:
    """The shortest, and how many there are. Breadth first, counting the ways to each position."""
    level: dict[str, Any] = {game.format(game.start()): (game.start(), ())}
    ways, losses, shortest = Counter(level.keys()), 0, ()
    for _ in range(len(plays) + 1):
        following: dict[str, Any] = {}
        following_ways: Counter[str] = Counter()
        for position, (state, line) in level.items():
            moves = game.moves(state)
            if not moves and game.value(state, seat) < 0:
                losses, shortest = losses + ways[position], shortest or line
            for move in plays[position] if moves and game.to_move(state) == seat else moves:
                after = game.play(state, move)
                following.setdefault(game.format(after), (after, (*line, move)))
                following_ways[game.format(after)] += ways[position]
        level, ways = following, following_ways
    return shortest, losses
