"""Pad the wide fields of `format` for CLIPS, whose buffer has room for only 200 more characters."""

import re
from collections.abc import Callable

from expert.language.syntax.values import Text, Value

WIDE_FIELD = re.compile(r"%-?0*[1-9][0-9]{2,6}[.a-z]")
_DIRECTIVE = re.compile(r"%(?P<flags>-?0*)(?P<width>[0-9]{0,7})(?P<rest>(?:\.[0-9]*)?[a-z%])")
_TAKE_NO_ARGUMENT = "nrtv%"


def formatted(builtin: Callable[..., Value], stream: Value, text: Value, *values: Value) -> Value:
    """As the `builtin` format, to which each wide field is given as a finished string."""
    arguments = list(values)
    places = iter(range(len(arguments)))

    def narrowed(field: re.Match[str]) -> str:
        place = None if field[0][-1] in _TAKE_NO_ARGUMENT else next(places, None)
        if place is None or not WIDE_FIELD.match(field[0]):
            return field[0]
        shown = str(builtin("nil", Text(f"%{field['rest']}"), arguments[place]))
        width = int(field["width"])
        if "-" in field["flags"]:
            shown = shown.ljust(width)
        elif field["flags"] and not isinstance(arguments[place], str):
            shown = shown.zfill(width)
        arguments[place] = Text(shown.rjust(width))
        return "%s"

    narrow = Text(_DIRECTIVE.sub(narrowed, str(text)))
    return builtin(stream, narrow, *arguments)
