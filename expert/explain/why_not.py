"""Say why a rule did not fire, at the point where it came closest, or why it fired too early.

CLIPS tells how far a rule matched, in a second run with probes. The history of the facts then tells
why the next condition failed.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from msgspec import structs

from expert.engine.outcome import ADDRESS, WITNESS, Bindings, FactRecord, Matches, Probe, Step
from expert.explain.data import Miss
from expert.explain.patterns import Nearest, filled, nearest, type_clashes
from expert.explain.targets import Target, probes_for, target_of, wanted_after, wanted_values
from expert.explain.trace import Trace
from expert.language.effects import Effects
from expert.language.syntax.constructs import NEGATIONS, Condition, bare, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Fact, Instance, constant, looks_like, plain, with_type
from expert.language.usage import Construct
from expert.support.text import listed

_MOST_NEAREST = 3
_MOST_MISSES = 60
_MOST_FIRINGS_TRIED = 30  # For each rule that may have fired too early.
_NOT_REPEATABLE = "the reason is unknown, because the run could not be repeated to look for it"


class _Cause(NamedTuple):
    """Why one condition failed."""

    reason: str
    match: Bindings
    facts: Sequence[FactRecord] = ()  # The nearest.
    step: int | None = None  # The firing that made the condition fail, if one did.
    named: Sequence[Fact] = ()  # The facts that the reason names.


def misses(traces: Sequence[Trace], move: str | None) -> tuple[tuple[Miss, ...], tuple[Miss, ...]]:
    """The rules that did not fire, and those that could have favoured `move` but did not."""
    not_fired: tuple[Miss, ...] = ()
    would_choose: tuple[Miss, ...] = ()
    for trace in traces:
        program = trace.program
        steps = trace.steps[trace.earlier :]
        loaded = set(program.rules)
        rules = {n: rule for n, rule in enumerate(program.numbered_rules) if rule in loaded}
        fired = {step.rule for step in steps}
        probes = [Probe(number) for number in rules if number not in fired]
        silent = len(probes)
        if move is not None:
            voted = {step.rule for step in steps if any(vote.move == move for vote in step.votes)}
            for number, rule in rules.items():
                if number in voted:
                    continue
                if target := target_of(program, rule, trace.outcome.turn, move):
                    probes.append(Probe(number, target))
        found = _probed(trace, probes)
        not_fired += found[:silent]
        would_choose += found[silent:]
    return not_fired, would_choose


def could_have_asserted(trace: Trace, pattern: Node) -> list[Miss]:
    """Why each rule that may assert such a fact did not, and so on for the facts it waited for."""
    found: list[Miss] = []
    seen: set[tuple[int, str]] = set()
    wanted: list[tuple[Node, Bindings, str]] = [(pattern, {}, "")]
    while wanted and len(found) < _MOST_MISSES:
        asked = []
        for node, match, needed_by in wanted:
            values = wanted_values(node, match)
            for probe in probes_for(trace.program, bare(node.head), values):
                if (key := (probe.rule, f"{node.head} {values}")) not in seen:
                    seen.add(key)
                    asked.append((probe, needed_by and f"{needed_by} needs {filled(node, match)}"))
        wanted = []
        answers = trace.rules.probe(trace.outcome, [probe for probe, _ in asked]) or ()
        for (probe, needed_for), matches in zip_longest(asked, answers):
            probed = _ProbedRule(trace, probe, is_about_fact=True)
            miss = probed.miss(matches)
            if miss.condition or not needed_for or not probed.has_fired:
                found.append(structs.replace(miss, needed_for=needed_for))
                wanted += ((node, match, miss.rule) for node, match in probed.waited_for)
    return found


def _probed(trace: Trace, probes: Sequence[Probe]) -> tuple[Miss, ...]:
    answers = trace.rules.probe(trace.outcome, probes) or ()
    pairs = zip_longest(probes, answers)
    return tuple(_ProbedRule(trace, probe).miss(matches) for probe, matches in pairs)


class _ProbedRule:
    """Turns what a probe found into a `Miss`."""

    def __init__(self, trace: Trace, probe: Probe, is_about_fact: bool = False) -> None:
        self._trace = trace
        self._number = probe.rule
        self._is_about_fact = is_about_fact
        self._tried: Bindings = {}
        self.waited_for: list[tuple[Node, Bindings]] = []  # The patterns that no fact ever fitted.
        self._construct = trace.program.numbered_rules[probe.rule]
        assert self._construct.rule
        self._rule = self._construct.rule
        self._wanted = {}
        if isinstance(probe.relevant, Target):
            self._wanted = probe.relevant.wanted(_kinds(trace, self._construct))
        salience = self._rule.salience
        tier = _deciding_tier(trace)
        self._is_below = salience is not None and tier is not None and salience < tier

    @property
    def has_fired(self) -> bool:
        return any(step.rule == self._number for step in self._trace.steps)

    def miss(self, matches: Matches | None) -> Miss:
        trace = self._trace
        construct = self._construct
        conditions = self._rule.conditions
        if matches and not matches.had_focus:
            return self._miss(f"its module {self._construct.module} never had the focus")
        if not matches or not matches.complete:
            return self._miss(_NOT_REPEATABLE)
        if matches.held < len(conditions):
            tried = [self._wanted | match for match in matches.bindings]
            if matches.stale:
                cause = _stale_cause(trace, construct, matches.held, tried[-1])
            else:
                cause = self._cause(matches, matches.held, tried)
            return self._failed(matches.held, cause)
        match = matches.bindings[-1] if conditions else self._wanted
        if matches.assumed and (matches.lost is None or matches.lost in matches.assumed):
            return self._by_elimination([conditions[index] for index in matches.assumed], match)
        if matches.lost is None:
            if any(trace.rule_of(step) is construct for step in trace.steps[: trace.earlier]):
                return self._miss("it fired for this match at an earlier move of the game")
            aim = "assert this fact" if self._is_about_fact else "name this move"
            reason = self._decider(match)
            reason = reason or f"its actions did not {aim}, or the run ended before it fired"
            return self._miss(f"it matched, but {reason}", bindings=_shown(match))
        record = self._record(matches.lost, match)
        if record and record.ended_by:
            order, _ = self._order(record.ended_by, match)
            reason = f"it matched, but {_ended(trace, record)} first{order}"
            return self._miss(reason, conditions[matches.lost], _shown(match))
        cause = self._cause(matches, matches.lost, [self._wanted | match])
        if cause.step:
            order, named = self._order(cause.step, match)
            cause = cause._replace(reason=cause.reason + order, named=[*cause.named, *named])
        return self._failed(matches.lost, cause)

    def _cause(self, matches: Matches, index: int, tried: list[Bindings]) -> _Cause:
        if matches.witness is not None:
            return _counterexample_cause(self._trace, self._construct, index, matches.witness)
        self._tried = tried[-1] if tried else {}
        return _cause_of(self._trace, self._construct, index, tried)

    def _miss(
        self,
        reason: str,
        condition: Condition | None = None,
        bindings: dict[str, object] | None = None,
        facts: Sequence[FactRecord] = (),
        named: Sequence[Fact] = (),
    ) -> Miss:
        rule = self._rule
        text = _describe(condition).text if condition else ""
        # Facts are told apart by their text, because in Python 1 == 1.0.
        distinct = {str(record.fact): record.fact for record in facts}
        mentions = list(map(str, named))
        if text in mentions:  # It reads as the condition, and not as a fact.
            mentions.remove(text)
        return Miss(
            rule=rule.name,
            file=rule.node.source.name,
            line=condition.node.line if condition else rule.line,
            comment=rule.comment,
            library=self._trace.program.is_library(self._construct),
            reason=reason,
            below_the_deciding_tier=self._is_below,
            condition=text,
            bindings=bindings or {},
            nearest_facts=tuple(distinct.values()),
            names_nearest=next(iter(distinct), None) in mentions,
            derivations=self._trace.derivations(facts),
        )

    def _decider(self, match: Bindings) -> str:
        """The rule that ended the run before this one had its turn, in words."""
        trace = self._trace
        steps = trace.steps
        if steps and steps[-1].halted:
            name = trace.rule_of(steps[-1]).name
            is_answer = trace.is_answer(steps[-1])
            if self._is_below:
                did = "answered" if is_answer else "halted"
                return f"a rule of higher salience had already decided: {name} {did}"
            order, _ = self._order(steps[-1].number, match)
            return f"{name} {'answered' if is_answer else 'halted the run'} first{order}"
        if not (self._is_below or self._rule.salience is None):
            return ""
        for step in steps:
            rule = trace.rule_of(step).rule
            chose = any(vote.chooses for vote in step.votes)
            if chose and rule and rule.salience in (trace.outcome.cutoff_salience, None):
                return f"a rule of higher salience had already decided: {rule.name}"
        return ""

    def _order(self, number: int, match: Bindings) -> tuple[str, list[Fact]]:
        """If a rule of the same salience went first: words for why, and the facts they name."""
        trace = self._trace
        asked_rule = self._rule
        step = trace.steps[number - 1]
        other = trace.rule_of(step)
        is_peer = (
            other.rule
            and asked_rule.salience is not None
            and other.rule.salience == asked_rule.salience
        )
        if not is_peer or other is self._construct or other.module != self._construct.module:
            return "", []
        records = filter(
            None, (self._record(n, match, number) for n in range(len(asked_rule.conditions)))
        )
        mine = max((trace.age[id(record)] for record in records), default=-1)
        newest = max(step.facts, key=lambda record: trace.age[id(record)], default=None)
        both = f"; both have salience {asked_rule.salience}, so"
        if newest and trace.age[id(newest)] > mine and "set-strategy" not in trace.program.called:
            cause = f"the newer fact {newest.fact}, not the file's order"
            return f"{both} {cause}, put {other.name} first", [newest.fact]
        return f"{both} CLIPS's conflict strategy, and no priority, put {other.name} first", []

    def _record(self, index: int, match: Bindings, before: float = math.inf) -> FactRecord | None:
        """The last record of the fact that a match had for one condition."""
        fact = match.get(self._rule.conditions[index].address or f"{ADDRESS}{index}")
        records = self._trace.history.get(fact.relation, ()) if isinstance(fact, Fact) else ()
        return next(
            (r for r in reversed(records) if r.fact == fact and (r.made_by or 0) < before), None
        )

    def _by_elimination(self, assumed: list[Condition], match: Bindings) -> Miss:
        """All the other conditions held, so the cause lies in one that a probe cannot evaluate."""
        if decider := self._decider(match):
            return self._miss(decider)
        which = listed((str(each.node) for each in assumed), "or")
        verb = "is false" if all(each.node.kind == "test" for each in assumed) else "fails"
        used = {node.variable for each in assumed for node in each.node.walk()}
        bindings = {name: value for name, value in match.items() if name in used}
        return self._miss(f"{which} {verb}", assumed[0], _shown(bindings))

    def _failed(self, index: int, cause: _Cause) -> Miss:
        condition = self._rule.conditions[index]
        used = _describe(condition).variables
        bindings = {name: value for name, value in cause.match.items() if name in used}
        facts = cause.facts[:_MOST_NEAREST]
        miss = self._miss(cause.reason, condition, _shown(bindings), facts=facts, named=cause.named)
        if self._is_about_fact:
            match = self._wanted | (cause.match or self._tried)
            for node in _required_patterns(condition):
                records = self._trace.history.get(bare(node.head))
                if not records or nearest(node, records, [match]).distance:
                    self.waited_for.append((node, match))
        return self._with_later_misses(miss, condition.node, self._wanted | cause.match)

    def _with_later_misses(self, miss: Miss, pattern: Node, match: Bindings) -> Miss:
        """Where an `after-` fact is missing, add why no rule derived it in the later position."""
        trace = self._trace
        plan = trace.program.look_ahead
        if not (plan and (relation := plan.relations.get(pattern.head))):
            return miss
        value, wanted = wanted_after(pattern, match)
        move = next(iter(trace.outcome.best), "") if value is None else trace.move_named(value)
        if not (move and (later := trace.later.get(move))):
            return miss
        found = _probed(later, list(probes_for(later.program, relation, wanted)))
        # A rule that has no failed condition fired there, and gave other values.
        return structs.replace(
            miss, after=move, missing_after=tuple(m for m in found if m.condition)
        )


def _required_patterns(condition: Condition) -> list[Node]:
    if condition.node.kind in ("not", "forall"):
        return []
    inner = [node for each in condition.inner for node in _required_patterns(each)]
    return [condition.node] if condition.node.kind == "pattern" else inner


def _kinds(trace: Trace, rule: Construct) -> dict[str, type]:
    """The type of each variable that fills a slot, as far as the facts of the run show it."""
    return {
        slot.items[1].variable: type(records[0].fact.get(slot.head))
        for use in reversed(rule.patterns)
        if (records := trace.history.get(use.relation))
        for slot in slot_forms(use.node)
        if slot.arguments
    }


def _deciding_tier(trace: Trace) -> int | None:
    """The salience below which no rule had a turn."""
    if trace.steps and trace.steps[-1].halted and (rule := trace.rule_of(trace.steps[-1]).rule):
        return rule.salience
    return trace.outcome.cutoff_salience


def _shown(bindings: Bindings) -> dict[str, object]:
    return plain({name: v for name, v in bindings.items() if not name.startswith(ADDRESS)})


# Why one condition failed


class _Description(NamedTuple):
    """What is worked out once for each condition."""

    text: str
    without_address: str
    variables: set[str]
    first_pattern: Node | None
    has_calls: bool


@lru_cache(1000)
def _describe(condition: Condition) -> _Description:
    patterns = (each.node for each in condition.walk() if each.node.kind == "pattern")
    nodes = list(condition.node.walk())
    has_calls = any(node.text in (":", "=") or node.kind == "global" for node in nodes)
    variables = {node.variable for node in nodes}
    return _Description(
        str(condition), str(condition.node), variables, next(patterns, None), has_calls
    )


def _records_for(trace: Trace, rule: Construct, pattern: Node) -> list[FactRecord]:
    """The facts of a pattern's relation that the rule's module could see at some time."""
    records = trace.history.get(bare(pattern.head), [])
    if trace.earlier:
        records = [each for each in records if not each.ended_by or each.ended_by > trace.earlier]
    if not records or not records[0].module:
        return records
    owner = trace.program.owner(rule.module, bare(pattern.head))
    return [record for record in records if record.module == owner]


def _cause_of(trace: Trace, rule: Construct, index: int, matches: list[Bindings]) -> _Cause:
    """`matches` are those of the conditions before the one with this index."""
    assert rule.rule
    condition = rule.rule.conditions[index]
    node = condition.node
    description = _describe(condition)
    text = description.without_address
    pattern = description.first_pattern
    records = _records_for(trace, rule, pattern) if pattern else []
    near = nearest(pattern, records, matches) if pattern and records else None
    if node.kind == "pattern":
        if not near:
            return _Cause(f"nothing matches {text}: {_absence(trace, rule, node)}", {})
        return _near_miss(trace, rule, index, near)
    match = near.match if near else matches[-1]
    facts = near.records if near else []
    if node.kind == "not" and near and condition.inner[0].node.kind == "pattern":
        facts = sorted(facts, key=lambda record: record.ended_by is not None)
        is_sure = not near.distance and (len(facts) == 1 or not description.has_calls)
        if not is_sure or not (step := facts[0].made_by):
            return _Cause(f"{text} fails", match, facts)
        maker = trace.rule_of(step)
        is_flag = not facts[0].fact.values and not trace.program.is_library(maker)
        if is_flag and maker.rule and (maker.rule.salience or 0) > (rule.rule.salience or 0):
            return _Cause(
                f"{text} fails: {maker.name}, of higher salience, had already decided",
                match,
                facts,
            )
        return _Cause(f"{text} fails: {maker.name} asserted one", match, facts, step)
    if node.kind in (*NEGATIONS, "or"):
        return _Cause(f"{text} fails", match, facts)
    return _Cause(f"{text} is false{_clash_in_test(node, matches[-1])}", matches[-1])


def _counterexample_cause(trace: Trace, rule: Construct, index: int, witness: Bindings) -> _Cause:
    """For a `forall` or a `(not (and ...))`, the facts for which it fails."""
    assert rule.rule
    condition = rule.rule.conditions[index]
    facts = [v for name, v in witness.items() if name.startswith(WITNESS) and isinstance(v, Fact)]
    records = [
        record
        for fact in facts
        for record in [r for r in trace.history.get(fact.relation, ()) if r.fact == fact][-1:]
    ]
    reason = f"{_describe(condition).without_address} fails"
    if facts:
        reason += f" for {listed(map(str, facts))}"
    examples, required = condition.counterexample()
    absent = required or [each.inner[0] for each in examples if each.node.kind == "not"]
    if len(absent) == 1 and absent[0].node.kind == "pattern":
        reason += f": there is no {filled(absent[0].node, witness)}"
    step = max((record.made_by or 0 for record in records), default=0)
    return _Cause(reason, witness, records, step or None, named=facts)


def _stale_cause(trace: Trace, rule: Construct, index: int, match: Bindings) -> _Cause:
    """For a condition that would have held later in the run, if CLIPS evaluated it again."""
    assert rule.rule
    condition = rule.rule.conditions[index]
    inputs = Effects(trace.program).changing_inputs(rule, condition.node)
    changes = (change for step in reversed(trace.steps) for change in _changes(trace, step))
    change = next(
        (words for name, words in changes if name in inputs), "a rule changed what it reads"
    )
    text = _describe(condition).without_address
    return _Cause(f"{text} ran before {change}, and CLIPS does not run it again", match)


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


def _near_miss(trace: Trace, rule: Construct, index: int, near: Nearest) -> _Cause:
    assert rule.rule
    condition = rule.rule.conditions[index]
    reason = f"nothing matches {_describe(condition).without_address}"
    fact = near.records[0].fact
    if not near.distance and not _describe(condition).has_calls:
        return _never_together(trace, rule, index, near)
    if 0 < near.distance < 1 and (clashes := type_clashes(condition.node, fact, near.match)):
        pairs = (f"{with_type(has)}, but {with_type(wanted)}" for has, wanted in clashes)
        reason += f": in {fact}, {listed(dict.fromkeys(pairs))}"
        return _Cause(reason, near.match, near.records, named=[fact])
    if isinstance(fact, Instance):  # Of an object's versions, the last is the one to show.
        records = sorted(near.records, key=lambda record: record.ended_by is not None)
        return _Cause(reason, near.match, records)
    return _Cause(reason, near.match, near.records)


def _never_together(trace: Trace, rule: Construct, index: int, near: Nearest) -> _Cause:
    """A fact fits the pattern, but it did not exist while the earlier conditions held."""
    assert rule.rule
    record = near.records[-1]
    for earlier in rule.rule.conditions[:index]:
        records = _records_for(trace, rule, earlier.node) if earlier.node.kind == "pattern" else []
        other = nearest(earlier.node, records, [near.match]) if records else None
        if not other or other.distance:
            continue
        for gone, later in ((near.records, other.records), (other.records, near.records)):
            ends = [each.ended_by for each in gone]
            if all(ends) and max(filter(None, ends)) <= min(each.made_by or 0 for each in later):
                last = max(gone, key=lambda each: each.ended_by or 0)
                reason = f"{_ended(trace, last)} before {later[0].fact} existed"
                return _Cause(reason, near.match, [record], named=[last.fact, later[0].fact])
    if record.ended_by:
        reason = f"{_ended(trace, record)} before the other conditions held"
    else:
        reason = f"{record.fact} came when the earlier conditions no longer held"
    return _Cause(reason, near.match, [record], named=[record.fact])


def ending(trace: Trace, record: FactRecord) -> str:
    """The verb for what a firing did to end this version of a fact."""
    assert record.ended_by
    changes = trace.steps[record.ended_by - 1].changes
    was_changed = any(before is record and after for before, after in changes)
    return "changed" if was_changed else "retracted"


def _ended(trace: Trace, record: FactRecord) -> str:
    assert record.ended_by
    return f"{trace.rule_of(record.ended_by).name} {ending(trace, record)} {record.fact}"


def _clash_in_test(test: Node, match: Bindings) -> str:
    for call in (node for node in test.walk() if node.head == "eq" and len(node.items) == 3):
        one, other = (match.get(word.variable, constant(word)) for word in call.arguments)
        if one is not None and other is not None and looks_like(one, other):
            return f": {with_type(one)}, but {with_type(other)}"
    return ""


# Rules that fired too early


def fired_too_early(trace: Trace) -> Iterator[Miss]:
    """Each rule that fired on a `(not ...)` which a rule of the same salience then made false."""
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
                yield Miss(
                    rule=rule.name,
                    file=rule.node.source.name,
                    line=condition.node.line,
                    comment=rule.comment,
                    library=trace.program.is_library(construct),
                    reason=reason,
                )
                tried[step.rule] = _MOST_FIRINGS_TRIED
                break


def _undoing(trace: Trace, step: Step, condition: Condition) -> FactRecord | None:
    """The fact that would have stopped this firing, had a rule of its salience gone first."""
    if condition.node.kind != "not" or _describe(condition).has_calls:
        return None
    rule = trace.rule_of(step)
    pattern = condition.inner[0].node
    if pattern.kind != "pattern":
        return None
    later = [r for r in _records_for(trace, rule, pattern) if (r.made_by or 0) >= step.number]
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
