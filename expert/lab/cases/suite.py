"""Rule cases: situations, with the moves and the rules that are expected in each."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from expert.bridge.explain.explanation import Explanation
from expert.bridge.explain.patterns import read_pattern
from expert.bridge.explain.record import Record
from expert.games.game import Game
from expert.language.program import Program
from expert.support.diagnostics import Diagnostic
from expert.support.errors import MoveError, UsageError
from expert.support.text import listed, unknown
from expert.support.yamlfile import YamlFile

Words = str | list[str]  # In text, spaces separate the words.


class Expectation(Struct, forbid_unknown_fields=True, kw_only=True):
    name: str = ""
    play: Words = ""  # Every move that the agent might play is one of these,
    never: Words = ""  # and none of these.
    fires: Words = ""
    silent: Words = ""
    holds: Words = ""  # At the end, some fact fits each of these patterns,
    lacks: Words = ""  # and none fits any of these.


class CaseResult(Struct, frozen=True):
    name: str
    file: str
    line: int
    position: str
    failures: list[str]
    explanation: Explanation | None
    warnings: list[str]


class Suite(ABC):
    """One cases file. Paths in it start from its own folder."""

    def __init__(
        self, file: YamlFile[Any], cases: Sequence[Expectation], programs: Sequence[Program]
    ) -> None:
        self.file = file
        self.cases = cases
        self.programs = programs
        self.never_fired = [r.name for p in programs for r in p.rules if not p.is_library(r)]
        self._rules = [rule.name for program in programs for rule in program.rules]
        self._expected = [self._checked(index, case) for index, case in enumerate(cases)]

    @abstractmethod
    def position_of(self, index: int) -> str: ...

    @abstractmethod
    def record(self, index: int) -> Record: ...

    @abstractmethod
    def read_moves(self, index: int, words: Words) -> list[str]: ...

    @abstractmethod
    def might_play(self, record: Record, named: Sequence[str]) -> Sequence[str]:
        """`named` are the moves that the case is about."""

    @abstractmethod
    def close(self) -> None: ...

    def board_of(self, index: int) -> tuple[Game[Any] | None, Any]:
        """The game and the state, if the case has a board to draw."""
        return None, None

    @property
    def warnings(self) -> list[Diagnostic]:
        return [warning for program in self.programs for warning in program.warnings]

    def name_of(self, index: int) -> str:
        return self.cases[index].name or self.position_of(index)

    def run(self, index: int) -> CaseResult:
        record = self.record(index)
        traces = (each for own in filter(None, record.traces) for each in own.with_later)
        fired = {trace.rule_of(step).name for trace in traces for step in trace.steps_that_count}
        self.never_fired = [name for name in self.never_fired if name not in fired]
        failures = list(self._failures(index, record, fired))
        line, shown = self.file.line(f".cases[{index}]"), record.explain() if failures else None
        name, decision = self.name_of(index), record.decision
        return CaseResult(
            name, self.file.name, line, decision.position, failures, shown, decision.warnings
        )

    def _checked(self, index: int, case: Expectation) -> list[list[str]]:
        """Return the moves of `play` and `never`. A misspelt one would let a case pass for ever."""
        place, moves = f".cases[{index}]", []
        if not (case.play or case.never or case.fires or case.silent or case.holds or case.lacks):
            raise self.file.error(
                place, "this case expects nothing: give play, never, fires, silent, holds or lacks"
            )
        for key, words in (("play", case.play), ("never", case.never)):
            try:
                moves.append(self.read_moves(index, words))
            except MoveError as error:
                raise self.file.error(f"{place}.{key}", str(error)) from None
        for key, words in (("holds", case.holds), ("lacks", case.lacks)):
            try:
                for pattern in _patterns(words):
                    read_pattern(pattern, self.programs)
            except UsageError as error:
                raise self.file.error(f"{place}.{key}", error.message) from None
        for rule in split(case.silent):
            if rule not in self._rules:
                raise self.file.error(f"{place}.silent", unknown("rule", rule, self._rules))
        return moves

    def _failures(self, index: int, record: Record, fired: set[str]) -> Iterator[str]:
        case, (wanted, barred) = self.cases[index], self._expected[index]
        might = self.might_play(record, wanted + barred)
        if wanted and not might:
            yield f"plays nothing, but must play {listed(wanted, 'or')}"
        if wrong := [move for move in might if wanted and move not in wanted]:
            yield f"might play {listed(wrong, 'or')}, but must play {listed(wanted, 'or')}"
        if wrong := [move for move in might if move in barred]:
            yield f"might play {listed(wrong, 'or')}, but must not"
        for wants, words in ((True, case.holds), (False, case.lacks)):
            for answer in map(record.about_fact, _patterns(words)):
                if answer.holds != wants:
                    reasons = [f"{m.rule}: {m.reason_in_words}." for m in answer.obstacles[:3]]
                    must = "must hold" if wants else "must not hold"
                    yield " ".join([f"{answer.pattern} {must}. {answer.verdict}", *reasons])
        if missing := [rule for rule in split(case.fires) if rule not in fired]:
            causes = {miss.rule: miss.reason_in_words for miss in record.explain().not_fired}
            for rule in missing:
                is_known = rule in self._rules
                other = (
                    "its stage was not asked" if is_known else unknown("rule", rule, self._rules)
                )
                yield f"{rule} must fire, but did not: {causes.get(rule, other)}"
        yield from (
            f"{rule} must not fire, but did" for rule in split(case.silent) if rule in fired
        )


def _patterns(words: Words) -> list[str]:
    return [words] if isinstance(words, str) and words else list(words)


def split(words: Words) -> list[str]:
    return words.split() if isinstance(words, str) else words
