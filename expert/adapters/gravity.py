"""With gravity our position is the moves so far, but other libraries may give only the board."""

from collections.abc import Sequence

from expert.support.errors import PositionError


def order_of_play(rows: Sequence[Sequence[str]]) -> str:
    """Find an order of moves that builds this board of x, o and ., whose top row is first."""
    stacks = ["".join(column)[::-1].rstrip(".") for column in zip(*rows)]
    dead_ends = set()

    def build(heights: tuple[int, ...]) -> str | None:
        if heights == tuple(map(len, stacks)):
            return ""
        mark = "xo"[sum(heights) % 2]
        for column, (stack, height) in enumerate(zip(stacks, heights)):
            after = (*heights[:column], height + 1, *heights[column + 1 :])
            if stack[height : height + 1] == mark and after not in dead_ends:
                if (rest := build(after)) is not None:
                    return f"{column + 1} {rest}"
                dead_ends.add(after)
        return None

    if (order := build((0,) * len(stacks))) is None:
        raise PositionError("no order of moves leads to this board")
    return order
