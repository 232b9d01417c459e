"""Run `expert run` in the terminal."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from expert.cli.line_protocol import typed_lines
from expert.cli.printing.output import print_json, print_line, report
from expert.language.options import LoadOptions
from expert.language.syntax.values import Fact
from expert.play.programs import ProgramRunner
from expert.support.text import printable

if TYPE_CHECKING:  # A run that asks no question should not wait for these to load.
    from expert.explain.data import FactAnswer, Firing

_INTERRUPTED = 130


class _Terminal:
    def __init__(self, is_quiet: bool) -> None:
        """If it `is_quiet`, the output is only kept, and questions go to standard error."""
        self.kept: list[str] = []
        self.is_in_a_line = False
        self._is_quiet = is_quiet

    def write(self, text: str, is_error: bool) -> None:
        if not is_error and text:
            self.is_in_a_line = not text.endswith("\n")
            if self._is_quiet:
                self.kept.append(text)
        stream = sys.stderr if self._is_quiet or is_error else sys.stdout
        if is_error or not self._is_quiet or (sys.stdin and sys.stdin.isatty()):
            # In a terminal, a stranger's program must not be able to move the cursor or hide text.
            text = printable(text) if stream.isatty() else text
            encoding = stream.encoding or "utf-8"
            stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            stream.flush()

    def read_line(self) -> str | None:
        return next(self._lines, None)

    @cached_property
    def _lines(self) -> Iterator[str]:
        return typed_lines()

    def explain_question(self, firings: "Sequence[Firing]", prompt: str) -> None:
        from expert.explain.render import lines_of
        from expert.explain.sections import OWN_RULES, Layout, Section

        asking = f"{firings[0].rule} is asking." if firings else "No rule is asking."
        sections = [Section(sentences=[asking]), Layout(OWN_RULES).chain("", firings)]
        for line in lines_of(sections):
            print_line(*line, stderr=True)
        question = prompt.rpartition("\n")[2] or prompt.rstrip().rpartition("\n")[2] + "\n"
        print_line(question, stderr=True, end="")


def run_files(
    files: Sequence[Path],
    options: LoadOptions,
    *,
    why: str | None,
    why_not: str | None,
    log: Path | None,
    seed: int,
    everything: bool,
    json: bool,
) -> None:
    terminal = _Terminal(json)
    runner = ProgramRunner(files, options, terminal)
    questions = list(dict.fromkeys(filter(None, (why, why_not))))
    for question in questions:  # Nobody should answer a consultation to learn of a misspelling.
        from expert.explain.question import read_pattern

        read_pattern(question, [runner.program])
    outcome = runner.run(seed=seed, log=log, records=bool(questions), wants_facts=json)
    if outcome.error and outcome.is_interrupted:
        report(outcome.error)
        raise typer.Exit(_INTERRUPTED)
    if outcome.error:
        raise outcome.error
    answers = {}
    if questions:
        with runner.explaining(outcome.turn) as record:
            answers = {question: record.about_fact(question) for question in questions}
    if json:
        _print_as_json("".join(terminal.kept), outcome.facts, answers, why, why_not)
    elif answers:
        _print_answers(answers, terminal.is_in_a_line, everything)
    if outcome.status:
        raise typer.Exit(outcome.status)


def _print_as_json(
    output: str,
    facts: Sequence[Fact],
    answers: "Mapping[str, FactAnswer]",
    why: str | None,
    why_not: str | None,
) -> None:
    from expert.cli.printing.explanations import firing_as_json, miss_as_json

    behind = answers[why_not].behind_obstacles if why_not else ()
    print_json(
        {
            "output": output,
            "facts": list(map(str, facts)),
            "why": list(map(firing_as_json, answers[why].chain)) if why else [],
            "why_not": list(map(miss_as_json, answers[why_not].obstacles)) if why_not else [],
            "behind_why_not": list(map(firing_as_json, behind)),
            "verdicts": {question: each.verdict for question, each in answers.items()},
        }
    )


def _print_answers(
    answers: "Mapping[str, FactAnswer]", is_in_a_line: bool, everything: bool
) -> None:
    from expert.explain.render import lines_of
    from expert.explain.screen import fact_answer_on_screen
    from expert.explain.sections import EVERYTHING, Layout

    if is_in_a_line:
        print_line("")
    for answer in answers.values():
        print_line("")
        whole = Layout(EVERYTHING).fact_answer
        for line in lines_of(whole(answer)) if everything else fact_answer_on_screen(answer):
            print_line(*line)
