"""Find the rules that fired on a `(not ...)` which a rule of the same salience then made false."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import structs

from expert.engine.outcome import FactRecord, Step
from expert.engine.probes import PatternProbe
from expert.explain.data import Miss
from expert.explain.patterns import nearest
from expert.explain.trace import Trace
from expert.language.syntax.constructs import bare

_MOST_FIRINGS_TRIED = 30  # For each rule.
_MOST_SUSPECTS = 3  # For each condition.


class _Suspect(NamedTuple):
    """A firing, one of its negations, and the later facts that may have matched it."""

    step: Step
    condition: int
    records: list[FactRecord]


def fired_too_early(trace: Trace) -> list[Miss]:
    suspects = [each for rule in trace.steps_by_rule for each in _suspects(trace, rule)]
    probes = [PatternProbe(step.rule, index, step.bindings) for step, index, _ in suspects]
    found: dict[int, Miss] = {}
    for suspect, answer in zip(suspects, trace.rules.probe(trace.outcome, probes) or ()):
        matched = [trace.record_at(m.facts[0][1], m.moment) for m in answer.matches]
        for record in suspect.records:
            if any(record is each for each in matched):
                found.setdefault(suspect.step.rule, _miss(trace, suspect, record))
    return list(found.values())


def _suspects(trace: Trace, number: int) -> Iterator[_Suspect]:
    construct = trace.program.numbered_rules[number]
    rule = construct.rule
    if not rule or rule.salience is None or trace.program.is_ours(construct.node):
        return
    for index, condition in enumerate(rule.conditions):
        if condition.node.kind != "not" or condition.is_compound:
            continue
        pattern = condition.inner[0].node
        records = trace.visible(construct.module, bare(pattern.head))
        by_peers = [each for each in records if _is_by_a_peer(trace, each, number)]
        left = _MOST_SUSPECTS
        for step in trace.steps_by_rule[number][:_MOST_FIRINGS_TRIED] if by_peers else ():
            if not left or not (later := [each for each in by_peers if each.start > step.number]):
                break
            near = nearest(pattern, later, [step.bindings])
            first = min(near.records, key=lambda each: each.start)
            if not near.distance and not _follows_from(trace, first.start, step):
                left -= 1
                yield _Suspect(step, index, [r for r in near.records if r.start == first.start])


def _is_by_a_peer(trace: Trace, record: FactRecord, number: int) -> bool:
    if not record.made_by:
        return False
    own = trace.program.numbered_rules[number]
    other = trace.rule_of(record.made_by)
    assert own.rule and other.rule
    is_level = other.module == own.module and other.rule.salience == own.rule.salience
    return is_level and other is not own


def _follows_from(trace: Trace, number: int, first: Step) -> bool:
    """Whether a firing needed an earlier one, and so could not have gone before it."""
    pending = [number]
    seen = {number}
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


def _miss(trace: Trace, suspect: _Suspect, record: FactRecord) -> Miss:
    construct = trace.rule_of(suspect.step)
    rule = construct.rule
    assert rule
    condition = rule.conditions[suspect.condition]
    other = trace.rule_of(record.start).name
    reason = (
        f"it fired on {condition}, and {other} then {trace.verb_of(record)} {record.fact}; "
        f"both have salience {rule.salience}, so give {rule.name} a lower one to make it wait"
    )
    return structs.replace(Miss(*trace.event(construct), reason), line=condition.node.line)
