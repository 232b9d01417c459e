"""The advisor that plays at random."""

from collections.abc import Sequence
from typing import Any

from expert import Advice, Game


class Random:
    """Keeps every move, so that one is picked at random."""

    def __init__(self, game: Game[Any]) -> None:
        """Every advisor is given the game, but this one has no use for it."""

    @staticmethod
    def serves(game: Game[Any]) -> bool:
        return True

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        return Advice(moves, note="any move will do")
