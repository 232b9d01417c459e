"""Read a game's grid: what stands on each square, what a move does, and how it is drawn."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain, compress, count, product
from operator import ne
from random import Random
from string import ascii_lowercase
from typing import Any

from expert.games.board_view import BoardView, Cell, Slide

Piece = tuple[int | None, str]  # Its seat and its kind. A wall or the like has no seat.
Cells = Sequence[Piece | None]  # In row order.
Place = tuple[int, int]  # A row and a column, counted from 0 at the top left.
Ends = tuple[int | None, int | None]  # The squares where a move starts and lands.
Capture = tuple[str, int, str]  # A move, the square of another seat's piece, and taken or turned.
HEADINGS = ("up", "down", "left", "right")
_SAMPLED_MOVES = 20


class Grid:
    """Reads one game's board. Squares are numbered in row order."""

    def __init__(self, game: Any, row_names: Sequence[str], column_names: Sequence[str]) -> None:
        """`game` is a `Game`, whose module imports this one."""
        self.game = game
        self.rows = len(row_names)
        self.columns = len(column_names)
        self.places = list(product(range(self.rows), range(self.columns)))
        self.label(row_names, column_names)

    def label(
        self, row_names: Sequence[str], column_names: Sequence[str], names: Sequence[str] = ()
    ) -> None:
        self.row_names = row_names
        self.column_names = column_names
        self.names = names or [column_names[c] + row_names[r] for r, c in self.places]
        self.numbers = {name: number for number, name in enumerate(self.names)}

    def cells(self, state: Any) -> Cells:
        raise NotImplementedError

    def ends(self, state: Any, move: str) -> Ends:
        """By default, they are found by comparing the grids before and after the move."""
        seat = self.game.to_move(state)
        before = self.cells(state)
        after = self.cells(self.game.play(state, move))
        changed = list(compress(range(len(after)), map(ne, before, after)))
        left: list[int] = []
        filled: list[int] = []
        won: list[int] = []
        for square in changed:
            old, new = before[square], after[square]
            is_own = new is not None and new[0] == seat
            if old and old[0] == seat:
                if not is_own:
                    left.append(square)
            elif is_own:
                (won if old else filled).append(square)
        source = next(iter(left), None)
        return source, next(iter(filled or won or [s for s in changed if s not in left]), None)

    def move_name(self, state: Any, move: str) -> str:
        return move

    def captures(self, state: Any, moves: Sequence[str], before: Cells) -> Iterator[Capture]:
        seat = self.game.to_move(state)
        others = [
            (n, cell) for n, cell in enumerate(before) if cell and cell[0] not in (seat, None)
        ]
        for move in moves:
            after = self.cells(self.game.play(state, move))
            lost = [
                (square, new)
                for square, old in others
                if (new := after[square]) is not old and not (new and new[0] == old[0])
            ]
            target = self.ends(state, move)[1] if lost else None
            for square, new in lost:
                is_turned = new and new[0] == seat and square != target
                yield move, square, "turned" if is_turned else "taken"

    def endings(self, state: Any, moves: Sequence[str]) -> Iterator[tuple[str, int | None]]:
        """Each move that ends the game, with the winner."""
        for move in moves:
            if not self.game.moves(after := self.game.play(state, move)):
                yield move, self.game.winner(after)

    @cached_property
    def headings(self) -> Sequence[str]:
        """Each seat heads for the side opposite to its pieces. Where none shows, seat 0 goes up."""
        cells = self.cells(self.game.start())
        found = []
        for seat in range(len(self.game.players)):
            occupied = [
                place for place, cell in zip(self.places, cells) if cell and cell[0] == seat
            ]
            down = (
                sum(row for row, _ in occupied) / len(occupied) - (self.rows - 1) / 2
                if occupied
                else 0
            )
            right = (
                sum(column for _, column in occupied) / len(occupied) - (self.columns - 1) / 2
                if occupied
                else 0
            )
            if max(abs(down), abs(right)) < 1:
                found.append(HEADINGS[seat % 2])
            else:
                found.append(
                    HEADINGS[down < 0] if abs(down) >= abs(right) else HEADINGS[2 + (right < 0)]
                )
        return found

    def forward(self, square: int, heading: str) -> int:
        """How many steps a square lies from the edge at the back."""
        row, column = self.places[square]
        return (self.rows - 1 - row, row, self.columns - 1 - column, column)[
            HEADINGS.index(heading)
        ]

    def view(self, state: Any) -> BoardView:
        game = self.game
        cells = self.cells(state)
        moves = self._moves_by_ends(state)
        slides = [
            Slide(move, self.names[source], self.names[target])
            for (source, target), move in moves.items()
            if source is not None and target is not None
        ]
        seats = len(game.players)
        first = game.to_move(game.start())
        pieces = set(filter(None, [*cells, *self.cells(game.start())]))
        symbols = _symbols(pieces, self._first_kinds, seats, first)
        shown = []
        for square, (name, piece) in enumerate(zip(self.names, cells)):
            move = moves.get((None, square))
            if not piece:
                shown.append(Cell(name, ".", move))
                continue
            owner = None if piece[0] is None else (piece[0] - first) % seats
            shown.append(Cell(name, symbols[piece], move, owner=owner, words=self._words(piece)))
        return BoardView(
            self.columns,
            shown,
            row_names=self.row_names,
            column_names=self.column_names,
            slides=slides,
            legend=self._legend(symbols, first),
        )

    @cached_property
    def _first_kinds(self) -> list[str]:
        """Those of the start. If no seat has one there, they are those of a few random moves."""
        pieces = set(filter(None, self.cells(self.game.start())))
        if not _kinds(pieces):
            game = self.game
            rng = Random(0)
            state = game.start()
            for _ in range(_SAMPLED_MOVES):
                if moves := game.moves(state):
                    state = game.play(state, rng.choice(moves))
                    pieces.update(filter(None, self.cells(state)))
        return _kinds(pieces)

    def _moves_by_ends(self, state: Any) -> dict[Ends, str]:
        """The moves that their squares identify. One with only one square counts as a landing."""
        if self.game.chance_outcomes(state):
            return {}
        by_ends: dict[Ends, list[str]] = {}
        for move in self.game.moves(state):
            source, target = self.ends(state, move)
            ends = (None, source) if target is None else (source, target)
            by_ends.setdefault(ends, []).append(move)
        return {ends: moves[0] for ends, moves in by_ends.items() if len(moves) == 1}

    def _words(self, piece: Piece) -> str:
        seat, kind = piece
        return kind if seat is None else f"{self.game.players[seat]}'s {kind}"

    def _legend(self, symbols: dict[Piece, str], first: int) -> list[str]:
        players = self.game.players
        if len(symbols) <= 4 or len(players) != 2 or len(self._first_kinds) == 1:
            return [f"{symbol}: {self._words(piece)}" for piece, symbol in symbols.items()]
        kinds = {f"{s.lower()}: {kind}" for (seat, kind), s in symbols.items() if seat is not None}
        return [f"capitals: {players[first]}", *sorted(kinds)]


def _kinds(pieces: Collection[Piece]) -> list[str]:
    return sorted({kind for seat, kind in pieces if seat is not None})


def _symbols(
    pieces: Collection[Piece], first_kinds: Sequence[str], seats: int, first: int
) -> dict[Piece, str]:
    """Marks if the game begins with one kind, and else letters, in capitals for the first side.

    A kind that comes later, such as a king, takes a free letter and so changes no other piece.
    """
    marked = first_kinds[0] if len(first_kinds) == 1 and seats <= 2 else None
    letters: dict[str, str] = {}
    taken = set("xo" if marked else "")
    for kind in dict.fromkeys([*first_kinds, *_kinds(pieces)]):
        if kind != marked:
            options = chain(kind.lower(), ascii_lowercase, map(str, count()))
            letters[kind] = next(c for c in options if c.isalnum() and c not in taken)
            taken.add(letters[kind])
    found: dict[Piece, str] = {}
    for seat, kind in sorted(pieces, key=lambda piece: (piece[0] != first, str(piece))):
        if seat is None:
            found[seat, kind] = "#"
        elif seats > 2:
            found[seat, kind] = f"{letters[kind]}{seat}"
        elif kind == marked:
            found[seat, kind] = "x" if seat == first else "o"
        else:
            found[seat, kind] = letters[kind].upper() if seat == first else letters[kind]
    return found
