"""The moves of the game on the board, each with the record of the decision that made it."""

from typing import Any, NamedTuple

from expert.games.game import Game
from expert.studio.model.versions import Analysis


class Ply(NamedTuple):
    before: Any
    move: str
    after: Any
    by: str
    analysis: Analysis | None  # A person's move has none.


class History:
    """`cursor` is the number of moves that are on the board."""

    def __init__(self, game: Game[Any], start: Any, seed: int = 0) -> None:
        self.game = game
        self.start = start
        self.seed = seed
        self.plies: list[Ply] = []
        self.cursor = 0
        self.learned_from = False

    @property
    def state(self) -> Any:
        return self.last.after if self.last else self.start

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
        after = self.game.play(self.state, move)
        self.plies[self.cursor :] = [Ply(self.state, move, after, by, analysis)]
        self.cursor += 1

    def go_to(self, cursor: int) -> None:
        self.cursor = max(0, min(len(self.plies), cursor))
