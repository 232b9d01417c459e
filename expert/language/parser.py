"""Parse CLIPS text into a syntax tree, with a diagnostic for every form that does not parse."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from expert.language.tree import Node, Source
from expert.support.diagnostics import Diagnostic
from expert.support.files import cache_folder
from expert.support.limits import DEFAULT_LIMITS, Limits
from expert.support.text import shortened

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(rf'{_STRING}|;[^\n]*|[()"]|[^ \t\f\r\n()";]+', re.DOTALL)
_WORDS = {"STRING", "INTEGER", "FLOAT", "INSTANCE", "CONNECTIVE"}
_WORDS |= {"VARIABLE", "MULTIVARIABLE", "GLOBAL", "WILDCARD"}

_LOOKALIKES = {
    **dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", ("typographic quote", 'a plain " quote')),
    **dict.fromkeys("\u2018\u2019", ("typographic quote", 'a plain " quote')),
    "\u00a0": ("no-break space", "a plain space"),
    "\u200b": ("zero-width space", "nothing"),
}
_LOOKALIKE = re.compile(f"[{''.join(_LOOKALIKES)}]")

_SHAPES = {
    "defrule": '(defrule NAME "comment" (declare ...) (condition)... => (action)...)',
    "deftemplate": '(deftemplate NAME "comment" (slot NAME ...)... (multislot NAME ...)...)',
    "deffacts": '(deffacts NAME "comment" (fact)...)',
    "defglobal": "(defglobal ?*name* = VALUE ...)",
    "deffunction": '(deffunction NAME "comment" (?parameter... $?rest) (action)...)',
    "defmodule": '(defmodule NAME "comment" (import MODULE ?ALL) (export ?ALL))',
    "defgeneric": '(defgeneric NAME "comment")',
    "defmethod": '(defmethod NAME "comment" ((?parameter TYPE)...) (action)...)',
    "defclass": '(defclass NAME "comment" (is-a CLASS...) (slot NAME ...)...)',
    "definstances": '(definstances NAME "comment" (NAME of CLASS (slot VALUE)...)...)',
    "defmessage-handler": "(defmessage-handler CLASS MESSAGE (?parameter...) (action)...)",
}
CONSTRUCTS = tuple(_SHAPES)
_OPENING = rf"\((?:{'|'.join(CONSTRUCTS)})\s"
_NEXT_CONSTRUCT = re.compile(rf"^[ \t]*(?={_OPENING})", re.MULTILINE)


def parse(source: Source, limits: Limits = DEFAULT_LIMITS) -> tuple[list[Node], list[Diagnostic]]:
    """Return the top-level forms that parse, and a diagnostic for each one that does not."""
    if (binary := source.text.find("\0")) >= 0:
        hint = "save it as plain text"
        return [], [source.fault(binary, binary, "unreadable", "this is not a text file", hint)]
    forms, faults = [], []
    for span in _spans(source, limits):
        found = span if isinstance(span, Diagnostic) else _parse_form(source, *span)
        if isinstance(found, Diagnostic):
            faults.append(found)
        else:
            forms.append(found)
    return forms, faults


def comments(source: Source) -> Iterator[re.Match[str]]:
    return (token for token in _TOKEN.finditer(source.text) if token[0][0] == ";")


def lookalike(source: Source, start: int, end: int) -> Diagnostic | None:
    """Report a word processor's character that looks like a plain quote or space, if any."""
    if not (found := _LOOKALIKE.search(source.text, start, end)):
        return None
    name, plain = _LOOKALIKES[found[0]]
    message = f"the {name} {found[0]} (U+{ord(found[0]):04X}) is part of a symbol to CLIPS"
    return source.fault(*found.span(), "typographic", message, f"replace it with {plain}")


@cache
def _grammar() -> Lark:
    folder = cache_folder()
    return Lark(
        Path(__file__).with_name("clips.lark").read_text(encoding="utf-8"),
        parser="lalr",
        keep_all_tokens=True,
        cache=str(folder / "grammar") if folder else False,
    )


def _spans(source: Source, limits: Limits) -> Iterator[tuple[int, int] | Diagnostic]:
    """Yield the span of each balanced top-level form. After an error, skip to the next one."""
    text = source.text
    openings = {match.end() for match in _NEXT_CONSTRUCT.finditer(text)}
    # An unpaired quote inverts all later strings, so then no string may span two constructs.
    lone_quote = any(token[0] == '"' for token in _TOKEN.finditer(text))
    start = depth = position = 0
    long_string: int | None = None

    def following(offset: int) -> int:
        found = _NEXT_CONSTRUCT.search(text, offset + 1)
        return found.end() if found else len(text)

    while token := _TOKEN.search(text, position):
        word, at, position, fault = token[0], token.start(), token.end(), None
        if word == "(":
            if depth and at in openings:
                yield _never_closed(source, start, depth)
                depth = 0
            if depth == 0:
                start, long_string = at, None
            depth += 1
            if depth > limits.nesting:
                message = f"parentheses nest deeper than the limit, nesting={limits.nesting}"
                fault = source.fault(at, position, "too-deep", message)
        elif word[0] == ";":
            continue
        elif depth == 0:
            fault = _outside(source, at, word)
        elif word == ")":
            depth -= 1
            if depth == 0:
                yield start, position
        elif word == '"' or (word[0] == '"' and "\n" in word):
            long_string = at if long_string is None else long_string
            if word == '"' or (lone_quote and following(at) < position):
                at, message = long_string, "this string is never closed"
                fault = source.fault(at, at + 1, "never-closed", message, 'end it with a "')
        if fault:
            yield fault
            depth, position = 0, following(at)
    if depth:
        yield _never_closed(source, start, depth)


def _never_closed(source: Source, start: int, missing: int) -> Diagnostic:
    keyword, name, *_ = [*source.text[start + 1 : start + 200].split(), "", ""]
    noun = keyword.removeprefix("def") if keyword in CONSTRUCTS else "parenthesis"
    noun = keyword if noun in ("facts", "instances") else noun
    rule = name if keyword == "defrule" else None
    message, hint = f"this {noun} is never closed", f"it lacks {missing} closing )"
    end = start + 1 + len(keyword)
    return source.fault(start, end, "never-closed", message, hint, rule=rule)


def _outside(source: Source, at: int, word: str) -> Diagnostic:
    end = at + len(word)
    if word == ")":
        return source.fault(at, end, "syntax", "this ) closes nothing", "there is one ) too many")
    message = f"{shortened(word)} stands outside any construct"
    hint = "a comment begins with ; and a ) too many ends a construct early"
    return lookalike(source, at, end) or source.fault(at, end, "syntax", message, hint)


def _parse_form(source: Source, start: int, end: int) -> Node | Diagnostic:
    try:
        return _node(_grammar().parse(source.text[start:end]), source, start)
    except UnexpectedInput as error:
        return _unexpected(source, start, end, error)


def _node(parsed: Tree[Token] | Token, source: Source, offset: int) -> Node:
    if isinstance(parsed, Token):
        start = offset + (parsed.start_pos or 0)
        kind = parsed.type.lower() if parsed.type in _WORDS else "symbol"
        return Node(kind, parsed.value, (), source, start, start + len(parsed))
    opening, *items, closing = [_node(child, source, offset) for child in parsed.children]
    kind = str(parsed.data).replace("_", "-")
    return Node(kind, "", tuple(items), source, opening.start, closing.end)


def _unexpected(source: Source, start: int, end: int, error: UnexpectedInput) -> Diagnostic:
    at = start + (error.pos_in_stream or 0)
    word = error.token.value if isinstance(error, UnexpectedToken) else source.text[at]
    keyword, name, *_ = [*re.findall(r"[^\s()]+", source.text[start:end][:200]), "", ""]
    message = f"{shortened(word)} does not belong here"
    hint = f"the shape is {_SHAPES[keyword]}" if keyword in _SHAPES else ""
    if keyword == "defrule" and at == end - 1:
        at, word, message, hint = _missing_arrow(source, start, end)
    rule = name if keyword == "defrule" else None
    return lookalike(source, at, at + len(word)) or source.fault(
        at, at + len(word), "syntax", message, hint, rule=rule
    )


def _missing_arrow(source: Source, start: int, end: int) -> tuple[int, str, str, str]:
    """Locate a missing `=>`. If an unclosed condition contains it, point at that condition."""
    depth, condition = 0, start
    for token in _TOKEN.finditer(source.text, start, end):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] == "(" and depth == 2:
            condition = token.start()
        if token[0] == "=>":
            return condition, "(", "this condition is not closed before =>", "it lacks a )"
    hint = "=> parts the conditions from the actions; a ) too many ends a rule early"
    return start, "(defrule", "this rule has no =>", hint
