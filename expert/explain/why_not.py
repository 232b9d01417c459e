"""Say why a rule did not fire, or did not do what a question asks about.

CLIPS tells how far the rule matched, in a second run with probes. The history of the facts then
tells why the next condition failed, or what took a whole match away.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec import structs

from expert.engine.outcome import ADDRESS, Bindings, FactRecord, Step
from expert.engine.probes import Match, Matches, Probe
from expert.explain.causes import (
    Cause,
    FailedCondition,
    describe,
    ended,
    fired_before,
    with_follow_ups,
)
from expert.explain.data import Miss, lineage
from expert.explain.sources import Wanted, after_its_move, may_focus, sources, wanted_fact
from expert.explain.targets import Target, move_target
from expert.explain.trace import Trace
from expert.language.effects import Effects
from expert.language.syntax.constructs import bare, slot_forms
from expert.language.syntax.values import Fact, Value, plain, written
from expert.language.usage import Construct
from expert.support.text import count, listed

_MOST_NEAREST = 3
_MOST_CHANGES = 40  # After so many changes to what it reads, a condition is evaluated again.
_NOT_REPEATABLE = "the reason is unknown, because the run could not be repeated to look for it"
_inputs: WeakKeyDictionary[Construct, set[str]] = WeakKeyDictionary()


class Question(NamedTuple):
    """Why did this rule not fire? With a target: why did it not favour a move, or make a fact?"""

    rule: int
    target: Target | None = None
    wanted: Wanted | None = None  # It is None for a move.


class Finding(NamedTuple):
    miss: Miss
    cause: Cause
    progress: float  # The share of the rule's conditions that held.


def unfired(traces: Sequence[Trace]) -> list[tuple[Trace, Question]]:
    return [
        (trace, Question(number))
        for trace in traces
        for number, _ in loaded_rules(trace)
        if number not in trace.steps_by_rule
    ]


def could_have_favoured(traces: Sequence[Trace], move: str) -> tuple[Miss, ...]:
    misses: list[Miss] = []
    for trace in traces:
        steps = trace.steps[trace.earlier :]
        voted = {step.rule for step in steps if any(vote.move == move for vote in step.votes)}
        questions = [
            Question(number, target)
            for number, rule in loaded_rules(trace)
            if number not in voted
            if (target := move_target(trace.program, rule, trace.outcome.turn, move))
        ]
        misses += (each.miss for each in findings(trace, questions))
    return tuple(misses)


def loaded_rules(trace: Trace) -> list[tuple[int, Construct]]:
    """A later rule of the same name replaces an earlier one."""
    loaded = set(trace.program.rules)
    return [(n, rule) for n, rule in enumerate(trace.program.numbered_rules) if rule in loaded]


def findings(trace: Trace, questions: Sequence[Question]) -> list[Finding]:
    rules = [_AskedRule(trace, question) for question in questions]
    probed = [rule for rule in rules if rule.probe]
    answers = trace.rules.probe(trace.outcome, [each.probe for each in probed if each.probe])
    for rule, found in zip_longest(probed, answers or ()):
        rule.found = found
    causes = with_follow_ups(trace, [rule.cause() for rule in rules])
    return [Finding(rule.miss(cause), cause, rule.progress) for rule, cause in zip(rules, causes)]


class _AskedRule:
    def __init__(self, trace: Trace, question: Question) -> None:
        self.found: Matches | None = None
        self._trace = trace
        self._number, self._target, self._wanted = question
        self._construct = trace.program.numbered_rules[self._number]
        assert self._construct.rule
        self._rule = self._construct.rule
        self._firings: list[Step] = []  # Those in which it might have done what was asked.
        if target := self._target:
            steps = trace.steps_by_rule.get(self._number, ())
            self._firings = [step for step in steps if target(step.bindings)]
        self.probe: Probe | None = None
        if self._is_loop() if self._firings else not self._never_had_the_focus():
            since = self._firings[-1].number if self._firings else 0
            self.probe = Probe(self._number, target, since, self._changes_to_inputs())

    @property
    def progress(self) -> float:
        if self._firings or not self._rule.conditions:
            return 1
        return self.found.held / len(self._rule.conditions) if self.found else 0

    def cause(self) -> Cause:
        if self._firings:
            return self._fired_otherwise()
        module = self._construct.module
        if not self.probe:
            focus = Wanted("focus", module, f"the focus on {module}")
            return Cause(f"its module {module} never had the focus", waited_for=[focus])
        if not self.found or not self.found.complete:
            return Cause(_NOT_REPEATABLE)
        if self.found.held == len(self._rule.conditions):
            return self._matched(self.found)
        cause = self._failed(self.found)
        if not (run := self._last_earlier_run()):
            return cause
        return cause.reworded(
            lambda c: c._replace(reason=f"it fired in run {run}, but now {c.reason}")
        )

    def miss(self, cause: Cause) -> Miss:
        trace = self._trace
        name, file, line, comment, is_library = trace.event(self._construct)
        text = ""
        if cause.condition is not None:
            description = describe(self._rule.conditions[cause.condition])
            text = description.text
            line = description.line
        records = cause.facts[:_MOST_NEAREST]
        facts = tuple([record.fact for record in records])
        if len(facts) > 1 and len(set(facts)) < len(facts):  # In Python, 1 == 1.0.
            facts = tuple({str(fact): fact for fact in facts}.values())
        miss = Miss(
            rule=name,
            file=file,
            line=line,
            comment=comment,
            library=is_library,
            reason=cause.reason,
            below_the_deciding_tier=trace.is_too_low(self._construct),
            condition=text,
            bindings=_shown(cause.bindings) if cause.bindings else {},
            nearest_facts=facts,
            names_nearest=bool(facts) and any(fact is facts[0] for fact in cause.named),
            derivations=trace.derivations(records) if trace.program.look_ahead else (),
            firing=trace.fired[cause.own_firing - 1] if cause.own_firing else None,
        )
        return self._with_later_misses(miss, cause) if trace.program.look_ahead else miss

    # What to probe

    def _never_had_the_focus(self) -> bool:
        """It is true only if nothing that ran could have given it."""
        program = self._trace.program
        module = self._construct.module
        if module == "MAIN":
            return False
        own = [each for each in program.numbered_rules if each.module == module]
        if any(each.rule and each.rule.has_auto_focus for each in own):
            return False
        fired = {self._trace.rule_of(step) for step in self._trace.steps}
        others = (
            c
            for c in program.constructs
            if c.is_command or c.kind.startswith(("deffacts", "defglobal", "definst"))
        )
        return not any(
            each in own or may_focus(program, each, module) for each in (*fired, *others)
        )

    def _is_loop(self) -> bool:
        """Whether its last firing came of one of its own."""
        if len(self._firings) < 2 or not self._wanted:
            return False
        steps = self._trace.steps
        last = self._firings[-1].number
        behind = lineage([last], lambda number: (r.made_by for r in steps[number - 1].facts))
        return any(steps[number - 1].rule == self._number for number in behind[1:])

    def _changes_to_inputs(self) -> Sequence[int]:
        trace = self._trace
        if (inputs := _inputs.get(self._construct)) is None:
            effects = Effects(trace.program)
            by_condition = (effects.inputs(self._construct, c.node) for c in self._rule.conditions)
            inputs = _inputs[self._construct] = set[str]().union(*by_condition)
        if not inputs:
            return ()
        moments = sorted({number for name in inputs for number in trace.changes_to.get(name, ())})
        if len(moments) > _MOST_CHANGES:
            del moments[_MOST_CHANGES // 2 : -_MOST_CHANGES // 2]
        # The host may have changed the facts between two runs.
        return [*moments, trace.earlier] if trace.outcome.turn.earlier else moments

    # It did not match

    def _failed(self, found: Matches) -> Cause:
        assert self.probe
        wanted: list[Bindings] = [{}] * len(found.matches)
        if self._target:
            kinds = _kinds(self._trace, self._construct)
            wanted = [self._target.wanted(match.bindings, kinds) for match in found.matches]
        condition = FailedCondition(self._trace, self._number, found.held, self.probe.since)
        aim = "fact" if self._wanted else "move"
        return condition.cause(found, wanted, aim, follows=bool(self._wanted))

    def _last_earlier_run(self) -> int:
        trace = self._trace
        if self._target or not trace.outcome.turn.earlier:
            return 0
        steps = (
            step for step in reversed(trace.steps[: trace.earlier]) if step.rule == self._number
        )
        return next((step.run for step in steps), 0)

    def _with_later_misses(self, miss: Miss, cause: Cause) -> Miss:
        """Where an `after-` fact is missing, add why no rule derived it in the later position."""
        trace = self._trace
        plan = trace.program.look_ahead
        if cause.condition is None or not plan:
            return miss
        condition = self._rule.conditions[cause.condition]
        if not (relation := plan.relations.get(condition.node.head)):
            return miss
        pattern = wanted_fact(condition.node, cause.bindings, condition.address)
        value, wanted = after_its_move(pattern, relation)
        move = next(iter(trace.outcome.best), "") if value is None else trace.move_named(value)
        if not (move and (later := trace.later.get(move))):
            return miss
        questions = [Question(*source, wanted) for source in sources(later.program, wanted)]
        misses = (each.miss for each in findings(later, questions))
        # A rule that has no failed condition fired there, and gave other values.
        failed = tuple(each for each in misses if each.condition and not each.firing)
        return structs.replace(miss, after=move, missing_after=failed)

    # It matched, and did not fire

    def _matched(self, found: Matches) -> Cause:
        activated = [each for each in found.matches if each.was_activated or each.is_waiting]
        if not activated:
            return self._never_activated(found)
        for match in reversed(activated):
            if match.is_waiting and not self._loss(match):
                reason, firings = self._end_of_run(match, found)
                return Cause(f"it matched, but {reason}", None, match.bindings, firings=firings)
        match = activated[-1]
        lost = Cause("it matched, but a later firing took the match away", None, match.bindings)
        return self._loss(match) or lost

    def _never_activated(self, found: Matches) -> Cause:
        """It had fired for the match, or a condition failed that no probe can evaluate."""
        trace = self._trace
        match = found.matches[-1]
        reasons = []
        if any(step.rule == self._number for step in trace.steps[: match.moment]) and trace.earlier:
            when = (
                "in an earlier run"
                if trace.outcome.turn.earlier
                else "at an earlier move of the game"
            )
            reasons.append(f"it fired for this match {when}")
        if not found.assumed:
            return Cause(reasons[0] if reasons else _NOT_REPEATABLE, None, match.bindings)
        assumed = [self._rule.conditions[index] for index in found.assumed]
        verb = "is false" if all(each.node.kind == "test" for each in assumed) else "fails"
        reasons.append(f"{listed((str(each.node) for each in assumed), 'or')} {verb}")
        used = set[str]().union(*(describe(each).variables for each in assumed))
        bindings = {name: value for name, value in match.bindings.items() if name in used}
        return Cause(", or ".join(reasons), found.assumed[0], bindings)

    def _loss(self, match: Match) -> Cause | None:
        """The first thing that ended a whole match, if anything did."""
        trace = self._trace
        lasting = [
            (index, self._last_matching(index, each)) for index, each in self._records(match)
        ]
        ends = [(each.ended_by, index, each) for index, each in lasting if each.ended_by]
        number, index, record = min(ends, key=lambda end: end[:2]) if ends else (0, 0, None)
        if match.lost and (not number or match.lost[1].moment < number):
            index, counterexample = match.lost
            cause = FailedCondition(trace, self._number, index).blocked(counterexample)
            if cause.is_decided:
                return cause
            order = self._order(counterexample.moment, match)
            return cause._replace(
                reason=f"it matched, but then {cause.reason}{order}",
                firings=list(dict.fromkeys([counterexample.moment, *cause.firings])),
                follow_up=None,
            )
        if not (number and record):
            return None
        step = trace.steps[number - 1]
        if step.rule == self._number:
            reason = f"{fired_before(step, match)} {trace.ending_of(record)} {record.fact}"
        else:
            reason = f"{ended(trace, record)} first{self._order(number, match)}"
        values = {name: v for name, v in match.bindings.items() if not isinstance(v, Fact)}
        if step.rule == self._number:  # The values of two matches in one sentence would confuse.
            values = {}
        return Cause(f"it matched, but {reason}", index, values, firings=[number])

    def _records(self, match: Match) -> list[tuple[int, FactRecord]]:
        at = self._trace.record_at
        return [(index, r) for index, each in match.facts if (r := at(each, match.moment))]

    def _last_matching(self, index: int, record: FactRecord) -> FactRecord:
        """An instance keeps its match through changes to slots that the pattern does not name."""
        if record.fact.relation != "object":
            return record
        slots = [form.head for form in slot_forms(self._rule.conditions[index].node)]
        while record.ended_by and (later := self._trace.record_at(record.id, record.ended_by)):
            if any(later.fact.get(slot) != record.fact.get(slot) for slot in slots):
                break
            record = later
        return record

    def _end_of_run(self, match: Match, found: Matches) -> tuple[str, list[int]]:
        """Why an activation was still waiting at the end, and the firing that is to blame."""
        trace = self._trace
        step = trace.last_word
        if step and step.halted:
            name = trace.rule_of(step).name
            is_answer = trace.is_answer(step)
            if trace.is_too_low(self._construct):
                did = "answered" if is_answer else "halted"
                return f"a rule of higher salience had already decided: {name} {did}", [step.number]
            did = "answered" if is_answer else "halted the run"
            return f"{name} {did} first{self._order(step.number, match)}", [step.number]
        if step and found.has_focus_at_end:
            name = trace.rule_of(step).name
            return f"a rule of higher salience had already decided: {name}", [step.number]
        if step:
            return f"{trace.rule_of(step).name} chose a move first", [step.number]
        module = self._construct.module
        if not found.has_focus_at_end and any(r.module != "MAIN" for r in trace.program.rules):
            return f"its module {module} did not have the focus when the run ended", []
        return "the run ended before it fired", []

    def _order(self, number: int, match: Match) -> str:
        """If a rule of the same salience went first, words for why."""
        trace = self._trace
        if number <= match.moment:
            return ""
        step = trace.steps[number - 1]
        other = trace.rule_of(step)
        salience = self._rule.salience
        is_peer = other.rule and salience is not None and other.rule.salience == salience
        if not is_peer or other is self._construct or other.module != self._construct.module:
            return ""
        both = f"; both have salience {salience}, so"
        newest = max(step.facts, key=lambda record: trace.age[id(record)], default=None)
        if newest and self._is_newer(newest, match):
            return (
                f"{both} the newer fact {newest.fact}, not the file's order, put {other.name} first"
            )
        return f"{both} CLIPS's conflict strategy, and no priority, put {other.name} first"

    def _is_newer(self, fact: FactRecord, match: Match) -> bool:
        """Whether the fact surely came after the match, under CLIPS's usual strategy."""
        trace = self._trace
        script = trace.program.script
        commands = [command.head for command in script.commands] if script else []
        if "set-strategy" in (*trace.program.called, *commands):
            return False
        if fact.start > match.moment:
            return True
        # Otherwise the match is as old as its newest fact, unless something else completed it.
        for condition in self._rule.conditions:
            if condition.node.kind == "pattern" and condition.node.head != "object":
                continue
            inner = (bare(c.node.head) for c in condition.walk() if c.node.kind == "pattern")
            if any(r.start <= match.moment for name in inner for r in trace.history.get(name, ())):
                return False
        return all(trace.age[id(fact)] > trace.age[id(own)] for _, own in self._records(match))

    # It fired, and did something else

    def _fired_otherwise(self) -> Cause:
        steps = self._firings
        last = steps[-1]
        wanted = self._wanted
        is_all = len(steps) == len(self._trace.steps_by_rule[self._number]) > 1
        fired = f"it fired {count(len(steps), 'time')}" if is_all else "it fired"
        if not wanted:
            return Cause(f"{fired}, but did not name this move")
        if wanted.kind != "fact":
            if (value := dict(last.globals_set).get(wanted.name)) is not None:
                fired += f", and {'last ' if is_all else ''}set {wanted.name} to {written(value)}"
            return Cause(fired, firings=[last.number], own_firing=last.number)
        made = _last_made(steps, lambda fact: fact.relation == wanted.name)
        if not made:
            kind = "instance" if wanted.name == "object" else f"{wanted.name} fact"
            return Cause(
                f"{fired}, but made no new {kind}", firings=[last.number], own_firing=last.number
            )
        assert made.made_by
        step = self._trace.steps[made.made_by - 1]
        found = self.found
        if found and found.complete and found.held < len(self._rule.conditions):
            return self._failed(found).reworded(partial(_as_end_of_loop, fired, made))
        reason = f"{fired}, and {'last ' if is_all else ''}{self._trace.verb_of(made)} {made.fact}"
        if step.answers:
            were = "answers were" if step.answers[1:] else "answer was"
            return Cause(f"{reason}: the {were} {listed(step.answers)}")
        return Cause(reason, firings=[step.number], own_firing=step.number)


def _as_end_of_loop(fired: str, made: FactRecord, cause: Cause) -> Cause:
    is_said = bool(cause.facts) and cause.facts[0] is made
    return cause._replace(
        reason=f"{fired}, and stopped at {made.fact}, because {cause.reason}",
        facts=[] if is_said else cause.facts,
        firings=[made.start, *cause.firings],
        own_firing=made.start,
    )


def _last_made(steps: Sequence[Step], test: Callable[[Fact], bool]) -> FactRecord | None:
    made = (after for step in reversed(steps) for _, after in reversed(step.changes) if after)
    return next((record for record in made if test(record.fact)), None)


def _kinds(trace: Trace, rule: Construct) -> dict[str, type]:
    """The type of each variable that fills a slot, as far as the facts of the run show it."""
    return {
        slot.items[1].variable: type(records[0].fact.get(slot.head))
        for use in reversed(rule.patterns)
        if (records := trace.history.get(use.relation))
        for slot in slot_forms(use.node)
        if slot.arguments
    }


def _shown(bindings: Mapping[str, Value]) -> dict[str, object]:
    return plain({name: v for name, v in bindings.items() if not name.startswith(ADDRESS)})
