"""Run `expert run` in the terminal."""

import sys
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from expert.cli.line_protocol import typed_lines
from expert.cli.printing.explanations import firing_as_json, miss_as_json
from expert.cli.printing.output import print_json, print_line, warn
from expert.explain.data import FactAnswer, Firing
from expert.explain.patterns import read_pattern
from expert.explain.render import lines_of
from expert.explain.sections import OWN_RULES, Layout, Section, chain_entries
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.play.programs import run_program
from expert.support.text import printable


class _Terminal:
    def __init__(self, is_quiet: bool) -> None:
        """If it `is_quiet`, the output is only kept, and questions go to standard error."""
        self.printed: list[str] = []
        self._is_quiet = is_quiet

    def write(self, text: str) -> None:
        self.printed.append(text)
        stream = sys.stderr if self._is_quiet else sys.stdout
        if not self._is_quiet or (sys.stdin and sys.stdin.isatty()):
            # In a terminal, a stranger's program must not be able to move the cursor or hide text.
            stream.write(printable(text) if stream.isatty() else text)
            stream.flush()

    def read_line(self) -> str | None:
        return next(self._lines, None)

    @cached_property
    def _lines(self) -> Iterator[str]:
        return typed_lines()

    def explain_question(self, firings: Sequence[Firing], prompt: str) -> None:
        asking = f"{firings[0].rule} is asking." if firings else "No rule is asking."
        sections = [Section(sentences=[asking]), Section(entries=chain_entries(firings))]
        for line in lines_of(sections):
            print_line(*line, stderr=True)
        print_line(
            prompt.rpartition("\n")[2] or prompt.rstrip().rpartition("\n")[2] + "\n",
            stderr=True,
            end="",
        )


def run_files(
    files: Sequence[Path],
    options: LoadOptions,
    why: str | None,
    why_not: str | None,
    log: Path | None,
    seed: int,
    json: bool,
) -> None:
    terminal = _Terminal(json)
    answers = dict[str, FactAnswer | None]()
    facts = list[str]()
    questions = list(dict.fromkeys(filter(None, (why, why_not))))

    def check_questions(program: Program) -> None:
        """Nobody should answer a whole consultation to learn of a misspelling."""
        for question in questions:
            read_pattern(question, [program])

    for part in run_program(
        paths=files,
        options=options,
        terminal=terminal,
        seed=seed,
        log=log,
        before_the_last=check_questions,
        records=json or bool(questions),
    ):
        for warning in part.outcome.error_warnings():
            warn(warning)
        if record := part.record:
            facts = [each.fact for each in record.facts()]
            answers = {question: record.about_fact(question) for question in questions}
    if json:
        chain, missed = answers.get(why or ""), answers.get(why_not or "")
        document = {"output": "".join(terminal.printed), "facts": facts}
        print_json(
            document
            | {
                "why": list(map(firing_as_json, chain.chain)) if chain else [],
                "why_not": list(map(miss_as_json, missed.obstacles)) if missed else [],
            }
            | {"verdicts": {question: each.verdict for question, each in answers.items() if each}}
        )
        return
    for answer in filter(None, answers.values()):
        print_line(
            "" if "".join(terminal.printed[-1:]).endswith("\n") or not terminal.printed else "\n"
        )
        for line in lines_of(Layout(OWN_RULES).fact_answer(answer)):
            print_line(*line)
