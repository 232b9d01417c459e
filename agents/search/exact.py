"""The solver's implementation of `Oracle`, which gives exact values."""

from functools import partial
from typing import Any

from expert import Game
from expert.support.progress import Progress, no_progress

from . import SearchAdvisor
from .opening import PROGRESS_STEPS, Opening, with_opening
from .scores import TO_THE_END, Clock, OutOfTime, Search, score_of_move


class ExactSearch(SearchAdvisor):
    def __init__(self, game: Game[Any], book: bool, table_bits: int, compiled: bool | None) -> None:
        super().__init__(game, table_bits, compiled)
        self.book = book

    def _make_search(self) -> Search:
        return with_opening(self.game, super()._make_search(), self.book)

    def reaches(self, state: Any) -> bool:
        return self.game.is_quickly_solved(state)

    def value(
        self, state: Any, seconds: float | None = None, progress: Progress = no_progress
    ) -> int | None:
        """Solve the state with two null-window searches: one for a win, and one for a draw."""
        search, clock = self.search, Clock(seconds)
        try:
            for half, need in enumerate((1, 0)):
                if isinstance(search, Opening):
                    search.progress = partial(_report_half, progress, half)
                if search.score(state, TO_THE_END, need - 1, need, clock) >= need:
                    return need
            return -1
        except OutOfTime:
            return None
        finally:
            if isinstance(search, Opening):
                search.progress = no_progress

    def moves_worth(
        self, state: Any, value: int, seconds: float | None = None, progress: Progress = no_progress
    ) -> list[str] | None:
        self.open()
        clock, moves, found = Clock(seconds), self.game.moves(state), []
        try:
            for number, move in enumerate(moves):
                progress(number, len(moves))
                if value < 0 or self._achieves(state, move, value, clock):
                    found.append(move)
        except OutOfTime:
            return None
        return found

    def move_values(self, state: Any, seconds: float | None = None) -> dict[str, int] | None:
        self.open()
        clock = Clock(seconds)
        try:
            return {move: self._value_of(state, move, clock) for move in self.game.moves(state)}
        except OutOfTime:
            return None

    def _value_of(self, state: Any, move: str, clock: Clock) -> int:
        return (
            int(self._achieves(state, move, 1, clock))
            if self._achieves(state, move, 0, clock)
            else -1
        )

    def _achieves(self, state: Any, move: str, score: int, clock: Clock) -> bool:
        return score_of_move(self.search, state, move, TO_THE_END, score - 1, score, clock) >= score


def _report_half(progress: Progress, half: int, done: int, total: int | None) -> None:
    progress(half * PROGRESS_STEPS + done, 2 * PROGRESS_STEPS)
