"""Say why a rule did not fire, or did not favour a move, at the point where it came closest."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from expert.bridge.explain.data import Miss
from expert.bridge.explain.nearest import nearest
from expert.bridge.explain.targets import Target, target_of
from expert.bridge.explain.trace import Trace
from expert.bridge.outcome import Bindings, FactRecord
from expert.bridge.probe import ADDRESS, Matches, Probe
from expert.language.constructs import NEGATIONS, Condition, bare
from expert.language.tree import Node
from expert.language.usage import Construct
from expert.language.values import Fact, plain
from expert.support.text import listed

_NOT_REPEATABLE = "the reason is unknown, because the run could not be repeated to look for it"


def misses(trace: Trace, move: str | None = None) -> tuple[tuple[Miss, ...], tuple[Miss, ...]]:
    """The rules that did not fire, and those that could have favoured `move` but did not."""
    program, steps = trace.program, trace.steps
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
    answers = trace.rules.probe(trace.outcome, probes) or ()
    found = tuple(
        _Judge(trace, probe).miss(matches) for probe, matches in zip_longest(probes, answers)
    )
    return found[:silent], found[silent:]


class _Judge:
    def __init__(self, trace: Trace, probe: Probe) -> None:
        self._trace = trace
        self._construct = trace.program.numbered_rules[probe.rule]
        assert self._construct.rule
        self._rule = self._construct.rule
        self._wanted = probe.relevant.wanted() if isinstance(probe.relevant, Target) else {}
        salience, tier = self._rule.salience, _deciding_tier(trace)
        self._is_below = salience is not None and tier is not None and salience < tier

    def miss(self, matches: Matches | None) -> Miss:
        conditions = self._rule.conditions
        if matches and not matches.had_focus:
            return self._miss(f"its module {self._construct.module} never had the focus")
        if not matches or not matches.complete:
            return self._miss(_NOT_REPEATABLE)
        if matches.held < len(conditions):
            return self._failed(conditions[matches.held], matches.bindings)
        match = matches.bindings[-1] if conditions else self._wanted
        if matches.assumed and (matches.lost is None or matches.lost in matches.assumed):
            return self._by_elimination([conditions[index] for index in matches.assumed], match)
        if matches.lost is None:
            decider = self._decider()
            reason = decider or "its actions did not name this move, or its turn never came"
            return self._miss(f"it matched, but {reason}", bindings=_shown(match))
        condition = conditions[matches.lost]
        if not matches.assumed and (taken := self._taken_away(condition, matches.lost, match)):
            return self._miss(taken, condition, _shown(match))
        return self._failed(condition, [match])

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
            _describe(condition).text if condition else "",
            bindings or {},
            tuple(dict.fromkeys(str(record.fact) for record in facts)),
        )

    def _decider(self) -> str:
        """The rule that ended the run before this one had its turn, in words."""
        trace, steps = self._trace, self._trace.steps
        if steps and steps[-1].halted:
            return f"a higher tier had already decided: {trace.rule_of(steps[-1]).name} halted"
        for step in steps if self._is_below else ():
            rule = trace.rule_of(step).rule
            chose = any(vote.verb == "choose" for vote in step.votes)
            if chose and rule and rule.salience == trace.outcome.floor:
                return f"a higher tier had already decided: {rule.name}"
        return ""

    def _by_elimination(self, assumed: list[Condition], match: Bindings) -> Miss:
        """All the other conditions held, so the cause lies in one that a probe cannot evaluate."""
        if decider := self._decider():
            return self._miss(decider)
        which = listed((str(each.node) for each in assumed), "or")
        verb = "is false" if all(each.node.kind == "test" for each in assumed) else "fails"
        used = {node.variable for each in assumed for node in each.node.walk()}
        bindings = {name: value for name, value in match.items() if name in used}
        return self._miss(f"{which} {verb}", assumed[0], _shown(bindings))

    def _taken_away(self, condition: Condition, index: int, match: Bindings) -> str:
        fact = match.get(condition.address or f"{ADDRESS}{index}")
        if isinstance(fact, Fact):
            for record in reversed(self._trace.history.get(fact.relation, ())):
                if record.ended_by and record.fact == fact:
                    name = self._trace.rule_of(record.ended_by).name
                    return f"it matched {fact}, but {name} changed or retracted that first"
        return ""

    def _failed(self, condition: Condition, matches: list[Bindings]) -> Miss:
        node = condition.node
        pattern = _describe(condition).first_pattern
        records = self._trace.history.get(bare(pattern.head), []) if pattern else []
        matches = [self._wanted | match for match in matches]
        match, facts = (
            nearest(pattern, records, matches) if pattern and records else (matches[-1], [])
        )
        # With no such fact at all, the values played no part.
        is_absent = node.kind == "pattern" and not facts
        used = () if is_absent else _describe(condition).variables
        bindings = {name: value for name, value in match.items() if name in used}
        return self._miss(self._reason(condition, facts), condition, _shown(bindings), facts)

    def _reason(self, condition: Condition, facts: list[FactRecord]) -> str:
        node, text, trace = condition.node, _describe(condition).without_address, self._trace
        if node.kind == "pattern":
            return f"nothing matches {text}" + ("" if facts else f": there is no {node.head} fact")
        if node.kind == "not" and facts and condition.inner[0].node.kind == "pattern":
            maker: Construct | None = trace.rule_of(facts[0].made_by) if facts[0].made_by else None
            if maker and not trace.program.is_library(maker) and not facts[0].fact.values:
                return f"{text} fails: a higher tier had already decided, in {maker.name}"
            return f"{text} fails" + (f": {maker.name} asserted one" if maker else "")
        return f"{text} {'fails' if node.kind in (*NEGATIONS, 'or') else 'is false'}"


class _Description(NamedTuple):
    text: str
    without_address: str
    variables: set[str]
    first_pattern: Node | None


@lru_cache(1000)
def _describe(condition: Condition) -> _Description:
    patterns = (each.node for each in condition.walk() if each.node.kind == "pattern")
    variables = {node.variable for node in condition.node.walk()}
    return _Description(str(condition), str(condition.node), variables, next(patterns, None))


def _deciding_tier(trace: Trace) -> int | None:
    """The salience below which no rule had a turn."""
    if trace.steps and trace.steps[-1].halted and (rule := trace.rule_of(trace.steps[-1]).rule):
        return rule.salience
    return trace.outcome.floor


def _shown(bindings: Bindings) -> dict[str, object]:
    return plain({name: v for name, v in bindings.items() if not name.startswith(ADDRESS)})
