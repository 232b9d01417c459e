"""Split CLIPS text into tokens and top-level forms, in linear time and whatever its mistakes."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from expert.language.syntax.tree import Source
from expert.support.diagnostics import Diagnostic
from expert.support.limits import Limits
from expert.support.text import shortened

CONSTRUCTS = tuple(
    "defrule deftemplate deffacts defglobal deffunction defmodule defgeneric defmethod defclass "
    "definstances defmessage-handler".split()
)
_NOT_A_STRING = re.compile(r';[^\n]*|[()"]|[^ \t\f\r\n()";]+')
_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_TOKEN = re.compile(f"{_STRING}|{_NOT_A_STRING.pattern}", re.DOTALL)
_STRING_OR_COMMENT = re.compile(rf'{_STRING}|;[^\n]*|"', re.DOTALL)
_OPENING = re.compile(rf"^[ \t]*+(?=\((?:{'|'.join(CONSTRUCTS)})\s)", re.MULTILINE)
_STRAY = re.compile(r"\((?:\s|;[^\n]*+)*+(?:\(\s*+def|\Z)")
_LOOKALIKES = {
    **dict.fromkeys("\u201c\u201d\u201e\u00ab\u00bb", ("typographic quote", 'a plain " quote')),
    **dict.fromkeys("\u2018\u2019", ("typographic quote", 'a plain " quote')),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", ("typographic dash", "a plain -")),
    "\u2190": ("arrow", "<-"),
    **dict.fromkeys("\u21d2\u2192", ("arrow", "=>")),
    "\u00a0": ("no-break space", "a plain space"),
    "\u200b": ("zero-width space", "nothing"),
}
_LOOKALIKE = re.compile(f"[{''.join(_LOOKALIKES)}]")


def tokens(text: str, start: int = 0, end: int | None = None) -> Iterator[re.Match[str]]:
    """Yield the strings, comments, parentheses and runs of other characters.

    A quote that nothing closes is a token of its own. All later quotes are escaped, so they are
    not searched from again, which would take quadratic time.
    """
    end = len(text) if end is None else end
    for token in _TOKEN.finditer(text, start, end):
        yield token
        if token[0] == '"':
            yield from _NOT_A_STRING.finditer(text, token.end(), end)
            return


def comments(source: Source) -> Iterator[re.Match[str]]:
    return (token for token in _strings_and_comments(source.text) if token[0][0] == ";")


def has_lone_quote(text: str) -> bool:
    return any(token[0] == '"' for token in _strings_and_comments(text))


def _strings_and_comments(text: str) -> Iterator[re.Match[str]]:
    """As `tokens`, but much quicker, because it may pass over the other tokens."""
    for token in _STRING_OR_COMMENT.finditer(text):
        if token[0] == '"':
            yield from tokens(text, token.start())
            return
        yield token


def construct_starts(text: str) -> list[int]:
    """The offset of each ( that begins a line and is followed by a construct's keyword."""
    return [match.end() for match in _OPENING.finditer(text)]


def lookalike(source: Source, start: int, end: int) -> Diagnostic | None:
    """Report a word processor's character that looks like a plain one, if any."""
    if not (found := _LOOKALIKE.search(source.text, start, end)):
        return None
    name, plain = _LOOKALIKES[found[0]]
    message = f"the {name} {found[0]} (U+{ord(found[0]):04X}) is part of a symbol to CLIPS"
    return source.fault(*found.span(), "typographic", message, f"replace it with {plain}")


def top_level_spans(source: Source, limits: Limits) -> Iterator[tuple[int, int] | Diagnostic]:
    """Yield the span of each balanced top-level form. An error skips to the next construct."""
    text = source.text
    openings = construct_starts(text)
    # An unpaired quote inverts all later strings, so then no string may span two constructs.
    is_inverted = has_lone_quote(text)
    position = 0

    def next_construct(offset: int) -> int:
        index = bisect_right(openings, offset)
        return openings[index] if index < len(openings) else len(text)

    while position < len(text):
        end = next_construct(position) if is_inverted else len(text)
        for found in _spans_until_error(source, position, end, limits):
            if not isinstance(found, _Error):
                yield found
                continue
            yield found.fault
            end = next_construct(found.offset)
        position = end


class _Error:
    """A fault, and the offset after which the next construct is looked for."""

    def __init__(self, fault: Diagnostic, offset: int) -> None:
        self.fault = fault
        self.offset = offset


def _spans_until_error(
    source: Source, position: int, end: int, limits: Limits
) -> Iterator[tuple[int, int] | Diagnostic | _Error]:
    text = source.text
    start = depth = 0
    long_string: int | None = None
    for token in tokens(text, position, end):
        word, at = token[0], token.start()
        if word == "(":
            if depth and _begins_construct(text, at):
                yield _Error(_never_closed(source, start, depth), at - 1)
                return
            if depth == 0 and _STRAY.match(text, at):
                message, hint = "this ( opens nothing, and CLIPS skips it", "remove it"
                yield source.fault(at, at + 1, "syntax", message, hint, "warning")
                continue
            if depth == 0:
                start, long_string = at, None
            depth += 1
            if depth > limits.nesting:
                message = f"parentheses nest deeper than the limit, nesting={limits.nesting}"
                yield _Error(source.fault(at, at + 1, "too-deep", message), at)
                return
        elif word[0] == ";":
            continue
        elif depth == 0:
            yield _Error(_outside(source, at, word), at)
            return
        elif word == ")":
            depth -= 1
            if depth == 0:
                yield start, token.end()
        elif word == '"':
            at, message = at if long_string is None else long_string, "this string is never closed"
            yield _Error(source.fault(at, at + 1, "never-closed", message, 'end it with a "'), at)
            return
        elif word[0] == '"' and "\n" in word and long_string is None:
            long_string = at
    if depth:
        yield _Error(_never_closed(source, start, depth), end - 1)


def _begins_construct(text: str, at: int) -> bool:
    """Whether a construct's keyword follows, and nothing stands before it on its line."""
    if not text.startswith("(def", at):
        return False
    line_start = at
    while line_start and text[line_start - 1] in " \t":
        line_start -= 1
    return bool(_OPENING.match(text, line_start))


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
