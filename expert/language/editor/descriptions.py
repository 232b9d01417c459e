"""Describe the word under the cursor, and list the constructs of a file."""

import re
from bisect import bisect_left
from typing import NamedTuple

from expert.language.builtins import DROPPED, builtins
from expert.language.editor.index import Index
from expert.language.editor.words import Word, words_of
from expert.language.syntax.constructs import name_of
from expert.language.syntax.loose_reader import loose_forms
from expert.language.syntax.shapes import CONDITIONS, SHAPES
from expert.language.syntax.tree import Node, Source
from expert.language.syntax.values import constant
from expert.support.text import count, listed, printable, shortened

_COMMENT_AFTER = re.compile(r"[ \t)]*(;.*)")
_LONGEST = 4000
_MOST_RULES = 10


def hover(index: Index, word: Word) -> str:
    """Empty if there is nothing to say."""
    symbol = index.symbol(word)
    defined = [each for each in index.references(symbol) if each.use == "define"]
    # The user's definition is loaded after the host's, and takes its place.
    lines = [_definition(defined[-1])] if defined else []
    if word.kind == "relation":
        if symbol.name != word.name:
            lines.insert(0, f"; The fact {symbol.name}, as it would be after the move given first.")
        makers = [*dict.fromkeys(name_of(each.construct) for each in index.assertions(symbol))]
        if len(makers) > _MOST_RULES:
            makers[_MOST_RULES:] = [f"{len(makers) - _MOST_RULES} more"]
        lines += [f"; Asserted by {listed(makers)}."] if makers else []
    elif word.kind in ("function", "keyword") and not defined:
        lines.append(built_in(word.name))
    return printable(shortened("\n".join(lines), _LONGEST))


def comment_of(word: Word) -> str:
    """What the author says of the construct or the slot that this word defines."""
    form = word.place.form
    if word.kind in ("slot", "global"):
        end = form.end if word.kind == "slot" else _assignment(word)[-1].end
        return _comment_after(form, end).lstrip("; ")
    is_complete = len(form.items) > 2 and form.items[2].kind == "string" and form.items[2].text[1:]
    return str(constant(form.items[2])) if is_complete else ""


def built_in(name: str) -> str:
    if name in SHAPES:
        return SHAPES[name]
    if name in CONDITIONS:
        return f"({name} ...)   ; It takes {CONDITIONS[name][0]}."
    if name in DROPPED:
        return f"; CLIPS 6.4 has no {name}: {DROPPED[name]}."
    if name not in builtins():
        return ""
    least, most, _ = builtins()[name]
    if (least, most) == (0, None):
        return f"({name} ...)"
    takes = f"{least} or more arguments" if most is None else count(most, "argument")
    return f"({name} ...)   ; It takes {takes if most in (None, least) else f'{least} to {takes}'}."


def _definition(word: Word) -> str:
    form, text = word.place.form, word.node.source.text
    if word.kind in ("function", "rule", "facts", "instances"):
        heading = [item for item in form.items[:4] if item.kind == "string" or item is word.node]
        first = form.forms()[:1]  # the parameters, or perhaps the salience
        heading += [f for f in first if word.kind == "function" or f.head == "declare"]
        return f"({form.head} {' '.join(map(str, heading))} ...)"
    nodes = _assignment(word) if word.kind == "global" else (form,)
    written = text[nodes[0].start : nodes[-1].end].rstrip()
    return f"{written}   {_comment_after(form, nodes[-1].end)}".rstrip()


def _assignment(word: Word) -> tuple[Node, ...]:
    items = word.place.form.items
    at = bisect_left(items, word.node.start, key=lambda item: item.start)
    return items[at : at + 3]


def _comment_after(form: Node, end: int) -> str:
    found = _COMMENT_AFTER.match(form.source.text, end)
    return found[1] if found else ""


class Entry(NamedTuple):
    name: Node
    kind: str  # That of a `Word`.
    comment: str
    form: Node
    children: list["Entry"]


def outline(source: Source) -> list[Entry]:
    entries: list[Entry] = []
    for form in loose_forms(source):
        if form.kind == "defmessage-handler" and len(form.items) > 2 and form.items[2].text:
            entries.append(Entry(form.items[2], "function", form.items[1].text, form, []))
        for word in words_of(form, ()):
            if word.use == "define":
                comment = printable(shortened(comment_of(word), 200))
                entry = Entry(word.node, word.kind, comment, word.place.form, [])
                (entries[-1].children if word.kind == "slot" else entries).append(entry)
    return entries
