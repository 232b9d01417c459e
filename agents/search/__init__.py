"""Choose the search for a game: its compiled kernel if there is one, or else the plain search.

Kernels are imported only when they are used, because numba is slow to load, and may be missing.
"""

import sys
from typing import Any

from expert.games.game import Game
from expert.games.kinarow import KInARow
from expert.games.quarto import Quarto
from expert.support.errors import UsageError
from expert.support.extras import is_installed, require

from .plain import PlainSearch
from .quarto_opening import Opening
from .scores import Search

_MAX_TABLE_BITS = 30
_MAX_PLAIN_TABLE_BITS = 20
_MAX_SQUARES = 64
# On a board this small, loading numba takes longer than the whole search.
_SMALL_BOARD = 9
_CONNECT_FOUR_QUICK_DISCS = 8


def has_fixed_rules(game: Game[Any]) -> bool:
    """A subclass may have other rules, and may be edited between runs."""
    return type(game) in (Quarto, KInARow)


def _has_kernel(game: Any) -> bool:
    return has_fixed_rules(game) and len(game.squares) <= _MAX_SQUARES


def gains_by_kernel(game: Any) -> bool:
    return _has_kernel(game) and len(game.squares) > _SMALL_BOARD


def search_for(game: Any, table_bits: int, compiled: bool | None = None) -> Search:
    """Return a search with 2**table_bits table entries. `compiled=None` picks the quicker kind."""
    if compiled is None:
        compiled = is_installed("numba") and (gains_by_kernel(game) or "numba" in sys.modules)
    if not (compiled and _has_kernel(game)):
        return PlainSearch(game, min(table_bits, _MAX_PLAIN_TABLE_BITS))
    if isinstance(game, Quarto):
        from .quarto import QuartoSearch

        return QuartoSearch(game, table_bits)
    from .kinarow import KInARowSearch

    return KInARowSearch(game, min(table_bits, 3 * len(game.squares) // 2))


def exact_search_for(game: Any, table_bits: int, book: bool, compiled: bool | None) -> Search:
    """Return a search to the end of the game, which may have an opening book."""
    if _has_connect_four_kernel(game, compiled):
        from .connect4 import ConnectFourSearch

        return ConnectFourSearch(game, table_bits, book)
    search = search_for(game, table_bits, compiled)
    return Opening(game, search, book) if type(game) is Quarto else search


def is_within_reach(game: Game[Any], state: Any, book: bool, compiled: bool | None) -> bool:
    """Return whether the exact search solves this state in a moment."""
    if _has_connect_four_kernel(game, compiled):
        return book or len(state.played) >= _CONNECT_FOUR_QUICK_DISCS
    return game.is_quickly_solved(state)


def _has_connect_four_kernel(game: Game[Any], compiled: bool | None) -> bool:
    if compiled is False or type(game) is not KInARow:
        return False
    return (game.rows, game.columns, game.k, game.gravity) == (6, 7, 4, True)


class SearchAdvisor:
    """An advisor that creates its search on first use, and leaves it out when pickled."""

    def __init__(self, game: Game[Any], table_bits: int, compiled: bool | None) -> None:
        if table_bits > _MAX_TABLE_BITS:
            raise UsageError(f"table_bits is at most {_MAX_TABLE_BITS}, which takes 8 GB")
        if compiled and _has_kernel(game):
            require("numba", "solver", "a compiled search")
        self.game = game
        self._table_bits = table_bits
        self._compiled = compiled
        self._search: Search | None = None

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_search": None}

    def open(self) -> Search:
        self._search = self._search or self._make_search()
        return self._search

    @property
    def search(self) -> Search:
        return self._search or self.open()

    def _make_search(self) -> Search:
        return search_for(self.game, self._table_bits, self._compiled)
