"""Ask CLIPS whether facts match one pattern, in environments that hold nothing of the user's."""

from collections.abc import Hashable, Sequence
from math import comb, prod
from typing import Self

from expert.engine.clips.binding import Clips, FactPointer
from expert.language.syntax.constructs import bare, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Address, Fact, Instance, Value, fields
from expert.support.errors import UsageError

_OF_EVERY_OBJECT = ("name", "is-a")
_BASE_CLASSES = ("USER", "OBJECT")
_MOST_WAYS = 1_000_000


class Matcher:
    """The pattern must call no function. If it is only a relation, it matches all such facts.

    A fact is copied with just the slots that the pattern names, and each distinct copy is tried
    once. Like an environment, a matcher belongs to one thread.
    """

    def __init__(self, pattern: Node) -> None:
        self._pattern = pattern
        self._relation = bare(pattern.head)
        self._slots = [form.head for form in slot_forms(pattern)]
        is_a = (term for form in pattern.forms("is-a") for term in form.arguments)
        self._classes_named = [term.text for term in is_a if term.kind == "symbol"]
        self._multifields = [
            sum(group[0].text.startswith("$?") for group in constraints(form))
            for form in slot_forms(pattern) or [pattern]
        ]
        self._answers: dict[Hashable, bool] = {}
        self._environments: dict[tuple[str, ...], Clips] = {}  # By the classes of an instance.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        for clips in self._environments.values():
            clips.close()

    def refusal(self) -> str:
        """What CLIPS has against the pattern, if anything."""
        is_object = self._relation == "object"
        # Whether some class can satisfy `is-a` depends on the program, so it is no fault here.
        classes = ("expert-any", *self._classes_named) if is_object else ()
        errors = self._environment(classes).take_errors()
        return "" if "[OBJRTBLD" in errors and "Multiple" not in errors else errors

    def matches(self, fact: Fact) -> bool:
        if fact.relation != self._relation:
            return False
        if not self._pattern.arguments:
            return True
        if (fact.slots is None) == bool(self._slots):
            return False
        names = ["name", *self._own_slots(True)] if isinstance(fact, Instance) else self._slots
        found = [fact.get(name) for name in names] if names else [fact.values]
        values = [fields(value) for value in found if value is not None]
        if len(values) < len(found):
            return False
        classes = tuple(map(str, fields(fact.values[1]))) if isinstance(fact, Instance) else ()
        key = classes, *(tuple(map(_identity, value)) for value in values)
        if key not in self._answers:
            self._require_few_ways(max(map(len, values)))
            self._answers[key] = _activates(self._environment(classes), values)
        return self._answers[key]

    def _require_few_ways(self, length: int) -> None:
        """CLIPS tries every way to share the fields among the multifields, without a pause."""
        ways = prod(comb(length + count - 1, count - 1) for count in self._multifields if count)
        if ways > _MOST_WAYS:
            raise UsageError("the pattern can match a fact in too many ways; use fewer $?")

    def _own_slots(self, is_object: bool) -> list[str]:
        slots = dict.fromkeys(self._slots)
        return [slot for slot in slots if not (is_object and slot in _OF_EVERY_OBJECT)]

    def _environment(self, classes: tuple[str, ...]) -> Clips:
        """If CLIPS sees that no such instance can match, it refuses the rule, and none does."""
        if classes not in self._environments:
            clips = self._environments[classes] = Clips()
            head = "object" if classes else "expert-fact"
            pattern = str(self._pattern).replace(self._pattern.head, head, 1)
            for construct in (
                *(self._for_instances(classes) if classes else self._for_facts()),
                "(deffunction address (?number) (assert (expert-address ?number)))",
                f"(defrule question {pattern} =>)",
            ):
                clips.build(construct)
        return self._environments[classes]

    def _for_facts(self) -> list[str]:
        if not self._slots:
            return ["(deffunction put-in ($?all) (assert (expert-fact ?all)))"]
        definitions, parameters, settings = _slots_as_text(self._own_slots(False))
        return [
            f"(deftemplate expert-fact {definitions})",
            f"(deffunction put-in ({parameters}) (assert (expert-fact {settings})))",
        ]

    def _for_instances(self, classes: tuple[str, ...]) -> list[str]:
        """Of the other classes, only those that the pattern names can matter."""
        own, *inherited = classes
        others = [c for c in dict.fromkeys(self._classes_named) if c not in (own, *_BASE_CLASSES)]
        parents = " ".join(each for each in others if each in inherited) or "USER"
        definitions, parameters, settings = _slots_as_text(self._own_slots(True))
        return [
            *(f"(defclass {each} (is-a USER))" for each in others),
            f"(defclass {own} (is-a {parents}) {definitions})",
            f"(deffunction put-in (?name {parameters})"
            f" (make-instance (nth$ 1 ?name) of {own} {settings}))",
        ]


def _identity(value: Value) -> tuple[type, Value]:
    """In Python 1 equals 1.0, a string its symbol, and an address any other."""
    return type(value), value.number if isinstance(value, Address) else value


def _slots_as_text(slots: Sequence[str]) -> tuple[str, str, str]:
    """A multislot with one field matches just as a single slot does, so all are multislots."""
    return (
        " ".join(f"(multislot {slot})" for slot in slots),
        " ".join(f"?s{number}" for number in range(len(slots))),
        " ".join(f"({slot} ?s{number})" for number, slot in enumerate(slots)),
    )


def _activates(clips: Clips, values: Sequence[tuple[Value, ...]]) -> bool:
    def with_address(value: Value) -> object:
        """Each fact that a slot points at gets a stand-in."""
        if not isinstance(value, Address):
            return value
        clips.call(b"address", [value.number])
        return FactPointer(clips.last_fact())

    arguments = [tuple(map(with_address, value)) for value in values]
    clips.call(b"put-in", arguments)  # type: ignore[arg-type]
    is_activated = clips.next_salience() is not None
    clips.retract_all()
    if clips.have_instances_changed():
        clips.call(b"unmake-instance", ["*"])
    return is_activated
