"""Alpha-beta search: in plain Python for any game, and compiled for games with a kernel."""

from typing import Any

from expert.games.game import Game
from expert.support.errors import UsageError

from .registry import search_for
from .scores import Search

__all__ = ["SearchAdvisor", "search_for"]

_MAX_TABLE_BITS = 30


class SearchAdvisor:
    """An advisor that creates its search on first use, and leaves it out when pickled."""

    def __init__(self, game: Game[Any], table_bits: int, compiled: bool | None) -> None:
        if table_bits > _MAX_TABLE_BITS:
            raise UsageError(f"table_bits is at most {_MAX_TABLE_BITS}, which takes 8 GB")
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
