"""Say why a rule did not fire, or did not favour a move, at the point where it came closest."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile, zip_longest

from msgspec import structs

from expert.bridge.explain.causes import (
    Cause,
    cause_of,
    counterexample_cause,
    describe,
    ended,
    filled,
    stale_cause,
)
from expert.bridge.explain.data import Miss
from expert.bridge.explain.move_targets import Target, target_of
from expert.bridge.explain.nearest import nearest
from expert.bridge.explain.trace import Trace
from expert.bridge.outcome import Bindings, FactRecord
from expert.bridge.probe import ADDRESS, Matches, Probe
from expert.language.effects import changed_relations
from expert.language.lookahead import RENAMED
from expert.language.syntax.constructs import Condition, bare, constraints, slot_forms
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Fact, Value, constant, plain
from expert.language.usage import Construct
from expert.support.text import listed

_MOST_NEAREST = 3
_MOST_MISSES = 60
_FAVOUR = "name this move"
_NOT_REPEATABLE = "the reason is unknown, because the run could not be repeated to look for it"
Place = str | int  # The name of a slot, or the number of a field.


def wanted_after(pattern: Node, match: Bindings) -> tuple[Value | None, dict[Place, Value]]:
    """The move that an `after-` pattern asks about, and the other values that it fixes."""
    values = wanted_values(pattern, match)
    move = values.pop("move", values.pop(0, None))
    names = {renamed: own for own, renamed in RENAMED.items()}
    return move, {p - 1 if isinstance(p, int) else names.get(p, p): v for p, v in values.items()}


def wanted_values(pattern: Node, match: Bindings) -> dict[Place, Value]:
    """The values that a pattern fixes."""
    slots = {form.head: constraints(form) for form in slot_forms(pattern)}
    groups: dict[Place, list[Node]] = {name: own[0] for name, own in slots.items() if len(own) == 1}
    for number, group in enumerate(() if slots else constraints(pattern)):
        if group[0].text.startswith("$"):
            break
        groups[number] = group
    return {
        place: value
        for place, (first, *rest) in groups.items()
        if (not rest or rest[0].text == "&")
        and (value := match.get(first.variable, constant(first))) is not None
    }


def probes_for(later: Trace, relation: str, wanted: dict[Place, Value]) -> Iterator[Probe]:
    """One for each rule that may assert such a fact. It selects the matches in which it would."""
    program = later.program
    for number, rule in enumerate(program.numbered_rules):
        for within in program.reach(rule):
            facts = [use.node for use in within.asserts if bare(use.node.head) == relation]
            facts += _changes_to(within, relation, wanted)
            targets = (_target(fact, wanted, within is rule, within.rebound) for fact in facts)
            if target := next(filter(None, targets), None):
                yield Probe(number, target)
                break


def _changes_to(construct: Construct, relation: str, wanted: dict[Place, Value]) -> Iterator[Node]:
    """Each `modify` or `duplicate` of such a fact that sets one of the wanted slots."""
    for call in construct.calls:
        is_change = call.head in ("modify", "duplicate") and any(
            f.head in wanted for f in call.forms()
        )
        if is_change and relation in changed_relations(construct, call):
            yield call


def _target(
    fact: Node, wanted: dict[Place, Value], in_rule: bool, rebound: set[str]
) -> Target | None:
    single = takewhile(lambda word: not word.text.startswith("$"), fact.arguments)
    words: dict[Place, Node] = dict(enumerate(single))
    words |= {s.head: s.items[1] for s in fact.forms() if len(s.items) == 2}
    known = [
        (word.variable if in_rule and word.variable not in rebound else "", constant(word), value)
        for place, value in wanted.items()
        if (word := words.get(place))
    ]
    target = Target([each[:2] for each in known], [tuple(each[2] for each in known)], {})
    return target if target({}) else None


def misses(trace: Trace, move: str | None = None) -> tuple[tuple[Miss, ...], tuple[Miss, ...]]:
    """The rules that did not fire, and those that could have favoured `move` but did not."""
    program, steps = trace.program, trace.steps[trace.earlier :]
    loaded = set(program.rules)
    rules = [(n, rule) for n, rule in enumerate(program.numbered_rules) if rule in loaded]
    fired = {step.rule for step in steps}
    probes = [Probe(number) for number, _ in rules if number not in fired]
    silent = len(probes)
    if move is not None:
        voted = {step.rule for step in steps if any(vote.move == move for vote in step.votes)}
        for number, rule in rules:
            if number not in voted and (
                target := target_of(program, rule, trace.outcome.turn, move)
            ):
                probes.append(Probe(number, target))
    found = _judged(trace, probes)
    return found[:silent], found[silent:]


def could_have_asserted(trace: Trace, pattern: Node) -> list[Miss]:
    """Why each rule that may assert such a fact did not, and so on for the facts it waited for."""
    found, seen = list[Miss](), set[tuple[int, str]]()
    wanted: list[tuple[Node, Bindings, str]] = [(pattern, {}, "")]
    while wanted and len(found) < _MOST_MISSES:
        asked = []
        for node, match, needed_by in wanted:
            values = wanted_values(node, match)
            for probe in probes_for(trace, bare(node.head), values):
                if (key := (probe.rule, f"{node.head} {values}")) not in seen:
                    seen.add(key)
                    asked.append((probe, needed_by and f"{needed_by} needs {filled(node, match)}"))
        answers, wanted = trace.rules.probe(trace.outcome, [p for p, _ in asked]) or (), []
        for (probe, needed_for), matches in zip_longest(asked, answers):
            judge = _Judge(trace, probe, "assert this fact")
            miss = judge.miss(matches)
            if miss.condition or not needed_for or not judge.has_fired:
                found.append(structs.replace(miss, needed_for=needed_for))
                wanted += ((node, match, miss.rule) for node, match in judge.waited_for)
    return found


def _judged(trace: Trace, probes: Sequence[Probe]) -> tuple[Miss, ...]:
    answers = trace.rules.probe(trace.outcome, probes) or ()
    return tuple(
        _Judge(trace, probe).miss(matches) for probe, matches in zip_longest(probes, answers)
    )


class _Judge:
    def __init__(self, trace: Trace, probe: Probe, aim: str = _FAVOUR) -> None:
        self._trace, self._aim, self._number = trace, aim, probe.rule
        self._tried: Bindings = {}
        self.waited_for: list[tuple[Node, Bindings]] = []  # The patterns that no fact ever fitted.
        self._construct = trace.program.numbered_rules[probe.rule]
        assert self._construct.rule
        self._rule = self._construct.rule
        self._wanted = {}
        if isinstance(probe.relevant, Target):
            self._wanted = probe.relevant.wanted(_kinds(trace, self._construct))
        salience, tier = self._rule.salience, _deciding_tier(trace)
        self._is_below = salience is not None and tier is not None and salience < tier

    @property
    def has_fired(self) -> bool:
        return any(step.rule == self._number for step in self._trace.steps)

    def miss(self, matches: Matches | None) -> Miss:
        conditions, trace, construct = self._rule.conditions, self._trace, self._construct
        if matches and not matches.had_focus:
            return self._miss(f"its module {self._construct.module} never had the focus")
        if not matches or not matches.complete:
            return self._miss(_NOT_REPEATABLE)
        if matches.held < len(conditions):
            tried = [self._wanted | match for match in matches.bindings]
            if matches.stale:
                return self._failed(
                    matches.held, stale_cause(trace, construct, matches.held, tried[-1])
                )
            return self._failed(matches.held, self._cause(matches, matches.held, tried))
        match = matches.bindings[-1] if conditions else self._wanted
        if matches.assumed and (matches.lost is None or matches.lost in matches.assumed):
            return self._by_elimination([conditions[index] for index in matches.assumed], match)
        if matches.lost is None:
            if any(trace.rule_of(step) is construct for step in trace.steps[: trace.earlier]):
                return self._miss("it fired for this match at an earlier move of the game")
            reason = (
                self._decider(match)
                or f"its actions did not {self._aim}, or the run ended before it fired"
            )
            return self._miss(f"it matched, but {reason}", bindings=_shown(match))
        record = self._record(matches.lost, match)
        if record and record.ended_by:
            order = self._order(record.ended_by, match)
            reason = f"it matched, but {ended(trace, record)} first{order}"
            return self._miss(reason, conditions[matches.lost], _shown(match))
        cause = self._cause(matches, matches.lost, [self._wanted | match])
        order = self._order(cause.step, match) if cause.step else ""
        return self._failed(matches.lost, cause._replace(reason=cause.reason + order))

    def _cause(self, matches: Matches, index: int, tried: list[Bindings]) -> Cause:
        if matches.witness is not None:
            return counterexample_cause(self._trace, self._construct, index, matches.witness)
        self._tried = tried[-1] if tried else {}
        return cause_of(self._trace, self._construct, index, tried)

    def _miss(
        self,
        reason: str,
        condition: Condition | None = None,
        bindings: dict[str, object] | None = None,
        facts: Sequence[FactRecord] = (),
    ) -> Miss:
        rule = self._rule
        return Miss(
            rule.name,
            rule.node.source.name,
            condition.node.line if condition else rule.line,
            rule.comment,
            self._trace.program.is_library(self._construct),
            reason,
            self._is_below,
            describe(condition).text if condition else "",
            bindings or {},
            tuple(dict.fromkeys(str(record.fact) for record in facts)),
            self._trace.derivations(facts),
        )

    def _decider(self, match: Bindings) -> str:
        """The rule that ended the run before this one had its turn, in words."""
        trace, steps = self._trace, self._trace.steps
        if steps and steps[-1].halted:
            name = trace.rule_of(steps[-1]).name
            did = "answered" if trace.is_answer(steps[-1]) else "halted the run"
            if self._is_below:
                return f"a rule of higher salience had already decided: {name} {did.split()[0]}"
            return f"{name} {did} first{self._order(steps[-1].number, match)}"
        if not (self._is_below or self._rule.salience is None):
            return ""
        for step in steps:
            rule = trace.rule_of(step).rule
            chose = any(vote.chooses for vote in step.votes)
            if chose and rule and rule.salience in (trace.outcome.floor, None):
                return f"a rule of higher salience had already decided: {rule.name}"
        return ""

    def _order(self, number: int, match: Bindings) -> str:
        """If a rule of the same salience went first, say what put it first."""
        trace, own = self._trace, self._rule
        step, other = trace.steps[number - 1], trace.rule_of(number)
        is_peer = other.rule and own.salience is not None and other.rule.salience == own.salience
        if not is_peer or other is self._construct or other.module != self._construct.module:
            return ""
        records = filter(None, (self._record(n, match, number) for n in range(len(own.conditions))))
        mine = max((trace.age[id(record)] for record in records), default=-1)
        newest = max(step.facts, key=lambda record: trace.age[id(record)], default=None)
        both = f"; both have salience {own.salience}, so"
        if newest and trace.age[id(newest)] > mine and "set-strategy" not in trace.program.called:
            return (
                f"{both} the newer fact {newest.fact}, not the file's order, put {other.name} first"
            )
        return f"{both} CLIPS's conflict strategy, and no priority, put {other.name} first"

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

    def _failed(self, index: int, cause: Cause) -> Miss:
        condition = self._rule.conditions[index]
        used = describe(condition).variables
        bindings = {name: value for name, value in cause.match.items() if name in used}
        miss = self._miss(cause.reason, condition, _shown(bindings), cause.facts[:_MOST_NEAREST])
        match, history = self._wanted | (cause.match or self._tried), self._trace.history
        for node in _required_patterns(condition) if self._aim != _FAVOUR else ():
            records = history.get(bare(node.head))
            if not records or nearest(node, records, [match]).distance:
                self.waited_for.append((node, match))
        return self._with_later_misses(miss, condition.node, self._wanted | cause.match)

    def _with_later_misses(self, miss: Miss, pattern: Node, match: Bindings) -> Miss:
        """Where an `after-` fact is missing, add why no rule derived it in the later position."""
        trace, plan = self._trace, self._trace.program.look_ahead
        if not (plan and (relation := plan.relations.get(pattern.head))):
            return miss
        value, wanted = wanted_after(pattern, match)
        move = next(iter(trace.outcome.keep), "") if value is None else trace.move_named(value)
        if not (move and (later := trace.later.get(move))):
            return miss
        found = _judged(later, list(probes_for(later, relation, wanted)))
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
    return trace.outcome.floor


def _shown(bindings: Bindings) -> dict[str, object]:
    return plain({name: v for name, v in bindings.items() if not name.startswith(ADDRESS)})
