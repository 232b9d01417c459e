"""Checks on actions that CLIPS loads without a word, and that go wrong when they run."""

from collections.abc import Iterator
from itertools import islice

from expert.language.effects import Effects
from expert.language.lint.findings import fault, user_constructs, warning
from expert.language.lint.patterns import modifications
from expert.language.program import Program
from expert.language.syntax.constructs import Rule, Template, bare, body_of, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import constant
from expert.language.usage import QUERIES, Construct
from expert.support.diagnostics import Diagnostic, Fix
from expert.support.text import did_you_mean, listed

_HAVE_BODIES = {"if", "while", "progn", "foreach", "progn$", "loop-for-count", *QUERIES}
_MAY_STOP = {"modify", "retract", "halt", "focus", "return", "pop-focus", "clear-focus-stack"}


def query_slots(program: Program) -> Iterator[Diagnostic]:
    for each in user_constructs(program):
        queries = (c for c in each.calls if c.head in QUERIES and "fact" in c.head and c.arguments)
        for query in queries:
            for member in (m for m in query.items[1].items if len(m.items) == 2):
                name, variable = bare(member.items[1].text), member.items[0].variable
                template = program.owners.get(name, {}).get(program.owner(each.module, name))
                for node in query.walk() if template else ():
                    owner, _, slot = node.variable.partition(":")
                    if template and owner == variable and slot and slot not in template.slots:
                        known = [f"{variable}:{own}" for own in template.slots]
                        hint = (
                            did_you_mean(node.text, known)
                            or f"its slots are {listed(template.slots)}"
                        )
                        yield fault(each, node, "unknown-slot", f"{name} has no slot {slot}", hint)


def reads_after_retract(program: Program) -> Iterator[Diagnostic]:
    for each in user_constructs(program):
        for body in _bodies(each) if "retract" in each.called else ():
            gone: set[str] = set()
            for action in body:
                if action.text == "else":
                    gone.clear()
                for node in action.walk() if gone else ():
                    is_read = node.head == "fact-slot-value" and node.arguments
                    owner, _, slot = node.variable.partition(":")
                    variable = node.items[1].variable if is_read else owner if slot else ""
                    if variable in gone:
                        message = f"{node} is read after (retract {variable}), which is an error"
                        hint = "bind the value to a variable first, or retract last"
                        yield warning(each, node, "read-after-retract", message, hint)
                        gone.remove(variable)
                if action.head == "retract":
                    gone |= {item.variable for item in action.arguments} - {"", *each.rebound}


def bare_returns(program: Program) -> Iterator[Diagnostic]:
    for each in user_constructs(program):
        for body in _bodies(each):
            for word, following in zip(body, [*body[1:], None]):
                if word.text in ("return", "break"):
                    has_value = word.text == "return" and following and following.text != "else"
                    last = following if following and has_value else word
                    text = f"({word} {last})" if last is not word else f"({word})"
                    message = f"without parentheses, {word} is only a word, and does nothing"
                    found = warning(each, word, "bare-return", message, f"write {text}")
                    is_sure = last is word or (last is body[-1] or not last.is_form)
                    yield found.with_fix(Fix(word.start, last.end, text)) if is_sure else found


def _bodies(construct: Construct) -> list[tuple[Node, ...]]:
    """Each list of actions that run one after another."""
    own = construct.rule.actions if construct.rule else ()
    if construct.node.kind in ("deffunction", "defmethod", "defmessage-handler"):
        own = body_of(construct.node)
    return [own, *(call.arguments for call in construct.calls if call.head in _HAVE_BODIES)]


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
