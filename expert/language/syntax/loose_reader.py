"""Read text that is still being typed. Unlike the parser, this refuses nothing."""

import re
from collections.abc import Iterator
from itertools import pairwise

from expert.language.syntax.scanner import CONSTRUCTS, construct_starts, has_lone_quote, tokens
from expert.language.syntax.tree import Node, Source
from expert.support.limits import DEFAULT_LIMITS

_WORD = re.compile(
    r"""(?P<connective>[&|~])
      | (?P<global>\$?\?\*[^&|~<]*)
      | (?P<wildcard>\$?\?(?![^&|~<]))
      | (?P<multivariable>\$\?[^&|~<]+)
      | (?P<variable>\?[^&|~<]+)
      | (?P<symbol>.[^&|~<]*)""",
    re.VERBOSE | re.DOTALL,
)


def loose_forms(source: Source) -> list[Node]:
    """Return the top-level forms. A construct's kind is its keyword, and any other's is `form`.

    A form that is never closed ends at the next construct, or at the `=>` of its rule.
    """
    starts = set(construct_starts(source.text))
    top: list[Node] = []
    open_forms: list[tuple[int, list[Node]]] = []
    too_deep, is_before_arrow = 0, False

    def close(depth: int, end: int) -> None:
        while len(open_forms) > depth:
            start, items = open_forms.pop()
            is_construct = not open_forms and items and items[0].text in CONSTRUCTS
            kind = items[0].text if is_construct else "form"
            form = Node(kind, "", tuple(items), source, start, end)
            (open_forms[-1][1] if open_forms else top).append(form)

    for token in _tokens(source.text, starts):
        text, (start, end) = token[0], token.span()
        if start in starts:
            close(0, start)
            too_deep = 0
        if text == "(" and len(open_forms) < DEFAULT_LIMITS.nesting:
            open_forms.append((start, []))
        elif text == "(" or (text == ")" and too_deep):
            too_deep += 1 if text == "(" else -1
        elif text == ")":
            close(max(0, len(open_forms) - 1), end)
        elif open_forms and text[0] != ";":
            if len(open_forms) == 1 and not open_forms[0][1]:
                is_before_arrow = text == "defrule"
            if text == "=>" and is_before_arrow:
                close(1, start)
                is_before_arrow = False
            open_forms[-1][1].extend(_words(source, start, end))
    close(0, len(source.text))
    return top


def _tokens(text: str, starts: set[int]) -> Iterator[re.Match[str]]:
    """An unpaired quote inverts all later strings, so then each construct is read by itself."""
    for start, end in pairwise([0, *sorted(starts if has_lone_quote(text) else ()), len(text)]):
        yield from tokens(text, start, end)


def _words(source: Source, start: int, end: int) -> list[Node]:
    if source.text[start] == '"':
        return [Node("string", source.text[start:end], (), source, start, end)]
    found = _WORD.finditer(source.text, start, end)
    return [Node(str(each.lastgroup), each[0], (), source, *each.span()) for each in found]
