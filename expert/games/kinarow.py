"""k in a row on any board, with or without gravity: tic-tac-toe, Connect Four, Gomoku."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from operator import itemgetter
from typing import Any

from expert.games.board_view import BoardView, Cell
from expert.games.game import Game, History, outcome_features
from expert.games.game_facts import MoveNames
from expert.games.line_games import LineGame
from expert.games.typed_boards import read_cells
from expert.language.syntax.values import Fact
from expert.support.errors import PositionError, UsageError
from expert.support.files import KNOWLEDGE

MARKS = "xo"
# The `type` of a square with each mark, as x sees it and as o does.
SQUARE_TYPES = ({".": 0, "o": 1, "x": 2}, {".": 0, "x": 1, "o": 2})
_BOARD_SLOTS = ("mine", "theirs", "free", "playable")
_SQUARE_LIST = re.compile(r"\s*\d+,\d+(\s+\d+,\d+)*\s*")
# In this order of letters, the largest text is the largest array of 1, 0 and -1.
_BY_NUMBER, _BY_MARK = str.maketrans("x.o", "cba"), str.maketrans("cba", "x.o")
_MAGIC_SQUARE = (1, 6, 5, 8, 4, 0, 3, 2, 7)
_TURN_RIGHT, _MIRROR = (6, 3, 0, 7, 4, 1, 8, 5, 2), (2, 1, 0, 5, 4, 3, 8, 7, 6)


_LANDING = """\
(defrule MAIN::expert-landing "The square on which a disc would land stands for its column."
   (declare (salience 10000)){}
   (assert (expert-alias (move (+ ?column 1)) (name ?row ?column))))"""
_BY_SQUARES = """
   (square (coord_x ?row) (coord_y ?column) (type 0))
   (not (square (coord_x ?lower&:(> ?lower ?row)) (coord_y ?column) (type 0)))
   =>"""
_BY_BOARD = """
   (board (playable $? ?square $?))
   =>
   (bind ?row (nth$ 1 (bind ?parts (explode$ (str-replace (str-cat ?square) "," " ")))))
   (bind ?column (nth$ 2 ?parts))"""


@dataclass(slots=True, unsafe_hash=True)  # Nothing changes one, but `frozen` would slow `play`.
class KInARowState:
    cells: str
    turn: int
    winner: int | None = None
    played: tuple[str, ...] = ()  # With gravity, the moves so far. They are the notation.
    order: tuple[str, ...] = field(default=(), compare=False)  # Without it, the moves, if known.


class KInARow(LineGame[KInARowState]):
    players = ("x", "o")
    templates = (KNOWLEDGE / "squares.clp", KNOWLEDGE / "k-in-a-row.clp")

    def __init__(self, rows: int, columns: int, k: int, gravity: bool = False) -> None:
        super().__init__(rows, columns, k)
        self.gravity = gravity
        self.column_names = [str(column + 1) for column in range(columns)]
        self._names: MoveNames = {
            key: name
            for name, place in zip(self.squares, self.places, strict=True)
            for key in ((name,), place)
        }
        spans = (slice(s[0], s[-1] + 1, s[1] - s[0]) for _, s in self.lines)
        # The empty span keeps the result a tuple on a board with one line.
        self._read_lines: Callable[[str], tuple[str, ...]] = itemgetter(*spans, slice(0))
        self._column_of = {name: column for name, (_, column) in zip(self.squares, self.places)}
        self._wins = [mark * k for mark in MARKS]

    def __repr__(self) -> str:
        return f"KInARow({self.rows}, {self.columns}, {self.k}, gravity={self.gravity})"

    def start(self) -> KInARowState:
        return KInARowState("." * len(self.squares), 0)

    def to_move(self, state: KInARowState) -> int:
        return state.turn

    def winner(self, state: KInARowState) -> int | None:
        return state.winner

    def moves(self, state: KInARowState) -> Sequence[str]:
        if state.winner is not None:
            return ()
        names = self.column_names if self.gravity else self.squares
        return [name for name, cell in zip(names, state.cells) if cell == "."]

    def square_of(self, state: KInARowState, move: str) -> int:
        if not self.gravity:
            return self.square_number[move]
        column = int(move) - 1
        return state.cells[column :: self.columns].rindex(".") * self.columns + column

    def play(self, state: KInARowState, move: str) -> KInARowState:
        square = self.square_of(state, move)
        mark = MARKS[state.turn]
        cells = state.cells[:square] + mark + state.cells[square + 1 :]
        winner = None
        for line in self.lines_through[square]:
            for other in line:
                if cells[other] != mark:
                    break
            else:
                winner = state.turn
        if self.gravity:
            return KInARowState(cells, 1 - state.turn, winner, (*state.played, move))
        return KInARowState(cells, 1 - state.turn, winner, (), (*state.order, move))

    def moves_so_far(self, state: KInARowState) -> History:
        moves = state.played or state.order
        if len(moves) + state.cells.count(".") < len(state.cells):  # It began from a typed board.
            return ()
        return list(zip(accumulate(moves, self.play, initial=self.start()), moves))

    def has_a_line(self, cells: str) -> bool:
        return any(line in self._wins for line in self._read_lines(cells))

    def heuristic(self, state: KInARowState) -> float:
        """Score each line that only one side can still fill, by the square of its mark count."""
        mine, theirs = MARKS[state.turn], MARKS[1 - state.turn]
        score = 0
        for line in self._read_lines(state.cells):
            own, other = line.count(mine), line.count(theirs)
            score += (0 if other else own * own) - (0 if own else other * other)
        return float(max(-100, min(100, score)))

    def default_search_depth(self, state: KInARowState) -> int:
        if self.gravity:
            return 8 if self.columns <= 8 else 4
        free = state.cells.count(".")
        return free if free <= 9 else 4 if free <= 36 else 2

    def is_quickly_solved(self, state: KInARowState) -> bool:
        return state.cells.count(".") <= (26 if self.gravity else 14)

    # Learning

    def input_features(self, state: KInARowState) -> list[str]:
        owners = {".": "free", MARKS[state.turn]: "mine", MARKS[1 - state.turn]: "theirs"}
        return [f"{square} {owners[cell]}" for square, cell in zip(self.squares, state.cells)]

    def move_features(self, state: KInARowState, moves: Sequence[str]) -> list[list[str]]:
        """Describe the open lines through each move's square, and with gravity the two above it."""
        features = []
        for move in moves:
            square = self.square_of(state, move)
            stack = range(square, -1, -self.columns)[:3] if self.gravity else [square]
            names = [f"{up} {name}" for up, n in enumerate(stack) for name in self._seen(state, n)]
            features.append(names)
        return features

    def _seen(self, state: KInARowState, square: int) -> Iterator[str]:
        """Name each open line by its owner, its marks, and its other squares that are playable."""
        cells = state.cells
        mine, theirs = MARKS[state.turn], MARKS[1 - state.turn]
        yield f"on {len(self.lines_through[square])} lines"
        below = cells[self.columns :] + "#" * self.columns if self.gravity else "#" * len(cells)
        for line in self.lines_through[square]:
            marks = [cells[n] for n in line]
            if mine not in marks or theirs not in marks:
                ready = sum(cells[n] == "." != below[n] for n in line if n != square)
                yield f"mine {marks.count(mine)} theirs {marks.count(theirs)} playable {ready}"

    def afterstate_features(self, after: KInARowState, mover: int) -> list[str]:
        return outcome_features(self, after, mover) or self.line_features(after, mover)

    def line_features(self, after: KInARowState, mover: int) -> list[str]:
        """Count each side's open lines, by the number of marks on them."""
        lines = Counter("".join(sorted(line)) for line in self._read_lines(after.cells))
        return [
            f"{side} {marks} x{min(lines['.' * (self.k - marks) + MARKS[player] * marks], 12)}"
            for side, player in (("mine", mover), ("theirs", 1 - mover))
            for marks in range(1, self.k)
        ]

    def dataset_fields(self, state: KInARowState) -> dict[str, int]:
        if (self.rows, self.columns, self.gravity) != (3, 3, False):
            return {}
        key = self.key(state)
        return {
            "number": board_number(state.cells),
            "standard_number": board_number(key),
            "symmetry": next(n for n in range(8) if transformed(key, n) == state.cells),
        }

    # Symmetry

    @cached_property
    def symmetries(self) -> list[tuple[int, ...]]:
        """The board's symmetries. Each one lists the source of every square."""
        last_row, last_column = self.rows - 1, self.columns - 1
        images = [self.places, [(r, last_column - c) for r, c in self.places]]
        if not self.gravity:
            images += [[(last_row - r, c) for r, c in image] for image in images]
            if self.rows == self.columns:
                images += [[(c, r) for r, c in image] for image in images]
        return [tuple(r * self.columns + c for r, c in image) for image in images]

    @cached_property
    def _images(self) -> list[Callable[[str], str | tuple[str, ...]]]:
        return [itemgetter(*symmetry) for symmetry in self.symmetries]

    def key(self, state: KInARowState) -> str:
        """Return the canonical board, with x as the player who began."""
        cells = state.cells
        if state.turn != (len(cells) - cells.count(".")) % 2:
            cells = cells.translate(str.maketrans("xo", "ox"))
        ranked = cells.translate(_BY_NUMBER)
        return "".join(max([image(ranked) for image in self._images])).translate(_BY_MARK)

    def transposition_key(self, state: KInARowState) -> Hashable:
        """With gravity, the notation is the moves so far, which only a subclass may care about."""
        if type(self) is KInARow:
            return state.cells, state.turn
        return super().transposition_key(state)

    def canonical_player(self, state: KInARowState) -> int:
        """If o began, the key swaps the marks, so the number of marks tells whose turn it is."""
        return (len(state.cells) - state.cells.count(".")) % 2

    def move_symmetry_classes(self, state: KInARowState) -> dict[str, int]:
        """Two moves are symmetric if a symmetry of this very board maps one to the other."""
        cells = state.cells
        preserving = [s for s in self.symmetries if all(cells[n] == c for n, c in zip(s, cells))]
        return {move: min(s[square] for s in preserving) for move, square in self._landings(state)}

    # Notation

    def format(self, state: KInARowState) -> str:
        if not self.gravity:
            return state.cells
        return ("," if self.columns > 9 else "").join(state.played) or "start"

    def parse(self, text: str) -> KInARowState:
        if self.gravity:
            return self._replay(text)
        if _SQUARE_LIST.fullmatch(text):
            return self._replay_squares(text.split())
        return self._board(self._typed_cells(text) if text.strip("xo.") else text, None)

    def with_mover(self, text: str, player: str) -> KInARowState:
        if self.gravity:
            return super().with_mover(text, player)
        if player.lower() not in self.players:
            raise UsageError(f"the side to move is x or o, not {player!r}")
        return self._board(self._typed_cells(text), self.players.index(player.lower()))

    def _typed_cells(self, text: str) -> str:
        cells = read_cells(text, self.rows, self.columns)
        if "0" in cells and "o" in cells:
            raise ValueError("it has both o and 0, so 0 is unclear. Write . for an empty square")
        return cells.replace("0", "o")

    def _board(self, cells: str, turn: int | None) -> KInARowState:
        xs, os = cells.count("x"), cells.count("o")
        size = len(self.squares)
        if xs + os + cells.count(".") != len(cells):
            stray = next(character for character in cells if character not in "xo.")
            raise ValueError(f"{stray!r} is not a mark. Write x, o or . for each square")
        if len(cells) != size:
            example = "x".center(size, ".")
            raise ValueError(f"it has {len(cells)} squares, not {size} as in {example}")
        if abs(xs - os) > 1:
            raise ValueError(f"x has {xs} marks and o has {os}, but the players take turns")
        if turn is None and os > xs:
            raise ValueError("o has more marks, but x moves first. If o began, pass --to-move x")
        if turn is not None and xs != os and turn != (xs > os):
            raise ValueError(f"{MARKS[turn]} has more marks, so it is {MARKS[1 - turn]}'s move")
        turn = xs - os if turn is None else turn
        lines = self._read_lines(cells)
        if self._wins[turn] in lines:
            raise ValueError(f"{MARKS[turn]} has a line, so the game had ended before this")
        return KInARowState(cells, turn, 1 - turn if self._wins[1 - turn] in lines else None)

    def _replay(self, text: str) -> KInARowState:
        state = self.start()
        words = re.findall(r"[^\s,/|]+" if self.columns > 9 else r"[^\s,/|]", text)
        for number, move in enumerate(() if text == "start" else words, 1):
            if move not in self.column_names:
                raise ValueError(
                    f"{move!r} is not a column. Write those played, 1 to {self.columns}"
                )
            if state.winner is not None:
                raise ValueError(f"{self.result(state)} before move {number}")
            if state.cells[int(move) - 1] != ".":
                raise ValueError(f"column {move} is full at move {number}")
            state = self.play(state, move)
        return state

    def _replay_squares(self, moves: Sequence[str]) -> KInARowState:
        state = self.start()
        for number, move in enumerate(moves, 1):
            if move not in self.moves(state):
                raise ValueError(f"move {number}, {move}, is not legal")
            state = self.play(state, move)
        return state

    # Facts and display

    def _landings(self, state: KInARowState) -> Iterator[tuple[str, int]]:
        return ((move, self.square_of(state, move)) for move in self.moves(state))

    def seen_by(self, state: KInARowState, player: int) -> KInARowState:
        return replace(state, turn=player)

    def facts_for(self, relations: frozenset[str], state: KInARowState) -> list[Fact]:
        kinds = SQUARE_TYPES[state.turn]
        facts = []
        if "square" in relations:
            facts = [each[kinds[cell]] for each, cell in zip(self.square_facts, state.cells)]
        if "board" in relations:
            groups: list[list[str]] = [[], [], []]
            empty, theirs, mine = groups
            for name, cell in zip(self.squares, state.cells):
                groups[kinds[cell]].append(name)
            playable = free = tuple(empty)
            if self.gravity and state.winner is not None:
                playable = ()
            elif self.gravity:
                # Of each column's squares, the last one stays.
                lowest = dict(zip(map(self._column_of.__getitem__, empty), empty))
                playable = tuple(map(lowest.__getitem__, sorted(lowest)))
            facts.append(Fact("board", _BOARD_SLOTS, (tuple(mine), tuple(theirs), free, playable)))
        return facts

    def fixed_facts(self) -> list[Fact]:
        slots = ("square", "row", "column", "height", "above", "tracks")
        places = [
            Fact("place", slots, (name, row, column, self.rows - row, above, len(lines)))
            for name, (row, column), lines in zip(
                self.squares, self.places, self.lines_through, strict=True
            )
            for above in [f"{row - 1},{column}" if row and self.gravity else "none"]
        ]
        return super().fixed_facts() + places

    def move_names(self, state: KInARowState) -> MoveNames:
        if not self.gravity:
            return self._names
        return {
            key: move
            for move, square in self._landings(state)
            for key in ((int(move),), (self.squares[square],), self.places[square])
        }

    def aliases_in_clips(self, read: Collection[str]) -> str:
        return (
            _LANDING.format(_BY_BOARD if "board" in read else _BY_SQUARES) if self.gravity else ""
        )

    def why_illegal(self, state: KInARowState, move: str) -> str:
        if self.gravity and move in self.column_names:
            return "a full column"
        if self.gravity and dict(zip(self.squares, state.cells)).get(move) == ".":
            return "not playable yet, since a disc would fall past it"
        return super().why_illegal(state, move)

    def board_view(self, state: KInARowState) -> BoardView:
        moves = {square: move for move, square in self._landings(state)}
        cells = [
            Cell(name, mark, moves.get(n), owner=MARKS.find(mark) if mark in MARKS else None)
            for n, (name, mark) in enumerate(zip(self.squares, state.cells))
        ]
        won = (
            line
            for line, marks in zip(self.lines, self._read_lines(state.cells))
            if marks in self._wins
        )
        winning = [self.squares[n] for line in won for n in line.squares]
        return BoardView(self.columns, cells, self.gravity, winning=winning)


def require_k_in_a_row(game: Game[Any], who: str) -> KInARow:
    """Return the game if it is k in a row. Otherwise raise a UsageError that names `who`."""
    if not isinstance(game, KInARow):
        raise UsageError(f"{who} supports only k-in-a-row games, and {game.name} is not one")
    return game


def order_of_play(rows: Sequence[Sequence[str]]) -> str:
    """Find an order of moves that builds this board of x, o and ., whose top row is first.

    With gravity our position is the moves so far, but other libraries may give only the board.
    """
    stacks = ["".join(column)[::-1].rstrip(".") for column in zip(*rows)]
    dead_ends = set()

    def build(heights: tuple[int, ...]) -> str | None:
        if heights == tuple(map(len, stacks)):
            return ""
        mark = "xo"[sum(heights) % 2]
        for column, (stack, height) in enumerate(zip(stacks, heights)):
            after = (*heights[:column], height + 1, *heights[column + 1 :])
            if stack[height : height + 1] == mark and after not in dead_ends:
                if (rest := build(after)) is not None:
                    return f"{column + 1} {rest}"
                dead_ends.add(after)
        return None

    if (order := build((0,) * len(stacks))) is None:
        raise PositionError("no order of moves leads to this board")
    return order


def board_number(cells: str) -> int:
    """Read the board as a number in base 3, whose digits are ordered by a magic square."""
    return int(sum(".xo".index(cell) * 3**digit for cell, digit in zip(cells, _MAGIC_SQUARE)))


def transformed(cells: str, symmetry: int) -> str:
    """Apply one of the eight symmetries to a board.

    Symmetries 0 to 3 are quarter turns to the right. Symmetries 4 to 7 mirror the board, and then
    turn it 0, 3, 2 or 1 times.
    """
    steps = (
        [_TURN_RIGHT] * symmetry if symmetry < 4 else [_MIRROR, *[_TURN_RIGHT] * (-symmetry % 4)]
    )
    for step in steps:
        cells = "".join(cells[square] for square in step)
    return cells
