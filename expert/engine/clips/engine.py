"""Run one turn: assert the facts, fire the rules within the limits, and count the votes."""

import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from threading import Lock
from time import monotonic
from typing import Literal, Protocol

from msgspec import structs

from expert.engine.clips.binding import Clips
from expert.engine.clips.callbacks import Callbacks
from expert.engine.clips.failures import (
    error_at,
    has_stopped,
    loop_error,
    rule_named,
    run_error,
    shared_error,
)
from expert.engine.clips.instrument import Instrumented
from expert.engine.clips.loader import LoadedProgram
from expert.engine.clips.outside import NOT_REPEATABLE, overloaded
from expert.engine.clips.persistent_facts import FactsKeptInClips
from expert.engine.clips.prompt import InstrumentedPrompt
from expert.engine.clips.recorder import Recorder, RecordingText
from expert.engine.clips.run_state import Exited, Run
from expert.engine.draw import reach_of
from expert.engine.outcome import SET, Observer, Outcome, Step, Vote
from expert.engine.turn import EngineConfig, Functions, Turn
from expert.facts.copies import split_copies, union
from expert.language.batch import Script
from expert.language.syntax.values import Fact, Value, fields
from expert.language.usage import Construct
from expert.process.workers import GRACE_SECONDS, Status
from expert.support.errors import LimitError, RuleError, TimeLimitError

# Firings between looks at the clock. The number is odd, because CLIPS prints "rule firing limit
# reached" when a run ends at exactly half of its limit.
_SLICE = 127
_SLICE_NEAR_A_DEADLINE = 13
_FACTS_BETWEEN_LOOKS = 500
_FACTS_NEAR_A_DEADLINE = 8
_FIRINGS_SAMPLED = 256
HIGHEST_SALIENCE = 10_000
# CLIPS prints this when a watched rule halts, even if it is we who paused the run.
_PAUSE_WARNING = re.compile(r"\[PRCCODE4\] WARNING: Execution halted during .*\n")


Mode = Literal["plain", "observable", "probing"]


class Stepper(Protocol):
    """Fires the rules for the engine, and looks at the state between firings."""

    def begin(self, defined: Collection[Construct]) -> None:
        """A run of the rules starts. A script may not yet have defined them all."""

    def run(self, most: int) -> int: ...

    def end(self) -> None: ...


class Engine:
    def __init__(
        self,
        config: EngineConfig,
        functions: Functions,
        status: Status | None = None,
        mode: Mode = "plain",
    ) -> None:
        """Only an observable engine takes observers. Only a plain one keeps or trims facts."""
        self.config = config if mode == "plain" else structs.replace(config, result_slots={})
        self._temperature = config.program.temperature
        self._reach = reach_of(config.program.margin, self._temperature)
        self.program = config.program
        self.loaded: LoadedProgram | None = None
        self._functions = functions
        self._status = status
        self._mode = mode
        kind = RecordingText if mode == "observable" else Instrumented
        self.text = kind(
            self.program,
            report_all=status is not None,
            votes_count=not config.is_ahead,
        )
        self._computes_saliences = any(
            each.rule and each.rule.salience is None and self.program.can_vote(each)
            for each in self.program.rules
        )
        self._reaches_outside_unseen = bool(overloaded(self.program))
        self.stepper: Stepper | None = None
        self._defined: Collection[Construct] = self.program.constructs
        self._costs: Counter[int] = Counter()
        self._in_use = Lock()
        self._spent = False
        self._holds: tuple[str, int] | None = None  # A session, and how many of its turns have run.
        self.open()

    def open(self) -> LoadedProgram:
        """The loaded program. It is loaded afresh if the last run could have changed it."""
        if self._spent:
            self._add_up_costs()
            self.close()
        if not self.loaded:
            config = self.config
            status = self._status
            text = self.text
            self.clips = clips = Clips()
            run = Run(Turn((), calls=config.loading_calls), config.limits.seconds)
            self.callbacks = Callbacks(clips, text, config.limits, self._functions, status, run)
            self.callbacks.asks_host = config.asks_host and self._mode != "probing"
            self._recorder = (
                Recorder(clips, text, self.callbacks) if isinstance(text, RecordingText) else None
            )
            self.loaded = LoadedProgram(clips, config, text)
            self._spent = False
            self.callbacks.add_fact = self.loaded.add_one
            self._kept: FactsKeptInClips | None = None
            self.config = structs.replace(config, loading_calls=run.recorded_turn().calls)
        return self.loaded

    @property
    def last_step(self) -> Step | None:
        """In an observable engine, the last firing, even if it ended in an error."""
        return self._recorder.last_step if self._recorder else None

    def matching_costs(self) -> dict[int, int]:
        """By rule, the comparisons and memory changes of its joins since the last call."""
        self._add_up_costs()
        costs = self._costs
        self._costs = Counter()
        return dict(costs)

    def _add_up_costs(self) -> None:
        if not (self.loaded and self._recorder):
            return
        for number, rule in enumerate(self.program.numbered_rules):
            if number not in self.config.unused:
                self.clips.enter(rule.module)
                counts = self.clips.evaluate(b"join-activity", [rule.name, "terse"])
                self._costs[number] += sum(each for each in fields(counts) if isinstance(each, int))
        self.clips.enter("MAIN")
        self.clips.call(b"join-activity-reset")

    def close(self) -> None:
        if self.loaded:
            self.loaded = None
            self.clips.close()

    def run(self, turn: Turn, observers: Sequence[Observer] = ()) -> Outcome:
        if not self._in_use.acquire(blocking=False):
            raise shared_error()
        try:
            if self._reaches_outside_unseen and turn.calls is not None:
                raise RuleError(NOT_REPEATABLE, file=self.program.name)
            held = self._holds
            self._holds = None
            goes_on = held == (turn.session, len(turn.earlier)) and self._mode == "plain"
            loaded = self.loaded if self.loaded and (goes_on or not self._spent) else self.open()
            if not goes_on and (turn.calls or turn.earlier or self.clips.swallowed):
                self.clips.swallowed = _opened_files([*turn.earlier, turn])
            elif turn.calls:
                self.clips.swallowed = {*self.clips.swallowed, *_opened_files([turn])}
            if turn.session or self.program.script:
                outcome = self._decide_in_steps(loaded, turn, observers, goes_on)
            else:
                outcome = self._decide(loaded, turn, observers)
            self._spent = not self.program.is_reusable
            return outcome
        except BaseException as error:
            if isinstance(error, RuleError):
                error.turn = self.callbacks.run.recorded_turn()
            # After an error the state of CLIPS is unknown, unless a deadline fell between calls.
            is_sound = isinstance(error, TimeLimitError) and not self.clips.failure
            self._spent = not (is_sound and turn.seconds is not None and self.program.is_reusable)
            if self._spent:
                self.close()
            raise
        finally:
            self._in_use.release()

    def _begin(self, loaded: LoadedProgram, turn: Turn) -> tuple[Run, Sequence[Fact]]:
        """Clear the last turn away, and return the new run and the facts that it still needs."""
        callbacks = self.callbacks
        seconds = self.config.limits.seconds if turn.seconds is None else turn.seconds
        callbacks.run = run = Run(turn, seconds)
        if self.clips.typed:
            self.clips.typed.clear()
        if turn.kept:
            self._kept = self._kept or FactsKeptInClips(loaded)
            if self._mode == "plain" and not loaded.first_values and self._kept.serves(turn):
                self._kept.update(turn, run.is_late)
                if not self.clips.errors and not self.clips.failure:
                    if run.is_late():
                        self._check(run)
                    return run, union(turn.memory, turn.facts, turn.move_facts)
        if self._kept:
            self._kept.forget()
        if callbacks.calls_out or loaded.has_impure_conditions:
            # Clearing evaluates conditions, which must leave no mark on the new run.
            callbacks.run = Run(turn, seconds)
            callbacks.muted = True
            loaded.clear()
            callbacks.run = run
            callbacks.muted = False
            loaded.begin()
        else:
            loaded.restart()
        if turn.remembers:
            loaded.retract_first_values()
        return run, turn.all_facts()

    def _decide(self, loaded: LoadedProgram, turn: Turn, observers: Sequence[Observer]) -> Outcome:
        run, facts = self._begin(loaded, turn)
        self._assert(loaded, run, facts)
        if self._recorder:
            with self._recorder.recording(run, observers):
                fired = self._fire(run)
        else:
            fired = self._fire(run)
        return self._outcome(loaded, run, fired)

    def _decide_in_steps(
        self, loaded: LoadedProgram, turn: Turn, observers: Sequence[Observer], goes_on: bool
    ) -> Outcome:
        """Run a batch file's script, and the turns of a session, with no reset in between."""
        script = self.program.script
        fired = 0
        with ExitStack() as stack:

            def record(run: Run) -> None:
                if self._recorder:
                    stack.enter_context(self._recorder.recording(run, observers))

            for number, each in enumerate([turn] if goes_on else [*turn.earlier, turn]):
                is_first = not (goes_on or number)
                if is_first and script:
                    run = self._go_on(self._with_loading_calls(each))
                    fired += self._follow(script, loaded, run, record)
                    continue
                if is_first:
                    run, facts = self._begin(loaded, each)
                    record(run)
                else:
                    run = self._go_on(each)
                    facts = each.all_facts()
                    loaded.retract_candidates()
                if each is turn and number:
                    self.callbacks.on_resume()
                self._assert(loaded, run, facts)
                fired += self._fire_in_steps(run)
        self._holds = (turn.session, len(turn.earlier) + 1) if turn.session else None
        return self._outcome(loaded, run, fired)

    def _with_loading_calls(self, turn: Turn) -> Turn:
        """Older logs and cases keep apart the calls that a script made as it loaded."""
        loading = list(self.config.loading_calls or ())
        if turn.calls is None or list(turn.calls[: len(loading)]) == loading:
            return turn
        return structs.replace(turn, calls=[*loading, *turn.calls])

    def _go_on(self, turn: Turn) -> Run:
        """Begin a run in which all is as the last one left it."""
        run = Run(turn, self.config.limits.seconds)
        seconds = self.config.limits.seconds
        run.shuffled = self.callbacks.run.shuffled
        run.has_copies = self.callbacks.run.has_copies
        self.callbacks.run = run
        if self._status:
            self._status.begin("", seconds + GRACE_SECONDS)
        self.clips.discard_messages()
        return run

    def _follow(
        self, script: Script, loaded: LoadedProgram, run: Run, record: Callable[[Run], None]
    ) -> int:
        """The host's facts go in before the last command that runs the rules."""
        prompt = InstrumentedPrompt(loaded, self.callbacks)
        self._defined = prompt.built
        fired = 0

        def fire(most: Value = -1) -> None:
            nonlocal fired
            if not run.is_firing:
                fired += self._fire_in_steps(run, most if type(most) is int and most >= 0 else None)

        if run.clips_seed is not None:
            prompt.seed(run.clips_seed)
        last_run = max(filter(prompt.runs_rules, script.part), default=-1)
        for place, command in enumerate(script.commands[: script.part.stop]):
            if place == script.part.start:
                self.callbacks.on_run = fire
                prompt.begin_part()
                record(run)
            if place == last_run:
                with prompt.keeping_the_module():
                    self._assert(loaded, run, run.turn.all_facts())
            prompt.hand(command)
            self._check(run)
            if run.exited:
                break
        if place < script.part.start:
            record(run)
        if self._recorder:
            self._recorder.catch_up(run)
        if self.stepper:  # The last commands may have come after the last run.
            self.stepper.begin(self._defined)
            self.stepper.end()
        return fired

    def _fire_in_steps(self, run: Run, most: int | None = None) -> int:
        if self._recorder:
            self._recorder.catch_up(run)
        run.halted = False
        run.is_firing = True
        try:
            return self._fire(run, most)
        finally:
            run.is_firing = False
            if self._recorder:
                self._recorder.end_firing()

    def _assert(self, loaded: LoadedProgram, run: Run, facts: Sequence[Fact]) -> None:
        clips = self.clips
        turn = run.turn
        if clips.errors or clips.failure:
            self._check(run)
        if len(facts) == 1:
            loaded.add_one(facts[0])
        else:
            self._add(loaded, run, facts)
        for move, facts in turn.after_facts:
            if clips.errors or clips.failure or turn.seconds is not None:
                self._check(run)
            self._add(loaded, run, facts, move)
        if clips.errors or clips.failure:
            self._check(run)

    def _add(
        self, loaded: LoadedProgram, run: Run, facts: Sequence[Fact], move: Value | None = None
    ) -> None:
        distinct, copies = split_copies(facts)
        self._add_in_parts(loaded, run, distinct, move)
        if copies:
            run.has_copies = True
            with self.clips.allowing_duplicates():
                self._add_in_parts(loaded, run, copies, move)

    def _add_in_parts(
        self, loaded: LoadedProgram, run: Run, facts: Sequence[Fact], move: Value | None
    ) -> None:
        size = _FACTS_BETWEEN_LOOKS if run.turn.seconds is None else _FACTS_NEAR_A_DEADLINE
        if len(facts) <= size:
            loaded.add(facts, move)
            return
        for first in range(0, len(facts), size):
            if first:
                self._check(run)
            loaded.add(facts[first : first + size], move)

    def _outcome(self, loaded: LoadedProgram, run: Run, fired: int) -> Outcome:
        clips = self.clips
        callbacks = self.callbacks
        turn = run.turn
        counter = run.counter
        if clips.files:  # `put-char` goes past our router.
            clips.call(b"flush")
        if loaded.has_scored:
            for fact in loaded.scored():
                amount = callbacks.amount(fact.values[(fact.slots or ()).index("chosen")])
                counter.cast(Vote(SET, counter.name_of(fact), amount))
        try:
            keep, chosen = counter.count(self._reach)
        except OverflowError:
            message = "the priorities of a move add up to more than a float can hold"
            raise RuleError(message, file=self.program.name) from None
        results = loaded.results() if self.config.results else []
        if turn.kept and self._kept and self._kept.serves(turn):  # The order of firing may vary.
            results.sort(key=str)
            if turn.moves is None:
                keep = tuple(sorted(keep))
                chosen = dict(sorted(chosen.items()))
        if callbacks.calls_out or self._reaches_outside_unseen:
            turn = run.recorded_turn()
        return Outcome(
            turn=turn,
            best=keep,
            chosen=chosen,
            votes=counter.votes,
            words=counter.words,
            results=results,
            output=self._output(run) if clips.output else "",
            reports=run.reports,
            firings=fired,
            cutoff_salience=counter.cutoff_salience,
            temperature=self._temperature,
        )

    def _output(self, run: Run) -> str:
        text = self.clips.output[run.resumed_at :].decode(errors="replace")
        return text if run.halted else _PAUSE_WARNING.sub("", text)

    def _fire(self, run: Run, left: int | None = None) -> int:
        """`left` is the most rules to fire, as in `(run 3)`."""
        clips = self.clips
        counter = run.counter
        limit = self.config.limits.firings
        fired = 0
        slice_ = _SLICE if run.turn.seconds is None else _SLICE_NEAR_A_DEADLINE
        recent: deque[tuple[str, str]] | None = None
        stepper = self.stepper
        if stepper:
            had_focus = clips.has_focus()
            stepper.begin(self._defined)
            if had_focus and not clips.has_focus():  # No rule was waiting, in any of its modules.
                left = 0
        while not run.halted and left != 0:
            if counter.cutoff_salience is not None:
                salience = clips.next_salience()
                if salience is None or salience < counter.cutoff_salience:
                    break
            if run.shuffled:
                self._shuffle(run)
            # The last firings before the limit go one by one, so that a loop can be named.
            singly = (
                counter.cutoff_salience is not None
                or run.shuffled
                or limit - fired < _FIRINGS_SAMPLED
            )
            if self._computes_saliences:  # Only the agenda knows them.
                clips.skip_finished_modules()
                run.salience = clips.next_salience() or 0
                singly = True
            if left is not None:
                singly = True
                left -= 1
            most = 1 if singly else slice_
            run.paused = singly
            step = (stepper or clips).run(most)
            fired += step
            if fired >= min(_SLICE, limit // 2):
                recent = recent or deque(maxlen=_FIRINGS_SAMPLED // 2)
                recent.append(clips.next_rule())
            if clips.errors or clips.failure or run.observer_seconds or monotonic() > run.deadline:
                self._check(run, recent or ())
            if fired > limit:
                message = f"the rules fire past the limit, firings={limit}"
                raise self._runaway(LimitError, message, recent or ())
            if not step or (step < most and not run.paused) or not clips.has_focus():
                break
        if stepper:
            stepper.end()
        return fired

    def _shuffle(self, run: Run) -> None:
        """The highest salience is left in order, since nothing can be put above it."""
        activations = list(self.clips.top_activations())
        if len(activations) > 1 and self.clips.next_salience() != HIGHEST_SALIENCE:
            self.clips.promote(run.rng.choice(activations))

    def _check(self, run: Run, recent: Sequence[tuple[str, str]] = ()) -> None:
        clips = self.clips
        if isinstance(clips.failure, Exited):  # CLIPS has complained of being stopped.
            del clips.output[clips.failure.args[0] :]
            clips.failure = None
            clips.errors.clear()
        if clips.failure:
            raise clips.failure
        if clips.errors and has_stopped(clips.errors):
            raise run_error(self.program, clips.take_errors())
        self.callbacks.note_reports()
        if self._status:
            self._status.allow_extra(run.observer_seconds + run.waited)
        if run.is_late():
            raise self._runaway(TimeLimitError, self.callbacks.too_slow(), recent)

    def _runaway(
        self, kind: type[RuleError], message: str, recent: Sequence[tuple[str, str]]
    ) -> RuleError:
        """Blame the rules that kept coming up, or else the one that would have fired next."""
        if error := loop_error(kind, message, self.program, recent):
            return error
        if rule := rule_named(self.program, *self.clips.next_rule()):
            return error_at(kind, message, rule, rule.node)
        return self.callbacks.error(kind, message)


def _opened_files(turns: Sequence[Turn]) -> set[bytes]:
    """The logical names of the files that a recorded run opened. A replay does not open them."""
    calls = (call for each in turns for call in each.calls or ())
    opened = (call for call in calls if call.function == "open" and call.result == "TRUE")
    return {str(call.arguments[1]).encode() for call in opened if len(call.arguments) > 1}
