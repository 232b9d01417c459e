"""A program loaded in this process."""

from collections.abc import Callable

from expert.bridge.clips.engine import Engine
from expert.bridge.clips.recorder import TracingEngine, plain
from expert.bridge.data import Functions, Outcome, Setup, Trace, Turn
from expert.bridge.explain.firings import firing_of
from expert.bridge.explain.whynot import Judge
from expert.language.usage import Construct
from expert.language.values import Fact
from expert.support.errors import LimitError, RuleError
from expert.support.text import assignments, shortened


class LocalRunner:
    def __init__(
        self,
        setup: Setup,
        functions: Functions,
        on_firing: Callable[[Construct], None] | None = None,
    ) -> None:
        self._setup = setup
        self._functions = functions
        self._on_firing = on_firing
        self._engine = Engine(setup, functions, on_firing)
        self._tracer: TracingEngine | None = None

    def run(self, turn: Turn) -> Outcome:
        try:
            return self._engine.run(turn)
        except RuleError as error:
            # Only a traced run knows the bindings. It would repeat a wait or a side effect.
            if not isinstance(error, LimitError) and not self._functions:
                self._traced(turn)
            raise

    def trace(self, turn: Turn, why_not: str | None = None) -> Trace:
        outcome, tracer = self._traced(turn)
        record, ballot = tracer.record, tracer.ballot
        fired = tuple(
            firing_of(step, n, self._setup, ballot) for n, step in enumerate(record.steps, 1)
        )
        judge = Judge(self._setup.program, record, ballot)
        would_choose = tuple(judge.would_choose(why_not)) if why_not else ()
        return Trace(outcome, fired, tuple(judge.not_fired()), would_choose)

    def close(self) -> None:
        self._engine.close()
        if self._tracer:
            self._tracer.close()

    def _traced(self, turn: Turn) -> tuple[Outcome, TracingEngine]:
        tracer = self._tracer or TracingEngine(self._setup, self._functions, self._on_firing)
        self._tracer = tracer
        try:
            return tracer.run(turn), tracer
        except RuleError as error:
            steps = tracer.record.steps
            if steps and steps[-1].rule.name == error.rule:
                own = {n: v for n, v in steps[-1].bindings.items() if not isinstance(v, Fact)}
                if own:
                    error.message += f"\n  with {shortened(assignments(plain(own)), 300)}"
            raise error from error.__cause__
