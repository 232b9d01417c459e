"""Rule cases: situations, with the moves and the rules that are expected in each.

A cases file gives either a game and its positions, or the facts and moves of a `Bridge`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from expert.bridge.loading import is_text
from expert.engine.callables import Callables
from expert.engine.turn import Call, PositionAfterMove, Turn
from expert.engine.votes import read_move, unit_of
from expert.explain.explanation import Explanation
from expert.explain.question import read_pattern
from expert.explain.record import Record
from expert.facts.clips_text import move_from_text, values_from_text
from expert.facts.moves import label_of
from expert.games.game import Game
from expert.games.load_game import GameSpec, load_game
from expert.language.host import Host
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.syntax.tree import Source
from expert.language.syntax.values import Fact, Text, Value, word
from expert.log.replay import completed, record_turn, rules_for_replay, with_edit, without_copies
from expert.play.load_agent import plan_agent
from expert.support.diagnostics import Diagnostic
from expert.support.errors import ExpertError, MoveError, UsageError
from expert.support.files import exists
from expert.support.text import listed, unknown
from expert.support.yamlfile import YamlFile
from expert.tools.bridge_hosts import host_in_python
from expert.tools.cases.files import CASES_FILE_VERSION

Words = str | list[str]  # In text, spaces separate the words.
MERGING_VERSIONS = (2, 3)  # In their cases, equal facts count as one.
_Text = str | list[str]  # One value as in CLIPS, or a list of them for a multifield.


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
        traces = (
            each for stage_trace in filter(None, record.traces) for each in stage_trace.with_later
        )
        fired = {trace.rule_of(step).name for trace in traces for step in trace.steps_that_count}
        self.never_fired = [name for name in self.never_fired if name not in fired]
        if record.unit is not None:
            fired = {firing.rule for firing in record.relevant_firings}
        failures = list(self._failures(index, record, fired))
        line = self.file.line(f".cases[{index}]")
        shown = record.explain() if failures else None
        name = self.name_of(index)
        decision = record.decision
        return CaseResult(
            name=name,
            file=self.file.name,
            line=line,
            position=decision.position,
            failures=failures,
            explanation=shown,
            warnings=decision.warnings,
        )

    def _checked(self, index: int, case: Expectation) -> list[list[str]]:
        """Return the moves of `play` and `never`. A misspelt one would let a case pass for ever."""
        place = f".cases[{index}]"
        moves = []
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
        case = self.cases[index]
        (wanted, barred) = self._expected[index]
        might = self.might_play(record, wanted + barred)

        def either(moves: Sequence[str]) -> str:
            return listed(map(record.wording.move, moves), "or")

        if wanted and not might:
            yield f"plays nothing, but must play {either(wanted)}"
        if wrong := [move for move in might if wanted and move not in wanted]:
            yield f"might play {either(wrong)}, but must play {either(wanted)}"
        if wrong := [move for move in might if move in barred]:
            yield f"might play {either(wrong)}, but must not"
        for wants, words in ((True, case.holds), (False, case.lacks)):
            for answer in map(record.about_fact, _patterns(words)):
                if answer.holds != wants:
                    reasons = [
                        f"{m.rule}: {record.wording.reason(m)}." for m in answer.obstacles[:3]
                    ]
                    must = "must hold" if wants else "must not hold"
                    yield " ".join([f"{answer.pattern} {must}. {answer.verdict}", *reasons])
        if missing := [rule for rule in split(case.fires) if rule not in fired]:
            causes = {m.rule: record.wording.reason(m) for m in record.explain().not_fired}
            for rule in missing:
                is_known = rule in self._rules
                other = "its stage was not asked"
                if not is_known:
                    other = unknown("rule", rule, self._rules)
                elif record.unit is not None:
                    other = f"no vote on a move of {record.unit_name} came from it"
                yield f"{rule} must fire, but did not: {causes.get(rule, other)}"
        yield from (
            f"{rule} must not fire, but did" for rule in split(case.silent) if rule in fired
        )


def _patterns(words: Words) -> list[str]:
    return [words] if isinstance(words, str) and words else list(words)


def split(words: Words) -> list[str]:
    return words.split() if isinstance(words, str) else words


class _Case(Expectation, kw_only=True):
    position: str
    to_move: str | None = None


class _CasesFile(Struct, forbid_unknown_fields=True):
    game: str
    cases: list[_Case]
    agent: str = ""


class PositionSuite(Suite):
    def __init__(self, path: Path, options: LoadOptions, agent: str | None, seed: int) -> None:
        self.file = file = YamlFile(path, _CasesFile, CASES_FILE_VERSION, options.limits)
        self._cases = file.content.cases
        self._game = self._load_game(file.content.game, path.parent, options.trust)
        try:
            words = agent or file.content.agent or None
            folder = Path() if agent else path.parent
            self._agent = plan_agent(self._game, words, options, seed, folder, is_typed=bool(agent))
        except ExpertError as error:
            raise error if error.file or agent else file.error(".agent", str(error)) from None
        self._states = [self._state(index, case) for index, case in enumerate(self._cases)]
        super().__init__(file, self._cases, [stage.program for stage in self._agent.rule_stages])

    def position_of(self, index: int) -> str:
        return self._cases[index].position

    def record(self, index: int) -> Record:
        return self._agent.record(self._states[index])

    def read_moves(self, index: int, words: Words) -> list[str]:
        state = self._states[index]
        legal = self._game.moves(state)
        try:
            moves = [words] if isinstance(words, str) and words in legal else split(words)
            return [self._game.read_move(state, move) for move in moves]
        except MoveError as error:
            if isinstance(words, list) and "," in legal[0]:
                error.message += "\n  in a YAML list, quote a move that has a comma"
            raise

    def might_play(self, record: Record, named: Sequence[str]) -> Sequence[str]:
        return record.decision.best[: 1 if self._agent.ties == "first" else None]

    def board_of(self, index: int) -> tuple[Game[Any], Any]:
        return self._game, self._states[index]

    def close(self) -> None:
        self._agent.close()

    def _load_game(self, words: str, folder: Path, trust: bool) -> Game[Any]:
        spec = GameSpec.parse(words, folder)
        if spec.python and not trust:
            message = (
                f"{spec.path or words} is Python, which can do anything; pass --trust to run it"
            )
            raise self.file.error(".game", message)
        try:
            return load_game(spec.written())
        except ExpertError as error:
            raise error if error.file else self.file.error(".game", str(error)) from None

    def _state(self, index: int, case: _Case) -> Any:
        try:
            state = self._game.read(case.position, case.to_move)
            self._game.open_moves(state)
        except ExpertError as error:
            raise self.file.error(f".cases[{index}].position", str(error)) from None
        return state


class CaseCall(Struct, forbid_unknown_fields=True, omit_defaults=True):
    function: str
    arguments: list[_Text] = []
    result: _Text = "FALSE"
    error: str = ""
    after: str = ""


class TurnCase(Expectation, kw_only=True, omit_defaults=True):
    """A turn as CLIPS text, with what is expected of it."""

    facts: _Text = ""
    moves: list[str] | None = None
    seed: str = "0"
    each: bool = False
    unit: str = ""  # The case is about this one's moves, and the rules behind its votes.
    remembers: bool = False  # The facts hold all of the memory, in place of its deffacts.
    calls: list[CaseCall] = field(default_factory=list)
    after: dict[str, _Text] | None = None  # The facts after each move.
    answers: list[str] = field(default_factory=list)  # The lines of input.
    earlier: list["TurnCase"] = field(default_factory=list)  # The runs of a session before this.


class TurnsFile(Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    rules: _Text
    templates: str = ""
    keys: dict[str, str] = {}  # By template, the slot by which an object is shown.
    functions: list[str] = []
    values: dict[str, int | float] = {}
    memory: list[str] = []
    bridge: str = ""  # FILE.py:NAME, whose functions answer the calls that a case does not.
    input: bool = False
    after: bool = False
    program: bool = False  # Whether the rules run as under `expert run`.
    part: int = -1
    leave_out: list[str] = []
    loading_calls: list[CaseCall] = []
    cases: list[TurnCase]

    def host(self) -> Host:
        return Host(
            templates=self.templates,
            functions=self.functions,
            has_input=self.input or self.program or any(case.answers for case in self.cases),
            looks_ahead=self.after,
            leave_out=self.leave_out,
            values=self.values,
            memory=self.memory,
            keys=self.keys,
            is_program=self.program,
            part=self.part,
        )

    def sources(self, folder: Path, options: LoadOptions) -> list[Source]:
        """Each of the `rules` is a path from the folder, or else CLIPS text."""
        return [
            Source("<rules>", each)
            if not exists(folder / each) and is_text(each)
            else options.read(folder / each)
            for each in ([self.rules] if isinstance(self.rules, str) else self.rules)
        ]


class TurnSuite(Suite):
    def __init__(
        self, path: Path, options: LoadOptions, agent: str | None, callables: Callables | None
    ) -> None:
        self.file = file = YamlFile(path, TurnsFile, CASES_FILE_VERSION, options.limits)
        content = file.content
        user_sources = content.sources(path.parent, options)
        if content.bridge and not callables:
            if not options.trust:
                message = (
                    f"{content.bridge} is Python, which can do anything; pass --trust to run it"
                )
                raise file.error(".bridge", message)
            callables = host_in_python(content.bridge, path.parent).callables
        host = callables.added_to(content.host()) if callables else content.host()
        try:
            calls = list(map(_call, content.loading_calls))
            user_sources = (
                with_edit(user_sources, options.read(Path(agent))) if agent else user_sources
            )
            if not user_sources:
                raise ValueError("name the rules")
            self._rule_base = rules_for_replay(user_sources, host, options, calls, callables)
        except (ValueError, UsageError) as error:
            raise file.error("", str(error)) from None
        self._turns = [
            self._turn(case, f".cases[{index}]") for index, case in enumerate(content.cases)
        ]
        super().__init__(file, content.cases, [self._rule_base.program])

    def position_of(self, index: int) -> str:
        return f"case {index + 1}"

    def record(self, index: int) -> Record:
        record = record_turn(self._rule_base, self._turns[index], self.position_of(index))
        if not (unit := self.file.content.cases[index].unit):
            return record
        try:
            record = record.of_unit(unit)
            for move in chain(*self._expected[index]):
                record.require_own(move)
        except (MoveError, UsageError) as error:
            raise self.file.error(f".cases[{index}].unit", error.message) from None
        return record

    def read_moves(self, index: int, words: Words) -> list[str]:
        """A text is one move, unless it is no move and each of its words is."""
        turn = completed(self._rule_base, self._turns[index])
        if isinstance(words, str) and words and not set(words.split()) <= set(turn.moves or ()):
            words = [words]
        return [read_move(turn, move, self.file.content.keys) for move in split(words)]

    def might_play(self, record: Record, named: Sequence[str]) -> Sequence[str]:
        """Where each unit gets a move, only the units of the named moves count."""
        (trace,) = filter(None, record.traces)
        outcome = trace.outcome
        might = record.played if self._rule_base.program.ties == "first" else outcome.best
        if outcome.turn.units is None:
            return might or outcome.best
        words = {move: tuple(map(word, move.split())) for move in named} | outcome.words
        units = {unit_of(move, outcome.turn, words) for move in named}
        return [move for move in might if unit_of(move, outcome.turn, words) in units]

    def close(self) -> None:
        self._rule_base.close()

    def _turn(self, case: TurnCase, place: str) -> Turn:
        key = "facts"
        try:
            facts = _facts(case.facts)
            key = "after"
            later = [
                PositionAfterMove(label_of(move_from_text(move)), _facts(later_facts))
                for move, later_facts in (case.after or {}).items()
            ]
            key = "moves"
            offered = None if case.moves is None else list(map(move_from_text, case.moves))
            key = "calls"
            calls = [*map(_call, case.calls), *(Call("input", (), Text(a)) for a in case.answers)]
        except ValueError as error:
            raise self.file.error(f"{place}.{key}", str(error)) from None
        turn = Turn(
            facts,
            seed=case.seed,  # type: ignore[arg-type]
            calls=calls,
            offered=offered,
            units={} if case.each else None,
            later=None if case.after is None else later,
            remembers=case.remembers,
            session="case" if case.earlier else "",
            earlier=[
                self._turn(each, f"{place}.earlier[{n}]") for n, each in enumerate(case.earlier)
            ],
        )
        return without_copies(turn) if self.file.version in MERGING_VERSIONS else turn


def _facts(text: _Text) -> list[Fact]:
    values = values_from_text(text if isinstance(text, str) else "\n".join(text))
    facts = [each for each in values if isinstance(each, Fact)]
    if len(facts) < len(values):
        raise ValueError("each fact stands in parentheses, as in (turn 3)")
    return facts


def _call(call: CaseCall) -> Call:
    return Call(
        call.function,
        tuple(map(_value, call.arguments)),
        _value(call.result),
        call.error,
        call.after,
    )


def _value(text: _Text) -> Value:
    if isinstance(text, list):
        return values_from_text("\n".join(text))
    values = values_from_text(text)
    return values[0] if len(values) == 1 else values


def load_suite(
    path: Path,
    options: LoadOptions,
    agent: str | None = None,
    seed: int = 0,
    host: Callables | None = None,
) -> Suite:
    """`agent` takes the place of the file's own agent or rules."""
    keys = YamlFile(path, dict[str, Any], CASES_FILE_VERSION, options.limits).content
    if "rules" in keys and "game" not in keys:
        return TurnSuite(path, options, agent, host)
    return PositionSuite(path, options, agent, seed)
