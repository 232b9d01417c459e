"""What a mapping needs to know of a game's board."""

from collections.abc import Sequence
from itertools import product
from random import Random
from typing import Any

from expert.games.chance import random_move
from expert.games.game import Game
from expert.games.grid import grid_of
from expert.games.kinarow import SQUARE_TYPES, KInARow
from expert.support.errors import UsageError

_SAMPLED_MOVES = 10


class MappedBoard:
    def __init__(self, game: Game[Any]) -> None:
        self.game = game
        self._grid = grid_of(game)
        board = game if isinstance(game, KInARow) else self._grid
        if not (board and game.is_classic and (board is game or self._moves_are_squares())):
            raise UsageError(
                f"a mapping needs a game for two on a grid, in which a move names a square, "
                f"and {game.name} is not one"
            )
        self.rows, self.columns = board.rows, board.columns
        self.places = list(product(range(self.rows), range(self.columns)))
        self.gravity = isinstance(game, KInARow) and game.gravity

    def marks(self, state: Any) -> Sequence[int]:
        """For each square, 0 if it is empty, 1 for the opponent, and 2 for the side to move."""
        if not self._grid:
            return list(map(SQUARE_TYPES[state.turn].__getitem__, state.cells))
        me = self.game.to_move(state)
        return [0 if not cell else 2 if cell[0] == me else 1 for cell in self._grid.cells(state)]

    def square_of(self, state: Any, move: str) -> int | None:
        """None for a pass."""
        if isinstance(self.game, KInARow):
            return self.game.square_of(state, move)
        assert self._grid
        return self._grid.ends(state, move)[1]

    def _moves_are_squares(self) -> bool:
        game, state, rng = self.game, self.game.start(), Random(0)
        for _ in range(_SAMPLED_MOVES):
            if moves := game.moves(state):
                if len({self.square_of(state, move) for move in moves}) < len(moves):
                    return False
                state = game.play(state, random_move(game, state, rng))
        return True
