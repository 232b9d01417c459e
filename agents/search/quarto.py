"""Win, draw or loss in Quarto."""

from functools import cache

import numpy as np

from expert.games.quarto import PIECES, TRAIT_BITS, Quarto, QuartoState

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
from .scores import WIN, Clock, score_of_move

# Map a position of the Quarto kernel to the one that stands for its symmetry class.
#
# Where attributes tie, two symmetric positions may get different forms. That costs a table entry,
# and never a wrong value.

_EVERY_BYTE = 0x0101010101010101


def _tables() -> tuple[np.ndarray, np.ndarray]:
    """For each board symmetry, list the image of each byte of squares, and each line's source."""
    game = Quarto()
    lines = [set(line.squares) for line in game.lines]
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    images = [(1 << np.argsort(image)).reshape(2, 8) @ bits.T for image in game.symmetries]
    sources = [
        [lines.index({image[n] for n in line}) for line in lines] for image in game.symmetries
    ]
    return np.array(images, np.int64), np.array(sources, np.int64)


_IMAGES, _SOURCES = _tables()


@inline
def _image(symmetry: int, squares: int) -> int:
    return int(_IMAGES[symmetry, 0, squares & 255] | _IMAGES[symmetry, 1, squares >> 8])


@inline
def _moved_lines(symmetry: int, straight: int, slanted: int) -> tuple[int, int]:
    moved = 0
    for line in range(8):
        moved |= (straight >> 8 * _SOURCES[symmetry, line] & 255) << 8 * line
    swapped = (slanted >> 8 | slanted << 8) & 0xFFFF
    return moved, slanted if _SOURCES[symmetry, 8] == 8 else swapped


@inline
def _attribute(straight: int, slanted: int, bit: int) -> int:
    """Pack the lines that share either trait of an attribute, for sorting.

    Bits 3 to 6 of each byte hold the lines. The lowest three bits tell the attribute, and whether
    its traits were swapped to put the larger set first.
    """
    has = straight >> bit & _EVERY_BYTE | (slanted >> bit & 0x101) << 1
    lacks = straight >> bit + 4 & _EVERY_BYTE | (slanted >> bit + 4 & 0x101) << 1
    return max(has, lacks) << 5 | min(has, lacks) << 3 | bit << 1 | (lacks > has)


@inline
def _renamed(straight: int, slanted: int, spare: int) -> tuple[int, int, int]:
    """Put the attributes in order, and rename the spare pieces to match."""
    a, b = _attribute(straight, slanted, 0), _attribute(straight, slanted, 1)
    c, d = _attribute(straight, slanted, 2), _attribute(straight, slanted, 3)
    a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
    a, c, b, d = min(a, c), max(a, c), min(b, d), max(b, d)
    attributes = a, min(b, c), max(b, c), d
    straight, slanted, renamed = 0, 0, 0
    for bit in range(4):
        lines = attributes[bit]
        straight |= (lines >> 5 & _EVERY_BYTE | (lines >> 3 & _EVERY_BYTE) << 4) << bit
        slanted |= (lines >> 6 & 0x101 | (lines >> 4 & 0x101) << 4) << bit
    while spare:
        piece = lowest_bit(spare)
        name = 0
        spare &= spare - 1
        for bit in range(4):
            name |= ((piece >> (attributes[bit] >> 1 & 3) ^ attributes[bit]) & 1) << bit
        renamed |= 1 << name
    return straight, slanted, renamed


@inline
def canonical(straight: int, slanted: int, free: int, spare: int) -> tuple[int, int, int, int]:
    least = free
    for symmetry in range(len(_IMAGES)):
        least = min(least, _image(symmetry, free))
    best = 0, 0, 1 << 16
    for symmetry in range(len(_IMAGES)):
        if _image(symmetry, free) == least:
            moved, moved_slanted = _moved_lines(symmetry, straight, slanted)
            form = _renamed(moved, moved_slanted, spare)
            if (form[2], form[1], form[0]) < (best[2], best[1], best[0]):
                best = form
    return best[0], best[1], least, best[2]


# The kernel for Quarto.
#
# It does not know which piece stands where, only what each line's pieces still share: a byte of
# eight traits for each line, eight lines in the word `straight` and two in `slanted`. Positions
# that differ in nothing that matters therefore meet in the table.

# The geometry array:
#   THROUGH + 2 * square    the bytes of the lines through a square, in both words
#   LACKING + traits        the pieces that have none of the traits
#   NEARLY + 2 * free       the bytes of the lines with one free square, in both words
THROUGH = 0
LACKING = 32
NEARLY = 288
_TABLE_ABOVE, _SORT_ABOVE = 6, 6
# Finding a position's symmetry class pays only if it could spare a deeper search than this.
_SYMMETRY_ABOVE = 10


@inline
def _traits(piece: int) -> int:
    return piece | (15 - piece) << 4


@inline
def _union(straight: int, slanted: int) -> int:
    bits = straight | slanted
    bits |= bits >> 32
    bits |= bits >> 16
    return (bits | bits >> 8) & 255


@inline
def _winning_traits(straight: int, slanted: int, free: int, geometry: Array) -> int:
    return _union(straight & geometry[NEARLY + 2 * free], slanted & geometry[NEARLY + 2 * free + 1])


@inline
def _nonzero_bytes(bits: int) -> int:
    bits |= bits >> 4
    bits |= bits >> 2
    return count_bits((bits | bits >> 1) & _EVERY_BYTE)


@inline
def _lacks(piece: int) -> int:
    return (255 - _traits(piece)) * _EVERY_BYTE


@inline
def _safe(straight: int, slanted: int, free: int, geometry: Array) -> int:
    return int(geometry[LACKING + _winning_traits(straight, slanted, free, geometry)])


@inline
def _placed(
    straight: int, slanted: int, square: int, lacks: int, free: int, geometry: Array
) -> tuple[int, int]:
    """Return the lines after a placement. A line that it fills is dead, and becomes 0."""
    through, nearly = THROUGH + 2 * square, NEARLY + 2 * free
    return (
        straight & ~(geometry[through] & (lacks | geometry[nearly])),
        slanted & ~(geometry[through + 1] & (lacks | geometry[nearly + 1])),
    )


@inline
def _is_stuck(
    straight: int, slanted: int, free: int, spare: int, piece: int, geometry: Array
) -> bool:
    """Return whether every square for the piece leaves no safe piece to give."""
    squares = free
    while squares:
        square = lowest_bit(squares)
        squares &= squares - 1
        after, after_slanted = _placed(straight, slanted, square, _lacks(piece), free, geometry)
        if spare & _safe(after, after_slanted, free ^ 1 << square, geometry):
            return False
    return True


@inline
def _can_trap(
    straight: int, slanted: int, free: int, spare: int, piece: int, geometry: Array
) -> bool:
    squares = free
    while squares:
        square = lowest_bit(squares)
        squares &= squares - 1
        after, after_slanted = _placed(straight, slanted, square, _lacks(piece), free, geometry)
        safe = spare & _safe(after, after_slanted, free ^ 1 << square, geometry)
        while safe:
            given = lowest_bit(safe)
            safe &= safe - 1
            if _is_stuck(
                after, after_slanted, free ^ 1 << square, spare ^ 1 << given, given, geometry
            ):
                return True
    return False


@inline
def _key(
    straight: int, slanted: int, free: int, spare: int, horizon: int, mask: int
) -> tuple[int, int]:
    """Return the hash check and the table slot of a position between placing and giving."""
    if horizon > _SYMMETRY_ABOVE:
        straight, slanted, free, spare = canonical(straight, slanted, free, spare)
    rest = slanted | free << 16 | spare << 32 | horizon << 48
    check = mix(mix(0, straight), rest)
    return check, mix(check, rest) & mask


@inline
def _list_safe_pieces(
    straight: int,
    slanted: int,
    free: int,
    spare: int,
    safe: int,
    geometry: Array,
    work: Array,
    first: int,
) -> int:
    """List the safe pieces by how few turns they leave the opponent, and return their count."""
    alive = _union(straight, slanted)
    matters = (alive | alive >> 4) & 15
    listed = 0
    count = 0
    worth_sorting = count_bits(free) > _SORT_ABOVE and safe & (safe - 1)
    while safe:
        given = lowest_bit(safe)
        safe &= safe - 1
        if listed >> (given & matters) & 1:  # It differs from another only in dead traits.
            continue
        listed |= 1 << (given & matters)
        turns = 0
        squares = free if worth_sorting else 0
        while squares:
            square = lowest_bit(squares)
            squares &= squares - 1
            after, after_slanted = _placed(straight, slanted, square, _lacks(given), free, geometry)
            left_safe = _safe(after, after_slanted, free ^ 1 << square, geometry)
            turns += count_bits(left_safe & (spare ^ 1 << given))
        insert(work, first, count, turns << 4 | given)
        count += 1
    return count


@kernel
def _search(
    straight: int,
    slanted: int,
    free: int,
    spare: int,
    piece: int,
    depth: int,
    alpha: int,
    beta: int,
    address: int,
) -> int:
    """Score the position for the player who must place `piece` and then give one of `spare`."""
    work = array_at(address)
    table, geometry = array_at(work[TABLE]), array_at(work[GEOMETRY])
    work[BUDGET] -= 1
    if work[BUDGET] < 0 or work[STOP]:
        return STOPPED
    left = count_bits(free)
    played = 33 - 2 * left
    if _winning_traits(straight, slanted, free, geometry) & _traits(piece):
        return WIN - played - 1
    if depth == 0:
        nearly = NEARLY + 2 * free
        return -_nonzero_bytes(straight & geometry[nearly]) - _nonzero_bytes(
            slanted & geometry[nearly + 1]
        )
    alive = _union(straight, slanted)
    if left == 1 or not alive:
        return 0
    if alpha >= WIN - played - 5:
        return WIN - played - 5
    if beta <= played + 3 - WIN:
        return played + 3 - WIN

    # This close to the end, only an immediate trap can still win.
    if depth >= left and (left <= 3 or (left == 4 and alpha >= 0)):
        if beta > 0 and left > 2 and _can_trap(straight, slanted, free, spare, piece, geometry):
            return WIN - played - 5
        stuck = left < 4 and _is_stuck(straight, slanted, free, spare, piece, geometry)
        return played + 3 - WIN if stuck else 0

    # Squares that leave fewest safe pieces come first: they end the game soonest.
    lacks = _lacks(piece)
    horizon = min(depth, left)
    first = LISTS + left * 32
    count = 0
    squares = free
    while squares:
        square = lowest_bit(squares)
        squares &= squares - 1
        after, after_slanted = _placed(straight, slanted, square, lacks, free, geometry)
        safe = spare & _safe(after, after_slanted, free ^ 1 << square, geometry)
        if not safe:
            continue
        if left > _TABLE_ABOVE:
            check, slot = _key(after, after_slanted, free ^ 1 << square, spare, horizon, work[MASK])
            known = probe_table(table[slot], check, alpha, beta)
            if beta <= known != STOPPED:
                return known
        dead = 80 - count_bits(after) - count_bits(after_slanted)
        insert(work, first, count, count_bits(safe) << 40 | dead << 24 | safe << 8 | square)
        count += 1

    best = played + 3 - WIN
    for place in range(first, first + count):
        square = work[place] & 255
        safe = work[place] >> 8 & 0xFFFF
        after, after_slanted = _placed(straight, slanted, square, lacks, free, geometry)
        rest = free ^ 1 << square
        lower_bound = max(alpha, best)
        check = 0
        slot = 0
        found = STOPPED
        if left > _TABLE_ABOVE:
            check, slot = _key(after, after_slanted, rest, spare, horizon, work[MASK])
            found = probe_table(table[slot], check, lower_bound, beta)
        if found == STOPPED:
            found = played + 3 - WIN
            piece_count = _list_safe_pieces(
                after, after_slanted, rest, spare, safe, geometry, work, first + 16
            )
            for index in range(first + 16, first + 16 + piece_count):
                given = work[index] & 15
                score = _search(
                    after,
                    after_slanted,
                    rest,
                    spare ^ 1 << given,
                    given,
                    depth - 1,
                    -beta,
                    -max(lower_bound, found),
                    address,
                )
                if score == STOPPED:
                    return STOPPED
                found = max(found, -score)
                if found >= beta:
                    break
            if left > _TABLE_ABOVE:
                table[slot] = entry_for(check, found, lower_bound, beta)
        best = max(best, found)
        if best >= beta:
            break
    return best


@cache
def _geometry() -> Array:
    geometry = np.zeros(NEARLY + 2 * 2**16, np.uint64)
    frees = np.arange(2**16)
    for number, line in enumerate(Quarto().lines):
        word = number // 8
        byte = np.uint64(255 << 8 * (number % 8))
        geometry[[THROUGH + 2 * square + word for square in line.squares]] |= byte
        one_free = sum(frees >> square & 1 for square in line.squares) == 1
        geometry[NEARLY + 2 * frees[one_free] + word] |= byte
    for traits in range(256):
        lacking = (piece for piece in range(16) if not traits & TRAIT_BITS[PIECES[piece]])
        geometry[LACKING + traits] = sum(1 << piece for piece in lacking)
    return geometry.view(np.int64)


_BITS = {name: 1 << n for n, name in enumerate(PIECES)} | {".": 0}
_FREE = str.maketrans(PIECES + ".", "0" * 16 + "1")


class QuartoSearch(CompiledSearch):
    def __init__(self, game: Quarto, table_bits: int) -> None:
        self.game = game
        self._lines = [line.squares for line in game.lines]
        self._last: tuple[str, tuple[int, int, int, int]] = ("", (0, 0, 0, 0))
        super().__init__(_search, _geometry(), table_bits)

    def score(
        self, state: QuartoState, depth: int, alpha: float, beta: float, clock: Clock
    ) -> float:
        if not state.hand:
            return self._giving(state, depth, alpha, beta, clock)
        last = self._last
        if last[0] != state.cells:
            last = self._last = state.cells, self._board(state.cells)
        straight, slanted, free, unplaced = last[1]
        position = straight, slanted, free, unplaced - _BITS[state.hand], int(state.hand, 16)
        return self.run(position, 33 - 2 * free.bit_count(), depth, alpha, beta, clock)

    def _board(self, cells: str) -> tuple[int, int, int, int]:
        traits = [TRAIT_BITS[cell] for cell in cells]
        shared = bytes(
            [traits[a] & traits[b] & traits[c] & traits[d] for a, b, c, d in self._lines]
        )
        return (
            int.from_bytes(shared[:8], "little", signed=True),
            int.from_bytes(shared[8:], "little"),
            int(cells[::-1].translate(_FREE), 2),
            0xFFFF - sum(map(_BITS.__getitem__, cells)),
        )

    def _giving(
        self, state: QuartoState, depth: int, alpha: float, beta: float, clock: Clock
    ) -> float:
        if depth == 0:
            return self.game.heuristic(state)
        best: float = -WIN
        for piece in self.game.spare(state):
            best = max(
                best, score_of_move(self, state, piece, depth, max(alpha, best), beta, clock)
            )
            if best >= beta:
                break
        return best
