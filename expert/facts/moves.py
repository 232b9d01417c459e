"""The caller's own moves, and the ways in which a rule may name each."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from expert.language.syntax.values import Fact, Key, Value, fields, word, written


class Priorities(Mapping[Any, float]):
    """A mapping from move to priority that also takes moves which cannot be hashed."""

    def __init__(self, pairs: Iterable[tuple[Any, float]]) -> None:
        self._pairs = list(pairs)
        try:
            self._hashed = dict(self._pairs)
        except TypeError:
            self._hashed = {}

    def __getitem__(self, move: Any) -> float:
        if self._hashed:
            return self._hashed[move]
        for each, priority in self._pairs:
            if each == move:
                return priority
        raise KeyError(move)

    def __iter__(self) -> Iterator[Any]:
        return (move for move, _ in self._pairs)

    def __len__(self) -> int:
        return len(self._pairs)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{move!r}: {priority}" for move, priority in self._pairs) + "}"


class MoveNames:
    """Each move gets a label, which is how it reads in an explanation.

    An object may be named by its fact, by its fields, or by its first field alone. A tuple is
    named by its parts in turn. A name that would fit two moves fits neither.
    """

    def __init__(self, moves: Sequence[Value]) -> None:
        """The moves are as `Converter.move` gives them."""
        self.labels: list[str] = []  # One for each move, so some may be the same.
        self.wholes: dict[str, Key] = {}
        full: dict[Key, str] = {}
        short: list[tuple[Key, str]] = []
        for move in moves:
            whole, *others = _keys(move)
            self.labels.append(label := written(whole))
            if label not in self.wholes:
                self.wholes[label] = whole
                full[whole] = full[(whole,)] = label
                short += ((key, label) for key in dict.fromkeys(others) if key != whole)
                if len(whole) != 1:
                    short.append(((word(label),), label))
        uses = Counter(key for key, _ in short)
        self.names = {key: label for key, label in short if uses[key] == 1} | full


def label_of(move: Value) -> str:
    return written(_keys(move)[0])


def _keys(move: Value) -> Sequence[Key]:
    """The full name, then the name that its facts would give, then its first fields."""
    if isinstance(move, Fact):
        kind = (move.relation,) if move.relation else ()
        values = tuple([v for slot, v in zip(move.slots or (), move.values) if slot != "chosen"])
        flat = tuple([field for value in values for field in fields(value)])
        return (*kind, *flat), values, flat[:1], flat, (*kind, *values)
    if isinstance(move, tuple):
        parts = list(map(_keys, fields(move)))
        return [tuple([field for keys in parts for field in keys[way]]) for way in range(3)]
    return [(move,)] * 3
