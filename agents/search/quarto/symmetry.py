"""Map a position of the Quarto kernel to the one that stands for its symmetry class.

Where attributes tie, two symmetric positions may get different forms. That costs a table entry,
and never a wrong value.
"""

import numpy as np

from expert.games.quarto import Quarto

from ..compiled import inline, lowest_bit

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
        piece, name = lowest_bit(spare), 0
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
