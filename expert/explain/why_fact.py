"""Say why a fact holds, or what kept it away."""

from collections.abc import Sequence

from msgspec import structs

from expert.engine.outcome import FactRecord
from expert.explain.data import (
    FactAnswer,
    Firing,
    Miss,
    chain_behind,
)
from expert.explain.patterns import fits, read_pattern
from expert.explain.trace import RecordedStage, Trace
from expert.explain.why_not import could_have_asserted, ending
from expert.language.syntax.constructs import bare
from expert.language.syntax.tree import Node
from expert.support.text import listed

_MOST_NAMED = 5  # Facts, or rules.


def about_fact(text: str, stages: Sequence[RecordedStage], fired: Sequence[Firing]) -> FactAnswer:
    """The chain behind the facts that fit a pattern, or else what kept them away."""
    traces = {stage.trace: stage.firings_before for stage in stages if stage.trace}
    pattern = read_pattern(text, [trace.program for trace in traces])
    found = [
        (trace, record)
        for trace in traces
        for record in trace.history.get(bare(pattern.head), ())
        if fits(pattern, record)
    ]
    if not found:
        return _never_asserted(pattern, list(traces))
    standing = [(trace, record) for trace, record in found if not record.ended_by]
    shown = standing or found[-_MOST_NAMED:]
    sentences = [_origin(trace, record) for trace, record in shown[:_MOST_NAMED]]
    if len(shown) > _MOST_NAMED:
        sentences.append(f"There are {len(shown) - _MOST_NAMED:,} more such facts.")
    makers = (traces[trace] + record.made_by for trace, record in shown if record.made_by)
    return FactAnswer(
        pattern=str(pattern),
        holds=bool(standing),
        verdict=" ".join(sentences),
        chain=chain_behind(makers, fired, into_earlier_moves=True),
        obstacles=tuple(_removal(trace, record) for trace, record in shown if record.ended_by),
    )


def _never_asserted(pattern: Node, traces: Sequence[Trace]) -> FactAnswer:
    misses = tuple(miss for trace in traces for miss in could_have_asserted(trace, pattern))
    rules = list(dict.fromkeys(each.rule for each in misses if not each.needed_for))
    who = f"though {listed(rules[:_MOST_NAMED])}" if rules else "and no rule"
    verdict = f"It was never asserted, {who} could have done so."
    return FactAnswer(
        pattern=str(pattern), holds=False, verdict=verdict, chain=(), obstacles=misses
    )


def _origin(trace: Trace, record: FactRecord) -> str:
    if record.made_by:
        phrase = f"{trace.rule_of(record.made_by).name} asserted {record.fact}"
    else:
        phrase = f"{record.fact} was given"
    if record.ended_by:
        phrase += f", but {trace.rule_of(record.ended_by).name} {ending(trace, record)} it"
    return f"{phrase}."


def _removal(trace: Trace, record: FactRecord) -> Miss:
    assert record.ended_by
    firing = trace.fired[record.ended_by - 1]
    return Miss(
        rule=firing.rule,
        file=firing.file,
        line=firing.line,
        comment=firing.comment,
        library=firing.library,
        reason=f"it {ending(trace, record)} {record.fact}, in firing {firing.number}",
    )


def behind_question(fired: Sequence[Firing]) -> tuple[Firing, ...]:
    """For a run that stopped at a question: the firing that asks, and those behind its facts."""
    if not fired:
        return ()
    asking = structs.replace(
        fired[-1],
        votes=(),
        changes=(),
        globals_set=(),
        commands=("ask this question",),
        output="",
        halted=False,
    )
    return chain_behind([asking.number], [*fired[:-1], asking], into_earlier_moves=True)
