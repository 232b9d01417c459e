"""Find the rules that fired on a `(not ...)` which a rule of the same salience then made false."""

from collections import Counter
from collections.abc import Iterator

from expert.bridge.explain.causes import describe, records_for
from expert.bridge.explain.data import Miss
from expert.bridge.explain.nearest import nearest
from expert.bridge.explain.trace import Trace
from expert.bridge.outcome import FactRecord, Step
from expert.language.syntax.constructs import Condition

_MOST_FIRINGS_TRIED = 30  # For each rule.


def fired_too_early(trace: Trace) -> Iterator[Miss]:
    """At most one for each rule."""
    tried: Counter[int] = Counter()
    for step in trace.steps[trace.earlier :]:
        tried[step.rule] += 1
        construct = trace.rule_of(step)
        if tried[step.rule] > _MOST_FIRINGS_TRIED or trace.program.is_ours(construct.node):
            continue
        assert construct.rule
        rule = construct.rule
        for condition in rule.conditions:
            if (record := _undoing(trace, step, condition)) and record.made_by:
                other = trace.rule_of(record.made_by).name
                reason = (
                    f"it fired on {condition}, and {other} then asserted {record.fact}; both have "
                    f"salience {rule.salience}, so give {rule.name} a lower one to make it wait"
                )
                place = rule.node.source.name, condition.node.line
                is_library = trace.program.is_library(construct)
                yield Miss(rule.name, *place, rule.comment, is_library, reason)
                tried[step.rule] = _MOST_FIRINGS_TRIED
                break


def _undoing(trace: Trace, step: Step, condition: Condition) -> FactRecord | None:
    """The fact that would have stopped this firing, had a rule of its salience gone first."""
    if condition.node.kind != "not" or describe(condition).has_calls:
        return None
    rule, pattern = trace.rule_of(step), condition.inner[0].node
    if pattern.kind != "pattern":
        return None
    later = [r for r in records_for(trace, rule, pattern) if (r.made_by or 0) >= step.number]
    near = nearest(pattern, later, [step.bindings]) if later else None
    if not near or near.distance:
        return None
    record = near.records[0]
    assert record.made_by and rule.rule
    other = trace.rule_of(record.made_by)
    is_peer = (
        other.rule and other.module == rule.module and other.rule.salience == rule.rule.salience
    )
    if other is rule or not is_peer or rule.rule.salience is None:
        return None
    return None if _follows_from(trace, record.made_by, step) else record


def _follows_from(trace: Trace, number: int, first: Step) -> bool:
    """Whether a firing needed an earlier one, and so could not have gone before it."""
    pending, seen = [number], {number}
    for each in pending:
        step = trace.steps[each - 1]
        makers = {record.made_by for record in step.facts if record.made_by}
        rule = trace.rule_of(step).rule
        negations = (c for c in rule.all_conditions() if c.node.kind == "not") if rule else ()
        absent = {inner.node.head for negation in negations for inner in negation.walk()}
        freed = any(before and before.fact.relation in absent for before, _ in first.changes)
        if first.number in makers or freed:
            return True
        pending += (maker for maker in makers - seen if maker > first.number)
        seen |= makers
    return False
