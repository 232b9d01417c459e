"""Find the module of each construct, and what it calls, asserts and matches.

A form counts as a call unless it stands where CLIPS takes data. The safety check relies on that.
Editors walk the loose reader's forms in the same way.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from expert.language.batch import COMMAND
from expert.language.builtins import BY_NAME
from expert.language.syntax.constructs import (
    ROUTINES,
    Rule,
    Template,
    bare,
    body_of,
    name_of,
    parameters_of,
    terms,
)
from expert.language.syntax.tree import Node
from expert.language.syntax.values import constant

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
_GIVES_ONE_FIELD = set(
    "+ - * / div mod abs min max integer random read str-cat sym-cat nth$".split()
)
_SLOT_OVERRIDES = {"modify", "duplicate"} | {
    f"{active}{verb}-instance"
    for active in ("", "active-")
    for verb in ("make", "initialize", "modify", "duplicate", "message-modify", "message-duplicate")
}


class Modules:
    """The modules of some constructs, which must come in the order in which they are written."""

    def __init__(self, forms: Iterable[Node]) -> None:
        self.of: dict[Node, str] = {}
        self._imports: dict[str, list[tuple[str, tuple[Node, ...]]]] = defaultdict(list)
        self._exports: dict[str, list[tuple[Node, ...]]] = defaultdict(list)
        module = "MAIN"
        for form in forms:
            self.of[form] = module = _named_module(form) or module
            if form.kind == "defmodule":
                for port in form.forms():
                    if port.head == "export":
                        self._exports[module].append(port.arguments)
                    elif port.head == "import" and port.arguments:
                        self._imports[module].append((port.items[1].text, port.items[2:]))

    def visible(self, module: str, kind: str, name: str) -> list[str]:
        """The modules in which `module` looks for a construct, starting with itself."""
        found = [module]
        for each in found:
            for origin, items in self._imports.get(each, ()):
                exported = any(_passes(port, kind, name) for port in self._exports.get(origin, ()))
                if origin not in found and exported and _passes(items, kind, name):
                    found.append(origin)
        return found

    def imported_by(self, module: str) -> set[str]:
        """The modules that `module` imports from, directly or through others."""
        found = [module]
        for each in found:
            found += {origin for origin, _ in self._imports.get(each, ())}.difference(found)
        return set(found[1:])


def _named_module(form: Node) -> str:
    """A construct that names a module makes it the current one."""
    if len(form.items) < 2 or form.items[1].kind != "symbol" or form.kind == "command":
        return ""
    name = form.items[1].text
    if form.kind in ("defmodule", "defglobal"):
        return name
    return name.partition("::")[0] if "::" in name else ""


def _passes(port: tuple[Node, ...], kind: str, name: str) -> bool:
    words = [item.text for item in port]
    named = words[:1] == [kind] and ("?ALL" in words or name in words[1:])
    return words == ["?ALL"] or named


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

    def is_one_field(self, value: Node) -> bool:
        """Whether an expression surely is. A parameter or a global may hold a multifield."""
        if value.variable:
            return value.variable in self.single_field_variables
        return _gives_one_field(value)

    @cached_property
    def single_field_variables(self) -> set[str]:
        """The variables of a rule to which no pattern and no `bind` may give a multifield."""
        if not self.rule:
            return set()
        words = [term for use in self.patterns for term in terms(use.node) if term.variable]
        bindings = [(word.variable, word.kind == "variable") for word in words]
        for call in self.calls:
            if call.head == "bind" and call.arguments and call.items[1].variable:
                is_single = len(call.arguments) == 2 and _gives_one_field(call.items[2])
                bindings.append((call.items[1].variable, is_single))
        multifields = {name for name, is_single in bindings if not is_single}
        return {name for name, _ in bindings} - multifields

    @property
    def relations(self) -> set[str]:
        return {use.relation for use in self.patterns + self.asserts} | set(self.queried)


def _gives_one_field(value: Node) -> bool:
    return constant(value) is not None or value.head in _GIVES_ONE_FIELD


def analyse(nodes: Iterable[Node], modules: Modules) -> list[Construct]:
    walker = _Walker(modules)
    return [walker.walk(node) for node in nodes]


class _Walker:
    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self.templates: dict[tuple[str, str], Template] = {}

    def walk(self, node: Node) -> Construct:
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
        elif node.kind in ROUTINES:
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
        head = node.head
        arguments = node.arguments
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
