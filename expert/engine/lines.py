"""What a search gives back: the line that it expects after each move, as plain data."""

from collections.abc import Mapping, Sequence

from msgspec import Struct, structs

from expert.engine.draw import highest
from expert.engine.outcome import Vote
from expert.engine.turn import Call
from expert.engine.votes import Scorecard, step_above
from expert.language.syntax.values import Fact

WIN = 1
LOSS = -1
NOT_SEARCHED = "(not searched)"  # The row of a discount in a scorecard.


class Evaluation(Struct, frozen=True):
    """One run of the rules in a search: its votes, and what it takes to run it again."""

    position: str
    votes: Sequence[Vote]
    memory: Sequence[Fact]
    memory_after: Sequence[Fact]
    calls: Sequence[Call] | None


class ExpectedLine(Struct, frozen=True):
    """The moves that a search expects, as seen by the player who makes the first.

    Unless it ends the game, a line ends with a move of that player, and is worth its priority.
    """

    moves: tuple[str, ...]
    is_own: tuple[bool, ...]  # For each move, whether that player makes it.
    priority: float = 0
    result: int | None = None  # WIN, LOSS or 0 for a draw, if the line ends the game.
    assumes: tuple[str, ...] = ()  # For a win or a loss, the rules that pruned the loser's moves.
    discount: float = 0  # The part of the priority that `discounted` added.
    names: tuple[str, ...] = ()  # What people call the moves. Only an explanation has them.

    @property
    def rank(self) -> tuple[int, float]:
        """A better line has a greater rank. A quick win is better, and so is a slow loss."""
        return (self.result, -self.result * len(self.moves)) if self.result else (0, self.priority)


class SearchResult(Struct, frozen=True):
    lines: dict[str, ExpectedLine]  # By first move. A move that was pruned has none.
    ends: dict[str, Evaluation]  # By first move, the run that weighed the last move of its line.
    positions: int  # How many were opened.
    is_late: bool  # Whether the time ran out first.


def discounted(
    lines: Mapping[str, ExpectedLine], first_look: Mapping[str, float | None]
) -> dict[str, ExpectedLine]:
    """Keep a move from being the best only because the search had no positions left for it.

    If two moves or more fell below it when they were searched, the cause is probably the position.
    The moves without a line are then taken to fall as far as the best of those did.
    """
    searched = [move for move, line in lines.items() if line.moves[1:] and not line.result]
    unsearched = [m for m, line in lines.items() if not line.moves[1:] and line.result is None]
    top = max(line.rank for line in lines.values())
    if len(searched) < 2 or top != max((lines[move].rank for move in unsearched), default=None):
        return dict(lines)
    best = max(searched, key=lambda move: lines[move].priority)
    at_first = first_look[best]
    fall = 0 if at_first is None else min(0, lines[best].priority - at_first)
    return dict(lines) | {
        move: structs.replace(lines[move], priority=lines[move].priority + fall, discount=fall)
        for move in unsearched
    }


def searched_priorities(
    card: Scorecard, lines: Mapping[str, ExpectedLine], reach: float
) -> tuple[tuple[str, ...], dict[str, float]]:
    """The moves within `reach` of the best, and priorities in which those are the highest.

    A win shows as a step less the number of its moves, and a loss as the negative of that. A move
    that was pruned keeps its own priority, and `choose` and `avoid` add their step as usual.
    """
    values = {
        move: lines[move].priority if move in lines else card.total(move) for move in card.chosen
    }
    longest = max(len(line.moves) for line in lines.values())
    step = step_above(max(map(abs, values.values())) + longest)
    for move, line in lines.items():
        if line.result:
            values[move] = line.result * (step - len(line.moves))
    step = step_above(max(values.values()) - min(values.values()))
    for move in values:
        if move in lines and move in card.choosers:
            values[move] += step
        elif move not in lines and move in card.avoiders:
            values[move] -= step
    # No margin or temperature bridges the gap to a win or a loss, or passes up a quicker win.
    result = max(line.rank for line in lines.values())[0]
    amounts = {move: line.rank[1] for move, line in lines.items() if line.rank[0] == result}
    return highest(amounts, 0 if result else reach), values
