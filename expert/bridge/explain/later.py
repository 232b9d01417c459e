"""Find the rules that could have made a fact, here or in the position after a move."""

from collections.abc import Iterator
from itertools import takewhile

from expert.bridge.explain.targets import Target
from expert.bridge.explain.trace import Trace
from expert.bridge.outcome import Bindings
from expert.bridge.probe import Probe
from expert.language.effects import changed_relations
from expert.language.lookahead import RENAMED
from expert.language.syntax.constructs import bare, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Value, constant
from expert.language.usage import Construct

Place = str | int  # The name of a slot, or the number of a field.


def wanted_after(pattern: Node, match: Bindings) -> tuple[Value | None, dict[Place, Value]]:
    """The move that an `after-` pattern asks about, and the other values that it fixes."""
    values = wanted_values(pattern, match)
    move = values.pop("move", values.pop(0, None))
    names = {renamed: own for own, renamed in RENAMED.items()}
    return move, {p - 1 if isinstance(p, int) else names.get(p, p): v for p, v in values.items()}


def wanted_values(pattern: Node, match: Bindings) -> dict[Place, Value]:
    """The values that a pattern fixes."""
    slots = {form.head: constraints(form) for form in slot_forms(pattern)}
    groups: dict[Place, list[Node]] = {name: own[0] for name, own in slots.items() if len(own) == 1}
    for number, group in enumerate(() if slots else constraints(pattern)):
        if group[0].text.startswith("$"):
            break
        groups[number] = group
    return {
        place: value
        for place, (first, *rest) in groups.items()
        if (not rest or rest[0].text == "&")
        and (value := match.get(first.variable, constant(first))) is not None
    }


def probes_for(later: Trace, relation: str, wanted: dict[Place, Value]) -> Iterator[Probe]:
    """One for each rule that may assert such a fact. It selects the matches in which it would."""
    program = later.program
    for number, rule in enumerate(program.numbered_rules):
        for within in program.reach(rule):
            facts = [use.node for use in within.asserts if bare(use.node.head) == relation]
            facts += _changes_to(within, relation, wanted)
            targets = (_target(fact, wanted, within is rule, within.rebound) for fact in facts)
            if target := next(filter(None, targets), None):
                yield Probe(number, target)
                break


def _changes_to(construct: Construct, relation: str, wanted: dict[Place, Value]) -> Iterator[Node]:
    """Each `modify` or `duplicate` of such a fact that sets one of the wanted slots."""
    for call in construct.calls:
        is_change = call.head in ("modify", "duplicate") and any(
            f.head in wanted for f in call.forms()
        )
        if is_change and relation in changed_relations(construct, call):
            yield call


def _target(
    fact: Node, wanted: dict[Place, Value], in_rule: bool, rebound: set[str]
) -> Target | None:
    single = takewhile(lambda word: not word.text.startswith("$"), fact.arguments)
    words: dict[Place, Node] = dict(enumerate(single))
    words |= {s.head: s.items[1] for s in fact.forms() if len(s.items) == 2}
    known = [
        (word.variable if in_rule and word.variable not in rebound else "", constant(word), value)
        for place, value in wanted.items()
        if (word := words.get(place))
    ]
    target = Target([each[:2] for each in known], [tuple(each[2] for each in known)], {})
    return target if target({}) else None
