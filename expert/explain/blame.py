"""Name the rules that decided a move, and those that are to blame for a bad one."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from types import MappingProxyType
from typing import NamedTuple

from expert.engine.outcome import FactRecord, Step
from expert.engine.votes import keys_for
from expert.explain.data import Firing
from expert.explain.record import Record
from expert.explain.trace import RecordedStage, Trace
from expert.language.syntax.values import Key, fields
from expert.language.usage import Construct


class Blame(NamedTuple):
    """The `shares` add up to 1, and the largest comes first."""

    shares: Mapping[Construct, float] = MappingProxyType({})
    main: Construct | None = None
    is_random: bool = False  # Whether the main rule picked with `(random)`.
    kept_by: str = ""  # The setting that let the move be played, though the rules prefer a better.

    @property
    def by_name(self) -> dict[str, float]:
        found: dict[str, float] = defaultdict(float)
        for rule, share in self.shares.items():
            found[rule.name] += share
        return {name: round(share, 3) for name, share in found.items()}


def deciding_rules(record: Record) -> set[Construct]:
    """The rules that chose a played move, or are among the reasons that some rival lost."""
    rows = [(record.ranked_by[r.move], rule) for r in record.rivals for rule in r.rules]
    for stage in record.stages:
        card = stage.scorecard
        names_its_moves = stage.trace is not None and stage.trace.outcome.turn.moves is None
        for move in record.played:
            for_move = card.choosers.get(move) or (card.column(move) if names_its_moves else ())
            rows += ((stage, rule) for rule in for_move)
    return {rule for stage, row in rows if (rule := stage.rule(row))}


def picked_at_random(record: Record) -> bool:
    """Whether `(random)` put a played move above its closest rival."""
    if not any("random" in trace.program.called for trace in filter(None, record.traces)):
        return False
    closest = {r.played: r.move for r in reversed(record.rivals) if r.reason != "tie"}
    return any(blame(record, move, [rival]).is_random for move, rival in closest.items())


def blame(record: Record, move: str, better: Collection[str]) -> Blame:
    """The rules that put a move above the best placed of the better ones, in proportion.

    If a better move was tied with it, they are the rules that lifted it that far. If a better
    one had the higher priority and lost the draw, no rule is to blame.
    """
    kept = [each for each in better if each not in record.dropped_by]
    is_tie = False
    if kept:
        closest = min(kept, key=lambda each: record.lead(move, each))
        if record.lead(move, closest) < 0:
            return Blame(kept_by="temperature" if record.draw.temperature else "margin")
        ranking = record.stage_that_ranks(move, closest)
        is_tie = not ranking
        stages = [ranking] if ranking else [each for each in record.stages if each.trace]
    else:
        stages = [record.dropped_by[each] for each in better]
    stage = max(stages, key=record.stages.index, default=None)
    if not stage or not stage.trace or move not in stage.kept:
        return Blame()
    card = stage.scorecard
    best = max((m for m in better if m in card.chosen), key=card.chosen.__getitem__)
    rival = card.rival(move, best)
    if rival.reason == "proved":
        return _blame_pruning(stage, move, best)
    weights = dict.fromkeys(rival.rules, 1.0)
    if rival.reason == "priority":
        weights = {row: gain for row, gain in card.differences(move, best).items() if gain > 0}
    if is_tie and not weights:
        weights = dict.fromkeys(card.choosers.get(move, ()), 1.0) or {
            row: amount
            for row, amount in card.column(move).items()
            if amount > 0 and any(card.rows[row].get(other, 0) < amount for other in card.chosen)
        }
    # Among weights, each rule is an idea of its own. A lone voter may only carry out another's.
    follows_origins = rival.reason != "priority" or len(card.rows) == 1
    shares: dict[Construct, float] = defaultdict(float)
    main = None
    is_random = False
    for row, weight in weights.items():
        steps = list(_with_origins(stage, row, move if is_tie else stage.subject(rival, row)))
        rules = list(dict.fromkeys(stage.rules[step.rule] for step in steps))
        rules = rules if follows_origins else rules[:1]
        for rule in rules:
            shares[rule] += weight / len(rules)
        if rules and not main:
            main = rules[-1]
            is_random = any(map(stage.trace.is_random, steps))
    whole = sum(shares.values())
    ordered = sorted(shares.items(), key=lambda pair: -pair[1])
    return Blame({rule: share / whole for rule, share in ordered}, main, is_random)


def _blame_pruning(stage: RecordedStage, move: str, better: str) -> Blame:
    """A search can be wrong about a win or a loss only by a move that some rule has pruned."""
    rows = [*stage.lines[move].assumes, *stage.lines[better].assumes]
    rules = list(dict.fromkeys(filter(None, map(stage.rule, rows))))
    return Blame({rule: 1 / len(rules) for rule in rules}, next(iter(rules), None))


def blamed_firings(record: Record, rule: str, move: str, better: Collection[str]) -> list[Firing]:
    """The firings of a rule behind the votes on a move, and then on the best of the better ones."""
    chosen = record.decision.chosen
    best = sorted((each for each in better if each in chosen), key=chosen.__getitem__)[-1:]
    found: dict[tuple[RecordedStage, int], Firing] = {}
    for each, stage in product((move, *best), record.stages):
        for row in stage.scorecard.column(each):
            source, _ = stage.source(row, each)
            fired = source.trace.fired if source.trace and source is not stage else record.fired
            for step in _with_origins(stage, row, each):
                if stage.rules[step.rule].name == rule:
                    found[source, step.number] = fired[source.firings_before + step.number - 1]
    return list(found.values())


def _with_origins(stage: RecordedStage, row: str, move: str) -> Iterator[Step]:
    stage, move = stage.source(row, move)
    assert stage.trace
    keys = keys_for(stage.trace.outcome.turn, move)
    for step in stage.steps(row, move):
        yield from _origins(stage.trace, step, keys)


def _origins(trace: Trace, first: Step, keys: list[Key]) -> Iterator[Step]:
    """Follow the facts that carry the move, and a flag that is all that the first step matched."""
    found = [first]
    seen = {first.number}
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
