"""Find the `after-NAME` facts that a program reads, and the rules that must run to derive them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from expert.language.builtins import HIDDEN_ASSERTS
from expert.language.effects import changed_relations
from expert.language.program import LookAhead, Program
from expert.language.syntax.constructs import Template, bare, slot_forms
from expert.language.syntax.tree import Node, Source
from expert.language.usage import Construct

PREFIX = "after-"
SOURCE_NAME = "<look-ahead>"
RENAMED = {"move": "next-move"}  # The slot `move` names the candidate.
# These stand for what a rule may change besides facts and globals.
_INSTANCES, _FOCUS, _ANY_FACT = "(instances)", "(focus)", "(any fact)"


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


def templates_ahead(program: Program, relations: Mapping[str, str]) -> Source:
    """Each has the slots of the template that it is named after, and `move` before them."""
    candidate = program.host_templates.get("candidate")
    move = "multislot" if candidate and candidate.slots["move"].multi else "slot"
    source = Source(
        SOURCE_NAME,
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
        kind, name = slot.head, slot.items[1].text
        facets = (
            str(facet)
            for facet in slot.forms()
            if not facet.forms() and not any(w.kind == "global" for w in facet.walk())
            if "?NONE" not in str(facet)
        )
        yield f"({kind} {RENAMED.get(name, name)} {' '.join(facets)})"


def plan(program: Program, relations: Mapping[str, str]) -> LookAhead:
    """Follow what each wanted fact depends on, back to the facts that the host gives."""
    writers: dict[str, list[Construct]] = defaultdict(list)
    for rule in program.rules:
        for name in {name for each in program.reach(rule) for name in _writes(each)}:
            writers[name].append(rule)
    needed: set[Construct] = set()
    names = [*relations.values(), _FOCUS, _ANY_FACT]
    seen = set(names)
    for name in names:
        for rule in (each for each in writers.get(name, ()) if each not in needed):
            needed.add(rule)
            more = {name for each in program.reach(rule) for name in _reads(each)} - seen
            seen |= more
            names += more
    asserted = {use.relation for each in program.constructs for use in each.asserts}
    derived = [
        name
        for name in relations.values()
        if name in program.owners and (name in writers or name in asserted or _ANY_FACT in writers)
    ]
    rules = program.with_rules(needed) if derived else None
    read = frozenset({*relations.values(), *(rules.read if rules else ())})
    return LookAhead(relations, derived, rules, read)


def too_deep(ahead: LookAhead) -> Iterator[tuple[Construct, Node]]:
    """The patterns that would have to look ahead from a position that is itself a move ahead."""
    for rule in ahead.program.rules if ahead.program else ():
        yield from ((rule, u.node) for u in rule.patterns if u.relation in ahead.relations)


def _writes(construct: Construct) -> Iterator[str]:
    yield from (use.relation for use in construct.asserts)
    for call in construct.calls:
        only_scores = call.head == "modify" and call.forms() == call.forms("chosen")
        if call.head in ("retract", "modify", "duplicate") and not only_scores:
            yield from changed_relations(construct, call) or [_ANY_FACT]
        elif call.head == "bind" and call.arguments and call.items[1].kind == "global":
            yield call.items[1].text
    if _uses_instances(construct.called):
        yield _INSTANCES
    if "focus" in construct.called:
        yield _FOCUS
    if construct.called & HIDDEN_ASSERTS:
        yield _ANY_FACT


def _reads(construct: Construct) -> Iterator[str]:
    yield from (use.relation for use in construct.patterns)
    yield from construct.queried
    nodes = list(construct.node.walk())
    yield from (node.text.removeprefix("$") for node in nodes if node.kind == "global")
    has_objects = any(node.kind == "pattern" and bare(node.head) == "object" for node in nodes)
    if has_objects or _uses_instances(construct.called):
        yield _INSTANCES


def _uses_instances(called: Collection[str]) -> bool:
    return any(name == "send" or "-instance" in name for name in called)
