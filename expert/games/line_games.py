"""The base class of the games of lines, with their notation and `square` facts."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from expert.games.board_view import BoardView
from expert.games.game import Game, State
from expert.games.game_facts import FactEncoder, GameFacts, MoveNames, move_keys, words_in
from expert.language.program import Program
from expert.language.syntax.values import Fact, fact

_DIRECTIONS = {"row": (0, 1), "column": (1, 0), "diagonal": (1, 1), "other-diagonal": (1, -1)}
_MAX_TABLE_SQUARES = 12


class Line(NamedTuple):
    kind: str
    squares: tuple[int, ...]


class LineGame(Game[State], GameFacts):
    """One of our games. Squares are numbered in row order, and named `row,column`."""

    declares_every_fact = True
    lists_squares = True

    def __init__(self, rows: int, columns: int, k: int) -> None:
        GameFacts.__init__(self, self)
        self.rows = rows
        self.columns = columns
        self.k = k
        self.places = list(product(range(rows), range(columns)))
        self.squares = [f"{row},{column}" for row, column in self.places]
        self.square_number = {name: number for number, name in enumerate(self.squares)}
        self.lines = list(self._lines())
        self.lines_through: list[list[tuple[int, ...]]] = [[] for _ in self.places]
        for line in self.lines:
            for square in line.squares:
                self.lines_through[square].append(line.squares)
        self.square_facts = [
            [fact("square", coord_x=row, coord_y=column, type=kind) for kind in range(3)]
            for row, column in self.places
        ]

    @abstractmethod
    def facts_for(self, relations: frozenset[str], state: State) -> list[Fact]:
        """Return the position's facts for these relations, which are the ones that rules read."""

    @abstractmethod
    def board_view(self, state: State) -> BoardView: ...

    @property
    def for_rules(self) -> GameFacts:
        return self

    def fits_value_table(self) -> bool:
        return len(self.squares) <= _MAX_TABLE_SQUARES

    def model_identity(self) -> str:
        """The `repr` states the rules, so a model also loads for the same game renamed."""
        return repr(self)

    def fixed_facts(self) -> list[Fact]:
        return [
            fact("track", kind=line.kind, squares=tuple(self.squares[n] for n in line.squares))
            for line in self.lines
        ]

    def fact_encoder(
        self, program: Program, relations: frozenset[str] | None, other_side: bool = False
    ) -> FactEncoder:
        """These games have `seen_by`, so nothing asks for the other side."""
        wanted = filter(program.takes, program.host_templates) if relations is None else relations
        return partial(self.facts_for, frozenset(wanted))

    def every_move_name(self) -> MoveNames:
        moves = {*self.squares, *self.moves(self.start())}
        names = {key: move for move in sorted(moves) for key in move_keys(move)}
        return {**self.move_names(self.start()), **names}

    def why_illegal(self, state: State, move: str) -> str:
        cells = self.board_view(state).cells
        taken = any(cell.name == move and cell.content != "." for cell in cells)
        return "an occupied square" if taken else super().why_illegal(state, move)

    def squares_named_in(self, facts: Sequence[Fact]) -> set[str]:
        """Among several facts, one that lists the whole board points at no square."""
        found: set[str] = set()
        for each in facts:
            coordinates = f"{each.get('coord_x')},{each.get('coord_y')}"
            named = (words_in(each) | {coordinates}) & self.square_number.keys()
            if len(named) < len(self.squares) or len(facts) == 1:
                found |= named
        return found

    def _lines(self) -> Iterator[Line]:
        for kind, (down, across) in _DIRECTIONS.items():
            for row, column in self.places:
                places = [(row + down * n, column + across * n) for n in range(self.k)]
                if places[-1][0] < self.rows and 0 <= places[-1][1] < self.columns:
                    yield Line(kind, tuple(r * self.columns + c for r, c in places))
