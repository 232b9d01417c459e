"""The names by which people read and type moves, where a game writes them as numbers."""

from functools import singledispatch
from typing import Any

from expert.games.game import Game


@singledispatch
def move_name(game: Game[Any], state: Any, move: str) -> str:
    """An adapter registers its own kind of game here."""
    return move


@singledispatch
def describe_move(game: Game[Any], state: Any, move: str) -> str:
    """The move as it is told to a person who follows the game. It may say more than its name."""
    return move


def renamed_moves(game: Game[Any], state: Any) -> dict[str, str]:
    """The name of each legal move that has one of its own."""
    names = ((move, move_name(game, state, move)) for move in game.moves(state))
    return {move: name for move, name in names if name != move}
