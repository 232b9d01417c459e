"""Say why a fact holds, or what kept it away."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from expert.engine.outcome import FactRecord
from expert.explain.causes import Cause, origin, with_follow_ups, with_lapsed_support
from expert.explain.data import FactAnswer, Firing, Miss, chain_behind
from expert.explain.question import matching, read_pattern
from expert.explain.sources import Wanted, sources, wanted_fact
from expert.explain.trace import RecordedStage, Trace
from expert.explain.why_not import Finding, Question, findings
from expert.language.syntax.constructs import bare
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Fact
from expert.support.text import count, listed

_MOST_FACTS_NAMED = 5
_MOST_RULES_NAMED = 3
_MOST_RULES_FOLLOWED = 60


class _Obstacle(NamedTuple):
    stage: RecordedStage
    miss: Miss
    firings: Sequence[int]  # Those of its stage that led to it.


def about_fact(
    text: str, stages: Sequence[RecordedStage], fired: Sequence[Firing], unread: Sequence[Fact]
) -> FactAnswer:
    """The chain behind the facts that match a pattern, or else what kept them away.

    `unread` are the host's facts that were left out, because no rule reads them.
    """
    traces = {stage: stage.trace for stage in stages if stage.trace}
    pattern = read_pattern(text, [trace.program for trace in traces.values()])
    relation = bare(pattern.head)
    records = [(s, record) for s, trace in traces.items() for record in trace.versions(relation)]
    records += ((next(iter(traces)), FactRecord(f, 0)) for f in unread if f.relation == relation)
    found = [records[index] for index in matching(pattern, [each.fact for _, each in records])]
    standing = [each for each in found if not each[1].ended_by and each[1].withdrawn_at is None]
    shown = standing or found[-_MOST_FACTS_NAMED:]
    if found:
        sentences = [_life(traces[stage], each) for stage, each in shown[:_MOST_FACTS_NAMED]]
        if (more := len(standing or found) - len(sentences)) > 0:
            sentences.append(
                f"There {'are' if more > 1 else 'is'} {count(more, 'more such fact')}."
            )
        verdict = " ".join(sentences)
        obstacles = _removals([(stage, each) for stage, each in shown if each.ended_by])
    else:
        obstacles = [each for stage in traces for each in _obstacles(stage, pattern)]
        verdict = _never_made(pattern, [each.miss for each in obstacles])
    makers = (stage.firings_before + each.made_by for stage, each in shown if each.made_by)
    misses = tuple(_renumbered(each, fired) for each in obstacles)
    causes = (number for miss in misses for number in miss.caused_by)
    chain = chain_behind(makers, fired, into_earlier_moves=True)
    behind = chain_behind(causes, fired, into_earlier_moves=True)
    in_chain = {firing.number for firing in chain}
    return FactAnswer(
        pattern=str(pattern),
        holds=bool(standing),
        verdict=verdict,
        chain=chain,
        obstacles=misses,
        behind_obstacles=tuple(each for each in behind if each.number not in in_chain),
    )


def _life(trace: Trace, record: FactRecord) -> str:
    phrase = origin(trace, record)
    if record.ended_by:
        did = "took away its support" if record.lost_support else f"{trace.ending_of(record)} it"
        phrase += f", but {trace.rule_of(record.ended_by).name} {did}"
    elif record.withdrawn_at is not None:
        phrase += ", but a command removed it"
    (cause,) = with_follow_ups(trace, [with_lapsed_support(trace, record, Cause(phrase))])
    return f"{cause.reason}."


def _removals(ended: Sequence[tuple[RecordedStage, FactRecord]]) -> list[_Obstacle]:
    """For each rule that ended such a fact, the last time that it did."""
    by_rule = {}
    for stage, record in ended:
        trace = stage.trace
        assert trace and record.ended_by
        rule = trace.rule_of(record.ended_by)
        miss = Miss(
            *trace.event(rule),
            reason=f"it {trace.ending_of(record)} {record.fact}",
            firing=trace.fired[record.ended_by - 1],
        )
        by_rule[stage, rule] = _Obstacle(stage, miss, [record.ended_by])
    return list(by_rule.values())


def _never_made(pattern: Node, misses: Sequence[Miss]) -> str:
    rules = list(dict.fromkeys(each.rule for each in misses if not each.needed_for))
    never = f"It was never {'made' if pattern.head == 'object' else 'asserted'}"
    if not rules:
        return f"{never}, and no rule could have done so."
    who = listed(rules) if len(rules) <= _MOST_RULES_NAMED else count(len(rules), "rule")
    return f"{never}, though {who} could have done so."


def _obstacles(stage: RecordedStage, pattern: Node) -> Iterator[_Obstacle]:
    """Why each rule that could make such a fact did not, and so on for what those waited for.

    A rule comes once, right after the first that waited for it. The nearest to firing comes first.
    """
    trace = stage.trace
    assert trace
    found: dict[int, Finding] = {}
    followers: dict[int | None, list[int]] = defaultdict(list)
    needs: list[tuple[int | None, Wanted]] = [(None, wanted_fact(pattern, {}))]
    while needs and len(found) < _MOST_RULES_FOLLOWED:
        asked = _questions(trace, needs, found)
        answers = findings(trace, [question for _, question in asked.values()])
        needs = []
        for rule, finding in sorted(zip(asked, answers), key=lambda pair: -pair[1].progress):
            waiting, question = asked[rule]
            if waiting is not None and question.wanted:
                note = _need(found[waiting].miss, question.wanted)
                finding = finding._replace(miss=structs.replace(finding.miss, needed_for=note))
            found[rule] = finding
            followers[waiting].append(rule)
            needs += ((rule, wanted) for wanted in finding.cause.waited_for)
    pending = followers[None][::-1]
    while pending:
        rule = pending.pop()
        yield _Obstacle(stage, found[rule].miss, found[rule].cause.firings)
        pending += reversed(followers[rule])


def _questions(
    trace: Trace, needs: Sequence[tuple[int | None, Wanted]], done: Collection[int]
) -> dict[int, tuple[int | None, Question]]:
    """A rule that could serve several others is asked for the one that has the fewest so far."""
    options: dict[int, list[tuple[int | None, Question]]] = defaultdict(list)
    for waiting, wanted in needs:
        for rule, target in sources(trace.program, wanted):
            if rule not in done:
                options[rule].append((waiting, Question(rule, target, wanted)))
    served: Counter[int | None] = Counter()
    asked = {}
    for rule, own in options.items():
        asked[rule] = min(own, key=lambda option: served[option[0]])
        served[asked[rule][0]] += 1
    return asked


def _need(waiting: Miss, wanted: Wanted) -> str:
    verb = "reads" if wanted.kind == "global" else "needs" if wanted.is_required else "could use"
    return f"{waiting.rule} {verb} {wanted.text}"


def _renumbered(obstacle: _Obstacle, fired: Sequence[Firing]) -> Miss:
    """Its firings get the numbers that they have in the whole decision."""
    before = obstacle.stage.firings_before
    own = obstacle.miss.firing
    return structs.replace(
        obstacle.miss,
        firing=fired[before + own.number - 1] if own else None,
        caused_by=tuple(before + number for number in obstacle.firings),
    )


def behind_question(fired: Sequence[Firing]) -> tuple[Firing, ...]:
    """For a run that stopped at a question: the firing that asks, and those behind its facts."""
    if not fired:
        return ()
    asking = fired[-1].with_only("ask this question")
    return chain_behind([asking.number], [*fired[:-1], asking], into_earlier_moves=True)
