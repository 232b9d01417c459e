"""Runs one decision: assert the facts, fire the rules within the limits, count the votes."""

import math
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import islice
from random import Random
from threading import Lock
from time import monotonic

from expert.bridge.clips.failures import complaint, error_at, run_error, shared_error
from expert.bridge.clips.instrument import Instrumented
from expert.bridge.clips.loader import Loaded
from expert.bridge.clips.native import Clips
from expert.bridge.clips.reuse import Between
from expert.bridge.data import Functions, Outcome, Setup, Turn, Vote
from expert.bridge.votes import Ballot
from expert.language.constructs import Rule
from expert.language.tree import Node
from expert.language.usage import Construct
from expert.language.values import Value, fields, written
from expert.support.errors import LimitError, RuleError, TimeLimitError, described

# Firings between looks at the clock. Odd, because CLIPS prints "rule firing limit reached"
# when a run ends at exactly half of its limit.
_SLICE = 127
_FACTS_BETWEEN_LOOKS = 500


class Engine:
    def __init__(
        self,
        setup: Setup,
        functions: Functions,
        on_firing: Callable[[Construct], None] | None = None,
    ) -> None:
        self.setup = setup
        self.program = setup.program
        self.rules = [each for each in setup.program.constructs if each.rule]
        self._functions = functions
        self._on_firing = on_firing
        self._in_use = Lock()
        self._start(Turn(()))
        self.loaded: Loaded | None = self._load()

    def run(self, turn: Turn) -> Outcome:
        if not self._in_use.acquire(blocking=False):
            raise shared_error()
        spent = True  # After an error, its state is unknown.
        try:
            self._start(turn)
            loaded = self.loaded = self.loaded or self._load()
            outcome = self._decide(loaded, turn)
            spent = loaded.between is Between.RELOAD
            return outcome
        finally:
            if spent:
                self.close()
            self._in_use.release()

    def close(self) -> None:
        if self.loaded:
            self.loaded = None
            self.clips.close()

    def _start(self, turn: Turn) -> None:
        self.ballot = Ballot(turn)
        self.firing: Construct | None = None
        self.halted = False
        self.unreal_firings = 0
        self._paused = False
        self._random: Random | None = None
        self._stack_top = 0
        self._seconds = self.setup.limits.seconds if turn.seconds is None else turn.seconds
        self._deadline = monotonic() + self._seconds

    def _decide(self, loaded: Loaded, turn: Turn) -> Outcome:
        ballot, facts = self.ballot, turn.facts
        loaded.begin()
        first = 0
        while (end := first + _FACTS_BETWEEN_LOOKS) < len(facts):
            loaded.add(facts[first:end])
            self._check(loaded)
            first = end
        loaded.add(facts[first:])
        self._fire(loaded)
        for fact in loaded.found(loaded.scored) if loaded.scored else ():
            ballot.cast(Vote("set", ballot.name_of(fact), self._amount(fact.get("chosen"))))
        keep, chosen = ballot.count()
        results = loaded.found(loaded.results) if loaded.results else []
        output = self._take_output() if self.clips.printed else ""
        return Outcome(keep, chosen, ballot.votes, ballot.words, results, output)

    def _take_output(self) -> str:
        printed = self.clips.printed
        output = b"".join(text for _, text in printed).decode(errors="replace")
        printed.clear()
        return output

    def _fire(self, loaded: Loaded) -> None:
        clips, ballot, fired = self.clips, self.ballot, 0
        if clips.printed or clips.failure:
            self._check(loaded)
        while not self.halted:
            if ballot.floor is None:
                self._paused = False
                step = clips.run(_SLICE)
                finished = step < _SLICE and not self._paused
            else:
                salience = clips.next_salience()
                if salience is None or salience < ballot.floor:
                    return
                step = clips.run(1)
                finished = not step
            fired += step
            # Looking here first spares each firing a call.
            if clips.printed or clips.failure or monotonic() > self._deadline:
                self._check(loaded)
            if fired - self.unreal_firings > self.setup.limits.firings:
                limit = f"firings={self.setup.limits.firings}"
                raise self._runaway(LimitError, f"the rules fire past the limit, {limit}")
            if finished:
                return

    def _check(self, loaded: Loaded) -> None:
        if self.clips.failure:
            raise self.clips.failure
        if self.clips.printed and complaint(loaded.stderr()):
            raise run_error(self.program, loaded.stderr())
        if monotonic() > self._deadline:
            raise self._runaway(TimeLimitError, self._too_slow())

    def _too_slow(self) -> str:
        return f"the rules run past the limit, seconds={self._seconds:g}"

    def _runaway(self, kind: type[RuleError], message: str) -> RuleError:
        """Blame the rule that fires most. Past the deadline, the next one has to do."""
        seen: Counter[str] = Counter()
        for _ in range(1 if kind is TimeLimitError else 50):
            seen.update(islice(self.clips.agenda(), 1))
            if kind is not TimeLimitError:
                self.clips.run(1)
        for name, _ in seen.most_common():
            if rule := next((each for each in self.program.rules if each.name == name), None):
                return error_at(kind, message, rule, rule.node)
        return self._error(kind, message)

    def _error(self, kind: type[RuleError], message: str, node: Node | None = None) -> RuleError:
        node = node or (self.firing.node if self.firing else None)
        if node is None:
            return kind(message, file=self.program.name)
        return error_at(kind, message, self.firing, node)

    # LoadOptions

    def _load(self) -> Loaded:
        self.clips = Clips()
        self.text = Instrumented(self.program)
        for name, function in self._callbacks().items():
            self.clips.define(name, function)
        return Loaded(self.clips, self.setup, self._text_of)

    def _callbacks(self) -> dict[str, Callable[..., Value | None]]:
        verbs = {"prefer": self._prefer, "choose": self._choose, "avoid": self._avoid}
        return {
            **{f"expert-{verb}": partial(say, None) for verb, say in verbs.items()},
            **{
                f"expert-{verb}-{number}": partial(verbs[verb], each.rule)
                for each, number in self.text.numbers.items()
                for verb in each.called & self.text.verbs
            },
            **{name: self._guarded(name, function) for name, function in self._functions.items()},
            "expert-firing": self._begin_firing,
            "expert-tick": self._tick,
            "expert-halt": self._halt,
            "expert-random": self._draw,
            "expert-seed": self._seed,
        }

    def _text_of(self, construct: Construct) -> str:
        followed = self._on_firing and not self.program.is_ours(construct.node)
        if construct.rule and (followed or self.text.must_report(construct)):
            conditions = self.text.conditions(construct, construct.rule.written_conditions)
            report = f"(expert-firing {self.text.numbers[construct]})"
            return self.text.rule(construct, conditions, report)
        return self.text.construct(construct)

    # What the rules call

    def _begin_firing(self, number: int) -> None:
        self.firing = self.rules[number]
        if self._on_firing:
            self._on_firing(self.firing)

    def _firing_rule(self) -> Rule | None:
        return self.firing.rule if self.firing else None

    def _prefer(self, speaker: Rule | None, *words: Value) -> None:
        rule = speaker or self._firing_rule()
        if type(words[-1]) is tuple:
            words = tuple(field for word in words for field in fields(word))
        move = self.ballot.name(words[:-1])
        amount = self._amount(words[-1] if words else None, rule)
        self.ballot.cast(Vote("prefer", move, amount, rule.name if rule else None))

    def _choose(self, speaker: Rule | None, *words: Value) -> None:
        rule, ballot = speaker or self._firing_rule(), self.ballot
        # A rule whose salience is computed has no known tier, so it stops nothing.
        salience = -10_000 if not rule or rule.salience is None else rule.salience
        ballot.cast(Vote("choose", ballot.name(words), 0, rule.name if rule else None), salience)
        if not self._paused and ballot.floor is not None:
            self._paused = True
            self.clips.call(b"halt")

    def _avoid(self, speaker: Rule | None, *words: Value) -> None:
        rule = speaker or self._firing_rule()
        self.ballot.cast(Vote("avoid", self.ballot.name(words), 0, rule.name if rule else None))

    def _amount(self, value: Value | None, rule: Rule | None = None) -> float:
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            return value
        self.firing = next((each for each in self.rules if each.rule is rule), None)
        raise self._error(RuleError, f"a priority must be a number, not {written(value or ())}")

    def _halt(self) -> None:
        self.halted = True
        self.clips.call(b"halt")

    def _draw(self, low: Value = 0, high: Value = 2**31 - 1) -> int:
        if not (isinstance(low, int) and isinstance(high, int) and low <= high):
            raise self._error(RuleError, "random takes two integers, the smaller first")
        self._random = self._random or Random(self.ballot.turn.seed)
        return self._random.randint(low, high)

    def _seed(self, seed: Value) -> None:
        self._random = Random(written(seed))

    def _tick(self, site: int) -> None:
        address, limits = self.clips.stack_address(), self.setup.limits
        self._stack_top = max(self._stack_top, address)
        too_deep = self._stack_top - address > limits.stack_kb * 1024
        if not too_deep and monotonic() <= self._deadline:
            return
        within, node = self.text.ticks[site]
        # In a condition, the code runs on behalf of a rule that is not the one firing.
        callers = [rule for rule in self.program.rules if within in self.program.reach(rule)]
        if self.firing not in callers:
            self.firing = callers[0] if callers else None
        if too_deep:
            message = f"{within.name} recurses past the limit, stack_kb={limits.stack_kb}"
            raise self._error(LimitError, message, node)
        raise self._error(TimeLimitError, self._too_slow(), node)

    def _guarded(self, name: str, function: Callable[..., Value]) -> Callable[..., Value]:
        def call(*values: Value) -> Value:
            try:
                return function(*values)
            except Exception as error:
                callers = [rule for rule in self.program.rules if name in rule.called]
                if callers and self.firing not in callers:
                    self.firing = callers[0]
                raise self._error(RuleError, f"{name} raised {described(error)}") from error

        return call
