"""Makes Connect Four's opening book: `python -m expert.agents.connect4_book [FILE]`.

The book has the value of every position with up to eight discs. Beyond that, it has a winning move
wherever the solver, having moved first, would need a long search to find one. Solved values go to
the cache, so a run that was stopped soon catches up.
"""

import sys
from pathlib import Path

from expert.games.kinarow import KInARow, KInARowState
from expert.support.writing import Output

from .search.connect4 import BOOK, Book, ConnectFourSearch, book_key
from .search.scores import Clock
from .solver import Solver

GAME = KInARow(6, 7, 4, gravity=True)
DISCS = 8
QUICK_NODES = 300_000  # About a thirtieth of what the solver searches in its default time.


def solve_all(solver: Solver, start: KInARowState, discs: int) -> dict[int, int]:
    """Return the value of every position from `start` on, up to this many discs."""
    values: dict[int, int] = {}
    total = _count_positions(start, discs)

    # Depth first, so that neighbours find each other's proofs in the table.
    def value(state: KInARowState) -> int:
        if state.winner is not None:
            return -1
        if (key := book_key(state)) not in values:
            if len(state.played) < discs:
                values[key] = max([-value(GAME.play(state, move)) for move in GAME.moves(state)])
            else:
                solved = solver.value(state)
                assert solved is not None
                values[key] = solved
            print(f"\rValues: {len(values):,} of {total:,}", end="", file=sys.stderr)
        return values[key]

    value(start)
    return values


def _count_positions(start: KInARowState, discs: int) -> int:
    level = [start]
    total = 1
    for _ in range(len(start.played), discs):
        after = (GAME.play(state, move) for state in level for move in GAME.moves(state))
        level = list({book_key(each): each for each in after if each.winner is None}.values())
        total += len(level)
    return total


def add_winning_moves(
    values: dict[int, int], start: KInARowState, discs: int, quick_nodes: int = QUICK_NODES
) -> None:
    """Follow the solver's winning moves against every reply, until its searches are quick."""
    search = ConnectFourSearch(GAME, 20, book=False)
    search.book = Book.of(values, discs)
    search.threads = 1
    level = [start]
    while level:
        following = dict[str, KInARowState]()
        for number, state in enumerate(level, 1):
            where = f"with {len(state.played)} discs: {number:,} of {len(level):,}"
            print(f"\rWinning moves {where}     ", end="", file=sys.stderr)
            search.forget()
            clock = Clock()
            after = GAME.play(state, search.order_moves(state, GAME.moves(state), clock)[0])
            if after.winner is None and (search.knows(after) or clock.nodes > quick_nodes):
                values[book_key(state)] = 1
                values[book_key(after)] = -1
                # A position's mirror image may get another move, so both are followed.
                replies = (GAME.play(after, move) for move in GAME.moves(after))
                following |= {reply.cells: reply for reply in replies}
        search.book = Book.of(values, discs)
        level = list(following.values())


def main(path: Path) -> None:
    out = Output(path, "Connect Four book", is_edit=path == BOOK)
    solver = Solver(GAME, book=False, table_bits=26, cache=True)
    solver.worth_keeping_seconds = 0  # Most searches are short only while the table is warm.
    values = solve_all(solver, GAME.start(), DISCS)
    add_winning_moves(values, GAME.start(), DISCS)
    out.write(Book.of(values, DISCS).to_bytes())
    print(f"\nWrote {len(values):,} positions to {path}.", file=sys.stderr)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]) if sys.argv[1:] else BOOK)
    except KeyboardInterrupt:
        print("\nStopped. Run it again to go on.", file=sys.stderr)
        sys.exit(130)
