"""Say why one condition of a rule failed, from the matches that CLIPS reported and the facts."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from types import MappingProxyType
from typing import NamedTuple

from expert.engine.outcome import Bindings, FactRecord, Step
from expert.engine.probes import Match, Matches, PatternProbe, Probe
from expert.explain.patterns import filled, nearest, type_clashes
from expert.explain.sources import Wanted, wanted_fact
from expert.explain.targets import Naming, Target
from expert.explain.trace import Trace
from expert.language.effects import Effects
from expert.language.syntax.constructs import Condition, bare
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Fact, Value, constant, looks_like, plain, same, with_type
from expert.support.text import assignments, listed


class Cause(NamedTuple):
    reason: str
    condition: int | None = None  # The index of the one that failed.
    bindings: Mapping[str, Value] = MappingProxyType({})
    facts: Sequence[FactRecord] = ()  # The nearest, or those in the way.
    named: Sequence[Fact] = ()  # The facts that the reason names.
    firings: Sequence[int] = ()  # Those that led to it.
    own_firing: int = 0  # The one to show, if the rule fired and did something else.
    waited_for: Sequence[Wanted] = ()
    is_decided: bool = False  # Another rule had raised a flag, so it is no matter if this matched.
    # If only CLIPS can say more: a further probe, and what makes the final cause of its answer.
    follow_up: tuple[Probe | PatternProbe, Callable[[Matches], "Cause"]] | None = None

    def reworded(self, change: Callable[["Cause"], "Cause"]) -> "Cause":
        """The change applies to the final cause too."""
        if not self.follow_up:
            return change(self)
        probe, with_answer = self.follow_up
        return change(self)._replace(follow_up=(probe, lambda found: change(with_answer(found))))


class Description(NamedTuple):
    """What is worked out once for each condition."""

    text: str
    without_address: str
    line: int
    variables: set[str]
    patterns: list[Node]  # Those that it needs a fact for, in some branch.


@lru_cache(1000)
def describe(condition: Condition) -> Description:
    node = condition.node
    variables = {each.variable for each in node.walk() if each.variable}
    return Description(str(condition), str(node), node.line, variables, _needed(condition))


def _needed(condition: Condition) -> list[Node]:
    if condition.node.kind in ("not", "forall"):
        return []
    inner = [node for each in condition.inner for node in _needed(each)]
    return [condition.node] if condition.node.kind == "pattern" else inner


class FailedCondition:
    def __init__(self, trace: Trace, rule: int, index: int, since: int = 0) -> None:
        """Facts that had ended by the moment `since` are left out."""
        self._trace = trace
        self._since = since
        self._number = rule
        self._index = index
        self._construct = trace.program.numbered_rules[rule]
        assert self._construct.rule
        self._rule = self._construct.rule
        self._condition = self._rule.conditions[index]
        self._description = describe(self._condition)
        self._text = self._description.without_address
        self._used = self._description.variables

    def cause(self, found: Matches, wanted: Sequence[Bindings], aim: str, follows: bool) -> Cause:
        """The rule never got past this condition.

        For each match, `wanted` has the values that a question adds, and `aim` is the word for what
        it asks about. A question that `follows` the cause needs to know what was waited for.
        """
        self._follows = follows
        if found.held_for_others > found.held:  # The values must say which match this is about.
            self._used = self._used.union(*wanted)
        kind = self._condition.node.kind
        if found.stale:
            return self._stale(found.stale)
        if kind in ("not", "forall") and found.counterexamples:
            return self.blocked(self._lasting(found.counterexamples))
        if kind == "test":
            return self._false_test(found.matches[-1])
        # Without values that single it out, it would seem that nothing matched at all.
        for_what = (
            f" for this {aim}" if found.held_for_others > found.held and not all(wanted) else ""
        )
        if any(wanted):
            own = self._condition.binds()
            slot = f"{self._condition.address}:"
            wanted = [
                {k: v for k, v in w.items() if k in own or k.startswith(slot)} for w in wanted
            ]
        if kind == "pattern":
            return self._unmatched(found.matches, wanted, for_what)
        return self._unmet(found.matches[-1], wanted[-1], for_what)

    def _cause(self, reason: str, match: Match, wanted: Bindings | None = None) -> Cause:
        """With the values that the condition read."""
        used = self._used
        bindings = {name: value for name, value in match.bindings.items() if name in used}
        for index, fact_id in match.facts:
            address = self._rule.conditions[index].address
            is_read = index < self._index and address in used
            if is_read and (record := self._trace.record_at(fact_id, match.moment)):
                bindings[address] = record.fact
        waited_for = [Wanted("global", name, name) for name in match.readings if name[:2] == "?*"]
        bindings = (wanted or {}) | bindings | match.readings
        return Cause(reason, self._index, bindings, waited_for=waited_for)

    def _records(self, match: Match, indexes: Callable[[int], bool]) -> list[FactRecord]:
        ids = (fact_id for index, fact_id in match.facts if indexes(index))
        return [record for each in ids if (record := self._trace.record_at(each, match.moment))]

    def _visible(self, pattern: Node) -> list[FactRecord]:
        records = self._trace.visible(self._construct.module, bare(pattern.head))
        if not self._since:
            return records
        return [each for each in records if not each.ended_by or each.ended_by > self._since]

    # Patterns

    def _unmatched(self, matches: list[Match], wanted: Sequence[Bindings], for_what: str) -> Cause:
        pattern = self._condition.node
        reason = f"nothing matches {self._text}{for_what}"
        records = self._visible(pattern)
        if not records:
            cause = self._cause(f"{reason}: {self._absence(pattern)}", matches[-1], wanted[-1])
            return self._waiting_for(cause, [pattern])
        meant = (
            [each for each in records if _has_slots(each.fact, wanted[-1])]
            if wanted[-1]
            else records
        )
        tried = [values | match.bindings for values, match in zip(wanted, matches)]
        near = nearest(pattern, meant or records, tried)
        match = matches[near.match]
        fact = near.records[0].fact
        named = []
        if 0 < near.distance < 1 and (clashes := type_clashes(pattern, fact, tried[near.match])):
            pairs = (f"{with_type(has)}, but {with_type(needs)}" for has, needs in clashes)
            reason += f": in {fact}, {listed(dict.fromkeys(pairs))}"
            named = [fact]
        cause = self._cause(reason, match, wanted[near.match])
        cause = self._waiting_for(cause._replace(facts=near.records, named=named), [pattern])
        if near.distance or not meant or for_what or match.readings or not self._index:
            return cause
        others = [each for each in near.records if not each.exists_at(match.moment)]
        if not others:
            return cause
        # CLIPS has judged only the facts that existed together with the earlier conditions.
        probe = PatternProbe(self._number, self._index, dict(cause.bindings))
        unsure = cause._replace(
            reason=f"nothing matched {self._text} while the earlier conditions held"
        )
        return unsure._replace(
            follow_up=(probe, partial(self._never_together, cause, match, others))
        )

    def _never_together(
        self, otherwise: Cause, match: Match, candidates: list[FactRecord], found: Matches
    ) -> Cause:
        trace = self._trace
        ids = {id(record) for each in found.matches for record in self._records(each, bool)}
        matching = [each for each in candidates if id(each) in ids]
        if not matching:
            return otherwise
        later = [each for each in matching if each.start > match.moment]
        record = min(later, key=lambda each: each.start) if later else matching[0]
        fact = record.fact
        cause = otherwise._replace(facts=[record], named=[fact], waited_for=())
        for other in self._records(match, lambda index: True):
            gone, came = (other, record) if later else (record, other)
            if gone.ended_by and trace.ended_before(gone, came.fact):
                reason = f"{ended(trace, gone)} before {came.fact} existed"
                return cause._replace(
                    reason=reason, named=[fact, other.fact], firings=[gone.ended_by]
                )
        if later:
            reason = f"{fact} came when the earlier conditions no longer held"
            return cause._replace(reason=reason, firings=[record.made_by] if record.made_by else [])
        if record.ended_by:
            reason = (
                f"{ended(trace, record)}, and the earlier conditions did not hold while it existed"
            )
            return cause._replace(reason=reason, firings=[record.ended_by])
        return cause._replace(reason=f"the earlier conditions did not hold while {fact} existed")

    def _absence(self, pattern: Node) -> str:
        name = bare(pattern.head)
        owner = self._trace.program.owner(self._construct.module, name)
        if hidden := [e for e in self._trace.versions(name) if e.module not in ("", owner)]:
            return (
                f"{hidden[0].fact} is in the module {hidden[0].module}, "
                f"and {self._construct.module} does not import {name} from it"
            )
        return "there is no instance" if name == "object" else f"there is no {name} fact"

    def _unmet(self, match: Match, wanted: Bindings, for_what: str) -> Cause:
        """For an `or` or an `exists`."""
        cause = self._cause(f"{self._text} fails{for_what}", match, wanted)
        patterns = self._description.patterns
        records = list(map(self._visible, patterns))
        if len(patterns) == len(self._condition.inner) == 1 and not records[0]:
            cause = cause._replace(reason=f"{cause.reason}: {self._absence(patterns[0])}")
        tried = [wanted | match.bindings]
        near = [nearest(p, own, tried) if own else None for p, own in zip(patterns, records)]
        misses = [each for each in near if each and each.distance]
        if misses:
            cause = cause._replace(facts=min(misses, key=lambda each: each.distance).records)
        missing = [pattern for pattern, each in zip(patterns, near) if not each or each.distance]
        return self._waiting_for(cause, missing)

    def _waiting_for(self, cause: Cause, patterns: Sequence[Node]) -> Cause:
        if not self._follows:
            return cause
        facts = [wanted_fact(each, cause.bindings, self._condition.address) for each in patterns]
        if any(each.node.kind == "or" for each in self._condition.walk()):
            facts = [each._replace(is_required=False) for each in facts]
        return cause._replace(waited_for=[*facts, *cause.waited_for])

    # Negations

    def _lasting(self, counterexamples: Sequence[Match]) -> Match:
        """If possible, one that still holds at the end."""
        if not self._condition.is_compound:
            for each in counterexamples:
                if not any(record.ended_by for record in self._own_records(each)):
                    return each
        return counterexamples[-1]

    def _own_records(self, counterexample: Match) -> list[FactRecord]:
        return self._records(counterexample, lambda index: index == self._index)

    def blocked(self, counterexample: Match) -> Cause:
        """The condition failed at that moment, for those facts."""
        trace = self._trace
        records = self._own_records(counterexample)
        facts = [record.fact for record in records]
        cause = self._cause(f"{self._text} fails", counterexample)
        known = {name for each in self._rule.conditions[: self._index] for name in each.binds()}
        cause = cause._replace(
            bindings={k: v for k, v in cause.bindings.items() if k in known or k[:2] == "?*"},
            facts=records,
            named=facts,
            firings=[record.made_by for record in records if record.made_by],
        )
        if not records:
            return cause
        if not self._condition.is_compound:
            if decider := self._decider(records[0]):
                reason = f"{cause.reason}: {decider}, of higher salience, had already decided"
                return cause._replace(reason=reason, named=(), is_decided=True)
            cause = cause._replace(
                reason=f"{cause.reason}: {self._origin(records[0], counterexample)}"
            )
            return with_lapsed_support(trace, records[0], cause)
        reason = f"{cause.reason} for {listed(dict.fromkeys(map(str, facts)))}"
        absent = [
            each.inner for each in self._condition.counterexample() if each.node.kind == "not"
        ]
        if len(absent) == 1 and absent[0][0].node.kind == "pattern":
            pattern = absent[0][0].node
            if (text := filled(pattern, counterexample.bindings)) and "?" not in text:
                reason += f": there is no {text}"
            waited_for = [wanted_fact(pattern, counterexample.bindings), *cause.waited_for]
            cause = cause._replace(waited_for=waited_for)
        return cause._replace(reason=reason)

    def _decider(self, record: FactRecord) -> str:
        """If the fact is a flag that a rule of higher salience raised in this run, that rule."""
        trace = self._trace
        if record.fact.values or (record.made_by or 0) <= trace.earlier:
            return ""
        maker = trace.rule_of(record.start)
        assert maker.rule
        theirs = maker.rule.salience
        own = self._rule.salience
        if theirs is None or own is None or trace.program.is_library(maker):
            return ""
        return maker.name if theirs > own and maker.module == self._construct.module else ""

    def _origin(self, record: FactRecord, match: Match) -> str:
        trace = self._trace
        if record.start > trace.earlier and record.made_by:
            step = trace.steps[record.made_by - 1]
            if step.rule == self._number:
                return f"{fired_before(step, match)} {trace.verb_of(record)} {record.fact}"
        return origin(trace, record)

    # Tests

    def _false_test(self, match: Match) -> Cause:
        reason = f"{self._text} is false{_clash_in_test(self._condition.node, match.bindings)}"
        cause = self._cause(reason, match)
        if not self._follows:
            return cause
        used = self._description.variables
        conditions = self._rule.conditions
        read = self._records(match, lambda index: not used.isdisjoint(conditions[index].binds()))
        return cause._replace(firings=[record.made_by for record in read if record.made_by])

    def _stale(self, match: Match) -> Cause:
        """For a condition that would have held at that moment, if CLIPS had evaluated it again."""
        trace = self._trace
        inputs = Effects(trace.program).inputs(self._construct, self._condition.node)
        changes = (
            (step.number, words)
            for step in reversed(trace.steps[: match.moment])
            for name, words in _changes(trace, step)
            if name in inputs
        )
        number, change = next(changes, (0, "a change to what it reads"))
        cause = self._cause(
            f"{self._text} ran before {change}, and CLIPS does not run it again", match
        )
        bindings = {k: v for k, v in cause.bindings.items() if k not in match.readings}
        return cause._replace(bindings=bindings, firings=[number] if number else [], waited_for=())


def _has_slots(fact: Fact, wanted: Bindings) -> bool:
    slots = ((name.partition(":")[2], value) for name, value in wanted.items() if ":" in name)
    return all(same(fact.get(slot), value) or fact.get(slot) == (value,) for slot, value in slots)


def _changes(trace: Trace, step: Step) -> list[tuple[str, str]]:
    """The name of each global and relation that a step changed, with words for the change."""
    rule = trace.rule_of(step).name
    found = [(name, f"{rule} set {name}") for name, _ in step.globals_set]
    for before, after in step.changes:
        if after:
            found.append((after.fact.relation, origin(trace, after)))
        elif before:
            found.append((before.fact.relation, ended(trace, before)))
    return found


def _clash_in_test(test: Node, match: Bindings) -> str:
    for call in (node for node in test.walk() if node.head == "eq" and len(node.items) == 3):
        one, other = (match.get(word.variable, constant(word)) for word in call.arguments)
        if one is not None and other is not None and looks_like(one, other):
            return f": {with_type(one)}, but {with_type(other)}"
    return ""


# Words for the life of a fact


def origin(trace: Trace, record: FactRecord) -> str:
    if not record.made_by:
        return f"{record.fact} was given"
    rule = trace.rule_of(record.made_by).name
    if (run := trace.earlier_run(record.made_by)) and not record.ended_by:
        return f"{record.fact} is left from run {run}, where {rule} {trace.verb_of(record)} it"
    return f"{rule} {trace.verb_of(record)} {record.fact}" + (f" in run {run}" if run else "")


def ended(trace: Trace, record: FactRecord) -> str:
    assert record.ended_by
    return f"{trace.rule_of(record.ended_by).name} {trace.ending_of(record)} {record.fact}"


def fired_before(step: Step, match: Match) -> str:
    """The start of a sentence about a rule that got in its own way, with another match."""
    theirs = {
        name: value
        for name, value in step.bindings.items()
        if not isinstance(value, Fact) and not same(value, match.bindings.get(name))
    }
    which = f"with {assignments(plain(theirs))}" if theirs else "for another match"
    return f"it fired first {which}, and"


def with_lapsed_support(trace: Trace, record: FactRecord, cause: Cause) -> Cause:
    """For a fact from an earlier run, ask whether the conditions behind it still hold."""
    if not (record.made_by and trace.earlier_run(record.made_by)) or record.ended_by:
        return cause
    step = trace.steps[record.made_by - 1]
    rule = trace.rule_of(step).rule
    assert rule
    if any(before and before.made_by != step.number for before, _ in step.changes):
        return cause  # It used its own facts up, so its conditions were not meant to last.
    same_match = Naming([(name, None) for name in step.bindings], [tuple(step.bindings.values())])
    probe = Probe(step.rule, Target([same_match]), since=len(trace.steps))

    def with_answer(found: Matches) -> Cause:
        ids = (each for match in found.counterexamples[-1:] for _, each in match.facts[-1:])
        blockers = (trace.record_at(each, len(trace.steps)) for each in ids)
        is_own_doing = any(each and each.made_by == step.number for each in blockers)
        if found.held == len(rule.conditions) or is_own_doing:
            return cause
        lapsed = describe(rule.conditions[found.held]).without_address
        return cause._replace(reason=f"{cause.reason}; that rule's {lapsed} no longer holds")

    return cause._replace(follow_up=(probe, with_answer))


def with_follow_ups(trace: Trace, causes: Sequence[Cause]) -> list[Cause]:
    """All the further probes share one more run."""
    final = list(causes)
    open_ = [(index, each.follow_up) for index, each in enumerate(causes) if each.follow_up]
    if open_:
        answers = trace.rules.probe(trace.outcome, [probe for _, (probe, _) in open_]) or ()
        for (index, (_, with_answer)), found in zip(open_, answers):
            if found.complete:
                final[index] = with_answer(found)
    return final
