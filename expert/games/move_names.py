"""The names by which people read and type moves, where a game writes them as numbers."""

from functools import singledispatch
from typing import Any

from expert.games.game import Game


@singledispatch
def move_name(game: Game[Any], state: Any, move: str) -> str:
    """An adapter registers its own kind of game here."""
    return move


@singledispatch
def move_label(game: Game[Any], state: Any, move: str) -> str:
    """The move in words, which need not be a name that can be typed."""
    return move_name(game, state, move)


def describe_move(game: Game[Any], state: Any, move: str) -> str:
    """The move's name, and its label if that says more."""
    name, label = move_name(game, state, move), move_label(game, state, move)
    return name if label == name else f"{name} ({label})"


def renamed_moves(game: Game[Any], state: Any) -> dict[str, str]:
    """The name of each legal move that has one of its own."""
    names = ((move, move_name(game, state, move)) for move in game.moves(state))
    return {move: name for move, name in names if name != move}
