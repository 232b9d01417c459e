"""The caller's own moves, and the ways in which a rule may name each."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct

from expert.language.syntax.values import Fact, Key, Text, Value, fields, written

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


class NamedMove(Struct, frozen=True, gc=False):
    """A move's label, and the ways in which a rule may name it.

    An object may be named by its fact, by its fields, or by its first field alone. A tuple is
    named by its parts in turn.
    """

    value: Value  # As `Converter.move` gives it.
    label: str
    whole: Key
    unit: str  # The label of its first part.
    by_facts: Key  # The name that its facts would give.
    by_first_fields: Key
    short_names: tuple[Key, ...]  # Each of these counts only if no other move has it too.

    @classmethod
    def of(cls, move: Value) -> "NamedMove":
        if isinstance(move, Fact):
            return _named_fact(move)
        if isinstance(move, tuple):
            return cls.joined(list(map(cls.of, fields(move))))
        label = written(move)
        return cls(move, label, (move,), label, (move,), (move,), ())

    @staticmethod
    def joined(parts: Sequence["NamedMove"]) -> "NamedMove":
        """The tuple of these moves."""
        value: tuple[Value, ...] = ()
        whole: Key = ()
        by_facts: Key = ()
        by_first_fields: Key = ()
        for part in parts:
            value += (part.value,)
            whole += part.whole
            by_facts += part.by_facts
            by_first_fields += part.by_first_fields
        label = " ".join([part.label for part in parts if part.whole])
        short = () if by_facts == by_first_fields == whole else (by_facts, by_first_fields)
        unit = parts[0].label if parts else label
        return NamedMove(value, label, whole, unit, by_facts, by_first_fields, short)


def _named_fact(move: Fact) -> NamedMove:
    kind = (move.relation,) if move.relation else ()
    values = move.values
    if "chosen" in (slots := move.slots or ()):
        values = tuple([value for slot, value in zip(slots, values) if slot != "chosen"])
    flat = values
    if tuple in map(type, values):
        flat = tuple([field for value in values for field in fields(value)])
    whole = kind + flat
    label = written(whole)
    short = (values, flat[:1], flat, kind + values)
    return NamedMove(move, label, whole, label_of(move.values[:1]), values, flat[:1], short)


def names_of(moves: Collection[NamedMove]) -> dict[Key, str]:
    """The label for each name of these distinct moves. A name that fits two moves fits neither."""
    names: dict[Key, str] = {}
    shared = set()
    for each in moves:
        label = each.label
        for key in each.short_names:
            if names.setdefault(key, label) is not label:
                shared.add(key)
    for key in shared:
        del names[key]
    for each in moves:
        if len(each.whole) != 1:
            names.pop((each.label,), None)  # Its candidate may hold this.
    for each in moves:
        names[each.whole] = each.label
    return names


def named_in_one_field(key: Key, names: Mapping[Key, str], labels: Container[str]) -> str | None:
    """A candidate holds a move in one slot, as a multifield or as the move's label."""
    if len(key) != 1:
        return None
    (field,) = key
    if type(field) is tuple:
        inner = fields(field)
        label = written(inner)
        return label if names.get(inner) == label else named_in_one_field(inner, names, labels)
    return str(field) if isinstance(field, str) and has_parts(field) and field in labels else None


def has_parts(label: str) -> bool:
    """A move of one field is not named by its label, because "1" is another move than 1."""
    return " " in label or not label


def by_key(move: Value, keys: Mapping[str, str]) -> str:
    """A move as text, with each object that has a key as its template and that key alone."""
    if type(move) is tuple:
        return " ".join(by_key(part, keys) for part in move)
    if isinstance(move, Fact) and (key := keys.get(move.relation, "")) in (move.slots or ()):
        return label_of((move.relation, move.values[(move.slots or ()).index(key)]))
    return label_of(move)


def label_of(move: Value) -> str:
    if type(move) is tuple and _SINGLE.issuperset(map(type, move)):
        return written(move)
    return NamedMove.of(move).label
