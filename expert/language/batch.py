"""Follow a batch file: its loads give the constructs, and its other commands make a script."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from expert.language.builtins import DROPPED, builtins
from expert.language.options import LoadOptions
from expert.language.syntax.constructs import name_of
from expert.language.syntax.reader import parse_source
from expert.language.syntax.tree import Node, Source
from expert.support.diagnostics import Diagnostic
from expert.support.errors import FileError
from expert.support.files import is_folder, is_rule_file

COMMAND = "expert-command-"  # A command is checked as a function whose name begins like this.
SUFFIXES = (".bat", ".batch")
_LOADS = ("load", "load*", "batch", "batch*")
_NEED_THEIR_TURN = ("defrule", "deffacts", "definstances")
_FUNCTIONS = ("deffunction", "defgeneric", "defmethod")
_DEEPEST = 20


class Part(NamedTuple):
    """All that stands between two `clear`s.

    The script has each `reset` and `run`, the function of each other command, and the rules and
    facts that are loaded after the first reset or run.
    """

    forms: list[Node]
    script: list[Node]


def is_batch(source: Source) -> bool:
    return source.name.lower().endswith(SUFFIXES)


def has_loads(forms: Iterable[Node]) -> bool:
    return any(form.kind == "command" and form.head in _LOADS for form in forms)


class Batch:
    def __init__(self, options: LoadOptions, is_confined: bool) -> None:
        """Unless it `is_confined`, a rule file outside the folder is loaded with a warning."""
        self._options = options
        self._is_confined = is_confined
        self.loaded: dict[str, Source] = {}  # By the path as it is written.
        self.faults: list[Diagnostic] = []
        self.broken: list[Node] = []

    def parts(self, forms: Sequence[Node]) -> list[Part]:
        """A part that a `clear` ends before it has run is left out."""
        groups: list[list[Node]] = [[]]
        for form in (each for top in forms for each in self._followed(top, top.source, 0)):
            head = form.head if form.kind == "command" else ""
            if head == "exit":
                break
            if head == "clear":
                groups.append([])
            elif not head.startswith("dribble-") or self._options.trust:
                groups[-1].append(form)
        *cleared, last = groups
        kept = [group for group in cleared if any(_is(form, "run") for form in group)]
        return list(map(_part, [*kept, last] if last or not kept else kept))

    def _followed(self, form: Node, top: Source, depth: int) -> Iterator[Node]:
        if form.kind != "command" or form.head not in (*_LOADS, "load-facts"):
            yield form
        elif source := self._source(form, top, depth):
            forms, faults, broken = parse_source(source, self._options.limits)
            self.faults += faults
            self.broken += broken
            for each in forms:
                if form.head == "load-facts":
                    yield _form("command", [_word("assert", each), _as_call(each)], each)
                else:
                    yield from self._followed(each, top, depth + 1)

    def _source(self, command: Node, top: Source, depth: int) -> Source | None:
        word = command.items[-1]
        name = re.sub(r"\\+", "/", word.text.strip('"'))
        try:
            if len(command.items) != 2 or word.kind not in ("string", "symbol"):
                raise FileError(f"{command.head} needs the name of one file")
            if depth > _DEEPEST:
                raise FileError(f"the batch files go round in a circle at {name}")
            if name not in self.loaded:
                known = top.loads.get(name) if top.loads is not None else None
                self.loaded[name] = known or self._read(name, word, top)
            return self.loaded[name]
        except FileError as error:
            self.faults.append(word.source.fault(word.start, word.end, "bad-include", str(error)))
            return None

    def _read(self, name: str, word: Node, top: Source) -> Source:
        """A path from another machine is looked for in the folder, by its last parts."""
        if not top.path:
            raise FileError(f"{name} cannot be loaded, because this text is not in a file")
        root = top.path.parent
        names = name.split("/")
        folders = dict.fromkeys([root, (word.source.path or top.path).parent])
        found = (_ignoring_case(f, names[n:]) for n in range(len(names)) for f in folders)
        paths = (root / name, *found)
        if not (path := next(filter(self._options.workspace.has, paths), None)):
            raise FileError(f"there is no file {name} in {root.name or root}")
        if not (self._options.trust or path.resolve().is_relative_to(root.resolve())):
            message = f"{name} lies outside the batch file's folder"
            hint = "pass --trust"
            if self._is_confined or not is_rule_file(path):
                raise FileError(f"{message}; {hint} if you know it")
            hint = "expert run loads it only with --trust"
            self.faults.append(
                word.source.fault(word.start, word.end, "bad-include", message, hint, "warning")
            )
        return self._options.read(path)


def _ignoring_case(path: Path, names: Sequence[str]) -> Path:
    """Windows does not tell capitals apart."""
    for name in names:
        alike: list[Path] = []
        with suppress(OSError):
            alike = (
                [p for p in path.iterdir() if p.name.lower() == name.lower()]
                if is_folder(path)
                else []
            )
        path = min(alike, key=lambda each: each.name != name, default=path / name)
    return path


def _part(forms: Sequence[Node]) -> Part:
    part = Part([], [])
    module = ""
    has_begun = False
    functions = {*builtins(), *DROPPED, *(name_of(f) for f in forms if f.kind in _FUNCTIONS)}
    for form in forms:
        if form.kind != "command" or form.head not in functions:  # The lint reports a stray one.
            part.forms.append(form)
            part.script.extend([form] if has_begun and form.kind in _NEED_THEIR_TURN else [])
        elif form.head in ("reset", "run"):
            part.script.append(form)
            has_begun = True
            module = "MAIN::" if form.head == "reset" else module
        else:
            name = _word(f"{module}{COMMAND}{len(part.script)}", form)
            items = [
                _word("deffunction", form),
                name,
                _form("parameters", [], form),
                _as_call(form),
            ]
            part.forms.append(_form("deffunction", items, form))
            part.script.append(part.forms[-1])
            if form.head == "focus" and form.arguments and form.items[1].kind == "symbol":
                module = f"{form.items[1].text}::"
    if part.script and not has_begun:
        part.script.insert(0, _form("command", [_word("reset", forms[0])], forms[0]))
    if part.script and not any(_is(each, "run") for each in part.script):
        part.script.append(_form("command", [_word("run", forms[-1])], forms[-1]))
    return part._replace(script=[]) if list(map(str, part.script)) == ["(reset)", "(run)"] else part


def _is(form: Node, command: str) -> bool:
    return form.kind == "command" and form.head == command


def _word(text: str, at: Node) -> Node:
    return Node("symbol", text, (), at.source, at.start, at.start + 1)


def _form(kind: str, items: Sequence[Node], at: Node) -> Node:
    return Node(kind, "", tuple(items), at.source, at.start, at.end)


def _as_call(command: Node) -> Node:
    return _form("form", command.items, command)
