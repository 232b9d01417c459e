"""Choose the search for a game: the kernel registered for its type, or else the plain search."""

import sys
from collections.abc import Callable
from typing import Any

from expert.games.game import Game
from expert.games.kinarow import KInARow
from expert.games.quarto import Quarto

from .plain import PlainSearch
from .scores import Search

# A factory takes the game, `table_bits`, and whether the user asked for a kernel. It returns None
# to decline. It imports its kernel only when called, because numba is slow to load.
KernelFactory = Callable[[Any, int, bool], Search | None]

_KERNELS: dict[type, KernelFactory] = {}
# On a board this small, loading numba takes longer than the whole search.
_SMALL_BOARD = 9
_MAX_PLAIN_TABLE_BITS = 20


def register_kernel(game_type: type, factory: KernelFactory) -> None:
    """Register a kernel for exactly this type. A subclass may have other rules, so it gets none."""
    _KERNELS[game_type] = factory


def search_for(game: Game[Any], table_bits: int, compiled: bool | None = None) -> Search:
    """Return a search with 2**table_bits table entries. `compiled=None` picks the quicker kind."""
    factory = None if compiled is False else _KERNELS.get(type(game))
    kernel = factory(game, table_bits, bool(compiled)) if factory else None
    return kernel or PlainSearch(game, min(table_bits, _MAX_PLAIN_TABLE_BITS))


def _quarto_kernel(game: Quarto, table_bits: int, requested: bool) -> Search:
    from .quarto import QuartoSearch

    return QuartoSearch(game, table_bits)


def _k_in_a_row_kernel(game: KInARow, table_bits: int, requested: bool) -> Search | None:
    size = len(game.squares)
    if size > 64 or not (requested or size > _SMALL_BOARD or "numba" in sys.modules):
        return None
    from .kinarow import KInARowSearch

    return KInARowSearch(game, min(table_bits, 3 * size // 2))


register_kernel(Quarto, _quarto_kernel)
register_kernel(KInARow, _k_in_a_row_kernel)
