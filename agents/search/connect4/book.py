"""The opening book: the values of positions, with one entry for a position and its mirror image."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from expert.games.kinarow import KInARowState
from expert.support.errors import AdvisorError

BOOK = Path(__file__).with_name("book.npz")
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
        self._keys, self._values, self.discs = keys, values, discs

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
        file, steps = BytesIO(), np.diff(self._keys, prepend=0)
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
