"""The scores and the clock that all searches share."""

from collections.abc import Sequence
from contextlib import suppress
from time import monotonic
from typing import Any, Protocol, runtime_checkable

from expert.games.game import Game
from expert.support.long_work import Progress, no_progress
from expert.support.text import count

# A win n moves away scores WIN - n. Anything within HEURISTIC of 0 is a draw or an estimate.
WIN = 1000
HEURISTIC = 100
TO_THE_END = 127  # This depth searches to the end of the game.
_REPORT_EVERY = 1000


class OutOfTime(Exception):
    pass


class Clock:
    """The deadline of a search. It also reports how many positions have been searched."""

    def __init__(self, seconds: float | None = None, progress: Progress = no_progress) -> None:
        self._deadline = float("inf") if seconds is None else monotonic() + seconds
        self._progress = progress
        self.nodes = 0

    @property
    def left(self) -> float:
        return self._deadline - monotonic()

    def stop(self) -> None:
        self._deadline = 0.0

    def check(self) -> None:
        if monotonic() > self._deadline:
            raise OutOfTime

    def count(self, nodes: int) -> None:
        before = self.nodes
        self.nodes = self.nodes + nodes
        if before // _REPORT_EVERY != self.nodes // _REPORT_EVERY:
            self._progress(self.nodes, None)


class Search(Protocol):
    @property
    def game(self) -> Game[Any]: ...

    def score(self, state: Any, depth: int, alpha: float, beta: float, clock: Clock) -> float:
        """Return the score of an unfinished state for the side to move.

        Outside the window, the result is only a bound. Depth counts turns, so a Quarto player's two
        moves are one. At depth 0 a search still sees a win in one move.
        """

    def forget(self) -> None:
        """Empty the table."""


@runtime_checkable
class GuidedSearch(Protocol):
    """A search with an opening book, which also has its own order of moves."""

    def knows(self, state: Any) -> bool:
        """Return whether the book has the value of this state."""

    def order_moves(self, state: Any, moves: Sequence[str], clock: Clock) -> list[str]: ...


def is_value_test(alpha: float, beta: float) -> bool:
    """Return whether the window only asks for a draw at least, or for a win."""
    return (alpha, beta) in ((-1, 0), (0, 1))


def score_of_move(
    search: Search, state: Any, move: str, depth: int, alpha: float, beta: float, clock: Clock
) -> float:
    mover = search.game.to_move(state)
    after = search.game.play(state, move)
    return score_after(search, mover, after, depth, alpha, beta, clock)


def score_after(
    search: Search, mover: int, after: Any, depth: int, alpha: float, beta: float, clock: Clock
) -> float:
    """Return the score of the move that led to `after`, for the player who made it."""
    game = search.game
    if not game.moves(after):
        return game.value(after, mover) * (WIN - 1)
    alpha, beta = shifted(alpha, 1), shifted(beta, 1)
    if game.to_move(after) == mover:
        return shifted(search.score(after, depth, alpha, beta, clock), -1)
    depth -= depth < TO_THE_END
    return shifted(-search.score(after, depth, -beta, -alpha, clock), -1)


def shifted(score: float, moves: int) -> float:
    """Return the score of the same win or loss, seen from `moves` moves later."""
    if abs(score) < WIN / 2:
        return score
    return score + moves if score > 0 else score - moves


def describe_score(score: float) -> str:
    if abs(score) < WIN / 2:
        return f"scores {score:g}"
    moves = int(WIN - abs(score))
    return f"{'wins' if score > 0 else 'loses'} in {count(moves, 'move')}"


def main_line(
    search: Search, state: Any, move: str, score: float, depth: int, clock: Clock
) -> list[str]:
    """Recover the principal variation from the table. It is cut short if time runs out."""
    game = search.game
    line = [move]
    grace = Clock(max(clock.left, 0.002))
    with suppress(OutOfTime):
        while True:
            mover = game.to_move(state)
            state = game.play(state, line[-1])
            if not game.moves(state):
                break
            score = shifted(score, 1)
            if game.to_move(state) != mover:
                score = -score
                depth = depth - (depth < TO_THE_END)
            keeping = (
                each
                for each in game.moves(state)
                if score_of_move(search, state, each, max(depth, 1), score - 1, score, grace)
                >= score
            )
            if (depth <= 0 and score < WIN / 2) or not (following := next(keeping, None)):
                break
            line.append(following)
    return line
