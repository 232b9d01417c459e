"""Say what is wrong with a top-level form that the grammar refuses."""

from itertools import pairwise

from expert.language.syntax.loose_reader import loose_forms
from expert.language.syntax.scanner import lookalike
from expert.language.syntax.shapes import CONDITIONS, shape_hint
from expert.language.syntax.tree import Node, Source
from expert.support.diagnostics import Diagnostic
from expert.support.text import did_you_mean, shortened

_Finding = tuple[int, str, str, str]  # The offset and the word to mark, a message and a hint.
_BINDING = "a variable is bound to the fact of one pattern, as in ?fact <- (relation ...)"
_NOT_CLOSED = "(", "this condition is not closed before =>", "it lacks a )"


def unexpected(source: Source, start: int, end: int, at: int, word: str) -> Diagnostic:
    """`word` at the offset `at` is the first token that the form from `start` cannot have."""
    text = source.text[start:end]
    forms = _open_forms(text[: at - start])
    offset, word, message, hint = _finding(text, forms, at - start, word)
    span = start + offset, start + offset + len(word)
    rule = forms[0].items[1].text if forms[0].head == "defrule" and forms[0].arguments else None
    return lookalike(source, *span) or source.fault(*span, "syntax", message, hint, rule=rule)


def _finding(text: str, forms: list[Node], at: int, word: str) -> _Finding:
    keyword, found = forms[0].head, None
    if keyword == "defrule":
        found = _missing_arrow(text) if at == len(text) - 1 else _in_rule(forms, at, word)
    elif keyword == "deftemplate" and word in ("extends", "declare"):
        message = f"{word} in a template is Jess's, and CLIPS lacks it"
        found = at, word, message, "list all the slots"
    elif keyword in ("deftemplate", "defclass") and len(forms) == 2 and not forms[-1].items:
        hint = did_you_mean(word, ["slot", "multislot", "is-a"]) or f"write (slot {word} ...)"
        found = at, word, f"a slot is declared with slot or multislot, not {word}", hint
    return found or (at, word, f"{shortened(word)} does not belong here", shape_hint(keyword))


def _open_forms(text: str) -> list[Node]:
    """The forms that are still open at the end of the text, from the outermost on."""
    forms = loose_forms(Source("", text + "\n"))[:1]
    while forms[-1].items and forms[-1].items[-1].end > len(text):
        forms.append(forms[-1].items[-1])
    return forms


def _in_rule(forms: list[Node], at: int, word: str) -> _Finding | None:
    form = forms[-1]
    head, last = form.head, form.items[-1].text if form.items else ""
    if word == "?" and len(forms) == 1:
        return at, word, "? is parted from its name", "a variable has no space or line break in it"
    if last.startswith("?") and head != "test":
        return at, word, f"<- is missing after {last}", _BINDING
    is_assigned = len(forms) > 1 and [each.text for each in forms[-2].items[-2:-1]] == ["<-"]
    if last == "<-" or (is_assigned and not form.items):
        return at, word, "<- must be followed by one pattern", _BINDING
    if head in CONDITIONS:
        needs, hint = CONDITIONS[head]
        if word == "=>":
            return form.start, *_NOT_CLOSED
        return form.items[0].start, head, f"{head} needs {needs}", hint
    if word == "(" and not form.items:
        return form.start, "(", "a condition begins with a name", "these ( ) are too many"
    if len(forms) == 1 and word in ("->", "=", "==>", "-->", "then", "THEN"):
        return at, word, f"{word} does not belong here", "=> separates the conditions and actions"
    return None


def _missing_arrow(text: str) -> _Finding:
    """If an unclosed condition contains the `=>`, point at that condition."""
    items = loose_forms(Source("", text))[0].items
    for before, item in pairwise(items):
        if item.text == "=>":
            return before.start, *_NOT_CLOSED
    hint = "=> separates the conditions from the actions; a ) too many ends a rule early"
    return 0, "(defrule", "this rule has no =>", hint
