"""Say what is wrong with a top-level form that the grammar refuses."""

import re

from expert.language.syntax.scanner import lookalike, tokens
from expert.language.syntax.shapes import CONDITIONS, shape_hint
from expert.language.syntax.tree import Source
from expert.support.diagnostics import Diagnostic
from expert.support.text import did_you_mean, shortened

_Finding = tuple[int, str, str, str]  # The offset and the word to mark, a message and a hint.
_BINDING = "a variable is bound to the fact of one pattern, as in ?fact <- (relation ...)"


def unexpected(source: Source, start: int, end: int, at: int, word: str) -> Diagnostic:
    """`word` at the offset `at` is the first token that the form from `start` cannot have."""
    keyword, name, *_ = [
        *re.findall(r"[^\s()]+", source.text[start : min(end, start + 200)]),
        "",
        "",
    ]
    forms = _open_forms(source.text, start, at)
    found = None
    if keyword == "defrule":
        found = _missing_arrow(source, start, end) if at == end - 1 else _in_rule(forms, at, word)
    elif keyword == "deftemplate" and word in ("extends", "declare"):
        found = (
            at,
            word,
            f"{word} in a template is Jess's, and CLIPS lacks it",
            "list all the slots",
        )
    elif keyword in ("deftemplate", "defclass") and len(forms) == 2 and len(forms[-1]) == 1:
        hint = did_you_mean(word, ["slot", "multislot", "is-a"]) or f"write (slot {word} ...)"
        found = at, word, f"a slot is declared with slot or multislot, not {word}", hint
    at, word, message, hint = found or (
        at,
        word,
        f"{shortened(word)} does not belong here",
        shape_hint(keyword),
    )
    return lookalike(source, at, at + len(word)) or source.fault(
        at, at + len(word), "syntax", message, hint, rule=name if keyword == "defrule" else None
    )


def _open_forms(text: str, start: int, at: int) -> list[list[re.Match[str]]]:
    """The forms that are open at an offset, each as its ( and its items so far."""
    forms: list[list[re.Match[str]]] = []
    for token in tokens(text, start, at):
        if token[0] == ")":
            forms.pop()
        elif token[0][0] != ";":
            if forms:
                forms[-1].append(token)
            if token[0] == "(":
                forms.append([token])
    return forms


def _in_rule(forms: list[list[re.Match[str]]], at: int, word: str) -> _Finding | None:
    words = [token[0] for token in forms[-1]]
    head = words[1] if len(words) > 1 else ""
    if word == "?" and len(forms) == 1:
        return at, word, "? is parted from its name", "a variable has no space or line break in it"
    if words[-1].startswith("?") and not words[-1].endswith("<-") and head != "test":
        return at, word, f"<- is missing after {words[-1]}", _BINDING
    if words[-1].endswith("<-") or (
        len(forms) > 1 and not head and forms[-2][-2][0].endswith("<-")
    ):
        return at, word, "<- must be followed by one pattern", _BINDING
    if head in CONDITIONS:
        needs, hint = CONDITIONS[head]
        if word == "=>":
            return (
                forms[-1][0].start(),
                "(",
                "this condition is not closed before =>",
                "it lacks a )",
            )
        return forms[-1][1].start(), head, f"{head} needs {needs}", hint
    if word == "(" and not head:
        return forms[-1][0].start(), "(", "a condition begins with a name", "these ( ) are too many"
    if len(forms) == 1 and word in ("->", "=", "==>", "-->", "then", "THEN"):
        return at, word, f"{word} does not belong here", "=> separates the conditions and actions"
    return None


def _missing_arrow(source: Source, start: int, end: int) -> _Finding:
    """Locate a missing `=>`. If an unclosed condition contains it, point at that condition."""
    depth, condition = 0, start
    for token in tokens(source.text, start, end):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] == "(" and depth == 2:
            condition = token.start()
        if token[0] == "=>":
            return condition, "(", "this condition is not closed before =>", "it lacks a )"
    hint = "=> separates the conditions from the actions; a ) too many ends a rule early"
    return start, "(defrule", "this rule has no =>", hint
