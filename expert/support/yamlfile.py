"""YAML files read into typed structs, with the file and line of every mistake.

Every scalar is read as text and converted by the struct's types, so the position 0011 and the
mark `no` stay what they look like. No tag is ever constructed.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
import yaml

from expert.support.errors import FileError
from expert.support.files import read_text, shown
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.text import other_version, unknown

Shape = TypeVar("Shape")
_MOST_ALIASED = 100_000  # values


class YamlFile(Generic[Shape]):
    """`content` is the struct; `error` blames a place in it, written like `.cases[2].play`."""

    def __init__(
        self, path: Path, shape: type[Shape], version: int, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        self.name = shown(path)
        self._limits = limits
        self._lines: dict[str, int] = {}
        self._anchors: dict[str, tuple[object, int]] = {}
        self._size = self._aliased = 0
        data = self._read(read_text(path, limits))
        if not isinstance(data, dict):
            raise self.error("", "expected lines of the form  key: value")
        if (found := data.pop("version", str(version))) != str(version):
            raise self.error(".version", other_version(found, version))
        try:
            self.content = msgspec.convert(data, shape, strict=False)
        except msgspec.ValidationError as error:
            raise self._invalid(str(error), shape) from None

    def line(self, place: str) -> int:
        while place and place not in self._lines:
            place = re.sub(r"[.\[]?[^.\[]*$", "", place, count=1)
        return self._lines.get(place, 1)

    def error(self, place: str, message: str) -> FileError:
        return FileError(message, file=self.name, line=self.line(place))

    def _read(self, text: str) -> object:
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        try:
            events = (e for e in yaml.parse(text, loader) if not _is_frame(e))
            data = self._value(next(events, None), events, "", 0)
            if extra := next(events, None):
                raise self._at(extra, "a file holds one document")
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else None
            problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
            if line and "\t" in "".join(text.split("\n")[line - 1 : line]):
                problem += "; YAML indents with spaces, not tabs"
            if problem.startswith("mapping values"):
                problem += "; quote a value that has a colon"
            if "\u00a0" in text:
                problem += "; the file has a no-break space, which is no space to YAML"
            raise FileError(f"not valid YAML: {problem}", file=self.name, line=line) from None
        return data

    def _value(self, event: Any, events: Iterator[Any], place: str, depth: int) -> object:
        if event is None:
            return None
        self._lines.setdefault(place, event.start_mark.line + 1)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        if event.tag:
            raise self._at(event, f"the tag {event.tag} is not allowed")
        if depth > self._limits.nesting:
            raise self._at(event, f"nests deeper than the limit, nesting={self._limits.nesting}")
        size_before, self._size = self._size, self._size + 1
        value: object
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = enumerate(_until(yaml.SequenceEndEvent, events))
            value = [self._value(item, events, f"{place}[{n}]", depth + 1) for n, item in items]
        else:
            value = self._mapping(events, place, depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before
        return value

    def _scalar(self, event: Any) -> str | None:
        if not event.style and event.value[:1] in ("\u201c", "\u201d", "\u2018", "\u2019"):
            raise self._at(event, f'replace the typographic quote {event.value[0]} with a plain "')
        return event.value if event.value or event.style else None

    def _mapping(self, events: Iterator[Any], place: str, depth: int) -> dict[str, object]:
        mapping: dict[str, object] = {}
        for key in _until(yaml.MappingEndEvent, events):
            if not isinstance(key, yaml.ScalarEvent):
                raise self._at(key, "a key must be a word")
            if key.value in mapping:
                raise self._at(key, f"the key {key.value} is given twice")
            self._lines[f"{place}.{key.value}"] = key.start_mark.line + 1 if key.start_mark else 1
            mapping[key.value] = self._value(next(events), events, f"{place}.{key.value}", depth)
        return mapping

    def _alias(self, event: Any) -> object:
        if event.anchor not in self._anchors:
            raise self._at(event, f"no anchor &{event.anchor} ends before this alias")
        value, size = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > _MOST_ALIASED:
            raise self._at(event, f"the aliases expand to more than {_MOST_ALIASED:,} values")
        return value

    def _at(self, event: Any, message: str) -> FileError:
        return FileError(message, file=self.name, line=event.start_mark.line + 1)

    def _invalid(self, complaint: str, shape: type) -> FileError:
        message, _, place = complaint.removesuffix("`").partition(" - at `$")
        message += "`" * (message.count("`") % 2)
        if found := re.fullmatch(r"Object contains unknown field `(.*)`", message, re.DOTALL):
            keys = _keys_at(shape, place) + ([] if place else ["version"])
            return self.error(f"{place}.{found[1]}", unknown("key", found[1], keys))
        if found := re.fullmatch(r"Object missing required field `(.*)`", message):
            return self.error(place, f"the key {found[1]} is missing")
        for jargon, word in _PLAIN_WORDS:
            message = message.replace(jargon, word)
        return self.error(place, f"{place.lstrip('.')}: {message[0].lower()}{message[1:]}")


_PLAIN_WORDS = (
    (" | null", ""),
    ("`str | array`", "text or a list"),
    ("`int`", "a whole number"),
    ("`float`", "a number"),
    ("`bool`", "true or false"),
    ("`str`", "text"),
    ("`array`", "a list"),
    ("`object`", "keys and values"),
    ("`null`", "nothing"),
    ("Invalid enum value", "it cannot be"),
)


def _is_frame(event: object) -> bool:
    return type(event).__name__.startswith(("Stream", "Document"))


def _until(end: type, events: Iterator[Any]) -> Iterator[Any]:
    while not isinstance(event := next(events), end):
        yield event


def _keys_at(shape: type, place: str) -> list[str]:
    from msgspec import inspect

    def struct_in(kind: Any) -> Any:
        while not isinstance(kind, inspect.StructType):
            kind = kind.types[0] if isinstance(kind, inspect.UnionType) else kind.item_type
        return kind

    struct = struct_in(inspect.type_info(shape))
    for key in re.findall(r"\.(\w+)", place):
        struct = struct_in(next(f.type for f in struct.fields if f.encode_name == key))
    return [field.encode_name for field in struct.fields]
