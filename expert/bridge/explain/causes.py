"""Find out why one condition of a rule failed, from the history of the facts."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from expert.bridge.explain.nearest import Nearest, nearest, type_clashes
from expert.bridge.explain.trace import Trace
from expert.bridge.outcome import Bindings, FactRecord, Step
from expert.bridge.probe import WITNESS
from expert.language.effects import Effects
from expert.language.syntax.constructs import NEGATIONS, Condition, bare
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Fact, Instance, constant, looks_like, with_type, written
from expert.language.usage import Construct
from expert.support.text import listed


class Cause(NamedTuple):
    reason: str
    match: Bindings
    facts: Sequence[FactRecord] = ()
    step: int | None = None  # The firing that made the condition fail, if one did.


class Description(NamedTuple):
    text: str
    without_address: str
    variables: set[str]
    first_pattern: Node | None
    has_calls: bool


@lru_cache(1000)
def describe(condition: Condition) -> Description:
    patterns = (each.node for each in condition.walk() if each.node.kind == "pattern")
    nodes = list(condition.node.walk())
    has_calls = any(node.text in (":", "=") or node.kind == "global" for node in nodes)
    variables = {node.variable for node in nodes}
    return Description(
        str(condition), str(condition.node), variables, next(patterns, None), has_calls
    )


def records_for(trace: Trace, rule: Construct, pattern: Node) -> list[FactRecord]:
    """The facts of a pattern's relation that the rule's module could see at some time."""
    records = trace.history.get(bare(pattern.head), [])
    if trace.earlier:
        records = [each for each in records if not each.ended_by or each.ended_by > trace.earlier]
    if not records or not records[0].module:
        return records
    owner = trace.program.owner(rule.module, bare(pattern.head))
    return [record for record in records if record.module == owner]


def cause_of(trace: Trace, rule: Construct, index: int, matches: list[Bindings]) -> Cause:
    """`matches` are those of the conditions before the one with this index."""
    assert rule.rule
    condition = rule.rule.conditions[index]
    node, (_, text, _, pattern, _) = condition.node, describe(condition)
    records = records_for(trace, rule, pattern) if pattern else []
    near = nearest(pattern, records, matches) if pattern and records else None
    if node.kind == "pattern":
        if not near:
            return Cause(f"nothing matches {text}: {_absence(trace, rule, node)}", {})
        return _near_miss(trace, rule, index, near)
    match, facts = (near.match, near.records) if near else (matches[-1], [])
    if node.kind == "not" and near and condition.inner[0].node.kind == "pattern":
        facts = sorted(facts, key=lambda record: record.ended_by is not None)
        is_sure = not near.distance and (len(facts) == 1 or not describe(condition).has_calls)
        if not is_sure or not (step := facts[0].made_by):
            return Cause(f"{text} fails", match, facts)
        maker = trace.rule_of(step)
        is_flag = not facts[0].fact.values and not trace.program.is_library(maker)
        if is_flag and maker.rule and (maker.rule.salience or 0) > (rule.rule.salience or 0):
            return Cause(
                f"{text} fails: {maker.name}, of higher salience, had already decided",
                match,
                facts,
            )
        return Cause(f"{text} fails: {maker.name} asserted one", match, facts, step)
    if node.kind in (*NEGATIONS, "or"):
        return Cause(f"{text} fails", match, facts)
    return Cause(f"{text} is false{_clash_in_test(node, matches[-1])}", matches[-1])


def counterexample_cause(trace: Trace, rule: Construct, index: int, witness: Bindings) -> Cause:
    """For a `forall` or a `(not (and ...))`, the facts for which it fails."""
    assert rule.rule
    condition = rule.rule.conditions[index]
    facts = [v for name, v in witness.items() if name.startswith(WITNESS) and isinstance(v, Fact)]
    records = [
        record
        for fact in facts
        for record in [r for r in trace.history.get(fact.relation, ()) if r.fact == fact][-1:]
    ]
    reason = f"{describe(condition).without_address} fails"
    if facts:
        reason += f" for {listed(map(str, facts))}"
    examples, required = condition.counterexample()
    absent = required or [each.inner[0] for each in examples if each.node.kind == "not"]
    if len(absent) == 1 and absent[0].node.kind == "pattern":
        reason += f": there is no {filled(absent[0].node, witness)}"
    step = max((record.made_by or 0 for record in records), default=0)
    return Cause(reason, witness, records, step or None)


def filled(pattern: Node, match: Bindings) -> str:
    def rewrite(form: Node, parts: list[str]) -> str | None:
        is_plain = all(item.kind != "connective" for item in form.items)
        values = (
            written(match[i.variable]) if i.variable in match else part
            for i, part in zip(form.items, parts)
        )
        return f"({' '.join(values)})" if is_plain else None

    return pattern.written(rewrite)


def stale_cause(trace: Trace, rule: Construct, index: int, match: Bindings) -> Cause:
    """For a condition that would have held later in the run, if CLIPS evaluated it again."""
    assert rule.rule
    condition = rule.rule.conditions[index]
    inputs = Effects(trace.program).changing_inputs(rule, condition.node)
    changes = (change for step in reversed(trace.steps) for change in _changes(trace, step))
    change = next(
        (words for name, words in changes if name in inputs), "a rule changed what it reads"
    )
    text = describe(condition).without_address
    return Cause(f"{text} ran before {change}, and CLIPS does not run it again", match)


def _changes(trace: Trace, step: Step) -> list[tuple[str, str]]:
    """The name of each global and relation that a step changed, with words for the change."""
    rule = trace.rule_of(step).name
    found = [(name, f"{rule} set {name}") for name, _ in step.globals_set]
    for before, after in step.changes:
        if record := after or before:
            verb = "changed" if before and after else "asserted" if after else "retracted"
            found.append((record.fact.relation, f"{rule} {verb} {record.fact}"))
    return found


def _absence(trace: Trace, rule: Construct, pattern: Node) -> str:
    name = bare(pattern.head)
    if hidden := [each for each in trace.history.get(name, ()) if each.module]:
        return (
            f"{hidden[0].fact} is in the module {hidden[0].module}, "
            f"and {rule.module} does not import {name} from it"
        )
    return "there is no instance" if name == "object" else f"there is no {name} fact"


def _near_miss(trace: Trace, rule: Construct, index: int, near: Nearest) -> Cause:
    assert rule.rule
    condition = rule.rule.conditions[index]
    reason, fact = f"nothing matches {describe(condition).without_address}", near.records[0].fact
    if not near.distance and not describe(condition).has_calls:
        return _never_together(trace, rule, index, near)
    if 0 < near.distance < 1 and (clashes := type_clashes(condition.node, fact, near.match)):
        pairs = (f"{with_type(has)}, but {with_type(wanted)}" for has, wanted in clashes)
        return Cause(
            f"{reason}: in {fact}, {listed(dict.fromkeys(pairs))}", near.match, near.records
        )
    if isinstance(fact, Instance):  # Of an object's versions, the last is the one to show.
        records = sorted(near.records, key=lambda record: record.ended_by is not None)
        return Cause(reason, near.match, records)
    return Cause(reason, near.match, near.records)


def _never_together(trace: Trace, rule: Construct, index: int, near: Nearest) -> Cause:
    """A fact fits the pattern, but it did not exist while the earlier conditions held."""
    assert rule.rule
    record = near.records[-1]
    for earlier in rule.rule.conditions[:index]:
        records = records_for(trace, rule, earlier.node) if earlier.node.kind == "pattern" else []
        other = nearest(earlier.node, records, [near.match]) if records else None
        if not other or other.distance:
            continue
        for gone, later in ((near.records, other.records), (other.records, near.records)):
            ends = [each.ended_by for each in gone]
            if all(ends) and max(filter(None, ends)) <= min(each.made_by or 0 for each in later):
                last = max(gone, key=lambda each: each.ended_by or 0)
                return Cause(
                    f"{ended(trace, last)} before {later[0].fact} existed", near.match, [record]
                )
    if record.ended_by:
        return Cause(
            f"{ended(trace, record)} before the other conditions held", near.match, [record]
        )
    return Cause(
        f"{record.fact} came when the earlier conditions no longer held", near.match, [record]
    )


def ended(trace: Trace, record: FactRecord) -> str:
    """Words for the firing that retracted or changed a fact."""
    assert record.ended_by
    step = trace.steps[record.ended_by - 1]
    was_changed = any(before is record and after for before, after in step.changes)
    return f"{trace.rule_of(step).name} {'changed' if was_changed else 'retracted'} {record.fact}"


def _clash_in_test(test: Node, match: Bindings) -> str:
    for call in (node for node in test.walk() if node.head == "eq" and len(node.items) == 3):
        one, other = (match.get(word.variable, constant(word)) for word in call.arguments)
        if one is not None and other is not None and looks_like(one, other):
            return f": {with_type(one)}, but {with_type(other)}"
    return ""
