"""Say what each word of a construct stands for, from the forms around it."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import Literal, NamedTuple

from expert.language.program import ROUTINES
from expert.language.syntax.constructs import bare, is_call_at, name_of
from expert.language.syntax.shapes import CONDITIONS
from expert.language.syntax.tree import Node
from expert.language.usage import QUERIES

Use = Literal["define", "match", "assert", "use"]
_DEFINES = {
    **dict.fromkeys(("deffunction", "defgeneric", "defmethod"), "function"),
    "deftemplate": "relation",
    "defmodule": "module",
    "defclass": "class",
    "defrule": "rule",
    "deffacts": "facts",
    "definstances": "instances",
}
# The role of the forms inside a form of each role, where nothing else decides it.
_INNER_ROLES = {
    "deftemplate": "declaration",
    "defclass": "declaration",
    "declaration": "attribute",
    "deffacts": "fact",
    "defmodule": "port",
    "definstances": "instance",
    "instance": "other",
    "declare": "property",
    "members": "member",
    "parameters": "other",
}


class Place(NamedTuple):
    """A form, and its role: the keyword of a construct, or `pattern`, `slot`, `call` and so on."""

    form: Node
    role: str
    parent: Place | None = None
    relation: str = ""  # of the fact that this form matches, asserts, changes or declares
    use: Use = "use"

    def outwards(self) -> Iterator[Place]:
        place: Place | None = self
        while place:
            yield place
            place = place.parent


class Word(NamedTuple):
    """`kind` is `relation`, `slot`, `value`, `function`, `variable`, `keyword` and so on."""

    node: Node
    kind: str
    use: Use
    place: Place
    relation: str = ""
    slot: str = ""  # A value's slot, or its position in an ordered fact.

    @property
    def name(self) -> str:
        is_variable = self.kind in ("variable", "global")
        return self.node.text.removeprefix("$") if is_variable else bare(self.node.text)

    @property
    def construct(self) -> Node:
        return [*self.place.outwards()][-1].form


def words_of(construct: Node, templates: Container[str]) -> list[Word]:
    """In the order of the text. Only `templates` can tell an asserted slot from a call."""
    reader = _Reader(templates)
    role = "command" if construct.kind == "form" else construct.kind
    relation = name_of(construct) if role == "deftemplate" else ""
    reader.read(Place(construct, role, None, relation))
    return reader.words


class _Reader:
    def __init__(self, templates: Container[str]) -> None:
        self.words: list[Word] = []
        self._templates = templates
        self._facts: dict[str, str] = {}  # The relation of each variable that holds a fact.
        self._is_in_body = False  # past a rule's arrow, or a routine's parameters

    def read(self, place: Place) -> None:
        items = place.form.items
        if place.role == "member" and len(items) > 1:
            self._facts[items[0].text] = bare(items[1].text)
        for index, item in enumerate(items):
            if item.is_form:
                if index > 1 and items[index - 1].text == "<-":
                    self._facts[items[index - 2].text] = bare(item.head)
                self.read(self._inner(place, index))
            elif item.variable:
                self._variable(item, place)
            elif item.kind in ("symbol", "global"):
                self._is_in_body |= place.role == "defrule" and item.text == "=>"
                self.words.append(self._word(place, index))

    def _inner(self, outer: Place, index: int) -> Place:
        items, role = outer.form.items, outer.role
        form, called = items[index], outer.form.head if role in ("call", "command") else ""
        if role == "group" or (role == "defrule" and not self._is_in_body):
            if form.head in ("declare", "test", *CONDITIONS):
                return Place(
                    form, form.head if form.head in ("declare", "test") else "group", outer
                )
            return Place(form, "pattern", outer, bare(form.head), "match")
        if role in ROUTINES and not self._is_in_body:
            self._is_in_body = True
            return Place(form, "parameters", outer)
        if role == "deffacts" or called == "assert":
            return Place(form, "fact", outer, bare(form.head), "assert")
        if (role == "pattern" and not is_call_at(items, index)) or (
            role == "fact" and outer.relation in self._templates
        ):
            return Place(form, "slot", outer, outer.relation, outer.use)
        if called in ("modify", "duplicate") and index > 1:
            return Place(form, "slot", outer, self._facts.get(items[1].text, ""), "assert")
        if called in QUERIES and index == 1:
            return Place(form, "members", outer)
        inner = _INNER_ROLES.get(role, "call")
        return Place(form, inner, outer, outer.relation if inner == "declaration" else "")

    def _variable(self, node: Node, place: Place) -> None:
        """`?fact:slot` is two words."""
        name, colon, slot = node.text.partition(":")
        if not (colon and name in self._facts):
            self.words.append(Word(node, "variable", "use", place, place.relation))
            return
        middle = node.start + len(name)
        variable = Node(node.kind, name, (), node.source, node.start, middle)
        self.words.append(Word(variable, "variable", "use", place))
        if slot:
            part = Node("symbol", slot, (), node.source, middle + 1, node.end)
            self.words.append(Word(part, "slot", "match", place, self._facts[name]))

    def _word(self, place: Place, index: int) -> Word:
        items, role, head = place.form.items, place.role, place.form.head
        node, use = items[index], place.use
        if node.kind == "global":
            is_set = role == "defglobal" and [
                each.text for each in items[index + 1 : index + 2]
            ] == ["="]
            return Word(node, "global", "define" if is_set else "use", place)
        if index == 1 and role in _DEFINES:
            return Word(node, _DEFINES[role], "define", place, place.relation)
        if index == 1 and role == "declaration" and place.relation:
            return Word(node, "slot", "define", place, place.relation)
        if index > 0 and role == "member":
            return Word(node, "relation", "match", place, bare(node.text))
        if (index > 0 and head == "focus") or (index == 1 and (role, head) == ("port", "import")):
            return Word(node, "module", "use", place)
        if index > 0:
            slot = head if role == "slot" else str(index)
            return Word(node, "value", use, place, place.relation, slot)
        kind = {"pattern": "relation", "fact": "relation", "slot": "slot"}.get(role, "keyword")
        kind = "function" if role in ("call", "command") else kind
        return Word(node, kind, use, place, place.relation)
