"""List the constructs of a file."""

from typing import NamedTuple

from expert.language.editor.forms import loose_forms
from expert.language.editor.hover import comment_of
from expert.language.editor.words import words_of
from expert.language.syntax.tree import Node, Source
from expert.support.text import printable, shortened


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
