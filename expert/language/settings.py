"""The directives that take a number: `search`, `margin` and `temperature`.

Ordinary comments begin with these words too. So such a directive is a number on a line of its own,
outside any construct, in the main file of a rule base that can speak for a move.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from expert.language.program import Program
from expert.language.syntax.reader import comments, parse
from expert.language.syntax.tree import Node, Source
from expert.language.tunables import Values, number
from expert.language.verbs import VERBS
from expert.support.diagnostics import Diagnostic
from expert.support.errors import UsageError

SETTINGS = {
    "search": "a whole number of positions, from 1",
    "margin": "a number, from 0",
    "temperature": "a number, from 0",
}
_SETTING = re.compile(
    rf";+\s*(?P<name>{'|'.join(SETTINGS)})(?P<sign>[\s:=]+)"
    r"(?P<value>[-+]?\.?\d(?:[\d.]|e[-+]?\d)*)(?P<rest>[^;]*)",
    re.IGNORECASE,
)


def apply_settings(program: Program, overrides: Values, draws: bool) -> list[Diagnostic]:
    """Give the program its settings, and return the faults of their directives."""
    source = program.user_sources[-1]
    faults = []
    for comment, found in _directives(program):
        name = found["name"].lower()
        value = number(found["value"])
        if not _is_exact(found):
            hint = f"write  ; {name}: {found['value']}"
            message = "this is only a comment"
            faults.append(source.fault(*comment.span(), "bad-directive", message, hint, "warning"))
        elif value is None or not _is_allowed(name, value):
            message = f"{name} cannot be {found['value']}"
            hint = f"write {SETTINGS[name]}"
            faults.append(source.fault(*comment.span(), "bad-directive", message, hint))
        else:
            _set(program, name, value)
    for name, value in overrides.items():
        if not _is_allowed(name, value):
            raise UsageError(f"{name} takes {SETTINGS[name]}, not {value:g}", file=source.name)
        _set(program, name, value)
    if program.host and program.host.no_search:
        faults += _search_refused(program, program.host.no_search)
    if program.listeners:
        _refuse_under_a_mapping(program)
    if not draws:
        program.margin = 0
        program.temperature = 0
    if program.temperature:
        program.ties = "random"
    return faults


def _refuse_under_a_mapping(program: Program) -> None:
    for name in ("margin", "temperature"):
        if getattr(program, name):
            message = (
                f"a {name} needs priorities, but under a mapping the rules answer with one move; "
                "remove it, or reword the comment"
            )
            raise UsageError(message, file=program.name, line=line_of_setting(program, name))


def line_of_setting(program: Program, name: str) -> int | None:
    """The line of the directive that is in force. There is none if the host overrode it."""
    lines = [
        program.user_sources[-1].locate(comment.start())[0]
        for comment, found in _directives(program)
        if found["name"].lower() == name and _is_exact(found)
        if number(found["value"]) == getattr(program, name)
    ]
    return lines[-1] if lines else None


def refuse_search(program: Program, reason: str) -> None:
    if program.search > 1:
        message = f"these rules search {program.search} positions, but {reason}"
        raise UsageError(message, file=program.name, line=line_of_setting(program, "search"))


def _search_refused(program: Program, reason: str) -> list[Diagnostic]:
    """As a fault of the directive, `check` and editors show it too."""
    source = program.user_sources[-1]
    line = line_of_setting(program, "search")
    for comment, _ in _directives(program):
        if program.search > 1 and source.locate(comment.start())[0] == line:
            message = f"these rules cannot search, because {reason}"
            return [source.fault(*comment.span(), "bad-directive", message, "delete this line")]
    refuse_search(program, reason)
    return []


class SettingLine(NamedTuple):
    name: str
    value: float | None
    text: str
    start: int
    end: int


def setting_lines(text: str) -> list[SettingLine]:
    """The directives of a text that need not load. Of two with one name, the later counts."""
    source = Source("", text)
    forms = parse(source)[0]
    lines = []
    for comment in comments(source):
        found = _SETTING.match(comment[0])
        if found and _is_exact(found) and _stands_alone(forms, source, comment.start()):
            name = found["name"].lower()
            lines.append(SettingLine(name, number(found["value"]), comment[0], *comment.span()))
    return lines


def _directives(program: Program) -> Iterator[tuple[re.Match[str], re.Match[str]]]:
    source = program.user_sources[-1]
    forms = [each for each in (*program.written, *program.commands) if each.source is source]
    for comment in comments(source):
        found = _SETTING.match(comment[0])
        if not found or _is_prose(found):
            continue
        if _stands_alone(forms, source, comment.start()) and _plays(program):
            yield comment, found


def _is_prose(found: re.Match[str]) -> bool:
    """A slip has the wrong sign, or else one more word, such as a unit."""
    return len(found["rest"].split()) > (":" in found["sign"])


def _stands_alone(forms: Sequence[Node], source: Source, offset: int) -> bool:
    line, column = source.locate(offset)
    is_inside = any(form.start < offset < form.end for form in forms)
    return not is_inside and not source.lines[line - 1][: column - 1].strip()


def _plays(program: Program) -> bool:
    """The rules of a game always play. Others do if they use a verb or set `chosen`."""
    if program.host and not program.host.fits_any_template:
        return True
    if program.sets_chosen:
        return True
    theirs = [each for each in program.constructs if not program.is_ours(each.node)]
    verbs = VERBS.keys() - {each.name for each in theirs if each.kind != "defrule"}
    return any(not verbs.isdisjoint(each.called) for each in theirs)


def _is_exact(found: re.Match[str]) -> bool:
    return found["sign"].strip() == ":" and not found["rest"].strip()


def _is_allowed(name: str, value: float) -> bool:
    if name == "search":
        return 1 <= value < 1e15 and value == int(value)
    return 0 <= value < 1e15


def _set(program: Program, name: str, value: float) -> None:
    setattr(program, name, int(value) if name == "search" else value)
