"""Find the rules that could have derived an `after-NAME` fact in the position after a move."""

from collections.abc import Iterator

from expert.bridge.explain.targets import Target
from expert.bridge.explain.trace import Trace
from expert.bridge.outcome import Bindings
from expert.bridge.probe import Probe
from expert.language.lookahead import RENAMED
from expert.language.syntax.constructs import bare, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Value, constant

Place = str | int  # The name of a slot, or the number of a field.


def wanted_values(pattern: Node, match: Bindings) -> tuple[Value | None, dict[Place, Value]]:
    """The move that an `after-` pattern asks about, and the other values that it fixes."""
    slots = {form.head: constraints(form) for form in slot_forms(pattern)}
    groups: dict[Place, list[Node]] = {name: own[0] for name, own in slots.items() if len(own) == 1}
    for number, group in enumerate(() if slots else constraints(pattern), -1):
        if group[0].text.startswith("$"):
            break
        groups["move" if number < 0 else number] = group
    values = {
        place: value
        for place, (first, *rest) in groups.items()
        if (not rest or rest[0].text == "&")
        and (value := match.get(first.variable, constant(first))) is not None
    }
    return values.pop("move", None), values


def probes_for(later: Trace, relation: str, wanted: dict[Place, Value]) -> Iterator[Probe]:
    """One for each rule that may assert such a fact. It selects the matches in which it would."""
    program = later.program
    for number, rule in enumerate(program.numbered_rules):
        for within in program.reach(rule):
            facts = (use.node for use in within.asserts if bare(use.node.head) == relation)
            targets = (_target(fact, wanted, within is rule, within.rebound) for fact in facts)
            if target := next(filter(None, targets), None):
                yield Probe(number, target)
                break


def _target(
    fact: Node, wanted: dict[Place, Value], in_rule: bool, rebound: set[str]
) -> Target | None:
    words: dict[Place, Node] = dict(enumerate(fact.arguments))
    words |= {RENAMED.get(s.head, s.head): s.items[1] for s in fact.forms() if len(s.items) == 2}
    known = [
        (word.variable if in_rule and word.variable not in rebound else "", constant(word), value)
        for place, value in wanted.items()
        if (word := words.get(place))
    ]
    target = Target([each[:2] for each in known], [tuple(each[2] for each in known)], {})
    return target if target({}) else None
