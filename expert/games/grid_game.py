"""The base class of a user's game on a grid, and the reader that checks what it says."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from random import Random
from string import ascii_lowercase
from typing import Any

from expert.games.chance import random_move
from expert.games.game import Game, State
from expert.games.game_facts import GameFacts
from expert.games.grid import HEADINGS, Cells, Ends, Grid, Piece, Place
from expert.games.grid_facts import GridFacts
from expert.language.syntax.values import is_symbol
from expert.support.errors import GameError
from expert.support.text import count, listed, shortened

_MOST_SQUARES_A_SIDE = 26
_SAMPLED_MOVES = 8


class GridGame(Game[State]):
    """A game that says what stands on each square, and so gets facts, a drawing and clicks."""

    libraries = ("grid",)
    #: For each seat, up, down, left or right. By default each heads away from where it starts.
    headings: Sequence[str] = ()

    @abstractmethod
    def grid(self, state: State) -> Sequence[Sequence[Piece | None]]:
        """Return the rows from the top. Each square is None or `(seat, kind)`."""

    def move_squares(self, state: State, move: str) -> tuple[Place | None, Place | None] | None:
        """Return where a move starts and lands. With None, the grids around it are compared."""
        return None

    def square_name(self, row: int, column: int) -> str | None:
        """Return a square's name. With None, it is the one that the moves use, or else as in d3."""
        return None

    @cached_property
    def grid_reader(self) -> Grid:
        return _CheckedGrid(self)

    @property
    def for_rules(self) -> GameFacts:
        return GridFacts(self.grid_reader)


class _CheckedGrid(Grid):
    """The grid of a user's class, which is checked as it is read."""

    game: GridGame[Any]

    def __init__(self, game: GridGame[Any]) -> None:
        rows = game.grid(game.start())
        sizes = [len(rows), len(rows[0])] if _is_list(rows) and rows and _is_list(rows[0]) else [0]
        if not 0 < min(sizes) <= max(sizes) <= _MOST_SQUARES_A_SIDE:
            wanted = f"a list of 1 to {_MOST_SQUARES_A_SIDE} rows, each a list of as many squares"
            raise GameError(f"{game.name}: grid must give {wanted}, not {shortened(repr(rows))}")
        numbers = [str(n + 1) for n in range(sizes[0])]
        letters = ascii_lowercase[: sizes[1]]
        super().__init__(game, numbers, letters)
        self._pieces: set[Piece | None] = {None}
        self._moves_name_squares = False
        self._choose_names(numbers, letters)
        if game.headings:
            if len(game.headings) != len(game.players) or not set(game.headings) <= set(HEADINGS):
                raise GameError(f"{game.name}: headings gives each seat {listed(HEADINGS, 'or')}")
            self.headings = game.headings

    def _choose_names(self, numbers: list[str], letters: str) -> None:
        """Take the game's own names, or else the first usual ones that its moves contain."""
        game = self.game
        rng = Random(0)
        given = [game.square_name(*place) for place in self.places]
        from_zero = [[str(n) for n in range(size)] for size in (self.rows, self.columns)]
        ways: list[tuple[Sequence[str], Sequence[str], Sequence[str]]] = [
            (numbers, letters, ()),
            (numbers[::-1], letters, ()),
            (from_zero[0], from_zero[1], [f"{row},{column}" for row, column in self.places]),
        ]
        if any(given):
            names = [name for name in given if isinstance(name, str) and is_symbol(name)]
            if len(set(names)) < len(given):
                raise GameError(f"{game.name}: square_name must give each square a word of its own")
            ends = names[0], names[-1]
            usual = [w for w in ways if ends == (w[1][0] + w[0][0], w[1][-1] + w[0][-1])]
            ways = [(*(usual or ways[-1:])[0][:2], names)]
        landings: list[tuple[str, int | None]] = []
        state = game.start()
        for _ in range(_SAMPLED_MOVES):
            if moves := game.moves(state):
                if not game.chance_outcomes(state):
                    landings += ((move, self.ends(state, move)[1]) for move in moves[:20])
                state = game.play(state, random_move(game, state, rng))
        for way in ways:
            self.label(*way)
            named = [(move, self.names[square]) for move, square in landings if square is not None]
            if all(name in move for move, name in named):
                self._moves_name_squares = all(name == move for move, name in named)
                return
        self.label(*ways[0])

    def cells(self, state: Any) -> Cells:
        rows = self.game.grid(state)
        try:
            cells = list(chain.from_iterable(rows))
            is_whole = len(rows) == self.rows and set(map(len, rows)) == {self.columns}
            if is_whole and self._pieces.issuperset(cells):
                return cells
        except TypeError:
            pass
        return self._checked(rows, state)

    def _checked(self, rows: Any, state: Any) -> Cells:
        def error(problem: str) -> GameError:
            return GameError(f"{self.game.name}: in {self.game.format(state)!r}, {problem}")

        if not _is_list(rows) or len(rows) != self.rows:
            raise error(f"grid must give {count(self.rows, 'row')}, as it does at the start")
        seats = [*range(len(self.game.players)), None]
        cells: list[Piece | None] = []
        for number, row in enumerate(rows):
            if not _is_list(row) or len(row) != self.columns:
                has = count(len(row), "square") if _is_list(row) else shortened(repr(row))
                raise error(f"row {number} of grid has {has}, but the first has {self.columns}")
            for column, cell in enumerate(row):
                where = f"grid has {shortened(repr(cell))} in row {number}, column {column}"
                if cell is not None and not (_is_list(cell) and len(cell) == 2):
                    raise error(f'{where}; a square is None or (seat, kind), as in (0, "disc")')
                if cell is not None and cell[0] not in seats:
                    raise error(f"{where}; the seats are {listed(map(str, seats[:-1]))}")
                if cell is not None and not (isinstance(cell[1], str) and is_symbol(cell[1])):
                    raise error(f'{where}; a kind is one word, such as "disc"')
                cells.append(cell and (cell[0], cell[1]))
        self._pieces.update(cells)
        return cells

    def ends(self, state: Any, move: str) -> Ends:
        given = self.game.move_squares(state, move)
        if given is None:
            if self._moves_name_squares and move in self.numbers:
                return None, self.numbers[move]
            return super().ends(state, move)
        if not (
            _is_list(given)
            and len(given) == 2
            and all(p is None or tuple(p) in self.places for p in given)
        ):
            wanted = "two of (row, column) or None"
            raise GameError(f"{self.game.name}: move_squares must give {wanted}, not {given!r}")
        source, target = (None if p is None else p[0] * self.columns + p[1] for p in given)
        return source, target


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)
