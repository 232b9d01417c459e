"""The solver's implementation of `Oracle`, which gives exact values."""

from functools import partial
from time import perf_counter
from typing import Any

from expert import Game
from expert.support.long_work import Progress, no_progress

from . import SearchAdvisor
from .disk_cache import SolvedValues
from .quarto.opening import PROGRESS_STEPS, Opening
from .registry import has_fixed_rules, solving_for
from .scores import TO_THE_END, Clock, OutOfTime, Search, score_of_move

_WORTH_KEEPING_SECONDS = 0.002


class ExactSearch(SearchAdvisor):
    def __init__(
        self, game: Game[Any], book: bool, table_bits: int, compiled: bool | None, cache: bool
    ) -> None:
        super().__init__(game, table_bits, compiled)
        self.book = book
        self._caches = cache and has_fixed_rules(game)
        self.worth_keeping_seconds = _WORTH_KEEPING_SECONDS
        self._solved: SolvedValues | None = None

    def __getstate__(self) -> dict[str, object]:
        return super().__getstate__() | {"_solved": None}

    def _make_search(self) -> Search:
        return solving_for(self.game, self.book, self._compiled).search(self._table_bits)

    def reaches(self, state: Any) -> bool:
        return solving_for(self.game, self.book, self._compiled).reaches(state)

    def value(
        self, state: Any, seconds: float | None = None, progress: Progress = no_progress
    ) -> int | None:
        """Solve the state with two null-window searches: one for a win, and one for a draw."""
        search = self.search
        clock = Clock(seconds, no_progress if self._reports_steps(state) else progress)
        try:
            for half, need in enumerate((1, 0)):
                if isinstance(search, Opening):
                    search.progress = partial(_report_half, progress, half)
                if self._gets(state, need, clock):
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
        moves, found = self.game.moves(state), []
        # Reporting the same count again keeps the display alive through a long search.
        clock = Clock(seconds, lambda *_: progress(number, len(moves)))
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

    def _reports_steps(self, state: Any) -> bool:
        """Quarto's opening knows how much of a proof is done. Other searches count positions."""
        return isinstance(self.search, Opening) and self.search.reports_steps(state)

    def _value_of(self, state: Any, move: str, clock: Clock) -> int:
        return (
            int(self._achieves(state, move, 1, clock))
            if self._achieves(state, move, 0, clock)
            else -1
        )

    def _achieves(self, state: Any, move: str, score: int, clock: Clock) -> bool:
        game = self.game
        if self._caches and score in (0, 1) and game.moves(after := game.play(state, move)):
            if game.to_move(after) == game.to_move(state):
                return self._gets(after, score, clock)
            return not self._gets(after, 1 - score, clock)
        return score_of_move(self.search, state, move, TO_THE_END, score - 1, score, clock) >= score

    def _gets(self, state: Any, need: int, clock: Clock) -> bool:
        """Return whether the side to move gets at least `need`: 0 for a draw, 1 for a win."""
        search, game = self.search, self.game
        if not self._caches or game.is_quickly_solved(state):
            return search.score(state, TO_THE_END, need - 1, need, clock) >= need
        solved = self._solved = self._solved or SolvedValues(game.model_identity())
        if (gets := solved.get(key := game.key(state), need)) is None:
            started = perf_counter()
            gets = search.score(state, TO_THE_END, need - 1, need, clock) >= need
            if perf_counter() - started >= self.worth_keeping_seconds:
                solved.put(key, need, gets)
        return gets


def _report_half(progress: Progress, half: int, done: int, total: int | None) -> None:
    progress(half * PROGRESS_STEPS + done, 2 * PROGRESS_STEPS)
