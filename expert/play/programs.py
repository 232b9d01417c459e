"""Run an ordinary CLIPS program or a batch file, as the CLIPS prompt would."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import structs

from expert.engine.checking import load
from expert.engine.outcome import Outcome
from expert.engine.rulebase import RuleBase
from expert.engine.turn import INPUT, OUTPUT, STOP, WHY, Call, Turn
from expert.explain.data import Firing
from expert.explain.record import Record
from expert.explain.trace import Trace
from expert.explain.why import behind_question
from expert.language.host import Host
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.syntax.values import Text, Value
from expert.log.replay import record_turn
from expert.log.writer import LogWriter
from expert.support.errors import RuleError


class Terminal(Protocol):
    def write(self, text: str) -> None: ...

    def read_line(self) -> str | None:
        """None at the end of the input."""

    def explain_question(self, firings: Sequence[Firing], prompt: str) -> None:
        """The rule that is asking comes first, and then those that made its facts."""


class ProgramRun(NamedTuple):
    outcome: Outcome
    record: Record | None


def run_program(
    paths: Sequence[Path],
    options: LoadOptions,
    terminal: Terminal,
    seed: int,
    log: Path | None,
    before_the_last: Callable[[Program], object],
    records: bool,
) -> Iterator[ProgramRun]:
    """A batch file that clears CLIPS and starts again gives a run for each part.

    If it `records`, the last run has its record, which can be asked until the next is wanted.
    """
    user_sources = list(map(options.read, paths))
    part = 0
    parts = 1
    with ExitStack() as stack:
        writer = None
        if log:
            writer = LogWriter(log)
            stack.callback(writer.close)
        while part < parts:
            program = load(user_sources, Host(has_input=True, is_program=True, part=part), options)
            part += 1
            parts = program.parts
            if part == parts:
                before_the_last(program)
            live = _with_terminal(program, options, terminal)
            stack.callback(live.close)
            turn = Turn((), seed=seed)
            try:
                trace = Trace(live, turn) if records and part == parts else None
                outcome = trace.outcome if trace else live.run(turn)
            except RuleError as error:
                if writer and live.is_open:
                    told: dict[str, object] = {"error": str(error)}
                    writer.add(live.config, error.turn or turn, None, told)
                raise
            if writer:
                writer.add(live.config, outcome.turn, None, {})
            yield ProgramRun(outcome, Record.of_turn(trace) if trace else None)
            live.close()


def _with_terminal(program: Program, options: LoadOptions, terminal: Terminal) -> RuleBase:
    def answer(prompt: Value) -> Value:
        line = terminal.read_line()
        return "EOF" if line is None else Text(line.replace("\0", ""))

    def explain(prompt: Text, so_far: Turn) -> None:
        calls = [*(so_far.calls or ()), Call("input", (), STOP)]
        with closing(live.copy()) as replay:  # The live one is waiting for its answer.
            fired = record_turn(replay, structs.replace(so_far, calls=calls)).fired
        terminal.explain_question(behind_question(fired), prompt)

    functions = {INPUT: answer, OUTPUT: terminal.write, WHY: explain}
    live = RuleBase(program, options, functions)  # type: ignore[arg-type]
    return live
