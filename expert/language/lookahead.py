"""Find the `after-NAME` facts that a program reads, and what it takes to derive them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from expert.language.effects import changed_relations
from expert.language.program import LookAhead, Program
from expert.language.shortcuts import may_change, needed_relations
from expert.language.syntax.constructs import Template, bare, constraints, slot_forms
from expert.language.syntax.tree import Node, Source
from expert.language.usage import Construct
from expert.support.diagnostics import Diagnostic

PREFIX = "after-"
RENAMED = {"move": "next-move"}  # The slot `move` names the candidate.


def relations_ahead(program: Program) -> dict[str, str]:
    """Map each `after-NAME` to its NAME. A name that the program or its host defines is its own."""
    host = program.host
    names = sorted(name for name in program.read if name.startswith(PREFIX))
    if not (names and host and host.looks_ahead):
        return {}
    asserted = {use.relation for each in program.constructs for use in each.asserts}
    with_slots = {u.relation for c in program.constructs for u in c.patterns if slot_forms(u.node)}
    found = {}
    for name in names:
        relation = name.removeprefix(PREFIX)
        is_ordered = name not in with_slots and (relation in asserted or host.asserts is None)
        is_own = name in program.templates or name in asserted
        is_known = relation in program.templates or is_ordered
        if is_known and not is_own and not relation.startswith(PREFIX):
            found[name] = relation
    return found


def without_a_later_position(program: Program) -> Iterator[Diagnostic]:
    """The patterns that look ahead, under a bridge that cannot. They would never match.

    A bridge may be given an `after-` fact of its own, so the pattern must fit a known relation.
    """
    host = program.host
    if not host or host.looks_ahead or host.is_program or not host.fits_any_template:
        return
    uses = [use for each in program.constructs for use in each.patterns + each.asserts]
    sizes = {(use.relation, len(constraints(use.node))) for use in uses}
    asserted = {use.relation for each in program.constructs for use in each.asserts}
    for name, node in ((use.relation, use.node) for use in uses):
        relation = name.removeprefix(PREFIX)
        if name == relation or name in asserted or name in program.templates:
            continue
        has_slots = relation in program.templates and bool(slot_forms(node))
        if has_slots or (relation, len(constraints(node)) - 1) in sizes:
            message = f"these rules look ahead at {relation}, which this host cannot do"
            hint = "give a Bridge the function after=, which serve does not have"
            yield node.source.fault(node.start, node.end, "look-ahead", message, hint)


def templates_ahead(program: Program, relations: Mapping[str, str]) -> Source:
    """Each has the slots of the template that it is named after, and `move` before them."""
    candidate = program.host_templates.get("candidate")
    move = "multislot" if candidate and candidate.slots["move"].multi else "slot"
    source = Source(
        "<look-ahead>",
        "\n".join(
            f'(deftemplate {name} "The fact {relation}, as it would be after this move."'
            f" ({move} move) {' '.join(_slots(template))})"
            for name, relation in relations.items()
            if (template := program.templates.get(relation))
        ),
    )
    source.includes = []
    return source


def _slots(template: Template) -> Iterator[str]:
    """A default that runs code is left out, because a copy must not run it again."""
    for slot in template.node.forms():
        kind = slot.head
        name = slot.items[1].text
        facets = (
            str(facet)
            for facet in slot.forms()
            if not facet.forms() and not any(w.kind == "global" for w in facet.walk())
            if "?NONE" not in str(facet)
        )
        yield f"({kind} {RENAMED.get(name, name)} {' '.join(facets)})"


def plan(program: Program, relations: Mapping[str, str]) -> LookAhead:
    wanted = set(relations.values())
    runs_rules = may_change(program, wanted)
    read = needed_relations(program, wanted, votes=False) if runs_rules else wanted
    return LookAhead(relations, frozenset(read), _rules_behind(program, wanted), runs_rules)


def matched_slots(program: Program, but_for: Collection[str]) -> dict[str, tuple[str, ...]]:
    """By NAME, the slots that the patterns of `after-NAME` match, if nothing else can read one."""
    if not (program.shortcuts and program.look_ahead):
        return {}
    seen_whole = {*but_for, *program.memory}
    matched: dict[str, set[str]] = defaultdict(set)
    for each in program.constructs:
        conditions = each.rule.all_conditions() if each.rule else ()
        seen_whole.update(bare(c.node.head) for c in conditions if c.address)
        seen_whole.update(map(bare, each.queried))
        for use in each.patterns:
            matched[use.relation].update(slot.head for slot in slot_forms(use.node))
    return {
        relation: tuple(slot for slot in template.slots if RENAMED.get(slot, slot) in matched[name])
        for name, relation in program.look_ahead.relations.items()
        if name not in seen_whole and len(program.owners.get(relation, ())) == 1
        if (template := program.templates.get(relation))
    }


def too_deep(program: Program) -> Iterator[tuple[Construct, Node]]:
    """The patterns that would have to look ahead from a position that is itself a move ahead."""
    if not (plan := program.look_ahead):
        return
    for rule in (each for each in program.rules if each in plan.deriving):
        yield from ((rule, use.node) for use in rule.patterns if use.relation in plan.relations)


def _rules_behind(program: Program, relations: Iterable[str]) -> set[Construct]:
    """The rules that plainly derive these relations, or what those rules read, and so on."""
    writers = defaultdict(list)
    for rule in program.rules:
        for name in {name for each in program.reach(rule) for name in _derives(each)}:
            writers[name].append(rule)
    found: set[Construct] = set()
    pending = list(relations)
    while pending:
        for rule in writers.pop(pending.pop(), ()):
            found.add(rule)
            pending += (name for each in program.reach(rule) for name in _reads(each))
    return found


def _reads(construct: Construct) -> Iterator[str]:
    yield from (use.relation for use in construct.patterns)
    yield from construct.queried
    for node in construct.node.walk():
        if node.kind == "global":
            yield node.text.removeprefix("$")


def _derives(construct: Construct) -> Iterator[str]:
    """What a construct plainly writes. Setting a priority derives nothing."""
    yield from (use.relation for use in construct.asserts)
    for call in construct.calls:
        only_scores = call.head == "modify" and call.forms() == call.forms("chosen")
        if call.head in ("retract", "modify", "duplicate") and not only_scores:
            yield from changed_relations(construct, call)
        elif call.head == "bind" and call.arguments and call.items[1].kind == "global":
            yield call.items[1].text
