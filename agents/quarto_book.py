"""Makes Quarto's opening book: `python -m expert.agents.quarto_book [FILE]`.

The book has the value of every class with up to two pieces placed, and a drawing turn for every
class with up to three.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from expert.games.quarto import Quarto, QuartoState
from expert.support.long_work import cores
from expert.support.writing import Output

from .search import search_for
from .search.quarto_opening import BOOK, BOOK_HEADER, Opening
from .search.scores import Clock


def classes(opening: Opening, most_placed: int) -> list[list[QuartoState]]:
    """List, for each number of pieces placed, one state per class with a piece in hand."""
    levels = [opening.turns(opening.game.start())]
    for _ in range(most_placed):
        turns = (turn for state in levels[-1] for turn in opening.turns(state))
        levels.append(list({opening.game.key(turn): turn for turn in turns}.values()))
    return levels


def prove_values(opening: Opening) -> None:
    states = [state for level in reversed(classes(opening, 2)) for state in level]
    for number, state in enumerate(states, 1):
        print(f"\rValues: {number} of {len(states)}", end="", file=sys.stderr)
        for need in (1, 0):
            opening.holds(state, need, Clock())


def find_turns(opening: Opening) -> None:
    states = classes(opening, 3)[-1]
    with ThreadPoolExecutor(cores()) as threads:
        for number, _ in enumerate(threads.map(opening.record_drawing_turn, states), 1):
            print(f"\rDrawing turns: {number} of {len(states)}", end="", file=sys.stderr)


def write_book(opening: Opening, out: Output) -> None:
    rows = [f"{key}\t{low}\t{high}" for key, (low, high) in sorted(opening.bounds.items())]
    out.write("\n".join([BOOK_HEADER, *rows, ""]))
    print(f"\nWrote {len(rows)} classes to {out.path}.", file=sys.stderr)


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else BOOK
    out = Output(path, "Quarto book", is_edit=path == BOOK)
    quarto = Quarto()
    book = Opening(quarto, search_for(quarto, 26), book=False)
    prove_values(book)
    find_turns(book)
    write_book(book, out)
