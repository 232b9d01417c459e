"""Read the pattern in a user's question, and find the facts that match it."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from expert.language.builtins import HIDDEN_ASSERTS
from expert.language.program import Program
from expert.language.syntax.constructs import bare, constraints, slot_forms, terms
from expert.language.syntax.reader import parse
from expert.language.syntax.tree import Node, Source
from expert.language.syntax.values import ANY_ADDRESS, Fact
from expert.support.errors import UsageError
from expert.support.text import on_one_line, printable, shortened, unknown

if TYPE_CHECKING:
    from expert.engine.clips.matcher import Matcher

# For each slot in order, whether it is a multislot. Ordered facts have None.
Shape = Mapping[str, bool] | None


def matching(pattern: Node, facts: Sequence[Fact]) -> list[int]:
    """The indexes of the facts that match, as CLIPS decides. A relation alone matches them all."""
    with matcher_for(pattern) as matcher:
        return [index for index, fact in enumerate(facts) if matcher.matches(fact)]


def matcher_for(pattern: Node) -> "Matcher":
    """To try one pattern on many facts. A supervisor loads CLIPS only if it is asked a question."""
    from expert.engine.clips.matcher import Matcher

    return Matcher(pattern)


def read_pattern(text: str, programs: Sequence[Program]) -> Node:
    """The pattern in a question about these programs, in the form that its facts need."""
    pattern = parse_pattern(text)
    relation = bare(pattern.head)
    known = {name for each in programs for name in each.owners}
    is_open = any(each.called & HIDDEN_ASSERTS for each in programs)
    classes = {c.name: c.node for p in programs for c in p.constructs if c.kind == "defclass"}
    if relation == "object" or (relation in classes and relation not in known):
        return for_objects(pattern, None if is_open else classes)
    if relation not in known and not is_open:
        raise UsageError(unknown("relation", relation, sorted(known)))
    templates = [each for p in programs for each in p.owners.get(relation, {}).values()]
    if is_open and not any(templates) and slot_forms(pattern):  # `build` may make its template.
        return _accepted(pattern)
    shapes = [{s.name: s.multi for s in t.slots.values()} if t else None for t in templates]
    return for_shapes(pattern, shapes or [None])


def parse_pattern(text: str) -> Node:
    """One pattern, with or without its parentheses, that calls no function and reads no global."""
    inner = text.strip() if text.lstrip().startswith("(") else f"({text})"
    forms, faults = parse(Source("", f"(defrule question {inner}\n=>)"))
    patterns = forms[0].forms() if len(forms) == 1 and not faults else []
    if (
        len(patterns) != 1
        or patterns[0].kind != "pattern"
        or any(term.is_form or term.kind == "global" for term in terms(patterns[0]))
        or any(slot.forms() for slot in patterns[0].forms())
        or re.search("[\0\ud800-\udfff]", text)
    ):
        raise UsageError(
            f"{shortened(printable(text))} is not one fact; write it like (fix battery) or (fix ?)"
        )
    if any(term.text == ANY_ADDRESS for term in terms(patterns[0])):
        return parse_pattern(patterns[0].written(_with_open_addresses))
    return patterns[0]


def _with_open_addresses(form: Node, parts: list[str]) -> str | None:
    """A fact may be copied from an explanation, but no pattern can name an address."""
    if ANY_ADDRESS not in parts:
        return None
    return f"({' '.join('?' if part == ANY_ADDRESS else part for part in parts)})"


def for_shapes(pattern: Node, shapes: Sequence[Shape]) -> Node:
    """The pattern for the first shape that can take it. Two modules may each have a shape.

    Fields in order go to a template's slots in order, so `(count 3)` is `(count (n 3))`.
    """
    errors = []
    for shape in sorted(shapes, key=lambda each: (each is None) == bool(slot_forms(pattern))):
        try:
            return _accepted(_ordered(pattern) if shape is None else _for_template(pattern, shape))
        except UsageError as error:
            errors.append(error)
    raise errors[0]


def _ordered(pattern: Node) -> Node:
    if slot_forms(pattern):
        raise UsageError(f"{bare(pattern.head)} facts have no slots; write their fields in order")
    return pattern


def _for_template(pattern: Node, slots: Mapping[str, bool]) -> Node:
    if not slot_forms(pattern):
        pattern = _by_position(pattern, slots)
    parts = [pattern.head]
    for item in pattern.arguments:
        if item.head not in slots:
            wrong = unknown("slot", item.head or item.text, slots)
            raise UsageError(f"{bare(pattern.head)}: {wrong}")
        groups = constraints(item)
        if slots[item.head] or (len(groups) == 1 and not _is_multifield(groups[0])):
            parts.append(str(item))
        elif [term.text for term in item.arguments] in ([], ["$?"]):
            parts.append(f"({item.head} ?)")
        else:
            raise UsageError(f"{bare(pattern.head)}: the slot {item.head} holds exactly one value")
    return parse_pattern(f"({' '.join(parts)})")


def _by_position(pattern: Node, slots: Mapping[str, bool]) -> Node:
    """Slots are filled from both ends, up to a multislot or a `$?`. The others stay open."""
    groups = constraints(pattern)
    free = list(slots)
    filled: dict[str, str] = {}
    while groups and free and not slots[free[0]] and not _is_multifield(groups[0]):
        filled[free.pop(0)] = _as_text(groups.pop(0))
    while len(groups) > 1 and free and not _is_multifield(groups[-1]) and not slots[free[-1]]:
        filled[free.pop()] = _as_text(groups.pop())
    rest = " ".join(map(_as_text, groups))
    if groups and free and slots[free[0]]:
        filled[free[0]] = "$?" if rest == "?" else rest
    elif not all(len(group) == 1 and _is_multifield(group) for group in groups):
        example = " ".join([bare(pattern.head), *(f"({slot} ...)" for slot in slots)])
        raise UsageError(f"{shortened(str(pattern))} does not fit its template; write ({example})")
    parts = (f"({slot} {filled[slot]})" for slot in slots if slot in filled)
    return parse_pattern(f"({' '.join([pattern.head, *parts])})")


def for_objects(pattern: Node, classes: Mapping[str, Node] | None) -> Node:
    """The pattern may begin with its class. `classes` is None if they are not all known."""
    if pattern.head != "object":
        given = " ".join(map(str, pattern.arguments))
        pattern = parse_pattern(f"(object (is-a {bare(pattern.head)}) {given})")
    defined = (form for node in (classes or {}).values() for form in node.forms())
    slots = ["is-a", "name", *(form.items[1].text for form in defined if form.kind == "slot")]
    parts = ["object"]
    for item in pattern.arguments:
        if not item.head or (classes is not None and item.head not in slots):
            raise UsageError(f"object: {unknown('slot', item.head or str(item), slots)}")
        text = str(item)
        for word in (each.text for each in item.arguments if each.kind == "symbol"):
            if item.head == "is-a" and classes is not None:
                if word not in (*classes, "USER", "OBJECT"):
                    raise UsageError(unknown("class", word, classes))
            elif item.head == "name" and len(item.arguments) == 1:
                text = f"(name [{word}])"
        parts.append(text)
    return _accepted(parse_pattern(f"({' '.join(parts)})"))


def _accepted(pattern: Node) -> Node:
    if not pattern.arguments:
        return pattern
    with matcher_for(pattern) as matcher:
        refusal = matcher.refusal()
    if refusal:
        cause = re.sub(r"^\s*\[\w+\] ", "", refusal.partition("ERROR:")[0])
        raise UsageError(f"CLIPS refuses {shortened(str(pattern))}: {on_one_line(cause).strip()}")
    return pattern


def _is_multifield(group: Sequence[Node]) -> bool:
    return group[0].text.startswith("$?")


def _as_text(group: Sequence[Node]) -> str:
    return "".join(term.text for term in group)
