"""Convert the caller's moves to candidate facts, and resolve the names that rules give them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from expert.facts.classes import field_names
from expert.facts.encode import Converter
from expert.language.values import Fact, Key, fields, written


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


class LegalMoves:
    """The legal moves, each with the label that explanations show for it.

    A rule may name an object by its fact, by its fields, or by its first field alone. It names a
    tuple by its parts in order. A name that would fit two moves fits neither.
    """

    def __init__(self, moves: Iterable[Any], converter: Converter) -> None:
        self._converter = converter
        self.by_label: dict[str, Any] = {}
        self.candidates: list[Fact] = []
        full: dict[Key, str] = {}
        short: list[tuple[Key, str]] = []
        for move in moves:
            whole, *others = self._keys(move)
            if (label := written(whole)) not in self.by_label:
                self.by_label[label] = move
                self.candidates.append(Fact("candidate", ("move",), (whole,)))
                full[whole] = full[(whole,)] = label
                short += ((key, label) for key in dict.fromkeys(others))
        uses = Counter(key for key, _ in short)
        self.names = {key: label for key, label in short if uses[key] == 1} | full

    def _keys(self, move: Any) -> Sequence[Key]:
        """Return a move's names: the full one, its slot values, its first field, and others."""
        names = field_names(type(move))
        if names is not None or isinstance(move, Mapping):
            slots = move if names is None else {name: getattr(move, name) for name in names}
            kind = () if names is None else (self._converter.relation(type(move)),)
            values = tuple(
                self._converter.value(value, f"the move's {name}")
                for name, value in slots.items()
                if name != "chosen"
            )
            flat = tuple(field for value in values for field in fields(value))
            return (*kind, *flat), values, flat[:1], flat, (*kind, *values)
        if isinstance(move, tuple | list):
            parts = [self._keys(part) for part in move]
            return [tuple(field for keys in parts for field in keys[way]) for way in range(3)]
        return [fields(self._converter.value(move, "a move"))] * 3
