"""Code that the numba kernels share: bit operations, the transposition table, and stopping.

A kernel's scores count moves from the start of the game, so that one entry of the table serves a
position however it was reached.
"""

import logging
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np
from numba import int64, njit, uint64
from numba.core import config, event, types
from numba.extending import intrinsic
from numpy.typing import NDArray

from expert.support.files import cache_folder

from .scores import WIN, Clock, OutOfTime, shifted

Array = NDArray[np.int64]
# A kernel's `work` array: the nodes that it may still visit, a stop flag, the addresses of the
# table and the geometry, the table's size less one, and then its move lists.
BUDGET, STOP, TABLE, GEOMETRY, MASK, LISTS = range(6)
STOPPED = 2 * WIN  # A kernel returns this in place of a score when it is stopped.
UPPER, LOWER = 1, 2  # An exact score is both.
_QUICK_NODES = 20_000
_log = logging.getLogger("expert")

_Function = TypeVar("_Function", bound=Callable[..., object])
inline: Callable[[_Function], _Function] = njit(forceinline=True, _nrt=False)


def kernel(function: Callable[..., int]) -> Any:
    """Compile a function of integers, the last of which is the address of `work`.

    Passing three arrays down the recursion instead would cost as much as the search itself. Note
    that numba cannot type `:=` in a recursive function.
    """
    # Beside the source, where numba would put it, the cache would outlive an uninstall.
    configured, folder = config.CACHE_DIR, cache_folder()
    config.CACHE_DIR = configured or str(folder or "")
    try:
        return njit(cache=bool(config.CACHE_DIR), nogil=True, _nrt=False)(function)
    finally:
        config.CACHE_DIR = configured


def _compile(function: Any) -> None:
    """Compile with an explicit signature, which makes the recursion direct and cacheable."""
    integers = function.py_func.__code__.co_argcount
    with event.install_listener("numba:compile", _CompileNotice()):
        function.compile(int64(*[int64] * integers))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    logged = False

    def on_start(self, started: object) -> None:
        if not self.logged:
            _log.warning("Compiling the search. This happens once, and takes a few seconds.")
        self.logged = True

    def on_end(self, ended: object) -> None:
        pass


def _count_bits(context: Any, bits: Any) -> Any:
    return int64(int64), lambda _, builder, __, values: builder.ctpop(values[0])


def _array_at(context: Any, address: Any) -> Any:
    pointer = types.CPointer(int64)
    return pointer(int64), lambda target, builder, _, values: builder.inttoptr(
        values[0], target.get_value_type(pointer)
    )


count_bits: Callable[[int], int] = intrinsic(_count_bits)
array_at: Callable[[int], Array] = intrinsic(_array_at)


@inline
def lowest_bit(bits: int) -> int:
    return count_bits((bits & -bits) - 1)


@inline
def mix(seed: int, word: int) -> int:
    """Hash a word with the finaliser of SplitMix64."""
    x = uint64(seed) + uint64(word) + uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return int64(x ^ (x >> uint64(31)))  # type: ignore[no-any-return]


# An entry is one word, so threads need no lock: 51 bits of a hash that is independent of the
# entry's place, the kind of bound, and the score.


@inline
def probe_table(entry: int, check: int, alpha: int, beta: int) -> int:
    """Return the entry's score if it settles the node, and otherwise STOPPED."""
    score, kind = (entry & 2047) - 1024, entry >> 11 & 3
    if entry >> 13 == check >> 13 and (
        kind == UPPER | LOWER
        or (kind == LOWER and score >= beta)
        or (kind == UPPER and score <= alpha)
    ):
        return score
    return STOPPED


@inline
def entry_for(check: int, score: int, alpha: int, beta: int) -> int:
    kind = (UPPER if score < beta else 0) | (LOWER if score > alpha else 0)
    return check >> 13 << 13 | kind << 11 | (score + 1024)


@inline
def insert(work: Array, first: int, count: int, item: int) -> None:
    """Insert an item into the ascending list of `count` items that starts at `first`."""
    place = first + count
    while place > first and work[place - 1] > item:
        work[place] = work[place - 1]
        place -= 1
    work[place] = item


class CompiledSearch:
    def __init__(self, function: Any, geometry: Array, table_bits: int) -> None:
        _compile(function)
        self._function = function
        self._geometry = geometry
        self._table = np.zeros(2**table_bits, np.int64)
        self._local = threading.local()

    def forget(self) -> None:
        self._table.fill(0)

    def _new_work(self) -> tuple[Array, int]:
        """Create the `work` array of the current thread."""
        work = np.zeros(LISTS + 65 * 64, np.int64)
        work[TABLE], work[GEOMETRY] = self._table.ctypes.data, self._geometry.ctypes.data
        work[MASK] = len(self._table) - 1
        self._local.work = work, work.ctypes.data
        return work, work.ctypes.data

    def run(
        self,
        position: tuple[int, ...],
        played: int,
        depth: int,
        alpha: float,
        beta: float,
        clock: Clock,
    ) -> float:
        """Run the kernel. A long search moves to a thread, so that Ctrl-C and timeouts work."""
        clock.check()
        work, address = getattr(self._local, "work", None) or self._new_work()
        window = math.floor(shifted(alpha, -played)), math.ceil(shifted(beta, -played))
        arguments = (*position, depth, *window, address)
        work[BUDGET], work[STOP] = _QUICK_NODES, 0
        score = self._function(*arguments)
        if score == STOPPED:
            work[BUDGET] = 2**62
            with ThreadPoolExecutor(1) as thread:
                future = thread.submit(self._function, *arguments)
                try:
                    while not wait([future], max(0, min(0.05, clock.left))).done:
                        clock.check()
                finally:
                    work[STOP] = 1
            if (score := future.result()) == STOPPED:
                raise OutOfTime
        return shifted(score, played)
