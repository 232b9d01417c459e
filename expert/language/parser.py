"""Parse CLIPS text into a syntax tree, with a diagnostic for every form that does not parse."""

from functools import cache
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from expert.language.scanner import top_level_spans
from expert.language.syntax_errors import unexpected
from expert.language.tree import Node, Source
from expert.support.diagnostics import Diagnostic
from expert.support.files import cache_folder
from expert.support.limits import DEFAULT_LIMITS, Limits

_WORDS = {"STRING", "INTEGER", "FLOAT", "INSTANCE", "CONNECTIVE"}
_WORDS |= {"VARIABLE", "MULTIVARIABLE", "GLOBAL", "WILDCARD"}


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
    try:
        return _node(_grammar().parse(source.text[start:end]), source, start)
    except UnexpectedInput as error:
        at = start + (error.pos_in_stream or 0)
        word = error.token.value if isinstance(error, UnexpectedToken) else source.text[at]
        return unexpected(source, start, end, at, word)


def _node(parsed: Tree[Token] | Token, source: Source, offset: int) -> Node:
    if isinstance(parsed, Token):
        start = offset + (parsed.start_pos or 0)
        kind = parsed.type.lower() if parsed.type in _WORDS else "symbol"
        return Node(kind, parsed.value, (), source, start, start + len(parsed))
    opening, *items, closing = [_node(child, source, offset) for child in parsed.children]
    kind = str(parsed.data).replace("_", "-")
    return Node(kind, "", tuple(items), source, opening.start, closing.end)
