"""Turn a logged decision into a case."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec
import yaml

from expert.engine.lookahead import given_after
from expert.engine.turn import Call, Turn
from expert.engine.votes import read_move
from expert.explain.question import read_pattern
from expert.explain.record import has_moves
from expert.explain.trace import Trace
from expert.explain.why import conclusions
from expert.facts.clips_text import as_text
from expert.facts.moves import label_of
from expert.language.program import Program
from expert.language.syntax.values import Fact, Instance, Text, Value, fields
from expert.log.format import LoggedFile
from expert.log.reader import DecisionLog
from expert.log.replay import completed
from expert.support.edited_text import save_edit
from expert.support.errors import ExpertError, FileError, UsageError
from expert.support.files import exists, read_text
from expert.support.writing import write_new
from expert.support.yamlfile import YamlFile
from expert.tools.cases.files import CASES_FILE_VERSION
from expert.tools.cases.suite import MERGING_VERSIONS, CaseCall, TurnCase, TurnsFile


class AddedCase(NamedTuple):
    name: str
    has_copy: bool  # Whether the text of the rules was copied, for want of a file.
    left_out: list[str]  # The relations whose facts no rule reads.


def add_case(
    log: DecisionLog,
    number: int,
    out: Path,
    name: str,
    play: Sequence[str],
    never: Sequence[str],
    holds: Sequence[str] = (),
    lacks: Sequence[str] = (),
    all_facts: bool = False,
    unit: str | None = None,
) -> AddedCase:
    """Without any expectation, the case holds the rules to what they did."""
    decision = log.decision(number)
    turn = log.turn(decision)
    rules = log.rules(decision.entry.rules)
    whole = completed(rules, turn)
    host = log.host(decision.entry.rules)
    calls = turn.calls or ()
    play, never = ([read_move(whole, m, host.keys) for m in ms] for ms in (play, never))
    for pattern in (*holds, *lacks):
        read_pattern(pattern, [rules.program])
    played = decision.entry.played
    best = decision.entry.best
    subject = f"decision {number} of {Path(log.name).name}"
    if unit is not None:
        record = log.record(decision).of_unit(unit)
        for move in (*play, *never):
            record.require_own(move)
        unit = record.unit_name
        played = record.own_moves(played)
        best = record.own_moves(best)
        subject = f"{unit} in {subject}"
    if not (play or never or holds or lacks or played):
        trace = Trace(rules, whole)
        facts = () if has_moves(trace) else conclusions(trace)
        holds = [as_text(each.fact) for each in facts if not isinstance(each.fact, Instance)]
        if not holds:  # Every legal move would pass the case.
            advice = "give --play or --never, or else --holds"
            raise UsageError(f"the rules gave {unit or 'this decision'} no move; {advice}")
    files = [file for file in log.files(decision.entry.rules) if file.own]
    entries = [_rules_entry(file, out) for file in files]
    programs = [rules.program]
    if all(exists(out.parent / entry) for entry in entries):
        with suppress(ExpertError):  # The rules may be in the middle of an edit.
            edited = tuple(out.parent / entry for entry in entries)
            programs.append(log.rules(decision.entry.rules, edited).program)
    readable = _Readable(programs, [*holds, *lacks], all_facts)
    answers = [call for call in calls if host.is_program and call.function == "input"]
    texts = {label_of(move): as_text(move) for move in turn.offered or ()}
    case = TurnCase(
        name=name or subject,
        facts=readable.texts(turn.all_facts()),
        moves=None if turn.offered is None else list(map(as_text, turn.offered)),
        seed=str(turn.seed),
        each=turn.units is not None,
        unit=unit or "",
        remembers=turn.remembers
        and not rules.program.initial_relations.isdisjoint(rules.program.memory),
        calls=[_call(each) for each in calls if each not in answers],
        answers=[str(each.result) for each in answers if isinstance(each.result, Text)],
        earlier=list(map(_earlier_run, turn.earlier)),
        holds=list(holds) or "",
        lacks=list(lacks) or "",
        after=None
        if turn.later is None
        else {
            texts[each.move]: readable.texts(given_after(turn, each), True) for each in turn.later
        },
        play=play or ("" if never or holds or lacks else list(best)),
        never=never or "",
    )
    content = TurnsFile(
        rules=entries,
        templates=host.templates,
        keys=host.keys,
        functions=host.functions,
        values=host.values,
        memory=host.memory,
        input=host.has_input and not host.is_program,
        program=host.is_program,
        part=host.part,
        after=host.looks_ahead,
        leave_out=host.leave_out,
        loading_calls=list(map(_call, rules.config.loading_calls or ())),
        cases=[case],
    )
    if exists(out):
        _append(out, content)
        return AddedCase(case.name, False, sorted(readable.left_out))
    write_new(out, _yaml({"version": CASES_FILE_VERSION, **msgspec.to_builtins(content)}))
    has_copy = any(file.text in content.rules for file in files)
    return AddedCase(case.name, has_copy, sorted(readable.left_out))


class _Readable:
    """Picks the facts that some version of the rules, or an expectation, can read."""

    def __init__(self, programs: Sequence[Program], patterns: Sequence[str], all_: bool) -> None:
        # The random numbers depend on every fact.
        self._all = all_ or any(not p.shortcuts or "random" in p.called for p in programs)
        self._all |= any(p.classes for p in programs)
        self._now = {name for each in programs for name in each.read}
        self._now |= {text.strip("( ").split()[0].rstrip(")") for text in patterns}
        self._later = {name for p in programs if p.look_ahead for name in p.look_ahead.read}
        self.left_out: set[str] = set()

    def texts(self, facts: Sequence[Fact], is_later: bool = False) -> list[str]:
        read = self._later if is_later else self._now
        if not (self._all or is_later):
            self.left_out |= {fact.relation for fact in facts} - read
        return [as_text(fact) for fact in facts if self._all or fact.relation in read]


def _append(out: Path, new: TurnsFile) -> None:
    """Add text at the end, so that the user's comments stay."""
    file = YamlFile(out, TurnsFile, CASES_FILE_VERSION)
    text = read_text(out)
    old = file.content
    if any(
        getattr(old, key) != getattr(new, key)
        for key in ("templates", "functions", "values", "after")
    ):
        raise FileError(
            "has other templates, functions or values than this decision; choose a new --out",
            file=str(out),
        )
    (case,) = new.cases
    has_copies = len(set(case.facts)) < len(case.facts)
    if (has_copies and file.version in MERGING_VERSIONS) or (
        case.remembers and old.memory != new.memory
    ):
        raise FileError(
            "cannot hold this decision's memory or its equal facts; choose a new --out",
            file=str(out),
        )
    if any(case.name == new.cases[0].name for case in old.cases):
        raise FileError(
            f"already has the case {new.cases[0].name!r}; give another --name", file=str(out)
        )
    first = text.split("\n")[file.line(".cases[0]") - 1]
    indent = first[: len(first) - len(first.lstrip())]
    added = "".join(
        indent + line for line in _yaml(msgspec.to_builtins(new.cases)).splitlines(True)
    )
    edited = f"{text.rstrip()}\n{added}"
    try:
        is_sound = len(yaml.safe_load(edited)["cases"]) == len(old.cases) + 1
    except yaml.YAMLError:
        is_sound = False
    if not is_sound:
        raise FileError(
            "must end with its list of cases, one below another, to get one more", file=str(out)
        )
    save_edit(out, edited, base=text)


def _rules_entry(file: LoggedFile, out: Path) -> str:
    """The rule file's path from the cases file, or else its text."""
    for place in filter(None, (file.path, file.name, Path(file.name).name)):
        if exists(place):
            try:
                return Path(os.path.relpath(place, out.parent)).as_posix()
            except ValueError:  # On Windows, it is on another drive.
                return Path(place).absolute().as_posix()
    return file.text


def _earlier_run(turn: Turn) -> TurnCase:
    moves = None if turn.offered is None else list(map(as_text, turn.offered))
    facts = list(map(as_text, turn.all_facts()))
    calls = list(map(_call, turn.calls or ()))
    return TurnCase(
        facts=facts, moves=moves, seed=str(turn.seed), remembers=turn.remembers, calls=calls
    )


def _call(call: Call) -> CaseCall:
    return CaseCall(
        call.function, list(map(_text, call.arguments)), _text(call.result), call.error, call.after
    )


def _text(value: Value) -> str | list[str]:
    return list(map(as_text, fields(value))) if type(value) is tuple else as_text(value)


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.Node:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def _yaml(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20)
