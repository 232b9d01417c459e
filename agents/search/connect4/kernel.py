"""The search, which answers one question: does the side to move get at least a draw, or a win?"""

from ..compiled import (
    BEST,
    BUDGET,
    GEOMETRY,
    LISTS,
    MASK,
    STOP,
    STOPPED,
    TABLE,
    array_at,
    count_bits,
    insert,
    kernel,
    lowest_bit,
    prefetch,
)
from .board import THROUGH, safe_moves, threats
from .ordering import features_of, promise, task_of
from .parity import upper_bound
from .table import key, look_up, store

BUSY_SLOTS = 4096
_LATE, _LATE_MASK = 18, 2**16 - 1
_SHARE_ABOVE = 20  # With fewer free squares, a proof is too short to divide between threads.
# A node's part of `work`: its list of moves, then three words about the move in each column.
_FRAME, _THREATS, _CHECK, _SLOT = 48, 16, 24, 32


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
    first, count = LISTS + left * _FRAME, 0

    moves = safe_moves(free, dangers)
    # Late positions are many and cheap, so they keep to a part of the table that stays in cache.
    mask = (work[MASK] if left > _LATE else work[MASK] & _LATE_MASK) - 1
    while moves:
        square = lowest_bit(moves)
        moves &= moves - 1
        after, rest = mine | 1 << square, free ^ 1 << square
        check, slot = key(theirs, after, rest, their_lines & ~THROUGH[square], my_lines)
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
        work[about + _THREATS], work[about + _CHECK], work[about + _SLOT] = now, check, slot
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

    place, end = first - 1, first + count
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
            through, budget, rest = THROUGH[square], work[BUDGET], free ^ 1 << square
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
