"""Parse CLIPS text into a syntax tree, with a diagnostic for every form that does not parse."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from expert.language.syntax.scanner import top_level_spans
from expert.language.syntax.syntax_errors import unexpected
from expert.language.syntax.tree import Node, Source
from expert.support.diagnostics import Diagnostic
from expert.support.files import cache_folder
from expert.support.limits import DEFAULT_LIMITS, Limits

_WORDS = {"STRING", "INTEGER", "FLOAT", "INSTANCE", "CONNECTIVE"}
_WORDS |= {"VARIABLE", "MULTIVARIABLE", "GLOBAL", "WILDCARD"}
_KINDS = {name: name.lower() for name in _WORDS}
_LONGEST_KEPT = 5000  # characters
# A node's kind, text, items, start and end, with offsets from the start of its top-level form.
_Shape = tuple[str, str, tuple[Any, ...], int, int]


def parse(source: Source, limits: Limits = DEFAULT_LIMITS) -> tuple[list[Node], list[Diagnostic]]:
    """Return the top-level forms that parse, and a diagnostic for each one that does not."""
    if (binary := source.text.find("\0")) >= 0:
        hint = "save it as plain text"
        return [], [source.fault(binary, binary, "unreadable", "this is not a text file", hint)]
    forms, faults = [], []
    for span in top_level_spans(source, limits):
        found = span if isinstance(span, Diagnostic) else _parse_form(source, *span)
        if isinstance(found, Diagnostic):
            faults.append(found)
        else:
            forms.append(found)
    return forms, faults


@cache
def _grammar() -> Lark:
    folder = cache_folder()
    return Lark(
        Path(__file__).with_name("clips.lark").read_text(encoding="utf-8"),
        parser="lalr",
        keep_all_tokens=True,
        cache=str(folder / "grammar") if folder else False,
    )


def _parse_form(source: Source, start: int, end: int) -> Node | Diagnostic:
    text = source.text[start:end]
    try:
        shape = (_shape_of if len(text) <= _LONGEST_KEPT else _shape_of.__wrapped__)(text)
    except UnexpectedInput as error:
        at = start + (error.pos_in_stream or 0)
        word = error.token.value if isinstance(error, UnexpectedToken) else source.text[at]
        return unexpected(source, start, end, at, word)
    return _nodes((shape,), source, start)[0]


@lru_cache(maxsize=2048)
def _shape_of(text: str) -> _Shape:
    """An edit changes one construct, so an editor need not parse the others again."""
    return _shape(_grammar().parse(text))


def _shape(parsed: Tree[Token] | Token) -> _Shape:
    if isinstance(parsed, Token):
        start = parsed.start_pos or 0
        kind = _KINDS.get(parsed.type, "symbol")
        return kind, parsed.value, (), start, start + len(parsed)
    opening, *items, closing = map(_shape, parsed.children)
    return str(parsed.data).replace("_", "-"), "", tuple(items), opening[3], closing[4]


def _nodes(shapes: tuple[_Shape, ...], source: Source, at: int) -> tuple[Node, ...]:
    return tuple(
        [
            Node(kind, text, items and _nodes(items, source, at), source, at + start, at + end)
            for kind, text, items, start, end in shapes
        ]
    )
