"""Read YAML files into typed structs, and report the file and line of every mistake.

Every scalar is read as text and converted by the struct's types, so the position 0011 and the
mark `no` stay what they look like. No tag is ever constructed.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Generic, Literal, TypeVar, Union, get_args, get_origin

import msgspec
import yaml

from expert.support.errors import FileError
from expert.support.files import read_text, shown
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.text import other_version, unknown

Shape = TypeVar("Shape")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MOST_ALIASED = 100_000  # values
# Text that was copied from a web page has these. To YAML they are letters, not spaces.
_INVISIBLE = "\u00a0\u1680\u180e\u202f\u205f\u2060\u3000" + "".join(map(chr, range(0x2000, 0x2010)))
_ANY_INVISIBLE = re.compile(f"([{_INVISIBLE}])")
# In a value without quotes, these are the places where a space would have begun something else.
_INVISIBLE_SYNTAX = re.compile(f"(?:^ *-?|:|(?=.#))([{_INVISIBLE}])")


class YamlFile(Generic[Shape]):
    """`content` is the struct. A place in it is written like `.cases[2].play`."""

    def __init__(
        self, path: Path, shape: type[Shape], version: int, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        self.name = shown(path)
        self._limits = limits
        self._lines: dict[str, int] = {}
        self._visited: set[yaml.Node] = set()
        self._aliased = 0
        text = read_text(path, limits)
        self._text_lines = text.split("\n")
        data = self._read(text)
        if not isinstance(data, dict):
            raise self.error("", "expected lines of the form  key: value")
        if (found := data.pop("version", "1")) not in map(str, range(1, version + 1)):
            raise self.error(".version", other_version(found, version))
        self.version = int(found)
        try:
            self.content = msgspec.convert(self._with_choices(data, shape, ""), shape, strict=False)
        except msgspec.ValidationError as error:
            raise self._invalid(str(error), shape) from None

    def line(self, place: str) -> int:
        while place and place not in self._lines:
            place = re.sub(r"[.\[]?[^.\[]*$", "", place, count=1)
        return self._lines.get(place, 1)

    def error(self, place: str, message: str) -> FileError:
        return FileError(message, file=self.name, line=self.line(place))

    def _read(self, text: str) -> object:
        try:
            self._check_events(yaml.parse(text, _LOADER))
            root = yaml.compose(text, _LOADER)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else None
            problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
            if line and not isinstance(error, yaml.composer.ComposerError):
                self._blame_invisible(text, line)
            if line and "\t" in "".join(self._text_lines[line - 1 : line]):
                problem += "; YAML indents with spaces, not tabs"
            if problem.startswith("but found another document"):
                problem = "a file holds one document"
            if problem.startswith("mapping values"):
                problem += "; quote a value that has a colon"
            raise FileError(f"not valid YAML: {problem}", file=self.name, line=line) from None
        return root and self._value(root, "", 0)

    def _check_events(self, events: Iterable[Any]) -> None:
        """`yaml.compose` hides which tags were written, and crashes on very deep nesting."""
        depth = 0
        for event in events:
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            self._check_depth(event, depth - 1)
            if getattr(event, "tag", None):
                raise self._at(event, f"the tag {event.tag} is not allowed")

    def _check_depth(self, node: Any, depth: int) -> None:
        if depth > self._limits.nesting:
            raise self._at(node, f"nests deeper than the limit, nesting={self._limits.nesting}")

    def _value(self, node: Any, place: str, depth: int) -> object:
        self._lines.setdefault(place, node.start_mark.line + 1)
        self._check_depth(node, depth)  # An alias may contain itself.
        self._aliased += node in self._visited
        self._visited.add(node)
        if self._aliased > _MOST_ALIASED:
            raise self._at(node, f"the aliases expand to more than {_MOST_ALIASED:,} values")
        if isinstance(node, yaml.SequenceNode):
            items = enumerate(node.value)
            return [self._value(item, f"{place}[{n}]", depth + 1) for n, item in items]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place, depth + 1)
        if not node.style and node.value[:1] in ("\u201c", "\u201d", "\u2018", "\u2019"):
            raise self._at(node, f'replace the typographic quote {node.value[0]} with a plain "')
        if node.style:
            return node.value
        self._refuse_invisible(node)
        return node.value.rstrip(f" {_INVISIBLE}") or None

    def _mapping(self, node: Any, place: str, depth: int) -> dict[str, object]:
        mapping: dict[str, object] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._at(key, "a key must be a word")
            name = key.value
            if not key.style:
                self._refuse_invisible(key)
                name = name.rstrip(f" {_INVISIBLE}")
            if name in mapping:
                raise self._at(key, f"the key {name} is given twice")
            self._lines[f"{place}.{name}"] = key.start_mark.line + 1
            mapping[name] = self._value(value, f"{place}.{name}", depth)
        return mapping

    def _refuse_invisible(self, node: Any) -> None:
        start, end = node.start_mark, node.end_mark
        for number, text in enumerate(self._text_lines[start.line : end.line + 1], start.line):
            first = start.column if number == start.line else 0
            last = end.column if number == end.line else None
            if found := _INVISIBLE_SYNTAX.search(text[first:last]):
                raise self._invisible(found[1], number + 1)

    def _blame_invisible(self, text: str, line: int) -> None:
        """If plain spaces would cure a syntax error, name the nearest space that is not plain."""
        if not any(_parses(_ANY_INVISIBLE.sub(plain, text)) for plain in (" ", "")):
            return
        for number, each in reversed(list(enumerate(self._text_lines[:line], 1))):
            if (found := _ANY_INVISIBLE.search(each)) and not each.lstrip(" ").startswith("#"):
                raise self._invisible(found[1], number)

    def _invisible(self, character: str, line: int) -> FileError:
        name = f"{unicodedata.name(character).lower()} (U+{ord(character):04X})"
        message = f"the {name} in this line is no space to YAML; delete it, or type a plain space"
        return FileError(message, file=self.name, line=line)

    def _with_choices(self, data: object, kind: Any, place: str) -> object:
        """Spell each choice of words as its type does, whatever its case."""
        if get_origin(kind) is Literal and isinstance(data, str):
            choices = {choice.lower(): choice for choice in get_args(kind)}
            if data.lower() not in choices:
                message = unknown("value", data, choices.values())
                raise self.error(place, f"{place.lstrip('.')}: {message}")
            return choices[data.lower()]
        if get_origin(kind) is list and isinstance(data, list):
            (item_kind,) = get_args(kind)
            items = enumerate(data)
            return [self._with_choices(item, item_kind, f"{place}[{n}]") for n, item in items]
        if hasattr(kind, "__struct_fields__") and isinstance(data, dict):
            kinds = _field_types(kind)
            return {
                key: self._with_choices(value, kinds.get(key), f"{place}.{key}")
                for key, value in data.items()
            }
        if get_origin(kind) in (Union, UnionType):
            for member in get_args(kind):
                data = self._with_choices(data, member, place)
        return data

    def _at(self, node: Any, message: str) -> FileError:
        return FileError(message, file=self.name, line=node.start_mark.line + 1)

    def _invalid(self, complaint: str, shape: type) -> FileError:
        message, _, place = complaint.removesuffix("`").partition(" - at `$")
        message += "`" if message.count("`") % 2 else ""
        if found := re.fullmatch(r"Object contains unknown field `(.*)`", message, re.DOTALL):
            keys = _keys_at(shape, place) + ([] if place else ["version"])
            if hidden := _ANY_INVISIBLE.search(found[1]):
                return self._invisible(hidden[1], self.line(f"{place}.{found[1]}"))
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
)


def _parses(text: str) -> bool:
    try:
        list(yaml.parse(text, _LOADER))
    except yaml.YAMLError:
        return False
    return True


@cache
def _field_types(struct: Any) -> dict[str, Any]:
    return {field.encode_name: field.type for field in msgspec.structs.fields(struct)}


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
