"""Find a `modify` that surely makes its own rule fire without end."""

from collections.abc import Iterator
from itertools import islice

from expert.language.effects import Effects
from expert.language.lint.facts import modifications
from expert.language.lint.report import user_constructs, warning
from expert.language.program import Program
from expert.language.syntax.constructs import Rule, Template, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import constant
from expert.language.usage import Construct
from expert.support.diagnostics import Diagnostic

_MAY_STOP = {"modify", "retract", "halt", "focus", "return", "pop-focus", "clear-focus-stack"}
_MAY_STOP |= {"reset", "exit", "undefrule"}


def loops(program: Program) -> Iterator[Diagnostic]:
    effects = Effects(program)
    for each in user_constructs(program):
        for call, template in islice(modifications(each), 1):  # A second one may end the loop.
            rule = each.rule
            if (
                rule
                and call.head == "modify"
                and rule.is_action(call)
                and _matches_again(each, rule, call, template)
                and not effects.in_conditions(each)
                and not _may_be_stopped(program, each, call, template.name)
            ):
                message = f"this modify re-triggers {each.name}, which then fires without end"
                hint = "add a condition that the new value fails"
                if call.forms("chosen"):
                    hint = f"write (prefer {call.items[1]} 1), which cannot loop"
                yield warning(each, call, "modify-loop", message, hint)


def _matches_again(construct: Construct, rule: Rule, call: Node, template: Template) -> bool:
    """Whether the fact changes on every firing, and the conditions take any new value."""
    pattern = rule.pattern_of(call.items[1].variable)
    nodes = [node for each in rule.conditions for node in each.node.walk()]
    negated = any(each.node.kind in ("not", "forall") for each in rule.all_conditions())
    if (
        pattern not in [each.node for each in rule.conditions]
        or sum(use.relation == template.name for use in construct.patterns) > 1
        or any(node.kind == "global" or node.variable == call.items[1].variable for node in nodes)
        or (negated and construct.asserts)
    ):
        return False
    assert pattern
    matched = {form.head: constraints(form) for form in slot_forms(pattern)}
    on_left = [node.variable for node in nodes]
    changes = False
    for slot in call.forms():
        groups, old = matched.get(slot.head), ""
        if groups is not None and slot.head in template.slots:
            if len(groups) != 1 or len(groups[0]) != 1:
                return False
            term = groups[0][0]
            takes_any = term.kind == "wildcard" or (
                term.variable and on_left.count(term.variable) == 1
            )
            takes_any = takes_any and term.text.startswith("$") == template.slots[slot.head].multi
            keeps_constant = constant(term) is not None and [str(term)] == list(
                map(str, slot.arguments)
            )
            if not (takes_any or keeps_constant):
                return False
            old = "" if term.variable in construct.rebound else term.variable
        changes = changes or _always_differs(slot.arguments, old)
    return changes


def _always_differs(values: tuple[Node, ...], old: str) -> bool:
    """Whether the new value of a slot surely differs from the old one, which is in `old`."""
    if any(value.head in ("gensym", "gensym*") for value in values):
        return True
    if len(values) == 1 and values[0].head in ("+", "-", "str-cat", "sym-cat", "create$"):
        values = values[0].arguments
        if len(values) != 2:
            return False
    others = [constant(value) for value in values if not old or value.variable != old]
    return len(values) == len(others) + 1 > 1 and all(others)


def _may_be_stopped(program: Program, construct: Construct, call: Node, relation: str) -> bool:
    """The rule itself, or another that its changes can activate, may end the loop."""
    own = (c for each in program.reach(construct) for c in each.calls if c is not call)
    if any(each.head in _MAY_STOP for each in own):
        return True
    changed = {relation, *(use.relation for use in construct.asserts)}
    salience = construct.rule.salience if construct.rule else None
    return any(
        other is not construct
        and other.rule
        and (salience is None or other.rule.salience is None or other.rule.salience >= salience)
        and not program.is_ours(other.node)
        and (other.called & _MAY_STOP or other.asserts)
        for name in changed
        for other in program.readers.get(name, ())
    )
