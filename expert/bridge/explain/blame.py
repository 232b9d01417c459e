"""Name the rules that are responsible for a move."""

from collections.abc import Collection, Iterator

from expert.bridge.explain.trace import Trace
from expert.bridge.outcome import FactRecord, Step
from expert.language.syntax.values import Key, fields


def deciding_steps(trace: Trace, move: str) -> list[Step]:
    """The steps that chose the move, or else favoured it, or else spoke against the others."""
    steps = [step for step in trace.steps if step.votes]
    for_it = [s for s in steps if any(vote.move == move and vote.favours for vote in s.votes)]
    chose = [s for s in for_it if any(v.move == move and v.verb == "choose" for v in s.votes)]
    dropped = trace.outcome.chosen.keys() - set(trace.outcome.keep)
    return chose or for_it or _against(steps, dropped)


def blamed_rules(trace: Trace, move: str, better: Collection[str]) -> set[int]:
    """The numbers of the rules behind a bad move, back to where each one's idea began.

    They favoured the move, or spoke against the better ones.
    """
    steps = [step for step in trace.steps if step.votes]
    for_it = [
        s for s in deciding_steps(trace, move) if any(v.move == move and v.favours for v in s.votes)
    ]
    against = _against(steps, better)
    if for_it and {vote.move for step in against for vote in step.votes} < set(better):
        against = []  # A better move was still there to be played.
    blamed = set()
    for some, moves in ((for_it, [move]), (against, better)):
        keys = [key for key, name in trace.outcome.turn.names.items() if name in moves]
        blamed |= {origin.rule for step in some for origin in _origins(trace, step, keys)}
    return blamed


def _against(steps: list[Step], moves: Collection[str]) -> list[Step]:
    return [s for s in steps if any(vote.move in moves and not vote.favours for vote in s.votes)]


def _origins(trace: Trace, first: Step, keys: list[Key]) -> Iterator[Step]:
    """Follow the facts that carry the move, and a flag that is all that the first step matched."""
    found, seen = [first], {first.number}
    for step in found:
        yield step
        # Under a mapping, the one fact that a rule matches is usually whose turn it is.
        is_relay = step is first and len(step.facts) == 1 and not trace.program.listeners
        for record in step.facts:
            maker = record.made_by or 0
            is_strategy = maker > trace.earlier and not trace.program.is_library(
                trace.rule_of(maker)
            )
            if is_strategy and maker not in seen and (is_relay or _carries(record, keys)):
                seen.add(maker)
                found.append(trace.steps[maker - 1])


def _carries(record: FactRecord, keys: list[Key]) -> bool:
    values = [field for value in record.fact.values for field in fields(value)]
    return any(all(part in values for part in key) for key in keys)
