"""Win, draw or loss in Connect Four, on the usual board of 6 rows and 7 columns.

The kernel settles some positions by the claimeven, baseinverse and odd-threat rules of Victor
Allis, and its table ignores discs that can no longer be part of a line.
"""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from expert.games.kinarow import KInARow, KInARowState
from expert.support.errors import AdvisorError

from .compiled import (
    BEST,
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
    folded_product,
    inline,
    insert,
    kernel,
    leading_zeros,
    lowest_bit,
    portable,
    prefetch,
    swap_bytes,
)
from .kinarow import KInARowSearch
from .scores import TO_THE_END, Clock, is_value_test

# The board as bits: a byte for each column, with the bottom row in its lowest bit.

ROWS = 6
COLUMNS = 7
BOTTOM = 0x01010101010101
BOARD = 0b111111 * BOTTOM
# Players count the rows from 1, at the bottom.
ODD_ROWS, EVEN_ROWS = 0b010101 * BOTTOM, 0b101010 * BOTTOM
# A set of lines is one word, without the 21 upright lines. A mirror image is this many bits away.
_HALF = 24


@inline
def mirrored(squares: int) -> int:
    return swap_bytes(squares << 8)


@inline
def playable(free: int) -> int:
    return free & ~(free << 1)


@portable
def _completions(discs: int, step: int) -> int:
    before = discs << step & discs << 2 * step
    after = discs >> step & discs >> 2 * step
    return before & (discs << 3 * step | discs >> step) | after & (
        discs >> 3 * step | discs << step
    )


@portable
def threats(discs: int, free: int) -> int:
    """Return the free squares that would complete a line of these discs."""
    upright = discs << 1 & discs << 2 & discs << 3
    return free & (
        upright | _completions(discs, 7) | _completions(discs, 8) | _completions(discs, 9)
    )


@inline
def line_starts(squares: int, step: int) -> int:
    pairs = squares & squares >> step
    return pairs & pairs >> 2 * step


@inline
def has_line(squares: int) -> bool:
    slanted = line_starts(squares, 7) | line_starts(squares, 9)
    return (line_starts(squares, 1) | line_starts(squares, 8) | slanted) != 0


@inline
def above(squares: int) -> int:
    """Return the squares that lie above any of these."""
    squares = squares << 1 & BOARD
    squares |= squares << 1 & BOARD
    squares |= squares << 2 & BOARD
    return squares | squares << 2 & BOARD


@inline
def safe_moves(free: int, dangers: int) -> int:
    """Return the moves after which the opponent, who threatens `dangers`, cannot win at once."""
    moves = playable(free)
    forced = moves & dangers
    if forced:
        moves = 0 if forced & (forced - 1) else forced
    return moves & ~(dangers >> 1)


def _lines() -> list[list[int]]:
    level = [[(c + n, r) for n in range(4)] for c in range(2) for r in range(ROWS)]
    rising = [[(c + n, r + n) for n in range(4)] for c in range(4) for r in range(ROWS - 3)]
    images = [[(COLUMNS - 1 - c, r) for c, r in line] for line in level + rising]
    return [[8 * c + r for c, r in line] for line in level + rising + images]


THROUGH = np.array(
    [sum(1 << n for n, line in enumerate(_lines()) if square in line) for square in range(64)],
    np.int64,
)
ALL_LINES = (1 << 2 * _HALF) - 1


@inline
def mirrored_lines(lines: int) -> int:
    return (lines >> _HALF | lines << _HALF) & ALL_LINES


# The transposition table.
#
# A position is known by its free squares and by the lines that each side can still fill, so discs
# that no longer matter do not tell positions apart. A position and its mirror image share an entry.
# An entry is one word, so threads need no lock: 54 bits of a hash, the size of the proof, and both
# bounds.

_CHECK_SHIFT = 10
_SIZE_SHIFT = 4


@inline
def table_key(
    mine: int, theirs: int, free: int, my_lines: int, their_lines: int
) -> tuple[int, int]:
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
    kept = table[slot]
    recent = table[slot + 1]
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
    size = 64 - leading_zeros(nodes)
    kept = table[slot]
    kept_size = kept >> _SIZE_SHIFT & 63
    entry = check << _CHECK_SHIFT | bounds | _bounds(table, slot, check)
    if kept >> _CHECK_SHIFT == check:
        table[slot] = entry | max(size, kept_size) << _SIZE_SHIFT
    elif size >= kept_size:
        table[slot] = entry | size << _SIZE_SHIFT
        table[slot + 1] = kept
    else:
        table[slot + 1] = entry | size << _SIZE_SHIFT


# Settle a position without search, by the parity rules of Allis's thesis.
#
# The follower answers each move in the same column, and so gets every second square (claimeven).
# Columns with an odd number of free squares are paired, and a first move in one is answered in the
# other (baseinverse). If the squares left to the mover hold no line, the mover cannot win.


@inline
def _has_line_despite_pairing(squares: int, paired: int) -> bool:
    if not has_line(squares):
        return False
    if count_bits(paired) != 2:
        return True
    one = paired & -paired
    return has_line(squares & ~one) or has_line(squares & ~(paired ^ one))


@inline
def upper_bound(mover: int, follower: int, free: int, follower_threats: int) -> int:
    """Return the most that the mover can get: 1 if the rules say nothing, or else 0 or -1."""
    moves = playable(free)
    waiting = follower_threats & ~moves
    if count_bits(free) & 1 == 0:
        claimed = free & EVEN_ROWS & ~moves
        left = free & ~claimed & ~above(waiting & claimed)
        if _has_line_despite_pairing(mover | left, moves & EVEN_ROWS):
            return 1
        return -1 if has_line(follower | claimed) else 0

    # The follower began the game, and needs a threat on an odd row. In that column it takes the
    # odd rows, and the mover must in the end play under the threat.
    odd_threats = waiting & ODD_ROWS
    while odd_threats:
        column = 255 << (lowest_bit(odd_threats) & 56)
        odd_threats &= ~column
        rows = EVEN_ROWS & ~column | ODD_ROWS & column
        claimed = free & rows & ~moves
        left = free & ~claimed & ~above(waiting & claimed)
        if not _has_line_despite_pairing(mover | left, moves & rows):
            return -1
    return int(has_line(mover | free))


# Guess which move has the shortest proof.

# `connect4_ordering` fits these. The file has a row for each feature, and a column for each task.
WEIGHTS_FILE = Path(__file__).with_name("connect4-ordering.tsv")
_WEIGHTS = np.loadtxt(WEIGHTS_FILE, np.int64, encoding="utf-8")


@inline
def task_of(need: int, free: int) -> int:
    """Number the second and the first player in need of a draw, and then those in need of a win."""
    return 2 * need + (count_bits(free) & 1)


@inline
def features_of(
    square: int,
    mine: int,
    free: int,
    lines: tuple[int, int, int, int],
    threats: tuple[int, int, int],
) -> tuple[int, ...]:
    """Describe the move to `square`, which leaves the squares `free`."""
    my_lines, their_lines, ones, twos = lines
    old, now, dangers = threats
    own = my_lines & THROUGH[square]
    other = their_lines & THROUGH[square]
    higher = square + 1
    began = count_bits(free) & 1
    moves = playable(free)
    new = now & ~old
    rows = ODD_ROWS if began else EVEN_ROWS
    lasting = new & ~moves & ~(dangers << 1)
    return (
        count_bits(own),  # My open lines through the square
        count_bits(own & ones),  # Those of them that have a disc
        count_bits(own & twos),  # Those that have two
        count_bits(other),  # Their open lines through the square
        count_bits(other & ones),  # Those of them that have a disc
        count_bits(other & twos),  # Those that have two
        count_bits(my_lines & THROUGH[higher] & twos),  # Mine with two, through the square above
        count_bits(their_lines & THROUGH[higher] & ones),  # Theirs with one, through that
        count_bits(lasting & rows),  # New threats on my rows, odd for the first player
        count_bits(lasting & ~rows),  # New threats on the other rows
        count_bits(lasting & rows & ~above(dangers | old)),  # Mine, with no threat below
        count_bits(new & moves),  # New threats that must be blocked at once
        count_bits(old & moves),  # Old threats that the move lets them block
        count_bits(safe_moves(free, now)),  # Their safe replies
        square & 1,  # The square is on an even row
        abs((square >> 3) - 3),  # Its distance from the middle column
        mine << 1 >> square & 1,  # It is on top of my own disc
        old >> 2 >> square & 1,  # It is two below a threat of mine
        count_bits(new & (now << 1 | old >> 1)),  # New threats next to one in their column
    )


@inline
def promise(task: int, features: tuple[int, ...]) -> int:
    score = 0
    for number in range(len(features)):
        score += _WEIGHTS[number, task] * features[number]
    return score


# The search, which answers one question: does the side to move get at least a draw, or a win?

BUSY_SLOTS = 4096
_LATE = 18
_LATE_MASK = 2**16 - 1
_SHARE_ABOVE = 20  # With fewer free squares, a proof is too short to divide between threads.
# A node's part of `work`: its list of moves, then three words about the move in each column.
_FRAME = 48
_THREATS = 16
_CHECK = 24
_SLOT = 32


@kernel
def gets(
    mine: int,
    theirs: int,
    free: int,
    my_threats: int,
    dangers: int,
    my_lines: int,
    their_lines: int,
    ones: int,
    twos: int,
    need: int,
    address: int,
) -> int:
    """Return 1 if the side to move gets `need`, and leave the move's square in `work[BEST]`.

    The side to move has no win in one move. `ones` and `twos` are the lines with at least that
    many discs. A node looks up and stores its children, not itself.
    """
    work = array_at(address)
    table, busy = array_at(work[TABLE]), array_at(work[GEOMETRY])
    work[BUDGET] -= 1
    if work[BUDGET] < 0 or work[STOP]:
        return STOPPED
    left = count_bits(free)
    first = LISTS + left * _FRAME
    count = 0

    moves = safe_moves(free, dangers)
    # Late positions are many and cheap, so they keep to a part of the table that stays in cache.
    mask = (work[MASK] if left > _LATE else work[MASK] & _LATE_MASK) - 1
    while moves:
        square = lowest_bit(moves)
        moves &= moves - 1
        after = mine | 1 << square
        rest = free ^ 1 << square
        check, slot = table_key(theirs, after, rest, their_lines & ~THROUGH[square], my_lines)
        slot &= mask
        prefetch(work[TABLE] + 8 * slot)
        now = threats(after, rest)
        replies = safe_moves(rest, now)
        if (rest and not replies) or upper_bound(theirs, after, rest, now) <= -need:
            work[BEST] = square
            return 1
        if left <= 2:
            work[BEST] = square
            return 1 - need
        about = first + (square >> 3)
        work[about + _THREATS] = now
        work[about + _CHECK] = check
        work[about + _SLOT] = slot
        lines = my_lines, their_lines, ones, twos
        features = features_of(square, mine, rest, lines, (my_threats, now, dangers))
        score = promise(task_of(need, rest), features)
        insert(work, first, count, -score << 8 | square)
        count += 1

    for place in range(first, first + count):
        about = first + (work[place] >> 3 & 7)
        if look_up(table, work[about + _SLOT], work[about + _CHECK], 1 - need) > 1:
            work[BEST] = work[place] & 63
            return 1

    place = first - 1
    end = first + count
    while place + 1 < end:
        place += 1
        square = work[place] & 63
        about = first + (square >> 3)
        check, slot = work[about + _CHECK], work[about + _SLOT]
        known = look_up(table, slot, check, 1 - need)
        if not known:
            if left > _SHARE_ABOVE:
                # Put off a move that another thread is searching, unless it is the best guess.
                if busy[slot >> 1 & BUSY_SLOTS - 1] == check and first < place < first + count:
                    work[end] = square
                    end += 1
                    continue
                busy[slot >> 1 & BUSY_SLOTS - 1] = check
            through = THROUGH[square]
            budget = work[BUDGET]
            rest = free ^ 1 << square
            reply = gets(
                theirs,
                mine | 1 << square,
                rest,
                dangers & rest,
                work[about + _THREATS],
                their_lines & ~through,
                my_lines,
                ones | through,
                twos | ones & through,
                1 - need,
                address,
            )
            if left > _SHARE_ABOVE:
                busy[slot >> 1 & BUSY_SLOTS - 1] = 0
            if reply == STOPPED:
                return STOPPED
            store(table, slot, check, 1 - need, reply, budget - work[BUDGET])
            known = 1 if reply else 4
        if known > 1:
            work[BEST] = square
            return 1
    return 0


# The opening book: the values of positions, with one entry for a position and its mirror image.

BOOK = Path(__file__).with_name("connect4-book.npz")
_VERSION = 1


def book_key(state: KInARowState) -> int:
    """Number the board. Each column is seven bits: a 1, then its discs from the top down."""
    columns = [
        int("1" + state.cells[column::7].lstrip(".").replace("x", "1").replace("o", "0"), 2)
        for column in range(7)
    ]
    key = 0
    for column in min(columns, columns[::-1]):
        key = key << 7 | column
    return key


class Book:
    """Has every position with up to `discs` discs, and some later ones."""

    def __init__(self, keys: NDArray[np.int64], values: NDArray[np.int8], discs: int) -> None:
        self._keys = keys
        self._values = values
        self.discs = discs

    @classmethod
    def of(cls, values: Mapping[int, int], discs: int) -> "Book":
        keys = sorted(values)
        return cls(np.array(keys, np.int64), np.array([values[k] for k in keys], np.int8), discs)

    @classmethod
    def read(cls, path: Path) -> "Book":
        with np.load(path) as arrays:
            if arrays["version"] != _VERSION:
                raise AdvisorError(f"{path} is not an opening book of version {_VERSION}")
            return cls(arrays["steps"].cumsum(), arrays["values"], int(arrays["discs"]))

    def to_bytes(self) -> bytes:
        """The steps between sorted keys compress far better than the keys."""
        file = BytesIO()
        steps = np.diff(self._keys, prepend=0)
        np.savez_compressed(
            file, version=_VERSION, discs=self.discs, steps=steps, values=self._values
        )
        return file.getvalue()

    def value(self, state: KInARowState) -> int | None:
        key = book_key(state)
        index = self._keys.searchsorted(key)
        if index < len(self._keys) and self._keys[index] == key:
            return int(self._values[index])
        return None


# The solver's search for Connect Four: the book, then the kernel.

_MAX_GENERAL_TABLE_BITS = 22
_SQUARES = [8 * column + row for row in reversed(range(ROWS)) for column in range(COLUMNS)]
_THROUGH = [int(THROUGH[square]) for square in _SQUARES]


class ConnectFourSearch(CompiledSearch):
    """Tests for a win or a draw. The kernel for any k in a row finds all other scores."""

    def __init__(self, game: KInARow, table_bits: int, book: bool) -> None:
        self.game = game
        self.book = Book.read(BOOK) if book else Book.of({}, -1)
        self._general = KInARowSearch(game, min(table_bits, _MAX_GENERAL_TABLE_BITS))
        super().__init__(gets, np.zeros(BUSY_SLOTS, np.int64), table_bits, parallel=True)

    def forget(self) -> None:
        super().forget()
        self._general.forget()

    def score(
        self, state: KInARowState, depth: int, alpha: float, beta: float, clock: Clock
    ) -> float:
        if depth < TO_THE_END or not is_value_test(alpha, beta):
            return self._general.score(state, depth, alpha, beta, clock)
        if (value := self.book.value(state)) is not None:
            return beta if value >= beta else alpha
        return beta if self.move_that_gets(state, int(beta), clock) else alpha

    def knows(self, state: KInARowState) -> bool:
        return self.book.value(state) is not None

    def order_moves(self, state: KInARowState, moves: Sequence[str], clock: Clock) -> list[str]:
        """Put first a move that is proved best, and the rest from the middle outwards."""
        order = sorted(moves, key=lambda move: abs(int(move) - 4))
        known = {move: self.book.value(self.game.play(state, move)) for move in order}
        value = self.book.value(state)
        best = next((m for m in order if value is not None and known[m] == -value), None)
        for need in (1, 0):
            if not best and (value is None or value == need):
                best = self.move_that_gets(state, need, clock)
        return sorted(order, key=lambda move: move != best)

    def move_that_gets(self, state: KInARowState, need: int, clock: Clock) -> str | None:
        """Search for a move that draws at least, if `need` is 0, or that wins, if it is 1."""
        game = self.game
        for move in game.moves(state):
            if game.play(state, move).winner is not None:
                return move
        if not self.call((*as_bits(state), need), clock):
            return None
        return game.column_names[int(self.work[BEST]) >> 3]


def as_bits(state: KInARowState) -> tuple[int, ...]:
    """Return the position as the kernel takes it."""
    discs = [0, 0]
    lines = [ALL_LINES, ALL_LINES]
    ones = 0
    twos = 0
    for cell, square, through in zip(state.cells, _SQUARES, _THROUGH):
        if cell != ".":
            side = (cell == "o") ^ state.turn
            discs[side] |= 1 << square
            lines[1 - side] &= ~through
            ones, twos = ones | through, twos | ones & through
    free = BOARD ^ discs[0] ^ discs[1]
    return *discs, free, *(threats(each, free) for each in discs), *lines, ones, twos
