"""Find the variables and the fields that surely hold one of the present moves.

A game may number its moves, and a number that equals a move may as well be a count.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from expert.language.builtins import HIDDEN_ASSERTS
from expert.language.program import Program
from expert.language.syntax.constructs import bare, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.usage import Construct
from expert.language.verbs import VERBS

Field = tuple[str, str | int]  # A relation, and the name of a slot or the number of a field.


class MoveValues(NamedTuple):
    """Where one rule meets moves."""

    variables: frozenset[str] = frozenset()
    fields: frozenset[Field] = frozenset()
    reads_numbers: bool = False  # It compares a move with a constant, or computes with one.


@lru_cache(maxsize=8)
def move_values(program: Program) -> dict[tuple[str, str], MoveValues]:
    """By the file and the name of each rule."""
    fields = _given_fields(program)
    while more := _derived_fields(program, fields) - fields:
        fields |= more
    found: dict[tuple[str, str], MoveValues] = {}
    for rule in program.rules:
        key = rule.node.source.name, rule.name
        variables = _variables(program, rule, fields)
        if key in found:  # Two modules have a rule of this name.
            variables &= found[key].variables
        found[key] = MoveValues(variables, fields, _reads_numbers(rule, variables, fields))
    return found


def _given_fields(program: Program) -> frozenset[Field]:
    fields: set[Field] = {
        (name, "move")
        for name, template in program.host_templates.items()
        if "move" in template.slots and template.node.source.shipped and program.takes(name)
    }
    for name in program.look_ahead.relations if program.look_ahead else ():
        fields.add((name, "move" if name in program.templates else 0))
    return frozenset(fields)


def _derived_fields(program: Program, known: frozenset[Field]) -> set[Field]:
    """The fields into which the rules put nothing but moves."""
    if not program.called.isdisjoint(HIDDEN_ASSERTS):
        return set()
    written: dict[str, list[set[str | int]]] = defaultdict(list)
    overwritten = set()
    for each in program.constructs:
        variables = _variables(program, each, known)
        for use in each.asserts:
            words = _asserted_words(each, use.node, has_slots=bool(use.template))
            written[use.relation].append({at for at, word in words if word.variable in variables})
        for call in each.calls:
            if call.head in ("modify", "duplicate"):
                changed = _asserted_words(each, call, has_slots=True)
                moves = {at for at, word in changed if word.variable in variables}
                overwritten |= {slot.head for slot in call.forms()} - moves
    return {
        (relation, at)
        for relation, places in written.items()
        if relation not in program.host_templates
        for at in set.intersection(*places) - overwritten
    }


def _asserted_words(
    construct: Construct, fact: Node, has_slots: bool
) -> list[tuple[str | int, Node]]:
    if has_slots:
        return [(slot.head, slot.items[1]) for slot in fact.forms() if len(slot.items) == 2]
    return list(enumerate(takewhile(construct.is_one_field, fact.arguments)))


def _variables(program: Program, rule: Construct, fields: frozenset[Field]) -> frozenset[str]:
    """Those that match such a field, or that a verb gets as the whole move."""
    if not rule.rule:
        return frozenset()
    patterns = (each.node for each in rule.rule.conditions if each.node.kind == "pattern")
    found = {
        terms[0].variable
        for pattern in patterns
        for field, terms in _constrained(pattern)
        if field in fields and (len(terms) == 1 or terms[1].text == "&")
    }
    for call in filter(rule.rule.is_action, rule.calls):
        if call.head in VERBS and program.has_our(call.head):
            words = VERBS[call.head].move_words(call.arguments)
            if len(words) == 1:
                found.add(words[0].variable)
    return frozenset(found - rule.rebound - {""})


def _constrained(pattern: Node) -> Iterator[tuple[Field, list[Node]]]:
    """Each field whose place is certain, with the terms that constrain it."""
    relation = bare(pattern.head)
    if slots := slot_forms(pattern):
        for slot in slots:
            if len(groups := constraints(slot)) == 1:
                yield (relation, slot.head), groups[0]
        return
    single = takewhile(lambda terms: not terms[0].text.startswith("$"), constraints(pattern))
    for index, terms in enumerate(single):
        yield (relation, index), terms


def _reads_numbers(rule: Construct, variables: frozenset[str], fields: frozenset[Field]) -> bool:
    has_constant = any(
        term.kind in ("integer", "float", "symbol", "string")
        for use in rule.patterns
        for field, terms in _constrained(use.node)
        if field in fields or terms[0].variable in variables
        for term in terms
    )
    calls = (call for call in rule.calls if call.head not in VERBS)
    return has_constant or any(w.variable in variables for call in calls for w in call.arguments)
