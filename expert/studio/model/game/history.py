"""The moves of the game on the board, each with the record of the decision that made it."""

from collections.abc import Sequence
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

    def __init__(self, game: Game[Any], start: Any, seed: int = 0) -> None:
        self.game = game
        self._dealt: list[tuple[Any, str]] = []
        self.start = deal(game, start, dice(seed), self._dealt)
        self.seed = seed
        self.plies: list[Ply] = []
        self.cursor = 0
        self.learned_from = False

    @property
    def state(self) -> Any:
        return self.last.after if self.last else self.start

    @property
    def moves(self) -> list[tuple[Any, str]]:
        """Each move on the board with the state in which it was made, those of chance included."""
        plies = self.plies[: self.cursor]
        return [*self._dealt, *(each for p in plies for each in ((p.before, p.move), *p.dealt))]

    @property
    def is_over(self) -> bool:
        return not self.game.moves(self.state)

    @property
    def last(self) -> Ply | None:
        return self.plies[self.cursor - 1] if self.cursor else None

    @property
    def explained(self) -> Ply | None:
        """The last move if an agent made it, or else the agent's move that was played next."""
        nearby = self.plies[max(0, self.cursor - 1) : self.cursor + 1]
        return next((ply for ply in nearby if ply.analysis), None)

    def add(self, move: str, by: str, analysis: Analysis | None = None) -> None:
        """Play a move at the cursor, in place of any later moves."""
        game, dealt = self.game, list[tuple[Any, str]]()
        after = deal(game, game.play(self.state, move), dice(self.seed, self.cursor + 1), dealt)
        self.plies[self.cursor :] = [Ply(self.state, move, after, by, analysis, dealt)]
        self.cursor += 1

    def go_to(self, cursor: int) -> None:
        self.cursor = max(0, min(len(self.plies), cursor))
