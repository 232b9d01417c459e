"""The kernel for k in a row on up to 64 squares. A board is one bit a square, in row order."""

from collections.abc import Iterable

import numpy as np

from expert.games.kinarow import MARKS, KInARow, KInARowState

from .compiled import (
    BUDGET,
    GEOMETRY,
    LISTS,
    MASK,
    STOP,
    STOPPED,
    TABLE,
    Array,
    CompiledSearch,
    array_at,
    count_bits,
    entry_for,
    inline,
    insert,
    kernel,
    lowest_bit,
    mix,
    probe_table,
)
from .scores import HEURISTIC, WIN, Clock

# The geometry array. DROP is 0 without gravity. STEPS and STARTS have an entry for each
# direction: the distance between a line's squares, and the squares on which a line begins.
# IMAGES has 64 entries for each symmetry but the identity: the bit to which each square goes.
K, ALL, FLOOR, DROP, LINE_COUNT, IMAGE_COUNT, FOLD_BELOW, STEPS = range(8)
STARTS = 11
RANKS = 15
IMAGES = 79
LINES = 527
# Looking for a symmetric position pays only if it could spare a search at least this deep.
_FOLD_DEPTH = 3


@inline
def _completions(marks: int, geometry: Array) -> int:
    """Return the squares that would complete a line of these marks."""
    found = 0
    k = geometry[K]
    for direction in range(4):
        step = geometry[STEPS + direction]
        whole = geometry[STARTS + direction]
        one_gap = 0
        for n in range(k):
            taken = marks >> (n * step)
            whole, one_gap = whole & taken, (one_gap & taken) | (whole & ~taken)
        for n in range(k):
            found |= one_gap << (n * step)
    return found & ~marks


@inline
def _heuristic(mine: int, theirs: int, geometry: Array) -> int:
    score = 0
    for line in range(LINES, LINES + geometry[LINE_COUNT]):
        own, other = count_bits(mine & geometry[line]), count_bits(theirs & geometry[line])
        score += (0 if other else own * own) - (0 if own else other * other)
    return max(-HEURISTIC, min(HEURISTIC, score))


@inline
def _image(marks: int, first: int, geometry: Array) -> int:
    image = 0
    while marks:
        image |= geometry[first + lowest_bit(marks)]
        marks &= marks - 1
    return image


@inline
def _canonical(mine: int, theirs: int, geometry: Array) -> tuple[int, int]:
    """Return the least of the position's images under the board's symmetries."""
    least = mine, theirs
    for first in range(IMAGES, IMAGES + 64 * geometry[IMAGE_COUNT], 64):
        image = _image(mine, first, geometry)
        if image <= least[0]:
            both = image, _image(theirs, first, geometry)
            if both < least:
                least = both
    return least


@kernel
def _search(mine: int, theirs: int, depth: int, alpha: int, beta: int, address: int) -> int:
    work = array_at(address)
    table, geometry = array_at(work[TABLE]), array_at(work[GEOMETRY])
    work[BUDGET] -= 1
    if work[BUDGET] < 0 or work[STOP]:
        return STOPPED
    taken = mine | theirs
    drop = geometry[DROP]
    free = geometry[ALL] & ~taken
    played = count_bits(taken)
    playable = free & (taken >> drop | geometry[FLOOR])
    if not free:
        return 0
    if playable & _completions(mine, geometry):
        return WIN - played - 1
    if depth == 0:
        return _heuristic(mine, theirs, geometry)

    # Keep only the moves that do not lose at once.
    dangers = free & _completions(theirs, geometry)
    forced = playable & dangers
    if forced:
        playable = 0 if forced & (forced - 1) else forced
    if drop:
        playable &= ~(dangers << drop)
    if not playable:
        return played + 2 - WIN
    if alpha >= WIN - played - 3:
        return WIN - played - 3
    if beta <= played + 4 - WIN:
        return played + 4 - WIN

    horizon = min(depth, count_bits(free))
    first_key, second_key = mine, theirs
    if played < geometry[FOLD_BELOW] and horizon >= _FOLD_DEPTH:
        first_key, second_key = _canonical(mine, theirs, geometry)
    check = mix(mix(horizon, first_key), second_key)
    slot = mix(check, first_key | second_key) & work[MASK]
    known = probe_table(table[slot], check, alpha, beta)
    if known != STOPPED:
        return known

    # Moves that make most threats first, then those nearest the centre.
    first = LISTS + played * 64
    count = 0
    while playable:
        square = lowest_bit(playable)
        playable &= playable - 1
        threats = count_bits(free & _completions(mine | 1 << square, geometry))
        insert(work, first, count, (64 - threats) << 16 | geometry[RANKS + square] << 8 | square)
        count += 1
    best = -WIN
    for place in range(first, first + count):
        after = mine | 1 << (work[place] & 255)
        score = _search(theirs, after, depth - 1, -beta, -max(alpha, best), address)
        if score == STOPPED:
            return STOPPED
        best = max(best, -score)
        if best >= beta:
            break
    table[slot] = entry_for(check, best, alpha, beta)
    return best


def _bits(squares: Iterable[int]) -> int:
    return _signed(sum(1 << square for square in squares))


def _signed(bits: int) -> int:
    return bits - (bits >> 63 << 64)


class KInARowSearch(CompiledSearch):
    def __init__(self, game: KInARow, table_bits: int) -> None:
        self.game = game
        size = len(game.squares)
        geometry = np.zeros(LINES + len(game.lines), np.int64)
        floor = range(size - game.columns if game.gravity else 0, size)
        drop = game.columns if game.gravity and game.rows > 1 else 0
        geometry[:IMAGE_COUNT] = game.k, _bits(range(size)), _bits(floor), drop, len(game.lines)
        geometry[IMAGE_COUNT] = len(game.symmetries) - 1
        geometry[FOLD_BELOW] = size // 4
        for first, symmetry in zip(range(IMAGES, LINES, 64), game.symmetries[1:]):
            geometry[first : first + size] = [_bits([square]) for square in symmetry]
        for direction, kind in enumerate(dict.fromkeys(line.kind for line in game.lines)):
            lines = [line.squares for line in game.lines if line.kind == kind]
            geometry[STEPS + direction] = lines[0][1] - lines[0][0]
            geometry[STARTS + direction] = _bits([line[0] for line in lines])
        by_line_count = sorted(range(size), key=lambda square: -len(game.lines_through[square]))
        geometry[RANKS : RANKS + size] = np.argsort(by_line_count)
        geometry[LINES:] = [_bits(line.squares) for line in game.lines]
        super().__init__(_search, geometry, table_bits)

    def score(
        self, state: KInARowState, depth: int, alpha: float, beta: float, clock: Clock
    ) -> float:
        cells = state.cells[::-1]
        boards = (_signed(int(cells.translate(_ONLY[state.turn ^ side]), 2)) for side in (0, 1))
        return self.run(tuple(boards), len(cells) - cells.count("."), depth, alpha, beta, clock)


_ONLY = [str.maketrans(f"{MARKS}.", digits) for digits in ("100", "010")]
