"""The facts that a rule base keeps through a game, for each seat.

Memory is a function of the game so far: it is what the rules leave when they are run on each of
the seat's earlier turns in order. So an undo, an edit or a saved game needs no care of its own.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from expert.games.game import Game, History
from expert.language.syntax.values import Fact

_CACHED_TURNS = 64


class Memory:
    def __init__(self, game: Game[Any]) -> None:
        self._game = game
        self._left: dict[Hashable, Sequence[Fact]] = {}  # What each recent turn left behind.

    def recall(
        self,
        state: Any,
        history: History,
        seed: int,
        run: Callable[[Any, Sequence[Fact]], Sequence[Fact]],
    ) -> Sequence[Fact]:
        """The memory of the seat to move. `run(state, memory)` gives what one turn leaves."""
        game = self._game
        seat = self._game.to_move(state)
        missing: list[int] = []
        memory: Sequence[Fact] = ()
        for index in reversed(range(len(history))):
            before, move = history[index]
            if game.to_move(before) == seat and not game.chance_outcomes(before):
                if (left := self._left.get(self._key(before, history[:index], seed))) is not None:
                    memory = self.with_last_move(left, move)
                    break
                missing.append(index)
        for index in reversed(missing):
            before, move = history[index]
            left = run(before, memory)
            self.note(before, history[:index], seed, left)
            memory = self.with_last_move(left, move)
        return memory

    def note(self, state: Any, history: History, seed: int, left: Sequence[Fact]) -> None:
        """Keep what a turn left, to spare running it again."""
        self._left[self._key(state, history, seed)] = left
        if len(self._left) > _CACHED_TURNS:
            del self._left[next(iter(self._left))]

    def _key(self, state: Any, history: History, seed: int) -> Hashable:
        first = history[0][0] if history else state
        return seed, self._game.format(first), tuple([move for _, move in history])

    def with_last_move(self, left: Sequence[Fact], move: str) -> Sequence[Fact]:
        """The rules cannot tell which of their best moves was played, so they are told."""
        return [*left, Fact("my-last-move", None, (self._game.for_rules.move_value(move),))]
