"""Read facts and moves that are written as in CLIPS, with constants only."""

from expert.language.syntax.reader import parse
from expert.language.syntax.tree import Node, Source
from expert.language.syntax.values import Fact, Infinity, Value, constant, fields, written

_DICT = "dict"  # A move that is a dict has slots, but no relation.


def values_from_text(text: str) -> tuple[Value, ...]:
    """Raise ValueError for anything but constants and facts."""
    forms, faults = parse(Source("", f"(values {text}\n)"))
    if faults or len(forms) != 1:
        raise ValueError(f"{text} is not written as in CLIPS")
    return tuple(map(_value, forms[0].arguments))


def move_from_text(text: str) -> Value:
    values = values_from_text(text)
    values = tuple(
        v._replace(relation="") if isinstance(v, Fact) and v.relation == _DICT else v
        for v in values
    )
    return values[0] if len(values) == 1 else values


def as_text(value: Value) -> str:
    """The text that reads back as this fact, move or value."""
    if isinstance(value, Fact):
        pairs = zip(value.slots, value.values) if value.slots is not None else ()
        parts = [f"({slot} {as_text(each)})".replace(" )", ")", each == ()) for slot, each in pairs]
        rest = parts if value.slots is not None else map(as_text, value.values)
        return f"({' '.join([value.relation or _DICT, *rest])})"
    if isinstance(value, tuple):
        return " ".join(map(as_text, fields(value)))
    if isinstance(value, Infinity):
        return "-1e999" if value < 0 else "1e999"
    return written(value)


def _value(node: Node) -> Value:
    if node.head:
        slots = node.forms()
        if not slots:
            return Fact(node.head, None, tuple(map(_value, node.arguments)))
        if len(slots) == len(node.arguments) and all(slot.head for slot in slots):
            filled = (tuple(map(_value, slot.arguments)) for slot in slots)
            values = tuple(each[0] if len(each) == 1 else each for each in filled)
            return Fact(node.head, tuple(slot.head for slot in slots), values)
    elif (value := constant(node)) is not None and not _is_too_large(value):
        return Infinity(value) if value in (float("inf"), float("-inf")) else value
    raise ValueError(f"{node} is neither a constant nor a fact")


def _is_too_large(value: Value) -> bool:
    return type(value) is int and not -(2**63) <= value < 2**63
