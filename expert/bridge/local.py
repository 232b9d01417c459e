"""A program loaded in this process."""

from collections.abc import Callable, Iterator

from expert.bridge.ballot import Ballot
from expert.bridge.data import Firing, Functions, Outcome, Setup, Trace, Turn, Vote
from expert.bridge.engine import Engine
from expert.bridge.tracing import Step, TracingEngine
from expert.bridge.whynot import WhyNot, plain
from expert.errors import LimitError, RuleError
from expert.language.facts import Fact
from expert.language.usage import Construct
from expert.wording import assignments, shortened


class LocalRunner:
    def __init__(
        self,
        setup: Setup,
        functions: Functions,
        on_firing: Callable[[Construct], None] | None = None,
    ) -> None:
        self._setup = setup
        self._arguments = (setup, functions, on_firing)
        self._engine = Engine(*self._arguments)
        self._tracer: TracingEngine | None = None

    def run(self, turn: Turn) -> Outcome:
        try:
            return self._engine.run(turn)
        except RuleError as error:
            # Only a traced run knows the bindings. It would repeat a wait or a side effect.
            if not isinstance(error, LimitError) and not self._arguments[1]:
                self._traced(turn)
            raise

    def trace(self, turn: Turn, why_not: str | None = None) -> Trace:
        outcome, tracer = self._traced(turn)
        record, ballot = tracer.record, tracer.ballot
        fired = tuple(self._firing(n, step, ballot) for n, step in enumerate(record.steps, 1))
        judge = WhyNot(self._setup.program, record, ballot)
        would_choose = tuple(judge.would_choose(why_not)) if why_not else ()
        return Trace(outcome, fired, tuple(judge.not_fired()), would_choose)

    def close(self) -> None:
        self._engine.close()
        if self._tracer:
            self._tracer.close()

    def _traced(self, turn: Turn) -> tuple[Outcome, TracingEngine]:
        tracer = self._tracer = self._tracer or TracingEngine(*self._arguments)
        try:
            return tracer.run(turn), tracer
        except RuleError as error:
            steps = tracer.record.steps
            if steps and steps[-1].rule.name == error.rule:
                own = {n: v for n, v in steps[-1].bindings.items() if not isinstance(v, Fact)}
                error.message += (
                    f"\n  with {shortened(assignments(plain(own)), 300)}" if own else ""
                )
            raise error from error.__cause__

    def _firing(self, number: int, step: Step, ballot: Ballot) -> Firing:
        rule = step.rule.rule
        assert rule
        step.votes += self._priorities_set(step, ballot)
        return Firing(
            number,
            rule.name,
            rule.node.source.name,
            rule.node.line,
            rule.comment,
            self._setup.program.is_library(step.rule),
            plain(step.bindings),
            tuple(map(str, step.facts)),
            tuple(step.made_by),
            tuple(self._effects(step)),
            tuple(step.votes),
        )

    def _priorities_set(self, step: Step, ballot: Ballot) -> list[Vote]:
        return [
            Vote("set", ballot.name_of(after), priority, step.rule.name)
            for before, after in step.changes
            if after and after.relation in self._setup.scored
            if isinstance(priority := after.get("chosen"), int | float)
            if priority != (before.get("chosen") if before else 0)
        ]

    def _effects(self, step: Step) -> Iterator[str]:
        yield from map(str, step.votes)
        for before, after in step.changes:
            if not before or not after:
                yield f"assert {after}" if after else f"retract {before}"
            elif after.relation not in self._setup.scored or _changed(before, after) != ["chosen"]:
                yield f"modify {before} to {after}"
        if step.output.strip():
            yield f"print {step.output.strip()}"
        if step.halted:
            yield "halt"


def _changed(before: Fact, after: Fact) -> list[str]:
    return [slot for slot in after.slots or () if before.get(slot) != after.get(slot)]
