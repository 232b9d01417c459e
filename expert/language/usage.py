"""Find what each construct calls, asserts and matches.

A form counts as a call unless it stands where CLIPS takes data. The safety check relies on that.
"""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from expert.language.batch import COMMAND
from expert.language.builtins import BY_NAME
from expert.language.modules import Modules
from expert.language.syntax.constructs import (
    Rule,
    Template,
    bare,
    body_of,
    name_of,
    parameters_of,
    terms,
)
from expert.language.syntax.tree import Node

QUERIES = {
    f"{prefix}{subject}{suffix}"
    for subject in ("fact", "instance")
    for prefix, suffix in (
        ("any-", "p"),
        ("find-", ""),
        ("find-all-", "s"),
        ("do-for-", ""),
        ("do-for-all-", "s"),
        ("delayed-do-for-all-", "s"),
    )
}
_SLOT_OVERRIDES = {"modify", "duplicate"} | {
    f"{active}{verb}-instance"
    for active in ("", "active-")
    for verb in ("make", "initialize", "modify", "duplicate", "message-modify", "message-duplicate")
}


class FactUse(NamedTuple):
    """A pattern or an asserted fact, with the template that CLIPS would find for it."""

    node: Node
    template: Template | None

    @property
    def relation(self) -> str:
        return bare(self.node.head)


class Construct:
    def __init__(self, node: Node, module: str) -> None:
        self.node = node
        self.kind = node.kind
        self.name = name_of(node)
        self.module = module
        self.rule = Rule(node) if node.kind == "defrule" else None
        self.calls: list[Node] = []
        self.headless: list[Node] = []  # forms that stand where a call does, but name no function
        self.asserts: list[FactUse] = []
        self.patterns: list[FactUse] = []
        self.queried: list[str] = []

    @property
    def is_command(self) -> bool:
        """Whether it is the function that stands for a command of a batch file."""
        return self.name.startswith(COMMAND)

    @cached_property
    def called(self) -> set[str]:
        """Directly, or by a literal name."""
        named = (call.items[1] for call in self.calls if call.head in BY_NAME and call.arguments)
        return {bare(call.head) for call in self.calls} | {bare(name.text) for name in named}

    def calls_in(self, node: Node) -> list[Node]:
        calls = self._calls_in_order
        first, end = (
            bisect_left(calls, at, key=lambda c: c.start) for at in (node.start, node.end)
        )
        return calls[first:end]

    @cached_property
    def _calls_in_order(self) -> list[Node]:
        return sorted(self.calls, key=lambda call: call.start)

    @cached_property
    def rebound(self) -> set[str]:
        """The variables that some `bind` sets."""
        return {c.items[1].variable for c in self.calls if c.head == "bind" and c.arguments}

    @property
    def relations(self) -> set[str]:
        return {use.relation for use in self.patterns + self.asserts} | set(self.queried)


def analyse(nodes: Iterable[Node], modules: Modules) -> list[Construct]:
    reader = _Reader(modules)
    return [reader.read(node) for node in nodes]


class _Reader:
    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self.templates: dict[tuple[str, str], Template] = {}

    def read(self, node: Node) -> Construct:
        self.module = self.modules.of[node]
        self.found = found = Construct(node, self.module)
        if found.rule:
            self._rule(found.rule)
        elif node.kind in ("deftemplate", "defclass"):
            for slot in node.forms():
                self._slots(slot.forms())
            if node.kind == "deftemplate":
                self.templates[self.module, found.name] = Template(node)
        elif node.kind == "deffacts":
            self._facts(node.forms())
        elif node.kind == "definstances":
            for instance in node.forms():
                self._overrides(instance.items)
        elif node.kind == "command":
            self._call(node)
        elif node.kind == "defglobal":
            self._expressions(node.items)
        elif node.kind in ("deffunction", "defmethod", "defmessage-handler"):
            self._slots(parameters_of(node))
            self._expressions(body_of(node))
        return found

    def _template(self, name: str) -> Template | None:
        for module in self.modules.visible(self.module, "deftemplate", bare(name)):
            if template := self.templates.get((module, bare(name))):
                return template
        return None

    def _rule(self, rule: Rule) -> None:
        if rule.declaration:
            self._slots(rule.declaration.forms())
        for condition in rule.all_conditions():
            node = condition.node
            if node.kind == "pattern":
                if node.head != "object":
                    self.found.patterns.append(FactUse(node, self._template(node.head)))
                self._expressions(terms(node))
            elif node.kind == "test":
                self._expressions(node.arguments)
        self._expressions(rule.actions)

    def _facts(self, facts: Iterable[Node]) -> None:
        for node in facts:
            template = self._template(node.head)
            self.found.asserts.append(FactUse(node, template))
            if template:
                self._slots(node.arguments)
            else:
                self._expressions(node.items)

    def _slots(self, slots: Iterable[Node]) -> None:
        for slot in slots:
            self._expressions(slot.items)

    def _overrides(self, items: tuple[Node, ...]) -> None:
        """`NAME of CLASS (slot ...)...`, where the name and the class may be calls."""
        keywords = [index for index, item in enumerate(items[:2]) if item.text in ("of", "to")]
        first_slot = keywords[-1] + 2 if keywords else 1
        self._expressions(items[:first_slot])
        self._slots(items[first_slot:])

    def _expressions(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if node.is_form:
                self._call(node)

    def _call(self, node: Node) -> None:
        head, arguments = node.head, node.arguments
        if head:
            self.found.calls.append(node)
        else:
            self.found.headless.append(node)
        if head == "assert":
            self._facts(node.forms())
        elif head in _SLOT_OVERRIDES:
            self._overrides(arguments)
        elif head in QUERIES and arguments:
            for member in arguments[0].items:
                self.found.queried += [bare(name.text) for name in member.arguments]
            self._slots(arguments[0].items)
            self._expressions(arguments[1:])
        elif head == "with-open-file" and arguments:
            self._slots(arguments[:1])
            self._expressions(arguments[1:])
        elif head == "switch":
            self._expressions(arguments[:1])
            self._slots(arguments[1:])
        else:
            self._expressions(node.items)
