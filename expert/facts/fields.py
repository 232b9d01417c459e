"""Convert Python values to the fields of facts, with the types that a program's rules match."""

import math
import numbers
import re
from collections.abc import Iterable, Mapping
from enum import Enum, Flag
from typing import Any
from uuid import UUID

from expert.facts.classes import declared_fields
from expert.language.syntax.values import Infinity, InstanceName, Text, Value, is_symbol
from expert.support.errors import ConversionError
from expert.support.text import shortened

_MAX_CACHED = 10_000


class Field:
    """One place that a host fills. CLIPS never matches "red" with red, nor 1.0 with 1.

    Its declared types come first, and then the way in which the rules write that value in that
    place. Otherwise text becomes a symbol, and a number keeps its type.
    """

    def __init__(
        self,
        name: str,
        constants: Mapping[Value, Value | None],
        types: frozenset[str] = frozenset(),
        renamed: Mapping[str, str] = {},
    ) -> None:
        """Each word in `renamed` is replaced by another."""
        self._name = name
        self._constants = {key: value for key, value in constants.items() if value is not None}
        self._types = types
        self._renamed = renamed
        self._takes_integers = not types or "INTEGER" in types
        self._takes_floats = not types or "FLOAT" in types
        self._floats = {value for value in self._constants.values() if type(value) is float}
        self._texts: dict[str, Value] = {}

    def value(self, obj: Any) -> Value:
        """Convert any value to a single field or a multifield."""
        is_plain = type(obj) is int or type(obj) is str
        return self.single(obj) if is_plain or not is_collection(obj) else self.multifield(obj)

    def multifield(self, objects: Any) -> Value:
        objects = as_lists(objects)
        if not is_collection(objects):
            return () if objects is None else (self.single(objects),)
        return tuple(map(self.single, in_order(objects)))

    def single(self, obj: Any) -> Value:
        kind = type(obj)
        if kind is int:
            if self._takes_integers and obj.bit_length() < 64 and obj not in self._floats:
                return obj  # type: ignore[no-any-return]
        elif kind is str:
            if obj in self._texts:
                return self._texts[obj]
        elif kind is float and self._takes_floats and 0 < obj % 1 < 1:
            return obj  # type: ignore[no-any-return]
        try:
            value = self._converted(obj)
        except ConversionError as error:
            raise ConversionError(f"{self._name}: {error}") from None
        if kind is str and len(self._texts) < _MAX_CACHED:
            self._texts[obj] = value
        return value

    def _converted(self, obj: Any) -> Value:
        types = self._types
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
            value = self._text("".join(obj) if isinstance(obj, str) else str(obj))
        elif isinstance(obj, numbers.Real):
            value = self._number(obj)
        else:
            raise ConversionError(
                f"cannot put {quoted(obj)}, a {type(obj).__name__}, in a field. "
                "With expert.Template, pick a part of it or give a converter"
            )
        kind = {int: "INTEGER", Text: "STRING", str: "SYMBOL"}.get(type(value), "FLOAT")
        if types and kind not in types:
            raise ConversionError(f"the slot holds {' or '.join(sorted(types))}, not {quoted(obj)}")
        return value

    def _text(self, text: str) -> Value:
        if re.search("[\0\ud800-\udfff]", text):
            raise ConversionError(f"CLIPS cannot hold the text {quoted(text)}")
        text = self._renamed.get(text, text)
        if ("STRING" in self._types) != ("SYMBOL" in self._types):
            return Text(text) if "STRING" in self._types else text
        return self._constants.get(text, text if is_symbol(text) else Text(text))

    def _number(self, number: Any) -> Value:
        is_integer = isinstance(number, numbers.Integral)
        if is_integer and not -(2**63) <= number < 2**63:
            raise ConversionError(f"{shortened(hex(number), 24)} does not fit in 64 bits")
        if math.isnan(number):
            raise ConversionError("NaN equals nothing, so no rule could match it")
        if math.isinf(number):
            return Infinity(number)
        if not is_integer and not (float(number).is_integer() and abs(number) < 2**53):
            return float(number)
        if self._takes_floats != self._takes_integers:
            return float(number) if self._takes_floats else int(number)
        return self._constants.get(int(number), int(number) if is_integer else float(number))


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
