"""Number the boards of a 3 by 3 game and their symmetries, for datasets."""

_MAGIC_SQUARE = (1, 6, 5, 8, 4, 0, 3, 2, 7)
_TURN_RIGHT, _MIRROR = (6, 3, 0, 7, 4, 1, 8, 5, 2), (2, 1, 0, 5, 4, 3, 8, 7, 6)


def board_number(cells: str) -> int:
    """Read the board as a number in base 3, whose digits are ordered by a magic square."""
    return int(sum(".xo".index(cell) * 3**digit for cell, digit in zip(cells, _MAGIC_SQUARE)))


def transformed(cells: str, symmetry: int) -> str:
    """Apply one of the eight symmetries to a board.

    Symmetries 0 to 3 are quarter turns to the right. Symmetries 4 to 7 mirror the board, and then
    turn it 0, 3, 2 or 1 times.
    """
    steps = (
        [_TURN_RIGHT] * symmetry if symmetry < 4 else [_MIRROR, *[_TURN_RIGHT] * (-symmetry % 4)]
    )
    for step in steps:
        cells = "".join(cells[square] for square in step)
    return cells
