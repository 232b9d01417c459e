"""How constructs are written, and structured views of templates, rules and conditions.

The views also take the loose reader's forms, of which any part may be missing.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from expert.language.syntax.tree import Node
from expert.language.syntax.values import constant

CONSTRUCTS = tuple(
    "defrule deftemplate deffacts defglobal deffunction defmodule defgeneric defmethod defclass "
    "definstances defmessage-handler".split()
)
ROUTINES = ("deffunction", "defmethod", "defmessage-handler")
NEGATIONS = ("not", "exists", "forall")
# How each construct and special function is written, for hints.
SHAPES = {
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
    "declare": "(declare (salience NUMBER) (auto-focus TRUE))",
    "if": "(if CONDITION then ACTION... else ACTION...)",
    "while": "(while CONDITION do ACTION...)",
    "switch": "(switch VALUE (case VALUE then ACTION...)... (default ACTION...))",
    "bind": "(bind ?variable VALUE)",
    "assert": "(assert (RELATION VALUE...)...)",
    "modify": "(modify ?fact (SLOT VALUE)...)",
    "duplicate": "(duplicate ?fact (SLOT VALUE)...)",
    "loop-for-count": "(loop-for-count (?variable FIRST LAST) ACTION...)",
    "foreach": "(foreach ?variable MULTIFIELD ACTION...)",
    "progn$": "(progn$ (?variable MULTIFIELD) ACTION...)",
    "make-instance": "(make-instance NAME of CLASS (SLOT VALUE)...)",
    **{
        name: f"({name} ((?fact TEMPLATE)...) CONDITION{' ACTION...' if 'do-' in name else ''})"
        for name in "any-factp find-fact find-all-facts do-for-fact do-for-all-facts".split()
    },
}
# What each kind of condition needs inside it, and how to get there.
CONDITIONS = {
    "forall": ("two conditions or more", "for one, write (exists ...) or (not ...)"),
    "not": ("exactly one condition", "join several with (and ...) or (or ...) inside the not"),
    "test": ("exactly one call", "write (test (> ?x 1)), and join several with (and ...)"),
    **dict.fromkeys(("and", "or", "exists", "logical"), ("one condition or more", "")),
}


def shape_hint(head: str) -> str:
    return f"the shape is {SHAPES[head]}" if head in SHAPES else ""


def name_of(construct: Node) -> str:
    """Return a construct's name without its module, or a defglobal's first variable."""
    kind = "global" if construct.kind == "defglobal" else "symbol"
    return next((bare(item.text) for item in construct.arguments if item.kind == kind), "")


def names_defined_in(broken: Iterable[Node]) -> set[str]:
    """What broken text may define. Its keywords may be misspelt, and its parentheses wrong."""
    words = (bare(node.text) for top in broken for node in top.walk())
    names = set()
    for word, following in pairwise(words):
        if word.lower().startswith("def") and word not in ("defrule", "deffacts"):
            names.add(following)
        if following == "=":
            names.add(word)
    return names - {""}


def bare(name: str) -> str:
    return name.rpartition("::")[2] or name


def body_of(routine: Node) -> tuple[Node, ...]:
    """Return the actions of a function, method or message handler."""
    kinds = [item.kind for item in routine.items]
    return routine.items[kinds.index("parameters") + 1 :] if "parameters" in kinds else ()


def parameters_of(routine: Node) -> tuple[Node, ...]:
    return next((item.items for item in routine.items if item.kind == "parameters"), ())


class Slot(NamedTuple):
    name: str
    multi: bool
    types: frozenset[str]  # This is empty if any type is allowed.
    allowed: tuple[Node, ...]  # This is empty if any value is allowed.


class Template:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.name = name_of(node)
        slots = [_slot(form) for form in node.forms() if len(form.items) > 1]
        self.slots = {slot.name: slot for slot in slots}


def _slot(node: Node) -> Slot:
    types = {item.text for facet in node.forms("type") for item in facet.arguments}
    for group, members in (("NUMBER", {"INTEGER", "FLOAT"}), ("LEXEME", {"SYMBOL", "STRING"})):
        if group in types:
            types = types - {group} | members
    allowed = tuple(
        value
        for facet in node.forms()
        if facet.head.startswith("allowed-") and facet.head != "allowed-classes"
        for value in facet.arguments
    )
    return Slot(
        node.items[1].text,
        node.head.startswith("multi"),
        frozenset(() if "?VARIABLE" in types else types),
        allowed,
    )


class Condition(NamedTuple):
    """A conditional element, and the variable that `<-` binds to its fact."""

    node: Node
    address: str = ""

    def __str__(self) -> str:
        return f"{self.address} <- {self.node}" if self.address else str(self.node)

    @property
    def inner(self) -> list[Condition]:
        return [] if self.node.kind in ("pattern", "test") else conditions(self.node.arguments)

    def walk(self) -> Iterator[Condition]:
        yield self
        for each in self.inner:
            yield from each.walk()

    @property
    def is_compound(self) -> bool:
        """Whether it is a negation of more than one pattern."""
        kind = self.node.kind
        return kind == "forall" or (kind == "not" and self.node.items[-1].kind != "pattern")

    def counterexample(self) -> list[Condition]:
        """Conditions that hold just where this one fails."""
        if self.node.kind == "not":
            return list(_flat(self.inner))
        if self.node.kind == "forall":
            required = self.node.items[2:]
            whole = required[0] if len(required) == 1 else self._around("and", required)
            return [*_flat(self.inner[:1]), Condition(self._around("not", [whole]))]
        return [Condition(self._around("not", [self.node]))]

    def _around(self, kind: str, inner: Sequence[Node]) -> Node:
        place = self.node.source, self.node.start, self.node.end
        return Node(kind, "", (Node("symbol", kind, (), *place), *inner), *place)

    def binds(self) -> list[str]:
        """Return the variables that are bound after this condition, however it matched."""
        if self.node.kind == "pattern":
            names = [node.variable for node in terms(self.node) if node.variable]
            return [self.address, *names] if self.address else names
        if self.node.kind in NEGATIONS or self.node.kind == "test":
            return []
        if self.node.kind == "or":
            first, *others = (each.binds() for each in self.inner)
            return [name for name in first if all(name in other for other in others)]
        return bound_by(self.inner)


def conditions(items: Iterable[Node]) -> list[Condition]:
    found = []
    address = ""
    for item in items:
        if item.is_form:
            found.append(Condition(item, address))
            address = ""
        elif item.variable:
            address = item.variable
    return found


def bound_by(elements: Iterable[Condition]) -> list[str]:
    return list(dict.fromkeys(name for condition in elements for name in condition.binds()))


def is_call_at(items: tuple[Node, ...], index: int) -> bool:
    """Return whether a pattern's item is a call, which means a form after `:` or `=`."""
    return index > 1 and items[index].is_form and items[index - 1].text in (":", "=")


def slot_forms(pattern: Node) -> list[Node]:
    items = pattern.items
    return [item for at, item in enumerate(items) if item.is_form and not is_call_at(items, at)]


def terms(pattern: Node) -> Iterator[Node]:
    """Yield a pattern's words and calls in order, including those inside its slots."""
    for index, item in enumerate(pattern.items[1:], 1):
        if item.is_form and not is_call_at(pattern.items, index):
            yield from terms(item)
        else:
            yield item


def constraints(form: Node) -> list[list[Node]]:
    """Group the terms of a slot or an ordered pattern by the field that they constrain."""
    groups: list[list[Node]] = []
    for index, item in enumerate(form.items[1:], 1):
        joined = item.text in ("&", "|") or form.items[index - 1].kind == "connective"
        if groups and (joined or is_call_at(form.items, index)):
            groups[-1].append(item)
        else:
            groups.append([item])
    return groups


class Rule:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.name = name_of(node)
        items = node.items[2:]
        arrow = [*[item.text for item in items], "=>"].index("=>")
        self.comment = str(constant(items[0])) if items and items[0].kind == "string" else ""
        self.declaration = next((item for item in items if item.kind == "declare"), None)
        self.written_conditions = conditions(
            item for item in items[:arrow] if item.kind != "declare"
        )
        self.conditions = list(_flat(self.written_conditions))
        self.actions = items[arrow + 1 :]

    @property
    def arrow(self) -> Node:
        return self.node.items[-len(self.actions) - 1]

    @cached_property
    def line(self) -> int:
        return self.node.line

    @cached_property
    def salience(self) -> int | None:
        """The rule's salience, or None if it is computed."""
        if self.declaration:
            for form in self.declaration.forms("salience"):
                value = constant(form.items[-1])
                return value if isinstance(value, int) else None
        return 0

    @property
    def has_auto_focus(self) -> bool:
        forms = self.declaration.forms("auto-focus") if self.declaration else ()
        return any(form.items[-1].text == "TRUE" for form in forms)

    def all_conditions(self) -> Iterator[Condition]:
        for condition in self.written_conditions:
            yield from condition.walk()

    def pattern_of(self, address: str) -> Node | None:
        return self._patterns.get(address)

    def is_action(self, call: Node) -> bool:
        """Whether the call stands directly among the actions, and not inside another."""
        return call in self._actions

    @cached_property
    def _actions(self) -> set[Node]:
        return set(self.actions)

    @cached_property
    def _patterns(self) -> dict[str, Node]:
        return {each.address: each.node for each in reversed(list(self.all_conditions()))}


def _flat(elements: Iterable[Condition]) -> Iterator[Condition]:
    for condition in elements:
        if condition.node.kind in ("and", "logical"):
            yield from _flat(condition.inner)
        else:
            yield condition
