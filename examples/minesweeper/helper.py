"""A Minesweeper helper on the bare Bridge: no Game, no notation, none of expert's templates."""

from dataclasses import dataclass
from pathlib import Path

import expert

BOARD = ["1???", "12??", "0111", "0000"]


@dataclass
class Clue:
    mines: int
    hidden: list[str]  # the unopened squares around it


def name(row: int, column: int) -> str:
    return f"{'abcdefgh'[column]}{row + 1}"


cells = {(r, c): cell for r, row in enumerate(BOARD) for c, cell in enumerate(row)}
hidden = [place for place, cell in cells.items() if cell == "?"]
clues = [
    Clue(int(cell), [name(y, x) for y, x in hidden if max(abs(y - r), abs(x - c)) == 1])
    for (r, c), cell in cells.items()
    if cell.isdigit()
]

with expert.Bridge(
    Path(__file__).with_name("helper.clp"), templates=[Clue], results=["mine"]
) as bridge:
    result = bridge.explain(clues, moves=[name(*place) for place in hidden])

print("safe:", *result.best)
print("mines:", *sorted(square for (square,) in result.facts["mine"]))
print(result.summary)
