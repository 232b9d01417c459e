"""Cases that give facts and moves, for the rules of a `Bridge`."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, field

from expert.bridge.callables import Callables
from expert.bridge.embedding.sources import is_text
from expert.bridge.explain.record import Record
from expert.bridge.replay import completed, record_turn, rules_for_replay, with_edit, without_copies
from expert.bridge.turn import Call, Later, Turn
from expert.bridge.votes import read_move, unit_of
from expert.facts.clips_text import move_from_text, values_from_text
from expert.facts.moves import label_of
from expert.lab.bridge_hosts import host_in_python
from expert.lab.cases.files import CASES_FILE_VERSION
from expert.lab.cases.suite import Expectation, Suite, Words, split
from expert.language.host import Host
from expert.language.options import LoadOptions
from expert.language.syntax.tree import Source
from expert.language.syntax.values import Fact, Text, Value, word
from expert.support.errors import UsageError
from expert.support.files import exists
from expert.support.yamlfile import YamlFile

MERGING_VERSIONS = (2, 3)  # In their cases, equal facts count as one.
_Text = str | list[str]  # One value as in CLIPS, or a list of them for a multifield.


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
        own = content.sources(path.parent, options)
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
            own = with_edit(own, options.read(Path(agent))) if agent else own
            if not own:
                raise ValueError("name the rules")
            self._rule_base = rules_for_replay(own, host, options, calls, callables)
        except (ValueError, UsageError) as error:
            raise file.error("", str(error)) from None
        self._turns = [
            self._turn(case, f".cases[{index}]") for index, case in enumerate(content.cases)
        ]
        super().__init__(file, content.cases, [self._rule_base.program])

    def position_of(self, index: int) -> str:
        return f"case {index + 1}"

    def record(self, index: int) -> Record:
        return record_turn(self._rule_base, self._turns[index], self.position_of(index))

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
        might = record.played if self._rule_base.program.ties == "first" else outcome.keep
        if outcome.turn.units is None:
            return might or outcome.keep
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
                Later(label_of(move_from_text(move)), _facts(own))
                for move, own in (case.after or {}).items()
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
