"""Fit remembered facts to the templates of another version of the rules."""

from collections.abc import Sequence

from expert.language.program import Program
from expert.language.syntax.constructs import Slot, Template
from expert.language.syntax.values import Fact, Value, fields, written
from expert.support.errors import UsageError


def carried_over(memory: Sequence[Fact], program: Program) -> tuple[list[Fact], list[str]]:
    """The facts as these rules take them, and a warning for each slot that has gone.

    Raise UsageError if a fact cannot be made to fit.
    """
    facts = []
    gone: dict[str, None] = {}
    for fact in memory:
        templates = program.owners.get(fact.relation, {}).values()
        if fact.relation.lower() in program.classes or any(_fits(fact, t) for t in templates):
            facts.append(fact)
            continue
        try:
            facts.append(fitted := _fitted(fact, next(iter(templates), None)))
        except ValueError as error:
            message = f"the memory holds {fact}, but {error}; forget() drops the memory"
            raise UsageError(message, file=program.name) from None
        for slot, value in zip(fact.slots or (), fact.values):
            if slot not in (fitted.slots or ()) and value not in ("nil", ()):
                gone[f"{fact.relation} has no slot {slot} now, so its value is forgotten"] = None
    return facts, list(gone)


def _fits(fact: Fact, template: Template | None) -> bool:
    try:
        return _fitted(fact, template) == fact
    except ValueError:
        return False


def _fitted(fact: Fact, template: Template | None) -> Fact:
    if fact.slots is None and not template:
        return fact
    if fact.slots is None or not template:
        raise ValueError(
            f"{fact.relation} is {'a template' if template else 'an ordered fact'} now"
        )
    for slot in template.node.forms():
        is_required = any(each.items[-1].text == "?NONE" for each in slot.forms("default"))
        if is_required and slot.items[1].text not in fact.slots:
            raise ValueError(f"the slot {slot.items[1].text} has no default")
    values = {
        name: _for_slot(value, template.slots[name])
        for name, value in zip(fact.slots, fact.values)
        if name in template.slots
    }
    return Fact(fact.relation, tuple(values), tuple(values.values()))


def _for_slot(value: Value, slot: Slot) -> Value:
    if slot.multi:
        return fields(value)
    if len(fields(value)) != 1:
        raise ValueError(f"the slot {slot.name} holds one value now, and not ({written(value)})")
    return fields(value)[0]
