"""Recognise common slips in rules, where the general checks would name the wrong cause."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from expert.language.builtins import JESS
from expert.language.lint.findings import (
    Replacement,
    fault,
    undeclared_slots,
    user_constructs,
    warning,
)
from expert.language.program import Program
from expert.language.syntax.constructs import (
    CONDITIONS,
    bound_by,
    is_call_at,
    shape_hint,
    slot_forms,
)
from expert.language.syntax.tree import Node
from expert.language.usage import QUERIES, Construct, FactUse
from expert.support.diagnostics import Diagnostic, Fix
from expert.support.text import listed, nearest

# A diagnostic, and the node within which all other diagnostics are its consequences.
Mistake = tuple[Diagnostic, Node]
COMPARISONS = {"=", "<>", "!=", "<", ">", "<=", ">=", "eq", "neq"}
_ARITHMETIC = {"+", "-", "*", "/", "div", "mod", "**"}
_KEYWORDS = [*CONDITIONS, "declare"]


def mistakes(program: Program) -> Iterator[Mistake]:
    relations = {name for name in program.owners if not program.is_function(name)}
    asserted = {use.relation for each in program.constructs for use in each.asserts}
    for each in user_constructs(program):
        yield from _split_variables(each)
        yield from _closed_too_early(program, each, asserted)
        for use in each.patterns:
            yield from _in_pattern(program, each, use)
        yield from _arrows_in_actions(each)
        slots = undeclared_slots(program, each)
        for call in (call for call in each.calls if call not in slots):
            if call.head in relations:
                yield _fact_as_call(program, each, call)
            yield from _special_syntax(each, call)
        yield from _slot_of_variable(each)


def _rewrite(
    within: Construct, node: Node, message: str, text: str, start: int | None = None
) -> Diagnostic:
    """An error whose remedy is to write `text` in place of the node, or from `start` to its end."""
    fix = Fix(node.start if start is None else start, node.end, text)
    return fault(within, node, "syntax", message, f"write {text}").with_fix(fix)


def _in_pattern(program: Program, rule: Construct, use: FactUse) -> Iterator[Mistake]:
    node = use.node
    words = [str(item) for item in node.items]
    if words[1:2] == ["<-"]:
        message = f"{words[0]} <- (...) takes no parentheses around it"
        yield _rewrite(rule, node, message, " ".join(words)), rule.node
    elif node.head.startswith("?") and len(words) == 3 and words[1] in COMPARISONS:
        message = "a comparison is a call in a test, and begins with its operator"
        is_text = node.items[2].kind in ("symbol", "string")  # = and <> compare only numbers.
        operator = {"=": "eq", "<>": "neq", "!=": "neq"}.get(words[1]) if is_text else None
        text = f"(test ({operator or words[1]} {words[0]} {words[2]}))"
        yield _rewrite(rule, node, message, text), node
    elif node.head in CONDITIONS:
        message = f"<- binds the fact of one pattern, and cannot bind ({node.head} ...)"
        hint = "write the same variable and <- before each pattern inside it"
        yield (
            fault(rule, node.items[0], "syntax", message, hint if node.head == "or" else ""),
            rule.node,
        )
    elif node.head in ("accumulate", "unique") and slot_forms(node) and not use.template:
        message = f"{node.head} is Jess's, and CLIPS lacks it"
        yield fault(rule, node.items[0], "syntax", message, JESS[node.head]), rule.node
    elif use.template and any(item.text.startswith("{") for item in node.items):
        message = "a test in { } is Jess's, and CLIPS lacks it"
        hint = "write (slot ?x&:(> ?x 1))"
        yield fault(rule, node, "syntax", message, hint), node
    elif node.head.startswith("?"):
        message = "a pattern begins with the name of its relation, not with a variable"
        yield fault(rule, node.items[0], "syntax", message), node
    elif use.template:
        for slot in node.forms():
            declared = use.template.slots.get(slot.head)
            if declared:
                yield from _in_fields(program, rule, slot, is_single=not declared.multi)
    elif node.head in ("bind", "if") and any(item.variable for item in node.walk()):
        message = f"{node.head} is an action, so it belongs after =>"
        hint = "a condition binds a variable by matching it, and compares with (test ...)"
        found = fault(rule, node.items[0], "call-as-pattern", message, hint)
        yield found if slot_forms(node) else found.as_warning(), node
    elif keyword := _misspelt_keyword(program, node):
        name = node.items[0]
        message = f"{name} is no kind of condition"
        meant = Replacement(f"did you mean {keyword}?", keyword)
        yield fault(rule, name, "syntax", message, meant), rule.node
    elif not program.is_function(node.head) and not _has_slots(program, node):
        yield from _in_fields(program, rule, node, is_single=False)


def _has_slots(program: Program, pattern: Node) -> bool:
    """Whether a pattern without a template was meant to have one."""
    forms = slot_forms(pattern)
    is_all_slots = len(forms) == len(pattern.arguments)
    return is_all_slots and not all(form.head in COMPARISONS | _ARITHMETIC for form in forms)


def _misspelt_keyword(program: Program, node: Node) -> str | None:
    """`(forrall (box ...) ...)` has the form of a template's pattern, but its slots are not."""
    inner = node.forms()
    if not inner or len(inner) < len(node.arguments) or node.head in program.templates:
        return None
    keyword = nearest(node.head, _KEYWORDS)
    if keyword == "test":
        return keyword if len(inner) == 1 and program.is_function(inner[0].head) else None
    if keyword == "declare":
        return keyword if node.head != keyword and inner[0].head == "salience" else None
    return keyword if any(_may_be_a_condition(program, each) for each in inner) else None


def _may_be_a_condition(program: Program, form: Node) -> bool:
    """`(square ?s)` cannot be one if square is a template, so there it is a slot."""
    if form.head in program.templates:
        return len(form.forms()) == len(form.arguments)
    return form.head in program.owners or form.head in CONDITIONS


def _split_variables(construct: Construct) -> Iterator[Mistake]:
    """Find a ? at the end of a line, whose name stands on the next."""
    if not re.search(
        r"\?[ \t\r]*\n", construct.node.source.text[construct.node.start : construct.node.end]
    ):
        return
    nodes = list(construct.node.walk())
    calls = set(construct.calls)
    variables = {node.variable for node in nodes}
    uses = (use for use in construct.patterns if use.template)
    singles = {
        form
        for use in uses
        for form in use.node.forms()
        if use.template and (slot := use.template.slots.get(form.head)) and not slot.multi
    }
    for form in nodes:
        for mark, name in pairwise(form.items):
            is_split = mark.kind == "wildcard" and name.kind == "symbol" and name.line > mark.line
            is_wrong = form in singles or form in calls
            if is_split and (is_wrong or f"?{name}" in variables):
                message = f"{mark} and {name} are one variable, split by a line break"
                yield (
                    _rewrite(construct, name, message, f"{mark}{name}", mark.start),
                    construct.node,
                )


def _closed_too_early(
    program: Program, construct: Construct, asserted: set[str]
) -> Iterator[Mistake]:
    """Find patterns that nothing asserts, and that are slots of the template before them."""
    if program.host and program.host.asserts is None:  # It may assert facts of any name.
        return
    for index, use in enumerate(construct.patterns):
        if not use.template:
            continue
        slots = use.template.slots.keys() - {form.head for form in use.node.forms()}
        slots -= {name for name in slots if name in asserted or name in program.templates}
        stray: list[FactUse] = []
        following = index + 1
        while (
            following < len(construct.patterns) and construct.patterns[following].relation in slots
        ):
            stray.append(construct.patterns[following])
            following += 1
        names = listed([each.relation for each in stray] or [""])
        for each in stray:
            message = f"({use.relation}) is closed too early, and {names} should be among its slots"
            hint = f"move its ) to after {stray[-1].node}"
            yield warning(construct, use.node, "never-asserted", message, hint), each.node


def _in_fields(program: Program, rule: Construct, form: Node, is_single: bool) -> Iterator[Mistake]:
    """Find a comparison in an ordered pattern or a slot that is not written as `?x&:(...)`."""
    items = form.items
    for index, item in enumerate(items[1:], 1):
        before = items[index - 1]
        if item.is_form and not is_call_at(items, index):
            if item.head == "test":
                message = "a test cannot stand inside a pattern"
                hint = "close the pattern before it"
                yield fault(rule, item, "syntax", message, hint), form
            elif program.is_function(item.head):
                yield _bare_call(rule, items[1:index], item), form
            return
        if item.text == ":" and before.variable and before.text[0] != "$":
            call = items[index + 1] if index + 1 < len(items) else item
            if before.variable in (node.variable for node in call.walk()):
                message = f"without &, :(...) matches another field after {before}"
                found = _rewrite(rule, call, message, f"{before}&:{call}", before.start)
                yield found if is_single else found.as_warning(), form
                return
        if is_single and item.text in COMPARISONS - {"="} and index == len(items) - 2:
            variable = before.text if before.variable else f"?{form.head}"
            text = f"({form.head} {variable}&:({item} {variable} {items[-1]}))"
            yield _rewrite(rule, form, "a comparison in a pattern is written ?x&:(...)", text), form
            return


def _bare_call(rule: Construct, earlier: tuple[Node, ...], call: Node) -> Diagnostic:
    joined = earlier[:-1] if earlier and earlier[-1].text == "&" else earlier
    variable = joined[-1].text.removesuffix(":") if joined and joined[-1].variable else ""
    used = [node.variable for node in call.walk()]
    if variable and variable in used and call.head not in _ARITHMETIC:
        message = f"a condition on {variable} is joined to it with &:"
        return _rewrite(rule, call, message, f"{variable}&:{call}", joined[-1].start)
    if call.head in COMPARISONS and len(call.arguments) == 1:
        text = f"?value&:({call.head} ?value {call.items[1]})"
        return _rewrite(rule, call, "a comparison in a pattern needs a variable", text)
    if call.head in COMPARISONS or call.head.endswith("p"):
        hint = f"write (test {call}) after the pattern"
        return fault(rule, call, "syntax", "a call cannot stand by itself in a pattern", hint)
    return _rewrite(rule, call, "a computed value in a pattern needs = before it", f"={call}")


def _arrows_in_actions(construct: Construct) -> Iterator[Mistake]:
    """Find `?f <- (assert ...)` and `?x = 1` among actions."""
    if construct.kind == "defglobal":
        return
    actions = construct.rule.actions if construct.rule else construct.node.items
    bodies = [call.items for call in construct.calls if call.head in ("if", "while", "progn")]
    for items in (actions, *bodies):
        for variable, arrow, value in zip(items, items[1:], items[2:]):
            if variable.variable and arrow.text in ("<-", "=", ":="):
                message = (
                    "<- belongs before =>" if arrow.text == "<-" else "CLIPS assigns with bind"
                )
                found = fault(
                    construct, arrow, "syntax", message, f"write (bind {variable} {value})"
                )
                fix = Fix(variable.start, value.end, f"(bind {variable} {value})")
                yield found.with_fix(fix), construct.node


def _fact_as_call(program: Program, construct: Construct, call: Node) -> Mistake:
    rule = construct.rule
    name = call.head
    kind = "a template" if name in program.templates else "a relation"
    if rule and rule.is_action(call):
        message = f"{name} is {kind}, and an action must be a call"
        return _rewrite(construct, call, message, f"(assert {call})"), call
    message = f"{name} is {kind}, and a pattern cannot stand inside a call"
    hint = f"match it as a condition, ?{name} <- {call}, and use ?{name} here"
    if not rule:
        hint = f"look for it with a query, such as (find-fact ((?f {name})) ...)"
    return fault(construct, call.items[0], "syntax", message, hint), call


def _special_syntax(construct: Construct, call: Node) -> Iterator[Mistake]:
    head = call.head
    items = call.arguments
    if head in ("loop-for-count", "progn$") and len(items) > 1 and items[0].variable:
        bounds = [items[1], *(item for item in items[2:3] if item.kind == "integer")]
        if head == "progn$":
            bounds = bounds[:1]
        if _first_uses(construct)[items[0].variable] is items[0]:  # Else it is a bound count.
            text = f"({' '.join(map(str, [items[0], *bounds]))})"
            message = f"{head} takes its variable and range in parentheses"
            yield _rewrite(construct, bounds[-1], message, text, items[0].start), call
    elif head == "foreach" and items and len(items[0].items) == 2 and items[0].items[0].variable:
        text = " ".join(map(str, items[0].items))
        yield _rewrite(construct, items[0], "foreach takes no parentheses here", text), call
    elif head in QUERIES and items and items[0].items and items[0].items[0].variable:
        message = f"{head} takes a list of (?variable NAME) pairs"
        yield _rewrite(construct, items[0], message, f"({items[0]})"), call
    elif head == "if" and (len(items) < 2 or items[1].text != "then"):
        message = "then must follow the condition"
        yield fault(construct, call.items[0], "syntax", message, shape_hint(head)), call
    elif head == "if" and (branch := next(iter(call.forms("else")), None)):
        text = " ".join(map(str, branch.items))
        yield _rewrite(construct, branch, "else takes no parentheses", text), branch


@lru_cache(1)
def _first_uses(construct: Construct) -> dict[str, Node]:
    return {node.variable: node for node in reversed(list(construct.node.walk()))}


def _slot_of_variable(construct: Construct) -> Iterator[Mistake]:
    """Find `?job.state` and `?job:state`, where ?job is the address of a pattern's fact."""
    if not (rule := construct.rule):
        return
    addresses = {each.address: each.node for each in rule.all_conditions() if each.address}
    if not addresses:
        return
    bound = {*bound_by(rule.conditions), *construct.rebound}
    queries = (call.items[1] for call in construct.calls if call.head in QUERIES and call.arguments)
    queried = {node.variable for members in queries for node in members.walk()}
    for node in construct.node.walk():
        variable, _, slot = node.variable.replace(":", ".").partition(".")
        if (
            slot
            and variable in addresses
            and node.variable not in bound
            and variable not in queried
        ):
            is_object = addresses[variable].head == "object"
            text = (
                f"(send {variable} get-{slot})"
                if is_object
                else f"(fact-slot-value {variable} {slot})"
            )
            hint = f"match ({slot} ?{slot}) in the pattern of {variable}, or write {text}"
            found = fault(construct, node, "syntax", f"CLIPS has no {node}", hint)
            yield found.with_fix(Fix(node.start, node.end, text)), node
