"""Find a rule that changes a fact in a way that makes the same rule fire again, for ever."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from expert.language.effects import Effects
from expert.language.lint.findings import user_constructs, warning
from expert.language.lint.patterns import modifications
from expert.language.program import Program
from expert.language.syntax.constructs import Rule, bare, bound_by, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import constant
from expert.language.usage import Construct
from expert.support.diagnostics import Diagnostic

_MAY_STOP = {"modify", "retract", "halt", "focus", "return", "pop-focus", "clear-focus-stack"}
_MAY_STOP |= {"reset", "exit", "undefrule"}
_ARITHMETIC = {"+", "-", "*", "/", "div", "mod", "abs", "min", "max"}


class _Field(NamedTuple):
    """A slot or a field that gets new values."""

    matched: list[list[Node]] | None  # Its constraints, if the pattern names it.
    is_multi: bool
    values: Sequence[Node]


class _Update(NamedTuple):
    """A `modify`, or the `retract` and the `assert` that do the same for an ordered fact."""

    address: str
    calls: tuple[Node, ...]
    fields: list[_Field]


def loops(program: Program) -> Iterator[Diagnostic]:
    effects = Effects(program)
    for each in user_constructs(program):
        rule = each.rule
        update = rule and (_modified(each, rule) or _replaced(each, rule))
        if not (rule and update and _matches_again(each, rule, update)):
            continue
        changes = [_change(each, rule, update, field) for field in update.fields]
        exceptions = [exception for exception in changes if exception is not None]
        if not exceptions or effects.in_conditions(each):
            continue
        if _may_be_stopped(program, each, rule, update):
            continue
        call = update.calls[-1]
        message = f"this {call.head} re-triggers {each.name}, which then fires without end"
        hint = "add a condition that the new value fails"
        if all(exceptions):
            hint = "retract or mark the fact that was counted, so that it matches only once"
        if all(exceptions) and call.head == "modify":  # An `assert` makes a new fact even then.
            message += f" unless {' and '.join(exceptions)}"
        if call.forms("chosen"):
            hint = f"write (prefer {update.address} 1), which cannot loop"
        yield warning(each, call, "modify-loop", message, hint)


def _modified(construct: Construct, rule: Rule) -> _Update | None:
    for call, template in islice(modifications(construct), 1):  # A second one may end the loop.
        address = call.items[1].variable
        pattern = rule.pattern_of(address)
        if pattern and call.head == "modify" and rule.is_action(call):
            matched = {form.head: constraints(form) for form in slot_forms(pattern)}
            fields = [
                _Field(matched.get(form.head), template.slots[form.head].multi, form.arguments)
                for form in call.forms()
                if form.head in template.slots
            ]
            return _Update(address, (call,), fields)
    return None


def _replaced(construct: Construct, rule: Rule) -> _Update | None:
    retract = next((each for each in rule.actions if each.head == "retract"), None)
    if not retract or len(retract.arguments) != 1:
        return None
    address = retract.items[1].variable
    pattern = rule.pattern_of(address or "?")
    facts = [use for use in construct.asserts if pattern and use.relation == bare(pattern.head)]
    if not pattern or len(facts) != 1 or facts[0].template:
        return None
    values = facts[0].node.arguments
    groups = constraints(pattern)
    call = next((each for each in rule.actions if facts[0].node in each.items), None)
    if not call or call.start < retract.start or len(values) != len(groups):
        return None
    is_logical = any(each.node.kind == "logical" for each in rule.written_conditions)
    if is_logical or not all(map(construct.is_one_field, values)):
        return None
    fields = [
        _Field([group], False, [value])
        for group, value in zip(groups, values)
        if not _is_kept(construct, group, value)
    ]
    return _Update(address, (retract, call), fields)


def _is_kept(construct: Construct, group: list[Node], value: Node) -> bool:
    is_same = len(group) == 1 and group[0].text == value.text
    return is_same and value.variable not in construct.rebound


def _matches_again(construct: Construct, rule: Rule, update: _Update) -> bool:
    """Whether the conditions take any new value."""
    pattern = rule.pattern_of(update.address)
    nodes = [node for each in rule.conditions for node in each.node.walk()]
    negated = any(each.node.kind in ("not", "forall") for each in rule.all_conditions())
    other_facts = [use for use in construct.asserts if not pattern or use.node.head != pattern.head]
    if (
        not pattern
        or pattern not in [each.node for each in rule.conditions]
        or sum(use.relation == bare(pattern.head) for use in construct.patterns) > 1
        or any(node.kind == "global" or node.variable == update.address for node in nodes)
        or (negated and other_facts)
    ):
        return False
    on_left = [node.variable for node in nodes] + [each.address for each in rule.conditions]
    for groups, is_multi, values in update.fields:
        if groups is None:
            continue
        if len(groups) != 1 or len(groups[0]) != 1:
            return False
        term = groups[0][0]
        is_free = term.kind == "wildcard" or (term.variable and on_left.count(term.variable) == 1)
        takes_any = is_free and term.text.startswith("$") == is_multi
        keeps_constant = constant(term) is not None and [str(term)] == list(map(str, values))
        if not (takes_any or keeps_constant):
            return False
    return True


def _change(construct: Construct, rule: Rule, update: _Update, field: _Field) -> str | None:
    """The one case in which the field does not change on every firing, such as `?n is 0`.

    It is empty if there is no such case, and None if the field may come to rest.
    """
    values = field.values
    if any(value.head in ("gensym", "gensym*") for value in values):
        return ""
    old = field.matched[0][0].variable if field.matched else ""
    operator = values[0].head if len(values) == 1 else ""
    if operator in ("+", "-", "str-cat", "sym-cat", "create$"):
        values = values[0].arguments
    others = [value for value in values if value.variable != old]
    if not old or old in construct.rebound or not len(values) == len(others) + 1 > 1:
        return None
    if operator not in ("+", "-"):  # It grows.
        is_text = operator.endswith("-cat")
        grows = (constant(v) or (not is_text and construct.is_one_field(v)) for v in others)
        return "" if any(grows) else None
    if len(others) > 1 or (operator == "-" and values[0].variable != old):
        return None
    (step,) = others
    if constant(step) is not None:
        return "" if constant(step) else None
    changing = {each.matched[0][0].variable for each in update.fields if each.matched}
    steady = set(bound_by(rule.conditions)) - changing - construct.rebound
    is_steady = all(
        node.head in _ARITHMETIC if node.is_form else node.variable in steady or constant(node)
        for node in step.walk()
        if constant(node) != 0
    )
    return f"{step} is 0" if is_steady else None


def _may_be_stopped(program: Program, construct: Construct, rule: Rule, update: _Update) -> bool:
    """The rule itself, or another that its changes can activate, may end the loop."""
    calls = (call for each in program.reach(construct) for call in each.calls)
    if any(call.head in _MAY_STOP and call not in update.calls for call in calls):
        return True
    if len(rule.conditions) > 1 and "set-strategy" in program.words:
        return True  # A rule that was waiting may then get its turn, and remove another fact.
    pattern = rule.pattern_of(update.address)
    assert pattern
    changed = {bare(pattern.head), *(use.relation for use in construct.asserts)}
    salience = rule.salience
    return any(
        other is not construct
        and other.rule
        and (salience is None or other.rule.salience is None or other.rule.salience >= salience)
        and not program.is_ours(other.node)
        and (other.called & _MAY_STOP or other.asserts)
        for name in changed
        for other in program.readers.get(name, ())
    )
