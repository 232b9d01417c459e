"""Choose how a game looks to rules."""

from functools import singledispatch
from typing import Any

from expert.games.game import Game
from expert.games.game_facts import GameFacts
from expert.games.grid import grid_of
from expert.games.grid_facts import GridFacts


@singledispatch
def facts_of(game: Game[Any]) -> GameFacts:
    """An adapter registers its own kind of game here."""
    if isinstance(game, GameFacts):
        return game
    grid = grid_of(game)
    return GridFacts(grid) if grid else GameFacts(game)
