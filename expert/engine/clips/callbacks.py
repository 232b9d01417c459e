"""The Python functions that instrumented rules call."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from random import Random
from time import monotonic

from expert.engine.clips.binding import Callback, Clips, FactPointer, Pointer
from expert.engine.clips.failures import complaints, error_at
from expert.engine.clips.instrument import Instrumented
from expert.engine.clips.outside import REPLACED, STANDARD_INPUT, OutsideFunctions, reachable
from expert.engine.clips.run_state import Exited, Run
from expert.engine.outcome import Vote
from expert.engine.turn import (
    INPUT,
    STOP,
    WHY,
    CallFailed,
    Functions,
    IncompleteRecord,
    NotRecorded,
)
from expert.facts.copies import split_copies
from expert.language.builtins import KEYBOARD, builtins
from expert.language.syntax.constructs import Rule
from expert.language.syntax.tree import Node
from expert.language.syntax.values import Fact, Text, Value, fields, written
from expert.language.usage import Construct
from expert.language.verbs import VERBS, Verb
from expert.process.workers import Status
from expert.support.errors import LimitError, RuleError, TimeLimitError
from expert.support.limits import Limits
from expert.support.text import shortened

_LARGEST_RANDOM = 2**31 - 1
_MOST_ENDS = 10  # So often may rules that look for EOF be told that the input has ended.


class Callbacks:
    def __init__(
        self,
        clips: Clips,
        text: Instrumented,
        limits: Limits,
        functions: Functions,
        status: Status | None,
        run: Run,
    ) -> None:
        self.run = run
        self.asks_host = False  # Whether a call that the turn's record lacks goes to the host.
        self.muted = False  # While the last decision is cleared away, the host is not called.
        self.add_fact: Callable[[Fact], Pointer] = lambda fact: None  # Until the program is loaded.
        self.on_resume: Callable[[], object] = lambda: None  # The earlier moves are replayed.
        self.on_answer: Callable[[Value], object] = lambda line: None
        # While rules are firing, CLIPS too ignores a `run`.
        self.on_run: Callable[..., None] = lambda *most: None
        self._clips = clips
        self._functions = functions
        if INPUT in functions:
            clips.read_lines_with(self._read_line)
        self._text = text
        self._program = program = text.program
        self._limits = limits
        self._status = status
        self.outside = OutsideFunctions(
            clips,
            program,
            call_out=self._call_out,
            is_replay=lambda: self.run.turn.calls is not None,
            amend=lambda result: self.run.amend_last_call(result),
        )
        self.calls_out = bool(functions or reachable(program))
        built_in: dict[str, Callback] = {
            **{name: partial(self._vote, verb, None) for name, verb in VERBS.items()},
            **self.outside.functions(),
            "tick": self._tick,
            "halt": self._halt,
            "exit": self._exit,
            "random": self._random,
            "seed": self._seed,
            "set-strategy": self._set_strategy,
            "get-strategy": self._get_strategy,
            "run": lambda *most: self.on_run(*most),
            "try": self.note_reports,
        }
        if INPUT in functions:
            built_in |= {name: partial(self._read, name) for name in KEYBOARD}
        for rule, number in text.numbers.items():
            for name in rule.called & text.verbs:
                built_in[f"{name}-{number}"] = partial(self._vote, VERBS[name], rule.rule)
            clips.define(f"expert-firing-{number}", partial(self.begin_firing, rule), raw=True)
        for name, callback in built_in.items():
            least, most, _ = builtins()[name] if name in REPLACED else (0, None, ())
            clips.define(f"expert-{name}", callback, least=least, most=most)
        for name, function in functions.items():
            if name not in (INPUT, WHY):
                clips.define(name, partial(self._call_host, name, function))
        clips.define("expert-caught", self._caught, raw=True)

    def begin_firing(self, rule: Construct) -> None:
        self.run.firing = rule
        if self._status:
            self._status.rule = rule.name

    def error(self, kind: type[RuleError], message: str, node: Node | None = None) -> RuleError:
        """An error that blames the rule which is firing, if that is known."""
        firing = self.run.firing
        node = node or (firing.node if firing else None)
        if node is None:
            return kind(message, file=self._program.name)
        return error_at(kind, message, firing, node)

    def too_slow(self) -> str:
        return f"the rules run past the limit, seconds={self.run.seconds:g}"

    def _blame_a_caller(self, callers: list[Construct]) -> None:
        """In a condition, code runs on behalf of a rule that is not the one firing."""
        if self.run.firing not in callers:
            self.run.firing = callers[0] if callers else None

    def _pause(self) -> None:
        self.run.paused = True
        self._clips.call(b"halt")

    # The verbs

    def _vote(self, verb: Verb, rule: Rule | None, *words: Value) -> None:
        """A verb that is called from a function is not told its rule."""
        run = self.run
        amount: float = 0
        counter = run.counter
        rule = rule or (run.firing.rule if run.firing else None)
        if verb.has_amount:
            if words and type(words[-1]) is tuple:
                words = tuple(field for word in words for field in fields(word))
            words, last = words[:-1], words[-1] if words else ()
            amount = last if type(last) is int else self.amount(last, rule)
        if run.has_copies and (facts := sum(type(word) is Fact for word in words)):
            addresses = list(self._clips.reader.last_facts)[-facts:]
            if run.is_through_a_copy((rule, *map(written, words)), addresses):
                return
        salience = rule.salience if rule else None
        if salience is None:
            salience = run.salience
        vote = Vote(verb.name, counter.name(words), amount, rule.name if rule else None)
        counter.cast(vote, salience)
        if verb.chooses and not run.paused and counter.cutoff_salience is not None:
            self._pause()

    def amount(self, value: Value, rule: Rule | None = None) -> float:
        if type(value) is int or (type(value) is float and math.isfinite(value)):
            return value
        self.run.firing = next((each for each in self._text.numbers if each.rule is rule), None)
        raise self.error(RuleError, f"a priority must be a number, not {written(value)}")

    # Replacements for built-in functions

    def _halt(self) -> None:
        self.run.halted = True
        self._clips.call(b"halt")

    def _exit(self, *status: Value) -> None:
        self.run.halted = self.run.exited = True
        self.run.exit_status = next((each for each in status if type(each) is int), 0)
        raise Exited(len(self._clips.output))

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """The time that a person or a slow reader takes does not count against the limit."""
        run = self.run
        started = monotonic()
        if self._status:
            self._status.allow_extra(math.inf)
        yield
        run.waited += (waited := monotonic() - started)
        run.deadline += waited
        if self._status:
            self._status.allow_extra(run.observer_seconds + run.waited)

    def _random(self, *bounds: Value) -> Value:
        self.run.draws += 1
        if self.run.clips_seed is not None:
            # A replay draws too, so that the random strategy gets the numbers that it had.
            drawn = self._clips.evaluate(b"funcall", ["random", *bounds])
            with suppress(NotRecorded):  # The rules have been edited since.
                return self.run.call("random", lambda *_: drawn, bounds, asks=False)
            return drawn
        match bounds:
            case (int(low), int(high)) if low <= high:
                return self.run.rng.randint(low, high)
            case ():
                pass
            case _:  # CLIPS prints its own message, and stops only for a wrong type.
                self._clips.call(b"funcall", ["random", *bounds])
        return self.run.rng.randint(0, _LARGEST_RANDOM)

    def _seed(self, seed: Value) -> None:
        self.run.rng = Random(written(seed))
        if self.run.clips_seed is not None:
            self._clips.call(b"funcall", ["seed", seed])

    def _get_strategy(self) -> Value:
        return "random" if self.run.shuffled else self._clips.evaluate(b"get-strategy")

    def _set_strategy(self, strategy: Value) -> Value:
        """For the random strategy the engine picks each activation, with the turn's numbers."""
        if self.run.clips_seed is not None:
            return self._clips.evaluate(b"set-strategy", [strategy])
        before = self._get_strategy()
        self.run.shuffled = strategy == "random"
        self._clips.call(b"set-strategy", ["breadth" if self.run.shuffled else strategy])
        if self.run.shuffled:
            self._pause()
        return before

    # Errors and limits

    def note_reports(self) -> None:
        """Keep the errors that CLIPS has printed so far. It has survived them."""
        if self._clips.errors:
            self.run.report(complaints(self._clips.take_errors()))

    def _caught(self) -> None:
        """A `try` has caught an error. It may not catch a limit or a Ctrl-C."""
        clips = self._clips
        if type(clips.failure) is RuleError:
            clips.failure = None
        clips.errors.clear()

    def _tick(self, site: int) -> None:
        run = self.run
        address = self._clips.stack_address()
        run.stack_top = max(run.stack_top, address)
        too_deep = run.stack_top - address > self._limits.stack_kb * 1024
        if not too_deep and not run.is_late():
            return
        within, node = self._text.ticks[site]
        self._blame_a_caller([r for r in self._program.rules if within in self._program.reach(r)])
        if too_deep:
            message = f"{within.name} recurses past the limit, stack_kb={self._limits.stack_kb}"
            raise self.error(LimitError, message, node)
        raise self.error(TimeLimitError, self.too_slow(), node)

    def _call_host(self, name: str, function: Callable[..., Value], *arguments: Value) -> object:
        """Facts that a host function returns are asserted, and the rule gets their addresses."""
        result = self._call_out(name, function, *arguments)
        facts = [each for each in fields(result) if isinstance(each, Fact)]
        if not facts:
            return result
        distinct, copies = split_copies(facts)
        pointers = list(map(self.add_fact, distinct))
        if copies:
            self.run.has_copies = True
            with self._clips.allowing_duplicates():
                pointers += map(self.add_fact, copies)
        if not all(pointers):
            raise self.error(RuleError, f"{name} returned facts, which only an action can assert")
        addresses = tuple(map(FactPointer, pointers))
        return addresses if type(result) is tuple else addresses[0]

    def _read(self, name: str, *stream: Value) -> Value:
        """A read from a file is recorded. One from the keyboard comes to `_read_line`."""
        read = partial(self.outside.builtin, name)
        if stream and stream[0] not in STANDARD_INPUT:
            return self._call_out(name, read, *stream)
        return read(*stream)

    def _read_line(self) -> bytes:
        """The host's `input` gets what was printed since the last question, and gives a line."""
        run = self.run
        output = self._clips.output
        prompt = Text(output[run.prompted :].decode(errors="replace"))
        run.prompted = len(output)
        with self.waiting():
            line = self._call_out("input", partial(self._ask, self._functions[INPUT], prompt))
        if not isinstance(line, Text):
            self._end_of_input(line, prompt)
        run.lines_read += 1
        self.on_answer(line)
        if run.lines_read == run.turn.resumes_after:
            run.resumed_at = len(output)
            self.on_resume()
        return f"{line}\n".encode() if isinstance(line, Text) else b""

    def _ask(self, answer: Callable[..., Value], prompt: Text) -> Value:
        while str(line := answer(prompt)).strip() == ":why" and WHY in self._functions:
            self._functions[WHY](prompt, self.run.recorded_turn())
        return line

    def _end_of_input(self, line: Value, prompt: str) -> None:
        """Rules that do not look for EOF would take it for an answer, or ask for ever."""
        if line == STOP:
            self._exit()
        self.run.ends_read += 1
        host = self._program.host  # The rules of a bridge may take it for an answer once.
        expects_it = not self._program.words.isdisjoint(["EOF", "get-char"])
        most = _MOST_ENDS if expects_it else int(not (host and host.is_program))
        if line == "EOF" and self.run.ends_read > most:
            question = shortened(prompt.strip().rpartition("\n")[2].strip(), 200)
            where = f'at the question "{question}"' if question else "while the rules were reading"
            raise self.error(RuleError, f"the input ended {where}")

    def _call_out(self, name: str, function: Callable[..., Value], *arguments: Value) -> Value:
        if self.muted:
            return "FALSE"
        if self.run.is_late():
            raise self.error(TimeLimitError, self.too_slow())
        try:
            return self.run.call(
                name, function, arguments, self.asks_host and name in self._functions
            )
        except Exception as error:
            program = self._program
            names = {name, *(KEYBOARD if name == "input" else ())}
            self._blame_a_caller(
                [r for r in program.rules if any(names & each.called for each in program.reach(r))]
            )
            kind = IncompleteRecord if isinstance(error, NotRecorded) else RuleError
            raise self.error(kind, f"{name} {CallFailed.of(error).message}") from error
