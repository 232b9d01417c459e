"""Code that the numba kernels share: bit operations, the transposition table, and stopping.

A kernel's scores count moves from the start of the game, so that one entry of the table serves a
position however it was reached.

A table tells positions apart by at least 51 bits of a hash. In a search of a billion positions, the
chance that two are ever confused is about one in a million. Kernels merge symmetric positions only
early in the game, where that saves more than it costs.
"""

import logging
import math
import threading
import zlib
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import int64, njit, uint64
from numba.core import cgutils, config, event, types
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from expert.support.files import cache_folder
from expert.support.long_work import cores

from .scores import WIN, Clock, shifted

Array = NDArray[np.int64]
# A kernel's `work` array: the nodes that it may still visit, a stop flag, the addresses of the
# table and the geometry, the table's size less one, the best move, and then its move lists.
BUDGET, STOP, TABLE, GEOMETRY, MASK, BEST, LISTS = range(7)
STOPPED = 2 * WIN  # A kernel returns this in place of a score when it is stopped.
# An exact score is both.
UPPER = 1
LOWER = 2
_QUICK_NODES = 20_000
_UNLIMITED = 2**62
_MAX_THREADS = 4
_log = logging.getLogger("expert")

_Function = TypeVar("_Function", bound=Callable[..., object])
inline: Callable[[_Function], _Function] = njit(forceinline=True, _nrt=False)
# Such a function also runs as plain Python, when no kernel calls it.
portable: Callable[[_Function], _Function] = register_jitable(forceinline=True, _nrt=False)


@cache
def _source_checksum() -> int:
    """numba notices a change in a kernel's own file, but not in the functions that it imports."""
    sources = sorted(p for p in Path(__file__).parent.rglob("*") if p.suffix in (".py", ".tsv"))
    return zlib.crc32(b"".join(path.read_bytes() for path in sources))


def kernel(function: Callable[..., int]) -> Any:
    """Compile a function of integers, the last of which is the address of `work`.

    Passing three arrays down the recursion instead would cost as much as the search itself. Note
    that numba cannot type `:=` in a recursive function.
    """
    # Beside the source, where numba would put it, the cache would outlive an uninstall.
    configured = config.CACHE_DIR
    folder = cache_folder()
    root = configured or folder
    config.CACHE_DIR = str(Path(root, f"kernels-{_source_checksum():08x}")) if root else ""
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
    logged = False  # For the whole process, which may compile several kernels.

    def on_start(self, started: object) -> None:
        if not self.logged:
            _log.warning("Compiling the search. This takes a few seconds, and later runs skip it.")
        _CompileNotice.logged = True

    def on_end(self, ended: object) -> None:
        pass


def _count_bits(context: Any, bits: Any) -> Any:
    return int64(int64), lambda _, builder, __, values: builder.ctpop(values[0])


def _array_at(context: Any, address: Any) -> Any:
    pointer = types.CPointer(int64)
    return pointer(int64), lambda target, builder, _, values: builder.inttoptr(
        values[0], target.get_value_type(pointer)
    )


def _leading_zeros(context: Any, bits: Any) -> Any:
    return int64(int64), lambda _, builder, __, values: builder.ctlz(values[0], cgutils.false_bit)


def _swap_bytes(context: Any, bits: Any) -> Any:
    return int64(int64), lambda _, builder, __, values: builder.bswap(values[0])


def _folded_product(context: Any, one: Any, other: Any) -> Any:
    """Multiply to 128 bits, and combine the halves. This is the mixing step of wyhash."""

    def generate(target: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide, word = ir.IntType(128), ir.IntType(64)
        product = builder.mul(*(builder.zext(value, wide) for value in values))
        return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), word)

    return int64(int64, int64), generate


def _prefetch(context: Any, address: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = cgutils.voidptr_t
        flag = cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(values[0], pointer), flag(0), flag(3), flag(1)])
        return target.get_dummy_value()

    return types.none(int64), generate


count_bits: Callable[[int], int] = intrinsic(_count_bits)
array_at: Callable[[int], Array] = intrinsic(_array_at)
leading_zeros: Callable[[int], int] = intrinsic(_leading_zeros)
swap_bytes: Callable[[int], int] = intrinsic(_swap_bytes)
folded_product: Callable[[int, int], int] = intrinsic(_folded_product)
prefetch: Callable[[int], None] = intrinsic(_prefetch)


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
    score = (entry & 2047) - 1024
    kind = entry >> 11 & 3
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
    """Runs a kernel. If it is `parallel`, a long search runs on every core, with one table."""

    def __init__(
        self, function: Any, geometry: Array, table_bits: int, parallel: bool = False
    ) -> None:
        _compile(function)
        self._function = function
        self._geometry = geometry
        self._table = np.zeros(2**table_bits, np.int64)
        self._local = threading.local()
        self.threads = min(cores(), _MAX_THREADS) if parallel else 1

    def forget(self) -> None:
        self._table.fill(0)

    @property
    def work(self) -> Array:
        """The `work` array of the current thread."""
        return self._work_and_address()[0]

    def _work_and_address(self) -> tuple[Array, int]:
        found: tuple[Array, int] | None = getattr(self._local, "work", None)
        if not found:
            work = self._new_work()
            found = self._local.work = work, work.ctypes.data
        return found

    def _new_work(self) -> Array:
        work = np.zeros(LISTS + 65 * 64, np.int64)
        work[TABLE] = self._table.ctypes.data
        work[GEOMETRY] = self._geometry.ctypes.data
        work[MASK] = len(self._table) - 1
        return work

    def run(
        self,
        position: tuple[int, ...],
        played: int,
        depth: int,
        alpha: float,
        beta: float,
        clock: Clock,
    ) -> float:
        """Run a kernel that takes a depth and a window."""
        window = math.floor(shifted(alpha, -played)), math.ceil(shifted(beta, -played))
        return shifted(self.call((*position, depth, *window), clock), played)

    def call(self, arguments: tuple[int, ...], clock: Clock) -> int:
        """Call the kernel. A long search moves to threads, so that Ctrl-C and timeouts work."""
        clock.check()
        work, address = self._work_and_address()
        work[BUDGET] = _QUICK_NODES
        result: int = self._function(*arguments, address)
        clock.count(_QUICK_NODES - work.item(BUDGET))
        return self._call_in_threads(arguments, clock) if result == STOPPED else result

    def _call_in_threads(self, arguments: tuple[int, ...], clock: Clock) -> int:
        works = [self._new_work() for _ in range(self.threads)]
        counted = 0
        with ThreadPoolExecutor(self.threads) as threads:
            futures = {}
            try:
                for work in works:
                    work[BUDGET] = _UNLIMITED
                    search = partial(self._function, *arguments, work.ctypes.data)
                    futures[threads.submit(search)] = work
                while True:
                    done = wait(futures, max(0, min(0.05, clock.left)), FIRST_COMPLETED).done
                    nodes = sum(_UNLIMITED - work.item(BUDGET) for work in works)
                    clock.count(nodes - counted)
                    counted = nodes
                    for future in done:
                        self.work[BEST] = futures[future][BEST]
                        return int(future.result())
                    clock.check()
            finally:
                for work in works:
                    work[STOP] = 1
