"""Search Quarto's first moves by symmetry class.

Symmetry saves most in the opening. This search runs on all cores and calls the kernel for later
positions. The opening book stores its results.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from expert.games.quarto import TRAIT_BITS, Quarto, QuartoState
from expert.support.long_work import Progress, cores, no_progress

from .scores import TO_THE_END, Clock, Search, is_value_test

BOOK = Path(__file__).with_name("quarto-book.tsv")
BOOK_HEADER = "# Quarto opening book, version 1: a class, and the least and most that it is worth"
PROGRESS_STEPS = 1000


def placed(state: QuartoState) -> int:
    return 16 - state.cells.count(".")


class Opening:
    def __init__(self, game: Quarto, kernel: Search, book: bool) -> None:
        self.game = game
        self.kernel = kernel
        self._has_book = book
        self.progress: Progress = no_progress
        self.bounds: dict[str, tuple[int, int]] = {}
        if book:
            for row in BOOK.read_text(encoding="utf-8").splitlines()[1:]:
                key, low, high = row.split("\t")
                self.bounds[key] = int(low), int(high)

    def forget(self) -> None:
        self.kernel.forget()

    def score(
        self, state: QuartoState, depth: int, alpha: float, beta: float, clock: Clock
    ) -> float:
        """Answer null-window searches for a draw or a win, and pass the rest to the kernel."""
        if depth < TO_THE_END or not is_value_test(alpha, beta) or placed(state) > 4:
            return self.kernel.score(state, depth, alpha, beta, clock)
        return beta if self.holds(state, int(beta), clock) else alpha

    def holds(
        self,
        state: QuartoState,
        need: int,
        clock: Clock,
        span: tuple[float, float] = (0, PROGRESS_STEPS),
    ) -> bool:
        """Return whether the side to move gets at least `need`: 0 for a draw, 1 for a win."""
        if placed(state) > 3:
            if state.hand and need == 1 and self.cannot_win(state):
                return False
            if not state.hand and need == 0 and any(map(self.cannot_win, self.turns(state))):
                return True
            return self.kernel.score(state, TO_THE_END, need - 1, need, clock) >= need
        key = self.game.key(state)
        low, high = self.bounds.get(key, (-1, 1))
        if low < need <= high:
            if self._search(state, need, clock, span):
                low = need
            else:
                high = need - 1
            self.bounds[key] = low, high
        return low >= need

    def cannot_win(self, state: QuartoState) -> bool:
        """Return whether the stored bounds already show that the side to move cannot win."""
        return placed(state) <= 4 and self.bounds.get(self.game.key(state), (-1, 1))[1] < 1

    def record_drawing_turn(self, state: QuartoState) -> None:
        """Find a turn that holds the draw, and store its bounds."""
        for turn in self.turns(state):
            if turn.won or self.cannot_win(turn):
                return
            if not self.holds(turn, 1, Clock()):
                self.bounds[self.game.key(turn)] = -1, 0
                return

    def turns(self, state: QuartoState) -> list[QuartoState]:
        """Return one state per class that this turn can lead to, the most promising first."""
        game = self.game
        boards = [game.play(state, move) for move in game.moves(state)] if state.hand else [state]
        if any(board.won for board in boards):
            return [next(board for board in boards if board.won)]
        boards = list({game.key(board): board for board in boards}.values())
        turns = {
            game.key(turn): turn
            for b in boards
            for p in game.spare(b)
            for turn in [game.play(b, p)]
        }
        return [turns[key] for key in sorted(turns, key=lambda key: self._rank(key, turns[key]))]

    def reports_steps(self, state: QuartoState) -> bool:
        return placed(state) <= 3

    def knows(self, state: QuartoState) -> bool:
        return self._has_book and placed(state) <= 2

    def order_moves(self, state: QuartoState, moves: Sequence[str], clock: Clock) -> list[str]:
        """Put first the moves that the book proves safe, and then those with short proofs."""

        def rank(move: str) -> tuple[int, int]:
            after = self.game.play(state, move)
            turns = self.turns(after) if state.hand and placed(after) <= 4 else [after]
            return not self.cannot_win(turns[0]), -constraint_score(self.game, after)

        return sorted(moves, key=rank)

    def _rank(self, key: str, turn: QuartoState) -> tuple[int, int]:
        return self.bounds.get(key, (-1, 1))[1], -constraint_score(self.game, turn)

    def _search(
        self, state: QuartoState, need: int, clock: Clock, span: tuple[float, float]
    ) -> bool:
        if need == 0 and state.hand and placed(state) == 3:  # One good move is soon found.
            return self.kernel.score(state, TO_THE_END, -1, 0, clock) >= 0
        turns = self.turns(state)
        if turns[0].won:
            return True
        if need == 0:
            return any(not self.holds(turn, 1, clock, span) for turn in turns)
        # A win is rare here, so every turn will have to be tried.
        if placed(turns[0]) >= 3:
            return self._any_fails(turns, clock, span)
        step = (span[1] - span[0]) / len(turns)
        spans = ((span[0] + n * step, span[0] + (n + 1) * step) for n in range(len(turns)))
        return any(not self.holds(turn, 0, clock, part) for turn, part in zip(turns, spans))

    def _any_fails(
        self, turns: Sequence[QuartoState], clock: Clock, span: tuple[float, float]
    ) -> bool:
        shared = Clock(clock.left)
        with ThreadPoolExecutor(cores()) as threads:
            futures = [threads.submit(self.holds, turn, 0, shared) for turn in turns]
            try:
                for done, future in enumerate(as_completed(futures), 1):
                    self.progress(
                        int(span[0] + (span[1] - span[0]) * done / len(turns)), PROGRESS_STEPS
                    )
                    if not future.result():
                        return True
            finally:
                shared.stop()
        return False


def constraint_score(game: Quarto, state: QuartoState) -> int:
    """Score how much the lines share. More sharing means fewer safe pieces and a shorter proof."""
    held = TRAIT_BITS[state.hand] if state.hand else 0
    return sum(
        (2 * shared.bit_count() + (shared & held).bit_count()) * 4 ** (4 - free)
        for free, shared in game.shared_traits(state.cells)
        if 0 < free < 4
    )
