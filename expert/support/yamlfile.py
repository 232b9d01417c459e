"""Read YAML files into typed structs, and report the file and line of every mistake.

Every scalar is read as text and converted by the struct's types, so the position 0011 and the
mark `no` stay what they look like. No tag is ever constructed.
"""

import re
from collections.abc import Iterable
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
    """`content` is the struct. A place in it is written like `.cases[2].play`."""

    def __init__(
        self, path: Path, shape: type[Shape], version: int, limits: Limits = DEFAULT_LIMITS
    ) -> None:
        self.name = shown(path)
        self._limits = limits
        self._lines: dict[str, int] = {}
        self._visited: set[yaml.Node] = set()
        self._aliased = 0
        data = self._read(read_text(path, limits))
        if not isinstance(data, dict):
            raise self.error("", "expected lines of the form  key: value")
        if (found := data.pop("version", "1")) not in map(str, range(1, version + 1)):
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
            self._check_events(yaml.parse(text, loader))
            root = yaml.compose(text, loader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else None
            problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
            if line and "\t" in "".join(text.split("\n")[line - 1 : line]):
                problem += "; YAML indents with spaces, not tabs"
            if problem.startswith("but found another document"):
                problem = "a file holds one document"
            if problem.startswith("mapping values"):
                problem += "; quote a value that has a colon"
            if "\u00a0" in text:
                problem += "; the file has a no-break space, which is no space to YAML"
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
        return node.value if node.value or node.style else None

    def _mapping(self, node: Any, place: str, depth: int) -> dict[str, object]:
        mapping: dict[str, object] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._at(key, "a key must be a word")
            if key.value in mapping:
                raise self._at(key, f"the key {key.value} is given twice")
            self._lines[f"{place}.{key.value}"] = key.start_mark.line + 1
            mapping[key.value] = self._value(value, f"{place}.{key.value}", depth)
        return mapping

    def _at(self, node: Any, message: str) -> FileError:
        return FileError(message, file=self.name, line=node.start_mark.line + 1)

    def _invalid(self, complaint: str, shape: type) -> FileError:
        message, _, place = complaint.removesuffix("`").partition(" - at `$")
        message += "`" if message.count("`") % 2 else ""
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
