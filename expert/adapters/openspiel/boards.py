"""Read the boards of OpenSpiel's games on a grid, from the text that each state prints."""

import re
from collections.abc import Iterator, Mapping, Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

from expert.games.game import Game
from expert.games.grid import Cells, Ends, Grid, Piece


class _Layout(NamedTuple):
    pieces: Mapping[str, Piece]
    first_line: int = 0  # Of the board, in the state's text.
    counts_from_top: bool = False
    letters: str = ascii_lowercase
    captures_by_landing: bool = False  # A move captures what it lands on, and nothing else.


def _pair(symbols: str, kind: str) -> dict[str, Piece]:
    return {symbol: (seat, kind) for seat, symbol in enumerate(symbols)}


_CHESS = {"p": "pawn", "n": "knight", "b": "bishop", "r": "rook", "q": "queen", "k": "king"}
LAYOUTS = {
    "othello": _Layout(_pair("xo", "disc"), 2, counts_from_top=True),
    "breakthrough": _Layout(_pair("bw", "pawn"), captures_by_landing=True),
    "checkers": _Layout(_pair("o+", "man") | _pair("8*", "king")),
    "clobber": _Layout(_pair("ox", "stone"), captures_by_landing=True),
    "gomoku": _Layout(_pair("bw", "stone"), 1, counts_from_top=True),
    "lines_of_action": _Layout(_pair("xo", "checker"), captures_by_landing=True),
    "amazons": _Layout({**_pair("XO", "amazon"), "#": (None, "arrow")}, counts_from_top=True),
    "go": _Layout(_pair("XO", "stone"), 2, letters=ascii_lowercase.replace("i", "")),
    "chess": _Layout({s: p for c, k in _CHESS.items() for s, p in _pair(c + c.upper(), k).items()}),
}
_EMPTY_RUNS = str.maketrans({str(n): "." * n for n in range(1, 9)} | {"/": ""})


def board_of(game: Game[Any], spiel: Any) -> "SpielGrid | None":
    """None for a game that has no flat board, or one that is too wide to letter."""
    name, settings = spiel.get_type().short_name, spiel.get_parameters()
    if name not in LAYOUTS or settings.get("dims", 2) != 2 or settings.get("wrap"):
        return None
    shape = spiel.observation_tensor_shape()
    rows, columns = [settings.get("size", 15)] * 2 if name == "gomoku" else shape[1:]
    return SpielGrid(game, name, rows, columns) if columns <= len(LAYOUTS[name].letters) else None


class SpielGrid(Grid):
    game: Any

    def __init__(self, game: Game[Any], name: str, rows: int, columns: int) -> None:
        self._name, self._layout = name, LAYOUTS[name]
        numbers = [str(n + 1) for n in range(rows)]
        in_order = numbers if self._layout.counts_from_top else numbers[::-1]
        super().__init__(game, in_order, self._layout.letters[:columns])
        self._ends: dict[str, Ends] = {}  # Except in chess, an action always has the same squares.

    def cells(self, state: Any) -> Cells:
        text, first = str(state), self._layout.first_line
        if self._name == "chess":
            symbols = text.partition(" ")[0].translate(_EMPTY_RUNS)
        elif self._name == "othello":
            symbols = "".join([line[2:17:2] for line in text.split("\n")[first : first + 8]])
        else:
            lines = text.split("\n")[first : first + self.rows]
            symbols = "".join([line[-self.columns :] for line in lines])
        return list(map(self._layout.pieces.get, symbols))

    def ends(self, state: Any, move: str) -> Ends:
        if self._name == "chess":
            return self._chess_ends(state, move)
        if move not in self._ends:
            self._ends[move] = self._fixed_ends(state, self.game.action(state, move))
        return self._ends[move]

    def _fixed_ends(self, state: Any, action: int) -> Ends:
        if self._name in ("othello", "gomoku", "amazons"):
            return None, action if action < len(self.names) else None
        if self._name == "go":
            return None, self.numbers.get(state.action_to_string(action).split()[-1].lower())
        # Breakthrough writes the rows above 9 with the characters that follow the digits.
        pairs = re.findall(r"([a-z])(\d+|[:-@])", state.action_to_string(action))
        names = (column + (row if row.isdecimal() else str(ord(row) - 48)) for column, row in pairs)
        source, target = (self.numbers[name] for name in names)
        return source, target

    def _chess_ends(self, state: Any, move: str) -> Ends:
        """Castling is a move of the king."""
        before, after = self.cells(state), self.cells(self.game.play(state, move))
        king = (state.current_player(), "king")
        if king in before and before.index(king) != after.index(king):
            return before.index(king), after.index(king)
        return super().ends(state, move)

    def move_name(self, state: Any, move: str) -> str:
        if not move.isdecimal():  # A subclass has named it.
            return move
        if self._name == "chess":
            return state.action_to_string(int(move))  # type: ignore[no-any-return]
        return (
            "".join(self.names[end] for end in self.ends(state, move) if end is not None) or "pass"
        )

    def captures(self, state: Any, move: str, before: Cells) -> list[tuple[int, str]]:
        if not self._layout.captures_by_landing:
            return super().captures(state, move, before)
        target = self.ends(state, move)[1]
        return [(target, "taken")] if target is not None and before[target] else []

    def endings(self, state: Any, moves: Sequence[str]) -> Iterator[tuple[str, int | None]]:
        for move, action in zip(moves, state.legal_actions()):
            if (after := state.child(action)).is_terminal():
                yield move, self.game.winner(after)
