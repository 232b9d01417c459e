"""Choose the search for a game: the kernel registered for its type, or else the plain search."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from expert.games.game import Game
from expert.games.kinarow import KInARow
from expert.games.quarto import Quarto
from expert.support.errors import UsageError

from .plain import PlainSearch
from .quarto_opening import Opening
from .scores import Search

# A factory takes the game, `table_bits`, and whether the user asked for a kernel. It returns None
# to decline. It imports its kernel only when called, because numba is slow to load.
KernelFactory = Callable[[Any, int, bool], Search | None]
_MAX_TABLE_BITS = 30


class SolvingConfig(NamedTuple):
    """How a game with an opening book is solved."""

    search: Callable[[int], Search]  # It takes `table_bits`.
    reaches: Callable[[Any], bool]  # Whether a state is solved in a moment.


# It takes the game, whether to use the book, and `compiled`. It returns None to decline.
SolvingFactory = Callable[[Any, bool, bool | None], SolvingConfig | None]

_KERNELS: dict[type, KernelFactory] = {}
_SOLVING: dict[type, SolvingFactory] = {}
_CONNECT_FOUR_QUICK_DISCS = 8
# On a board this small, loading numba takes longer than the whole search.
_SMALL_BOARD = 9
_MAX_PLAIN_TABLE_BITS = 20


def register_kernel(
    game_type: type, factory: KernelFactory, solving: SolvingFactory | None = None
) -> None:
    """Register a kernel for exactly this type. A subclass may have other rules, so it gets none."""
    _KERNELS[game_type] = factory
    if solving:
        _SOLVING[game_type] = solving


def has_fixed_rules(game: Game[Any]) -> bool:
    """A user's game may be edited between runs, so values that were stored for it may be wrong."""
    return type(game) in _SOLVING


def solving_for(game: Game[Any], book: bool, compiled: bool | None) -> SolvingConfig:
    factory = _SOLVING.get(type(game))
    found = factory(game, book, compiled) if factory else None
    return found or SolvingConfig(
        lambda bits: search_for(game, bits, compiled), game.is_quickly_solved
    )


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


def _solving_quarto(game: Quarto, book: bool, compiled: bool | None) -> SolvingConfig:
    return SolvingConfig(
        lambda bits: Opening(game, search_for(game, bits, compiled), book), game.is_quickly_solved
    )


def _solving_connect_four(game: KInARow, book: bool, compiled: bool | None) -> SolvingConfig | None:
    if compiled is False or (game.rows, game.columns, game.k, game.gravity) != (6, 7, 4, True):
        return None

    def search(table_bits: int) -> Search:
        from .connect4 import ConnectFourSearch

        return ConnectFourSearch(game, table_bits, book)

    return SolvingConfig(
        search, lambda state: book or len(state.played) >= _CONNECT_FOUR_QUICK_DISCS
    )


register_kernel(Quarto, _quarto_kernel, _solving_quarto)
register_kernel(KInARow, _k_in_a_row_kernel, _solving_connect_four)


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
