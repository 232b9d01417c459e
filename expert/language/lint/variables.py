"""Checks that a variable has a value where it is used."""

from collections.abc import Iterable, Iterator

from expert.language.lint.findings import SpellingHints, fault, user_constructs
from expert.language.program import Program
from expert.language.syntax.constructs import (
    NEGATIONS,
    ROUTINES,
    Condition,
    body_of,
    parameters_of,
    terms,
)
from expert.language.syntax.tree import Node
from expert.language.usage import Construct
from expert.support.diagnostics import Diagnostic


def unbound(program: Program) -> Iterator[Diagnostic]:
    guess, defined = SpellingHints(), _globals(program)
    for each in user_constructs(program):
        bound: set[str] = set()
        if each.rule:
            stray = list(_in_conditions(each.rule.written_conditions, bound))
            stray += _in_actions(each.rule.actions, bound)
        elif each.kind in ROUTINES:
            bound = {node.variable for p in parameters_of(each.node) for node in p.walk()}
            stray = list(_in_actions(body_of(each.node), bound | {"?self", "?current-argument"}))
        else:
            continue
        for node in {node.variable: node for node in reversed(stray)}.values():
            as_global = f"?*{node.variable[1:]}*"
            if as_global in defined:
                hint = f"did you mean {as_global}?"
            else:
                hint = (
                    _enclosed(each, node) or guess(node.variable, sorted(bound)) or "bind it first"
                )
            yield fault(each, node, "unbound-variable", f"{node} has no value here", hint)


def _enclosed(construct: Construct, use: Node) -> str:
    """A hint, if the variable is bound in a condition that does not let it out."""
    for condition in construct.rule.all_conditions() if construct.rule else ():
        node, name = condition.node, use.variable
        is_inside = any(name in each.binds() for each in condition.walk())
        if node.end <= use.start and is_inside and name not in condition.binds():
            if node.kind == "or":
                return f"{name} is bound in only one branch of (or ...), so bind it in each"
            if node.kind in NEGATIONS:
                remedy = "; drop the exists to fire for each match" if node.kind == "exists" else ""
                return (
                    f"{name} is bound inside ({node.kind} ...), and has no value outside it{remedy}"
                )
    return ""


def _in_conditions(conditions: Iterable[Condition], bound: set[str]) -> Iterator[Node]:
    """Yield the unbound variables in the conditions, and add the bound ones to `bound`."""
    for condition in conditions:
        kind = condition.node.kind
        if kind == "test":
            yield from _in_actions(condition.node.arguments, bound)
        elif kind == "pattern":
            yield from _in_pattern(condition, bound)
        elif kind == "or":
            for branch in condition.inner:
                yield from _in_conditions([branch], set(bound))
            bound.update(condition.binds())
        else:
            yield from _in_conditions(condition.inner, set(bound) if kind in NEGATIONS else bound)


def _in_pattern(condition: Condition, bound: set[str]) -> Iterator[Node]:
    bound.add(condition.address)
    connected = False
    for term in terms(condition.node):
        if term.is_form or connected:
            yield from _in_actions([term], bound)
        elif term.variable:
            bound.add(term.variable)
        connected = term.kind == "connective"


def _in_actions(actions: Iterable[Node], bound: set[str]) -> Iterator[Node]:
    nodes = [node for action in actions for node in action.walk()]
    local = set()
    for node in nodes:
        if node.head in ("bind", "foreach") and node.arguments:
            local.add(node.items[1].variable)
        elif node.items:  # (?i 1 10) in a loop, (?f template) in a query
            local.add(node.items[0].variable)
    for node in nodes:
        names = {node.variable, node.variable.partition(":")[0]}
        names.add(node.variable.removesuffix("-index"))
        if node.variable and not names & bound and not names & local:
            yield node


def _globals(program: Program) -> set[str]:
    return {
        item.text
        for each in program.constructs
        if each.kind == "defglobal"
        for item, following in zip(each.node.items, each.node.arguments, strict=False)
        if following.text == "="
    }


def unknown_globals(program: Program) -> Iterator[Diagnostic]:
    guess, defined = SpellingHints(), _globals(program)
    for each in user_constructs(program):
        for node in each.node.walk():
            name = node.text.removeprefix("$")
            if (
                node.kind == "global"
                and name not in defined
                and "::" not in name
                and not program.may_define(name)
            ):
                message = f"there is no global {name}"
                yield fault(each, node, "unknown-global", message, guess(name, defined))
