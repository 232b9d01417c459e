"""Alpha-beta search, plain for any game and compiled where a kernel fits."""

import sys
from typing import Any

from expert.games.game import Game
from expert.games.kinarow import KInARow
from expert.games.quarto import Quarto
from expert.support.errors import UsageError

from .plain import PlainSearch
from .scores import Search

# On a board this small, loading numba takes longer than the whole search.
_SMALL_BOARD = 9
_MOST_TABLE_BITS, _MOST_PLAIN_TABLE_BITS = 30, 20


def search_for(game: Game[Any], table_bits: int, compiled: bool | None = None) -> Search:
    """A search whose table has 2**table_bits entries. `compiled` None picks the quicker."""
    if compiled is not False and type(game) is Quarto:
        from .quarto import QuartoSearch

        return QuartoSearch(game, table_bits)
    if type(game) is KInARow and (size := len(game.squares)) <= 64:
        pays = size > _SMALL_BOARD or "numba" in sys.modules
        if pays if compiled is None else compiled:
            from .kinarow import KInARowSearch

            return KInARowSearch(game, min(table_bits, 3 * size // 2))
    return PlainSearch(game, min(table_bits, _MOST_PLAIN_TABLE_BITS))


class Searching:
    """An advisor whose search is made on first use, and is left behind when it is pickled."""

    def __init__(self, game: Game[Any], table_bits: int, compiled: bool | None) -> None:
        if table_bits > _MOST_TABLE_BITS:
            raise UsageError(f"table_bits is at most {_MOST_TABLE_BITS}, which takes 8 GB")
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
