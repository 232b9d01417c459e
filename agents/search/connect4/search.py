"""The solver's search for Connect Four: the book, then the kernel."""

from collections.abc import Sequence

import numpy as np

from expert.games.kinarow import KInARow, KInARowState

from ..compiled import BEST, CompiledSearch
from ..kinarow import KInARowSearch
from ..scores import TO_THE_END, Clock, is_value_test
from .board import ALL_LINES, BOARD, COLUMNS, ROWS, THROUGH, threats
from .book import BOOK, Book
from .kernel import BUSY_SLOTS, gets

_MAX_GENERAL_TABLE_BITS = 22
_SQUARES = [8 * column + row for row in reversed(range(ROWS)) for column in range(COLUMNS)]
_THROUGH = [int(THROUGH[square]) for square in _SQUARES]


class ConnectFourSearch(CompiledSearch):
    """Tests for a win or a draw. The kernel for any k in a row finds all other scores."""

    def __init__(self, game: KInARow, table_bits: int, book: bool) -> None:
        self.game = game
        self.book = Book.read(BOOK) if book else Book.of({}, -1)
        self._general = KInARowSearch(game, min(table_bits, _MAX_GENERAL_TABLE_BITS))
        super().__init__(gets, np.zeros(BUSY_SLOTS, np.int64), table_bits, parallel=True)

    def forget(self) -> None:
        super().forget()
        self._general.forget()

    def score(
        self, state: KInARowState, depth: int, alpha: float, beta: float, clock: Clock
    ) -> float:
        if depth < TO_THE_END or not is_value_test(alpha, beta):
            return self._general.score(state, depth, alpha, beta, clock)
        if (value := self.book.value(state)) is not None:
            return beta if value >= beta else alpha
        return beta if self.move_that_gets(state, int(beta), clock) else alpha

    def knows(self, state: KInARowState) -> bool:
        return self.book.value(state) is not None

    def order_moves(self, state: KInARowState, moves: Sequence[str], clock: Clock) -> list[str]:
        """Put first a move that is proved best, and the rest from the middle outwards."""
        order = sorted(moves, key=lambda move: abs(int(move) - 4))
        known = {move: self.book.value(self.game.play(state, move)) for move in order}
        value = self.book.value(state)
        best = next((m for m in order if value is not None and known[m] == -value), None)
        for need in (1, 0):
            if not best and (value is None or value == need):
                best = self.move_that_gets(state, need, clock)
        return sorted(order, key=lambda move: move != best)

    def move_that_gets(self, state: KInARowState, need: int, clock: Clock) -> str | None:
        """Search for a move that draws at least, if `need` is 0, or that wins, if it is 1."""
        game = self.game
        for move in game.moves(state):
            if game.play(state, move).winner is not None:
                return move
        if not self.call((*as_bits(state), need), clock):
            return None
        return game.column_names[int(self.work[BEST]) >> 3]


def as_bits(state: KInARowState) -> tuple[int, ...]:
    """Return the position as the kernel takes it."""
    discs, lines, ones, twos = [0, 0], [ALL_LINES, ALL_LINES], 0, 0
    for cell, square, through in zip(state.cells, _SQUARES, _THROUGH):
        if cell != ".":
            side = (cell == "o") ^ state.turn
            discs[side] |= 1 << square
            lines[1 - side] &= ~through
            ones, twos = ones | through, twos | ones & through
    free = BOARD ^ discs[0] ^ discs[1]
    return *discs, free, *(threats(each, free) for each in discs), *lines, ones, twos
