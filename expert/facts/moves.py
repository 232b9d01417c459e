"""The caller's own moves, and the ways in which a rule may name each."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from expert.language.syntax.values import Fact, Key, Text, Value, fields, word, written

_SINGLE = frozenset((int, float, str, Text))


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


class NamedMove(NamedTuple):
    """A move's label, and the ways in which a rule may name it.

    An object may be named by its fact, by its fields, or by its first field alone. A tuple is
    named by its parts in turn.
    """

    value: Value  # As `Converter.move` gives it.
    label: str
    whole: Key
    unit: str  # The label of its first part.
    full_names: dict[Key, str]
    short_names: dict[Key, str]

    @classmethod
    def of(cls, move: Value) -> "NamedMove":
        whole, *others = _keys(move)
        label = written(whole)
        short = {key: label for key in others if key != whole}
        if len(whole) != 1:
            as_one_field = (word(label),)
            short[as_one_field] = short[(as_one_field,)] = label  # The second is its candidate's.
        if isinstance(move, Fact):
            unit = label_of(move.values[:1])
        else:
            unit = label_of(move[0]) if isinstance(move, tuple) and move else label
        return cls(move, label, whole, unit, {whole: label, (whole,): label}, short)


def names_of(moves: Collection[NamedMove]) -> dict[Key, str]:
    """The label for each name of these distinct moves. A name that fits two moves fits neither."""
    names: dict[Key, str] = {}
    count = 0
    for each in moves:
        names |= each.short_names
        count += len(each.short_names)
    if len(names) < count:
        uses = Counter(key for each in moves for key in each.short_names)
        names = {key: label for key, label in names.items() if uses[key] == 1}
    for each in moves:
        names |= each.full_names
    return names


def by_key(move: Value, keys: Mapping[str, str]) -> str:
    """A move as text, with each object that has a key as its template and that key alone."""
    if type(move) is tuple:
        return " ".join(by_key(part, keys) for part in move)
    if isinstance(move, Fact) and (key := keys.get(move.relation, "")) in (move.slots or ()):
        return label_of((move.relation, move.values[(move.slots or ()).index(key)]))
    return label_of(move)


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
        if _SINGLE.issuperset(map(type, move)):
            return [fields(move)] * 3
        parts = list(map(_keys, fields(move)))
        return [tuple([field for keys in parts for field in keys[way]]) for way in range(3)]
    return [(move,)] * 3
