"""Run a program in this process."""

from collections.abc import Sequence

from msgspec import structs

from expert.engine.clips.engine import Engine
from expert.engine.clips.prober import Prober
from expert.engine.outcome import Observer, Outcome, Recording, Step
from expert.engine.probes import Matches, PatternProbe, Probe
from expert.engine.turn import EngineConfig, Functions, Turn
from expert.language.shortcuts import needed_relations, unused_library_rules
from expert.language.syntax.values import Fact, plain
from expert.process.workers import Status
from expert.support.errors import LimitError, RuleError
from expert.support.text import assignments, shortened


class LocalRunner:
    """Observers and probes need their own copies of the rules, which are loaded on first use."""

    def __init__(
        self, config: EngineConfig, functions: Functions, status: Status | None = None
    ) -> None:
        self._functions = functions
        self._status = status
        self._engine = Engine(_lean(config), functions, status)
        self.config = structs.replace(config, loading_calls=self._engine.config.loading_calls)
        self._observable: Engine | None = None
        self._prober: Prober | None = None

    def run(self, turn: Turn, observers: Sequence[Observer] = ()) -> Outcome:
        if observers:
            return self._observed(turn, observers)
        try:
            return self._engine.run(turn)
        except RuleError as error:
            if isinstance(error, LimitError):
                raise
            self._repeat_for_details(error)
            raise

    def probe(
        self, outcome: Outcome, probes: Sequence[Probe | PatternProbe]
    ) -> list[Matches] | None:
        self._prober = self._prober or Prober(self.config, self._functions)
        return self._prober.probe(outcome, probes)

    def matching_costs(self) -> dict[int, int]:
        return self._observable.matching_costs() if self._observable else {}

    def close(self) -> None:
        for each in (self._engine, self._observable, self._prober):
            if each:
                each.close()

    def _observed(self, turn: Turn, observers: Sequence[Observer]) -> Outcome:
        if not self._observable:
            self._observable = Engine(self.config, self._functions, self._status, "observable")
        try:
            return self._observable.run(turn, observers)
        except RuleError as error:
            step = self._observable.last_step
            if step and not isinstance(error, LimitError):
                error.message += self._bindings_in(step, error.rule)
            raise

    def _repeat_for_details(self, error: RuleError) -> None:
        """Only an observed run knows the bindings. It gets host results from the record."""
        try:
            self._observed(error.turn, [Recording()])
        except RuleError as again:
            if again.rule == error.rule and not isinstance(again, LimitError):
                error.message = again.message
                error.line = again.line

    def _bindings_in(self, step: Step, rule: str | None) -> str:
        own = {name: value for name, value in step.bindings.items() if not isinstance(value, Fact)}
        if not own or self.config.program.numbered_rules[step.rule].name != rule:
            return ""
        return f"\n  with {shortened(assignments(plain(own)), 300)}"


def _lean(config: EngineConfig) -> EngineConfig:
    """An explanation lists all that the libraries derive. A decision needs only what it reads."""
    if config.is_ahead or not config.program.shortcuts:
        return config
    needed = needed_relations(config.program, config.results)
    fixed = [fact for fact in config.fixed if fact.relation in needed]
    return structs.replace(config, fixed=fixed, unused=unused_library_rules(config.program, needed))
