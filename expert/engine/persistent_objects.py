"""The objects that `update` and `remove` keep between decisions."""

import os
from collections.abc import Hashable, Iterable
from typing import Any

from expert.engine.turn import PersistentFacts
from expert.facts.copies import are_identical
from expert.facts.encode import Converter
from expert.language.syntax.values import Fact
from expert.support.errors import UsageError

Change = tuple[Hashable, Fact | None]


class PersistentObjects:
    """A turn holds a snapshot, so the facts are copied before the first change after one."""

    def __init__(self) -> None:
        self.changes: list[Change] | None = (
            None  # Since the last logged decision, if there is a log.
        )
        self.key_slots: dict[str, tuple[str, ...]] = {}
        self._objects: dict[Hashable, Any] = {}
        self._key_places: dict[str, int] = {}  # By relation.
        self._facts: dict[Hashable, Fact] = {}
        self._relations = frozenset[str]()
        self._places: dict[type, int] = {}  # Where the key is among a class's slots.
        self._hashes: dict[Hashable, tuple[Fact, int]] = {}
        self._snapshot: PersistentFacts | None = None
        self._id = b""
        self._changed: dict[Hashable, None] = {}  # Since the last snapshot.

    def __getstate__(self) -> dict[str, object]:
        copies = {
            name: vars(self)[name].copy()
            for name in ("_objects", "_facts", "key_slots", "_changed")
        }
        return vars(self) | copies | {"changes": None, "_snapshot": None, "_hashes": {}}

    def snapshot(self) -> PersistentFacts | None:
        if not self._snapshot and self._facts:
            previous = self._id
            self._id = os.urandom(8)
            facts = self._facts.copy()
            changed = list(self._changed)
            self._changed = {}
            self._snapshot = PersistentFacts(
                facts, self._relations, self._hashes, self._id, previous, changed
            )
        return self._snapshot

    def update(self, converter: Converter, objects: Iterable[Any]) -> None:
        """Nothing changes unless all of the objects can be converted."""
        entries = [(*self._keyed(converter, each), each) for each in objects]
        for key, fact, each in entries:
            self._objects[key] = each
            if not are_identical(fact, self._facts.get(key)):
                self._facts[key] = fact
                self._snapshot = None
                self._changed[key] = None
                if self.changes is not None:
                    self.changes.append((key, fact))

    def remove(self, converter: Converter, objects: Iterable[Any]) -> None:
        for key, _ in [self._keyed(converter, each) for each in objects]:
            if self._facts.pop(key, None):
                del self._objects[key]
                self._hashes.pop(key, None)
                self._changed.pop(key, None)
                self._snapshot = None
                if self.changes is not None:
                    self.changes.append((key, None))

    def keys_of(self, facts: Iterable[Fact]) -> list[Hashable]:
        """The keys of the kept facts that these would replace."""
        places = self._key_places
        keys = ((f.relation, f.values[places[f.relation]]) for f in facts if f.relation in places)
        return [key for key in keys if key in self._facts]

    def converted_by(self, converter: Converter) -> "PersistentObjects":
        """New rules may have other templates, so the objects are read again."""
        fresh = PersistentObjects()
        fresh.update(converter, self._objects.values())
        return fresh

    def _keyed(self, converter: Converter, obj: Any) -> tuple[Hashable, Fact]:
        if (place := self._places.get(type(obj))) is not None:
            fact = converter.fact(obj)
            return (fact.relation, fact.values[place]), fact
        template = converter.template_of(type(obj))
        name = type(obj).__name__
        if not template and type(obj).__module__ == "builtins":
            hint = "; write *objects" if isinstance(obj, list | tuple | set) else ""
            raise UsageError(f"update and remove take your objects, not a {name}{hint}")
        if not template or not template.key:
            raise UsageError(f"a {name} has no key; list it as expert.Template({name}, key=...)")
        fact = converter.fact(obj)
        slots = [slot.replace("-", "_") for slot in fact.slots or ()]
        if (key := template.key.replace("-", "_")) not in slots:
            raise UsageError(
                f"the deftemplate {fact.relation} lacks the slot of its key, {template.key}"
            )
        self._places[type(obj)] = slots.index(key)
        self._key_places = {**self._key_places, fact.relation: slots.index(key)}
        self._relations |= {fact.relation}
        self.key_slots[fact.relation] = tuple(s for s in fact.slots or () if s != "chosen")
        return self._keyed(converter, obj)
