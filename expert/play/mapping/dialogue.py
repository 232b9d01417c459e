"""Type one game into a program that runs its own loop, and tell its moves from the typed ones.

Many programs assert the same fact for both players. So a fact counts by when it comes: it is the
program's move only on the program's turn, and only after the program has repeated what was typed.
"""

from collections import deque
from collections.abc import Collection, Sequence
from typing import NamedTuple

from expert.bridge.turn import STOP, CallFailed
from expert.language.syntax.values import Key, Text, Value, written
from expert.support.text import listed

# What the listener is told to do with a fact. Otherwise it gets the move to put in its place.
IGNORE = "FALSE"
ANSWER = "TRUE"


class Move(NamedTuple):
    key: Key
    is_own: bool


class Line(NamedTuple):
    text: str
    move: int | None = None  # The index of the opponent's move that it names, wholly or in part.


class Dialogue:
    """The state of one run. After `moves`, it is the program's turn."""

    def __init__(
        self, lines: Sequence[Line], moves: Sequence[Move], squares: Collection[Key], echoes: int
    ) -> None:
        """`echoes` is how often the program asserts a typed move before it makes its own."""
        self.overheard: list[Key] | None = None  # If it is set, it collects the last turn's facts.
        self._lines = deque(lines)
        self._moves = moves
        self._squares = squares
        self._echoes = echoes
        self._made = 0  # The number of moves that the program has been through.
        self._typed: Key | None = None
        self._echoes_left = 0
        self._wanted: Key | None = None  # The move that the program made on this turn.
        self._played: Key | None = None  # The move that was made in the game.
        self._is_replacing = False
        self._rival: Key | None = None  # Another move that the program made on the same turn.
        self._has_answered = False

    def read(self) -> Value:
        if self._has_answered or (self.overheard is not None and not self._lines):
            return STOP
        if not self._lines:
            raise self._unanswered()
        line = self._lines.popleft()
        if line.move is not None:
            self._require_turn(line.move)
            if all(later.move != line.move for later in self._lines):
                self._typed = self._moves[line.move].key
                self._echoes_left = self._echoes
                self._wanted = self._played = None
                self._made += 1
        return Text(line.text)

    def hear(self, key: Key) -> Value:
        is_last_turn = self._made == len(self._moves)
        if self._has_answered:
            return IGNORE
        if is_last_turn and self.overheard is not None:
            self.overheard.append(key)
            return IGNORE
        if self._echoes_left and same_move(key, self._typed):
            self._echoes_left -= 1
            return IGNORE
        if same_move(key, self._played):
            self._is_replacing = False
            return IGNORE
        if is_last_turn:
            self._has_answered = True
            return ANSWER
        if self._moves[self._made].is_own:
            self._wanted = key
            self._played = self._moves[self._made].key
            self._echoes_left = 0
            self._made += 1
        if self._played and key == self._wanted and not same_move(key, self._played):
            self._is_replacing = True
            return self._played
        if self._wanted and key in self._squares and key not in (self._wanted, self._typed):
            self._rival = key
        return IGNORE

    def _require_turn(self, move: int) -> None:
        """Typing on would give the program another game than the one that was played."""
        if self._made < move:
            raise self._unanswered()
        if self._wanted and self._rival:
            raise CallFailed(f"was asked for after {several_moves([self._wanted, self._rival])}")
        if self._wanted and self._played and self._is_replacing:
            raise CallFailed(
                f"was asked for before the game's move {written(self._played)} could take the "
                f"place of the program's own move {written(self._wanted)}"
            )

    def _unanswered(self) -> CallFailed:
        message = "was asked for more than whole_game gives before a move"
        if self._typed and self._echoes_left < self._echoes:
            message += f"; the move {written(self._typed)} that it asserted was the typed one"
        return CallFailed(message)


def same_move(key: Key, other: Key | None) -> bool:
    """A program that uses `readline` may keep a typed move as a string."""
    return other is not None and list(map(str, key)) == list(map(str, other))


def several_moves(keys: Sequence[Key]) -> str:
    return (
        f"the program asserted the moves {listed(map(written, keys))} in one turn, "
        "so expert cannot tell which is its own"
    )
