"""Say why a fact holds, or why it does not, and what a run without moves concluded."""

from collections.abc import Iterable, Sequence

from expert.bridge.explain.causes import ended
from expert.bridge.explain.data import Firing, Miss, Statement, WhyNot
from expert.bridge.explain.headline import Headline
from expert.bridge.explain.nearest import nearest
from expert.bridge.explain.stages import RecordedStage
from expert.bridge.explain.trace import Trace
from expert.bridge.explain.whynot import could_have_asserted
from expert.bridge.outcome import FactRecord
from expert.language.program import Program
from expert.language.syntax.constructs import bare, slot_forms, terms
from expert.language.syntax.reader import parse
from expert.language.syntax.tree import Node, Source
from expert.support.errors import UsageError
from expert.support.text import count, listed, shortened, unknown

_MOST_NAMED = 5


def read_pattern(text: str, programs: Sequence[Program]) -> Node:
    """A relation that stands alone matches all its facts."""
    inner = text.strip() if text.lstrip().startswith("(") else f"({text})"
    forms, faults = parse(Source("", f"(defrule question {inner}\n=>)"))
    patterns = forms[0].forms() if len(forms) == 1 and not faults else []
    if (
        len(patterns) != 1
        or patterns[0].kind != "pattern"
        or any(t.is_form for t in terms(patterns[0]))
    ):
        raise UsageError(
            f"{shortened(text)} is not one fact; write it like (fix battery) or (fix ?)"
        )
    pattern, relation = patterns[0], bare(patterns[0].head)
    known = {name for each in programs for name in each.owners}
    is_open = any(
        each.called & {"assert-string", "eval", "build", "load-facts"} for each in programs
    )
    if relation not in known and relation != "object" and not is_open:
        raise UsageError(unknown("relation", relation, sorted(known)))
    if template := next((p.templates[relation] for p in programs if relation in p.templates), None):
        for item in pattern.arguments:
            if item.head not in template.slots:
                raise UsageError(
                    f"{relation}: {unknown('slot', item.head or item.text, template.slots)}"
                )
    elif slot_forms(pattern) and relation != "object" and not is_open:
        raise UsageError(f"{relation} facts have no slots; write their fields in order")
    return pattern


def matching(trace: Trace, pattern: Node) -> list[FactRecord]:
    """Every fact that fitted the pattern at some time."""
    records = trace.history.get(bare(pattern.head), ())
    return [r for r in records if not (pattern.arguments and nearest(pattern, [r], [{}]).distance)]


def about_fact(text: str, stages: Sequence[RecordedStage], fired: Sequence[Firing]) -> WhyNot:
    """One answer serves both questions: the chain behind the fact, or else what kept it away."""
    traces = [(stage.trace, stage.earlier) for stage in stages if stage.trace]
    pattern = read_pattern(text, [trace.program for trace, _ in traces])
    found = [(t, offset, record) for t, offset in traces for record in matching(t, pattern)]
    standing = [each for each in found if not each[2].ended_by]
    shown = standing or found[-_MOST_NAMED:]
    sentences = [_origin(trace, record) for trace, _, record in shown[:_MOST_NAMED]]
    if len(shown) > _MOST_NAMED:
        sentences.append(f"There are {len(shown) - _MOST_NAMED:,} more such facts.")
    chain = behind((r.made_by + offset for _, offset, r in shown if r.made_by), fired)
    missed = [_removal(trace, record) for trace, _, record in shown if record.ended_by]
    if not found:
        missed = [miss for trace, _ in traces for miss in could_have_asserted(trace, pattern)]
        rules = list(dict.fromkeys(each.rule for each in missed if not each.needed_for))
        could = f"{listed(rules[:_MOST_NAMED])} could have" if rules else "no rule could have"
        sentences = [f"It was never asserted, {'though' if rules else 'and'} {could} done so."]
    verdict = " ".join(sentences)
    return WhyNot(
        str(pattern), verdict, chain, (), tuple(missed), is_fact=True, holds=bool(standing)
    )


def behind(numbers: Iterable[int], fired: Sequence[Firing]) -> tuple[Firing, ...]:
    """These firings, then those that made their facts, and so on back to the start."""
    seen = dict.fromkeys(numbers)
    found = [fired[number - 1] for number in seen]
    for firing in found:
        new = [number for number in dict.fromkeys(firing.made_by) if number and number not in seen]
        seen.update(dict.fromkeys(new))
        found += (fired[number - 1] for number in new)
    return tuple(found)


def _origin(trace: Trace, record: FactRecord) -> str:
    maker = trace.rule_of(record.made_by).name if record.made_by else ""
    words = f"{maker} asserted {record.fact}" if maker else f"{record.fact} was given"
    if record.ended_by:
        words += f", but {ended(trace, record).replace(str(record.fact), 'it')}"
    return f"{words}."


def _removal(trace: Trace, record: FactRecord) -> Miss:
    assert record.ended_by
    firing = trace.fired[record.ended_by - 1]
    reason = f"it {ended(trace, record).partition(' ')[2]}, in firing {firing.number}"
    return Miss(firing.rule, firing.file, firing.line, firing.comment, firing.library, reason)


def conclusions(trace: Trace) -> list[FactRecord]:
    """The facts that rules made and left: the host's results, or else those that led no further.

    A rule that only prints a fact does not lead further. The latest comes first.
    """
    records = (record for own in trace.history.values() for record in own)
    left = [each for each in records if each.made_by and not each.ended_by]
    left = [each for each in left if each.fact.relation in trace.rules.setup.results] or left
    used = {
        id(r) for step in trace.steps if any(new for _, new in step.changes) for r in step.facts
    }
    final = [each for each in left if id(each) not in used] or left
    return sorted(final, key=lambda each: -(each.made_by or 0))


def headline_without_moves(trace: Trace) -> Headline:
    found = conclusions(trace)
    if not found:
        fired = f"The run had {count(len(trace.steps), 'firing')}, and left no new fact"
        return Headline((Statement(fired if trace.steps else "No rule fired"),))
    firings = [trace.fired[(each.made_by or 0) - 1] for each in found[:_MOST_NAMED]]
    statements = [
        Statement(f"{'Also' if n else 'Concludes'} {each.fact}, by {firing.rule}", firing.comment)
        for n, (each, firing) in enumerate(zip(found, firings))
    ]
    if len(found) > _MOST_NAMED:
        statements.append(Statement(f"And {count(len(found) - _MOST_NAMED, 'more fact')}"))
    return Headline(tuple(statements), (firings[0].number,))
