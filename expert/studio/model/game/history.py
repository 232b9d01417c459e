"""The moves of the game on the board, each with the record of the decision that made it."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from expert.games.chance import deal, dice
from expert.games.game import Game
from expert.studio.model.versions import Analysis


class Ply(NamedTuple):
    before: Any
    move: str
    after: Any
    by: str
    analysis: Analysis | None  # A person's move has none.
    dealt: Sequence[tuple[Any, str]]  # The chance moves that followed, and led to `after`.


class History:
    """`cursor` is the number of moves that are on the board. Chance moves at once."""

    def __init__(
        self, game: Game[Any], start: Any, seed: int = 0, luck: Iterator[str] | None = None
    ) -> None:
        """`luck` gives the chance moves of a game that has been played already."""
        self.game = game
        self.seed = seed
        self.plies: list[Ply] = []
        self.other_lines: list[list[Ply]] = []  # Those that were left by another move.
        self.cursor = 0
        self.revision = 0  # It changes whenever the lines do.
        self.learned_from = False
        self.start, self.dealt = self._after_chance(start, 0, luck)

    @property
    def state(self) -> Any:
        return self.last.after if self.last else self.start

    @property
    def moves(self) -> list[tuple[Any, str]]:
        """Each move on the board with the state in which it was made, those of chance included."""
        plies = self.plies[: self.cursor]
        return [*self.dealt, *(each for p in plies for each in ((p.before, p.move), *p.dealt))]

    @property
    def is_over(self) -> bool:
        return not self.game.moves(self.state)

    @property
    def is_finished(self) -> bool:
        """Whether the game is over on the board, and in every other line too."""
        return self.is_over and not any(
            self.game.moves(line[-1].after) for line in self.other_lines
        )

    @property
    def last(self) -> Ply | None:
        return self.plies[self.cursor - 1] if self.cursor else None

    @property
    def last_turn(self) -> list[Ply]:
        """The last move, with those that the same seat made just before it."""
        plies = self.plies[: self.cursor]
        seat = self.last and self.seat_of(self.last)
        return list(takewhile(lambda ply: self.seat_of(ply) == seat, reversed(plies)))[::-1]

    @property
    def explained(self) -> Ply | None:
        """The last move if an agent made it, or else the agent's move that was played next."""
        nearby = self.plies[max(0, self.cursor - 1) : self.cursor + 1]
        return next((ply for ply in nearby if ply.analysis), None)

    @property
    def explained_turn(self) -> list[Ply]:
        """The agent's moves in the turn that leads up to `explained`."""
        if self.explained is not self.last:
            return [self.explained] if self.explained else []
        return [ply for ply in self.last_turn if ply.analysis]

    def number_of(self, ply: Ply) -> int:
        return next(number for number, each in enumerate(self.plies, 1) if each is ply)

    def seat_of(self, ply: Ply) -> int:
        return self.game.to_move(ply.before)

    def add(
        self,
        move: str,
        by: str,
        analysis: Analysis | None = None,
        luck: Iterator[str] | None = None,
    ) -> None:
        """Play a move at the cursor. Any later moves become another line."""
        after, dealt = self._after_chance(self.game.play(self.state, move), self.cursor + 1, luck)
        ply = Ply(self.state, move, after, by, analysis, dealt)
        self.follow([*self.plies[: self.cursor], ply])

    def follow(self, line: list[Ply]) -> None:
        """Go to the end of this line, and keep each other one that has moves of its own."""
        lines = [self.plies, *self.other_lines]
        self.plies = line
        self.cursor = len(line)
        self.revision += 1
        self.other_lines = [each for each in lines if self.shared_with(each) < len(each)]

    def shared_with(self, line: Sequence[Ply]) -> int:
        """The number of moves before this line and the one on the board part."""
        return len(list(takewhile(bool, (a.move == b.move for a, b in zip(line, self.plies)))))

    def go_to(self, cursor: int) -> None:
        self.cursor = max(0, min(len(self.plies), cursor))

    def _after_chance(
        self, state: Any, moves_made: int, luck: Iterator[str] | None
    ) -> tuple[Any, list[tuple[Any, str]]]:
        game = self.game
        dealt = list[tuple[Any, str]]()
        while luck and game.chance_outcomes(state) and (move := next(luck, None)):
            dealt.append((state, move))
            state = game.play(state, move)
        return deal(game, state, dice(self.seed, moves_made), dealt), dealt
