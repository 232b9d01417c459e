"""The transposition table.

A position is known by its free squares and by the lines that each side can still fill, so discs
that no longer matter do not tell positions apart. A position and its mirror image share an entry.
An entry is one word, so threads need no lock: 54 bits of a hash, the size of the proof, and both
bounds.
"""

from ..compiled import Array, folded_product, inline, leading_zeros
from .board import line_starts, mirrored, mirrored_lines

_CHECK_SHIFT, _SIZE_SHIFT = 10, 4


@inline
def key(mine: int, theirs: int, free: int, my_lines: int, their_lines: int) -> tuple[int, int]:
    """Return two independent hashes: one to check an entry, and one to find its place."""
    upright = line_starts(mine | free, 1) | line_starts(theirs | free, 1) << 3
    image = mirrored(free), mirrored_lines(my_lines), mirrored_lines(their_lines)
    if image[0] + image[1] + 3 * image[2] < free + my_lines + 3 * their_lines:
        free, my_lines, their_lines = image
        upright = mirrored(upright)
    first = folded_product(free ^ 0x2D358DCCAA6C78A5, my_lines ^ 0x4B33A62ED433D4A3)
    second = folded_product(upright ^ 0x4D5A2DA51DE1AA47, their_lines ^ 0x1E3779B97F4A7C15)
    check = folded_product(first, 0x3F58476D1CE4E5B9) ^ second
    return check >> _CHECK_SHIFT, first ^ folded_product(second, 0x14D049BB133111EB)


@inline
def _bounds(table: Array, slot: int, check: int) -> int:
    kept, recent = table[slot], table[slot + 1]
    first = kept if kept >> _CHECK_SHIFT == check else 0
    return int(first | (recent if recent >> _CHECK_SHIFT == check else 0)) & 15


@inline
def look_up(table: Array, slot: int, check: int, need: int) -> int:
    """Return 1 if the side to move is known to get `need`, 4 if it is known not to, or else 0."""
    return _bounds(table, slot, check) >> need & 5


@inline
def store(table: Array, slot: int, check: int, need: int, gets: int, nodes: int) -> None:
    """Of each two places, the first keeps the larger proof and the second the latest."""
    bounds = (3 if need else 1) if gets else (8 if need else 12)
    size, kept = 64 - leading_zeros(nodes), table[slot]
    kept_size = kept >> _SIZE_SHIFT & 63
    entry = check << _CHECK_SHIFT | bounds | _bounds(table, slot, check)
    if kept >> _CHECK_SHIFT == check:
        table[slot] = entry | max(size, kept_size) << _SIZE_SHIFT
    elif size >= kept_size:
        table[slot], table[slot + 1] = entry | size << _SIZE_SHIFT, kept
    else:
        table[slot + 1] = entry | size << _SIZE_SHIFT
