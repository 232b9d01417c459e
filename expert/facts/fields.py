"""Convert Python values to the fields of facts, with the types that a program's rules match."""

import math
import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, Flag
from typing import Any
from uuid import UUID

from expert.facts.classes import declared_fields
from expert.language.program import Program
from expert.language.syntax.constructs import Slot
from expert.language.syntax.values import Infinity, InstanceName, Text, Value, constant, is_symbol
from expert.support.errors import ConversionError
from expert.support.text import shortened

_MAX_CACHED = 10_000
_ANY_TYPE = frozenset[str]()


class Fields:
    """CLIPS never matches "red" with red, nor 1.0 with 1.

    A slot's declared type comes first, and then the way in which the rules write the value. By
    default, text becomes a symbol and a whole number becomes an integer.
    """

    def __init__(self, program: Program, renamed: Mapping[str, str] = {}) -> None:
        """Each word in `renamed` is replaced by another."""
        self._renamed = renamed
        self.literals = _literal_types(program)
        self._texts: dict[str, Any] = {}

    def value(self, obj: Any, field: str) -> Value:
        """Convert any value to a single field or a multifield."""
        return _named(
            field, self._multifield if is_collection(obj) else self._single, obj, _ANY_TYPE
        )

    def single(self, value: int | str, field: str) -> Value:
        """As `value`, but quicker."""
        if type(value) is int and value.bit_length() < 64 and value not in self.literals:
            return value
        return self._texts.get(value) or self.value(value, field)  # type: ignore[arg-type]

    def for_slot(self, slot: Slot, field: str) -> Callable[[Any], Value]:
        types, texts, literals = slot.types, self._texts, self.literals
        if slot.multi:
            return lambda value: _named(field, self._multifield, value, types)
        takes_integers = not types or "INTEGER" in types
        takes_floats = not types or "FLOAT" in types
        takes_any_text = not types or {"SYMBOL", "STRING"} <= types

        def convert(value: Any) -> Value:
            kind = type(value)
            if kind is int and takes_integers and value.bit_length() < 64 and value not in literals:
                return value  # type: ignore[no-any-return]
            if kind is str and takes_any_text and value in texts:
                return texts[value]  # type: ignore[no-any-return]
            if kind is float and takes_floats and 0 < value % 1 < 1:
                return value  # type: ignore[no-any-return]
            return _named(field, self._single, value, types)

        return convert

    def _multifield(self, objects: Any, types: frozenset[str]) -> Value:
        objects = as_lists(objects)
        items = (
            in_order(objects) if is_collection(objects) else [] if objects is None else [objects]
        )
        return tuple([self._single(item, types) for item in items])

    def _single(self, obj: Any, types: frozenset[str]) -> Value:
        if isinstance(obj, Enum):
            by_name = not isinstance(obj, int | str) or (
                types == {"SYMBOL"} and isinstance(obj, int)
            )
            is_empty_flag = isinstance(obj, Flag) and obj.name is None
            obj = obj.name if by_name and not is_empty_flag else obj.value
        if getattr(obj, "ndim", None) == 0:
            obj = obj.item()
        value: Value
        if type(obj) is InstanceName and (not types or "INSTANCE-NAME" in types):
            return obj
        if obj is None or isinstance(obj, bool):
            value = "nil" if obj is None else "TRUE" if obj else "FALSE"
        elif isinstance(obj, str | UUID):
            text = obj if isinstance(obj, str) else str(obj)
            value = self._text(text)
            if types and ("STRING" in types) != ("SYMBOL" in types):
                value = Text(value) if "STRING" in types else "".join(value)
        elif isinstance(obj, numbers.Real):
            value = self._number(obj, types)
        else:
            raise ConversionError(
                f"cannot put {quoted(obj)}, a {type(obj).__name__}, in a field. "
                "With expert.Template, pick a part of it or give a converter"
            )
        kind = {int: "INTEGER", Text: "STRING", str: "SYMBOL"}.get(type(value), "FLOAT")
        if types and kind not in types:
            raise ConversionError(f"the slot holds {' or '.join(sorted(types))}, not {quoted(obj)}")
        return value

    def _text(self, text: str) -> str:
        if (value := self._texts.get(text)) is None:
            if re.search("[\0\ud800-\udfff]", text):
                raise ConversionError(f"CLIPS cannot hold the text {quoted(text)}")
            given = "".join(text)
            plain = self._renamed.get(given, given)
            value = self.literals.get(plain, plain if is_symbol(plain) else Text(plain))
            if len(self._texts) < _MAX_CACHED:
                self._texts[given] = value
        return value  # type: ignore[return-value]

    def _number(self, number: Any, types: frozenset[str]) -> Value:
        whole = isinstance(number, numbers.Integral)
        if whole and not -(2**63) <= number < 2**63:
            raise ConversionError(f"{shortened(hex(number), 24)} does not fit in 64 bits")
        if math.isnan(number):
            raise ConversionError("NaN equals nothing, so no rule could match it")
        if math.isinf(number):
            return Infinity(number)
        if not whole and not (float(number).is_integer() and abs(number) < 2**53):
            return float(number)
        if types and ("FLOAT" in types) != ("INTEGER" in types):
            return float(number) if "FLOAT" in types else int(number)
        return self.literals.get(int(number), int(number))


def _named(
    field: str, convert: Callable[[Any, frozenset[str]], Value], obj: Any, types: frozenset[str]
) -> Value:
    try:
        return convert(obj, types)
    except ConversionError as error:
        raise ConversionError(f"{field}: {error}") from None


def _literal_types(program: Program) -> dict[Value, Value]:
    """Return the values that the rules write only as a string or only as a float."""
    literals = []
    for construct in program.constructs:
        calls = set(construct.calls)
        comparisons = (
            each for each in construct.calls if each.head in ("eq", "neq", "member$", "switch")
        )
        for form in (*(use.node for use in construct.patterns + construct.asserts), *comparisons):
            parts = (form, *(each for each in form.forms() if each not in calls))
            values = (constant(item) for part in parts for item in part.arguments)
            literals += [value for value in values if value is not None]
    usual = {value for value in literals if type(value) in (str, int)}
    return {value: value for value in literals if value not in usual}


def as_lists(obj: Any) -> Any:
    """Turn an array into lists, without importing numpy. Other classes have a `tolist` too."""
    return obj.tolist() if hasattr(obj, "ndim") and hasattr(obj, "tolist") else obj


def is_collection(obj: object) -> bool:
    if isinstance(obj, str | bytes | bytearray | Enum | Mapping):
        return False
    return (
        isinstance(obj, Iterable)
        and getattr(obj, "ndim", 1) > 0
        and declared_fields(type(obj)) is None
    )


def in_order(objects: Any) -> list[Any]:
    """List a collection. A set is sorted, because its order changes from run to run."""
    return sorted(objects, key=repr) if isinstance(objects, set | frozenset) else list(objects)


def quoted(obj: object) -> str:
    return shortened(repr(obj))
