"""The results of `verify`, as plain data with text summaries."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from expert.support.text import VALUE_NAMES, count, shares_text


class Mistake(Struct, frozen=True):
    """The position was worth `value`; after `move` it is worth `value_after`.

    If it is not `proved`, a teacher only preferred other moves, and the values are None.
    """

    position: str
    move: str
    best: tuple[str, ...]
    rules: tuple[str, ...]
    by: str
    value: int | None
    value_after: int | None
    symmetry_class: str
    proved: bool = True
    shares: dict[str, float] = {}  # How much of the blame each of `rules` has.
    main_rule: str = ""
    move_names: dict[str, str] = {}  # For moves that are numbers.
    after: tuple[str, ...] = ()  # The moves that gave it its memory, if the position lacks them.

    def __str__(self) -> str:
        after = f" after {' '.join(self.after)}" if self.after else ""
        return f"{self.position}{after}  {self.harm}{shares_text(self.shares)}"

    @property
    def harm(self) -> str:
        move, *best = (self.move_names.get(each, each) for each in (self.move, *self.best))
        if self.value is None or self.value_after is None:
            return f"{move} is worse, by an estimate; best: {' '.join(best)}"
        change = f"{VALUE_NAMES[self.value]} into {VALUE_NAMES[self.value_after]}"
        return f"{move} turns {change}; best: {' '.join(best)}"

    @property
    def blame(self) -> str:
        return self.main_rule or ("no rule voted" if self.by == "ties" else self.by)


class Defeat(Struct, frozen=True):
    """A lost game. `games` counts the ways to beat the agent in this seat, or is None."""

    seat: str
    moves: tuple[str, ...]
    games: int | None
    unavoidable: bool  # The seat is lost even with perfect play.

    def __str__(self) -> str:
        ways = f" in {count(self.games, 'game')}. The shortest:" if self.games else ":"
        caveat = ", as even perfect play is," if self.unavoidable else ""
        return f"As {self.seat} it is beaten{caveat}{ways} {' '.join(self.moves)}"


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
    perfect: bool | None  # This is True if every move that it might play is optimal.
    mistakes: list[Mistake]
    defeats: list[Defeat]
    interval: tuple[float, float] | None  # A sample has a 95% interval for its optimal share.
    unsolved: int  # This many sampled positions were left out for lack of time.
    changes: list[Change] | None
    warnings: list[str]  # These are the most common warnings among the mistakes.
    seconds: float
    estimated: int = 0  # This many of the positions were judged by the teacher.
    out_of_time: bool = False  # The budget ended before the sample was complete.
    solved_from: int = 0  # The solver gave up on positions with fewer moves played than this.
    too_many_games: bool = False  # Its memory tells apart more games than could be played.

    @property
    def faultless(self) -> bool:
        return not self.mistakes and all(defeat.unavoidable for defeat in self.defeats)

    def sentences(self, subject: str) -> Iterator[str]:
        scope = "positions" if self.exhaustive else "sampled positions"
        yield f"{subject} is optimal in {self.optimal:,} of {self.positions:,} {scope}."
        if self.interval and self.positions:
            low, high = self.interval
            yield f"With 95% confidence, that is {low:.1%} to {high:.1%} of such positions."
        if self.unsolved:
            yield f"{count(self.unsolved, 'more position')} could not be solved in time."
        if self.estimated:
            yield f"In {self.estimated:,} of them the verdict is only the teacher's estimate."
        if self.solved_from:
            hint = "" if self.estimated else " A --teacher, such as alphabeta, can judge the rest."
            yield f"Positions were too hard to solve before move {self.solved_from + 1}.{hint}"
        if self.out_of_time:
            yield "Time ran out before the sample was complete; raise --seconds for more."
        if self.perfect:
            yield "Proved: every move that it might play is optimal."
        if self.never_loses:
            yield "Proved: it never loses, in either seat."
        elif self.never_loses is None:
            why = "its moves depend on chance or the clock"
            if not self.exhaustive:
                why = "this is a sample"
            elif self.too_many_games:
                why = "its memory tells apart too many games to play them all"
            yield f"No defeat was found, but that is no proof: {why}."

    def groups(self) -> list[tuple[str, list[Mistake], list[Mistake]]]:
        """Group the mistakes by cause, the largest group first.

        Each group has its cause, its mistakes, and one mistake of each symmetry class.
        """
        grouped = defaultdict(list)
        for mistake in self.mistakes:
            grouped[mistake.blame].append(mistake)
        return [
            (
                blame,
                mistakes,
                list({m.symmetry_class: m for m in reversed(mistakes)}.values())[::-1],
            )
            for blame, mistakes in sorted(grouped.items(), key=lambda pair: -len(pair[1]))
        ]
