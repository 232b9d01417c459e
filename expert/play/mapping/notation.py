"""How a mapped rule base writes squares, marks, facts and moves."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product
from random import Random
from typing import Any

from expert.games.chance import random_move
from expert.games.game import Game
from expert.games.kinarow import SQUARE_TYPES, KInARow
from expert.language.syntax.reader import parse
from expert.language.syntax.tree import Node, Source
from expert.language.syntax.values import Fact, Key, Value, constant, fields, word
from expert.play.agent_spec import AgentFile, FactMapping
from expert.support.errors import MoveError, UsageError
from expert.support.text import listed

_PLACES = (["?row", "?column"], ["?square"])
_SAMPLED_MOVES = 10


class MappedBoard:
    def __init__(self, game: Game[Any]) -> None:
        self.game = game
        self._grid = game.grid_reader
        board = game if isinstance(game, KInARow) else self._grid
        if not (board and game.is_classic and (board is game or self._moves_are_squares())):
            raise UsageError(
                f"a mapping needs a game for two on a grid, in which a move names a square, "
                f"and {game.name} is not one"
            )
        self.rows = board.rows
        self.columns = board.columns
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
        game = self.game
        state = self.game.start()
        rng = Random(0)
        for _ in range(_SAMPLED_MOVES):
            if moves := game.moves(state):
                if len({self.square_of(state, move) for move in moves}) < len(moves):
                    return False
                state = game.play(state, random_move(game, state, rng))
        return True


class Notation:
    def __init__(self, board: MappedBoard, file: AgentFile, mapping: FactMapping) -> None:
        self.board = board
        self.game = board.game
        self._file = file
        rows = self._names(".mapping.first_row", mapping.first_row, board.rows)
        columns = self._names(".mapping.first_column", mapping.first_column, board.columns)
        rows_in_order = [
            r if mapping.rows_from == "top" else board.rows - 1 - r for r, _ in board.places
        ]
        # For each square, the value of each variable that names it.
        self.places: list[dict[str, Value]] = [
            {
                "?row": rows[row],
                "?column": columns[column],
                "?square": mapping.first_square + row * board.columns + column,
            }
            for row, (_, column) in zip(rows_in_order, board.places)
        ]
        marks = mapping.marks
        self.marks = [_mark(each) for each in (marks.empty, marks.theirs, marks.mine)]
        ways = [*_PLACES, *([["?column"]] if board.gravity else [])]
        self.move, self.move_variables = self.shape(".mapping.move", mapping.move, ways)

    def shape(self, place: str, text: str, ways: Sequence[list[str]]) -> tuple[Node, list[str]]:
        """One fact, made of constants and of one of these sets of variables."""
        forms, faults = parse(Source(self._file.name, f"(fact {text})"))
        facts = forms[0].arguments if len(forms) == 1 and not faults else ()
        if len(facts) != 1 or not facts[0].head:
            raise self._file.error(place, f"{text} is not one fact, such as (turn me)")
        parts = facts[0].arguments
        slots = [part for part in parts if part.head]
        words = [each for slot in slots for each in slot.arguments] if slots else parts
        found = sorted(str(each) for each in words if constant(each) is None and each.text != "?")
        way = next((way for way in ways if sorted(way) == found), None)
        if way is None or len(slots) not in (0, len(parts)):
            options = ", or ".join(listed(way) for way in ways if way)
            allowed = f"constants, and {options} once" if options else "constants only"
            raise self._file.error(place, f"{text} must hold {allowed}")
        return facts[0], way

    def square_shape(self, place: str, text: str, more: Collection[str] = ()) -> Node:
        return self.shape(place, text, [[*way, *more] for way in _PLACES])[0]

    def place(self, state: Any, move: str) -> dict[str, Value] | None:
        """None for a pass."""
        square = self.board.square_of(state, move)
        return None if square is None else self.places[square]

    def key(self, place: Mapping[str, Value]) -> Key:
        return tuple([place[name] for name in self.move_variables])

    def move_names(self, state: Any) -> dict[Key, str]:
        moves = self.game.moves(state)
        return {self.key(place): move for move in moves if (place := self.place(state, move))}

    def _names(self, place: str, text: str, count: int) -> list[Value]:
        """Rows and columns are numbered or lettered."""
        if isinstance(first := word(text), int):
            return list(range(first, first + count))
        if len(text) != 1 or not (text + chr(ord(text) + count - 1)).isalpha():
            raise self._file.error(
                place, f"{text} is neither a number nor the first of {count} letters"
            )
        return [chr(ord(text) + index) for index in range(count)]


def filled(shape: Node, values: Mapping[str, Value]) -> Fact:
    def fill(words: Sequence[Node]) -> tuple[Value, ...]:
        found = (values.get(each.text, constant(each)) for each in words)
        return tuple(field for value in found if value is not None for field in fields(value))

    if not (slots := shape.forms()):
        return Fact(shape.head, None, fill(shape.arguments))
    filled_slots = tuple(
        each[0] if len(each) == 1 else each for each in (fill(s.arguments) for s in slots)
    )
    return Fact(shape.head, tuple(slot.head for slot in slots), filled_slots)


def illegal_answer(position: str, rule: str | None, move: str) -> MoveError:
    message = f"the rule {rule} answered {move}, which is not a legal move in {position}"
    return MoveError(message, rule=rule)


def _mark(text: str) -> Value:
    forms, _ = parse(Source("", f"(mark {text})"))
    value = constant(forms[0].items[1]) if forms and len(forms[0].items) == 2 else None
    return word(text) if value is None else value
