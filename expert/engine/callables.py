"""Let rules call a host's Python functions."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from expert.engine.turn import INPUT, CallFailed, Functions
from expert.facts.decode import to_python
from expert.facts.encode import Converter
from expert.facts.fields import as_lists, in_order, is_collection, quoted, result_of
from expert.facts.template import Template
from expert.language.host import Host
from expert.language.syntax.values import Text, Value, written
from expert.support.errors import ConversionError


class Callables(NamedTuple):
    """The part of a host that is Python, which no log can hold."""

    templates: Sequence[Template]
    functions: Mapping[str, Callable[..., Any]]

    def for_rules(self, converter: Converter) -> Functions:
        """The functions, taking and returning CLIPS values."""
        named = {template.name: template for template in self.templates}
        return {
            name: partial(_answer, function)
            if name == INPUT
            else partial(_call, converter, named, name, function)
            for name, function in self.functions.items()
        }

    def added_to(self, host: Host) -> Host:
        """There may be more functions now than when the host was stored."""
        new = [name for name in self.functions if name not in (INPUT, *host.functions)]
        return host.replace(functions=[*host.functions, *new])


def _call(
    converter: Converter,
    templates: Mapping[str, Template],
    name: str,
    function: Callable[..., Any],
    *values: Value,
) -> Value:
    result = function(*(to_python(value, templates) for value in values))
    try:
        return _returned(converter, name, result)
    except ConversionError as error:
        raise CallFailed(f"returned {quoted(result)}, which rules cannot take: {error}") from None


def _returned(converter: Converter, name: str, result: Any) -> Value:
    """Objects, dicts, and lists of objects or of rows such as ("seen", 3) become facts."""
    if converter.is_object(result):
        return converter.fact(result)
    if is_collection(result):
        result = in_order(as_lists(result))
        if result and (converter.is_object(result[0]) or _is_row(result[0])):
            return tuple(converter.facts(result))
    if isinstance(result, Mapping):
        return tuple(converter.facts(result))
    return converter.field(result_of(name), "its result").value(result)


def _is_row(item: object) -> bool:
    return type(item) is tuple and bool(item) and isinstance(item[0], str)


def _answer(function: Callable[[str], Any], prompt: Value) -> Value:
    """One line of input. None and EOFError mean the end of it."""
    try:
        answer = function(str(prompt))
    except EOFError:
        return "EOF"
    if isinstance(answer, bool):
        return Text(written("TRUE" if answer else "FALSE"))
    if "\0" in str(answer):
        raise ConversionError("CLIPS cannot read a line that holds a zero byte")
    return "EOF" if answer is None else Text(answer)
