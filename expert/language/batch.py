"""Find the files that a batch file loads, and list what it will hand to CLIPS.

Nothing here runs a command or says what one does. The list only lets the lint see all of a
program before it starts, and lets a log keep its files.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from expert.language.builtins import DROPPED, builtins, danger_of
from expert.language.options import LoadOptions
from expert.language.syntax.constructs import ROUTINES, bare, name_of
from expert.language.syntax.reader import answers_in, parse_source
from expert.language.syntax.tree import Node, Source
from expert.support.diagnostics import Diagnostic
from expert.support.errors import FileError
from expert.support.files import is_folder, is_rule_file

COMMAND = "expert-command-"  # A command is checked as a function whose name begins like this.
_LOADS = ("load", "load*", "batch", "batch*")
_FUNCTIONS = ("deffunction", "defgeneric", "defmethod")
_CONTROL = ("reset", "run", "clear", "exit")
_TAKE_CODE = ("eval", "build", "funcall")
_VALUE = re.compile(r'(?<= )(?:"[^"\\]*"|[^ ()";?]+)')
_DEEPEST = 20


@dataclass(frozen=True)
class Command:
    """A construct or a call, as it would be typed at the CLIPS prompt."""

    node: Node
    file: Source | None = None  # The file that a `load` or a `load-facts` names.
    forms: Sequence[Node] = ()  # The constructs in that file, or a sample of its facts.
    answers: str = ""  # The lines that follow it in the batch file.

    @property
    def head(self) -> str:
        return self.node.head if self.node.kind == "command" else ""

    @property
    def constructs(self) -> Sequence[Node]:
        if not self.head:
            return [self.node]
        return () if self.head == "load-facts" else self.forms

    @property
    def file_name(self) -> str:
        return self.node.items[-1].text.strip('"')

    @cached_property
    def calls(self) -> set[str]:
        """The functions that it may call. The words of a string may be given to `eval`."""
        tops = self.constructs if self.file and self.head != "load-facts" else [self.node]
        nodes = [each for top in tops for each in top.walk()]
        names = {each.head for each in nodes}
        if not names.isdisjoint(_TAKE_CODE):
            names.update(word for each in nodes for word in re.findall(r"[\w-]+", each.text))
        return names


class Script(NamedTuple):
    """A `clear` begins a new part. A `Program` is the constructs of one part."""

    commands: Sequence[Command]
    part: range  # The places of that part's commands.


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
        self._commands: list[Command] = []
        self._parts: list[range] = []
        self._main = 0

    def follow(self, sources: Sequence[Source], forms: Sequence[Node]) -> None:
        groups: list[list[Command]] = [[]]
        for command in (each for top in sources for each in self._given(top, forms)):
            if command.head == "clear":
                groups.append([])
            if not command.head.startswith("dribble-") or self._options.trust:
                groups[-1].append(command)
            if command.head == "exit":
                break
        running = [group for group in groups if any("run" in each.calls for each in group)]
        last = groups[-1]
        if not running or (last is not running[-1] and any(each.constructs for each in last)):
            _add_reset_and_run(last, _word("", sources[-1], 0))
            running.append(last)
        elif last is running[-1] and not any(map(_starts_a_run, running)):
            _add_reset_and_run(last, _word("", sources[-1], 0))
        # Stored cases number the parts that run, so those come first.
        places = {}
        for group in groups:
            places[id(group)] = range(len(self._commands), len(self._commands) + len(group))
            self._commands += group
        self._parts = [places.pop(id(group)) for group in running]
        self._parts += filter(None, places.values())
        self._main = len(running) - 1

    def script(self, part: int) -> Script:
        """One part alone. With -1 it has them all, and is about the last one that runs."""
        if part < 0:
            return Script(self._commands, self._parts[self._main])
        commands = [self._commands[n] for n in self._parts[min(part, len(self._parts) - 1)]]
        return Script(commands, range(len(commands)))

    def other_parts(self) -> list[int]:
        """Those in which the lint has anything to look at."""
        return [
            number
            for number, part in enumerate(self._parts)
            if number != self._main and forms_to_check([self._commands[n] for n in part])
        ]

    def _given(self, source: Source, forms: Sequence[Node]) -> Iterator[Command]:
        """A file that the user named is loaded quietly, unless it holds commands."""
        held = [form for form in forms if form.source is source]
        if source.is_batch or any(form.kind == "command" for form in held):
            yield from self._commands_in(source, held, source, 0)
        else:
            words = [_word(text, source, 0) for text in ("load*", Path(source.name).name)]
            yield Command(_form("command", words, words[0]), source, held)

    def _commands_in(
        self, source: Source, forms: Sequence[Node], top: Source, depth: int
    ) -> Iterator[Command]:
        answers = answers_in(source)
        for form in forms:
            if form.kind == "command" and form.head in (*_LOADS, "load-facts"):
                yield from self._loading(form, top, depth)
            else:
                start, end = answers.get(form.start, (0, 0))
                yield Command(form, answers=source.text[start:end])

    def _loading(self, command: Node, top: Source, depth: int) -> Iterator[Command]:
        try:
            source = self._source(command, top, depth)
        except FileError as error:
            # A trusted program may compute the name of a file, or write the file itself.
            if self._options.trust and depth <= _DEEPEST and len(command.items) == 2:
                yield Command(command)
            else:
                word = command.items[-1]
                self.faults.append(
                    word.source.fault(word.start, word.end, "bad-include", str(error))
                )
            return
        checked = _sample_of(source) if command.head == "load-facts" else source
        forms, faults, broken = parse_source(checked, self._options.limits)
        self.faults += faults
        self.broken += broken
        has_commands = any(form.kind == "command" for form in forms)
        if command.head == "load-facts" or not (has_commands or command.head.startswith("batch")):
            yield Command(command, source, forms)
        else:
            yield from self._commands_in(source, forms, top, depth + 1)

    def _source(self, command: Node, top: Source, depth: int) -> Source:
        word = command.items[-1]
        name = re.sub(r"\\+", "/", word.text.strip('"'))
        if len(command.items) != 2 or word.kind not in ("string", "symbol"):
            raise FileError(f"{command.head} needs the name of one file")
        if depth > _DEEPEST:
            raise FileError(f"the batch files go round in a circle at {name}")
        if name not in self.loaded:
            known = top.loads.get(name) if top.loads is not None else None
            self.loaded[name] = known or self._read(name, word, top)
        return self.loaded[name]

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


def _starts_a_run(commands: Sequence[Command]) -> bool:
    """A `(run)` in a function that no command calls starts nothing."""
    called = {name for each in commands if not each.constructs for name in each.calls}
    functions = {
        Command(form) for each in commands for form in each.constructs if form.kind in ROUTINES
    }
    while found := {each for each in functions if _call_name(each.node) in called}:
        functions -= found
        called.update(*(each.calls for each in found))
    return "run" in called


def _call_name(routine: Node) -> str:
    return "send" if routine.kind == "defmessage-handler" else name_of(routine)


def _add_reset_and_run(commands: list[Command], at: Node) -> None:
    """A program that never runs is run at its end, after a reset if it has none."""

    def added(name: str) -> Command:
        return Command(_form("command", [_word(name, at.source, 0)], at))

    end = len(commands) - bool(commands and commands[-1].head == "exit")
    commands.insert(end, added("run"))
    defining = [place for place, each in enumerate(commands) if each.constructs]
    if defining and not any(each.head == "reset" for each in commands):
        commands.insert(defining[-1] + 1, added("reset"))


def forms_to_check(commands: Sequence[Command]) -> list[Node]:
    """The constructs, and a function for each call, which takes the prompt's variables."""
    constructs = [form for each in commands for form in each.constructs]
    functions = {*builtins(), *DROPPED, *(name_of(f) for f in constructs if f.kind in _FUNCTIONS)}
    forms: list[Node] = []
    variables: dict[str, Node] = {}
    module = ""
    for command in commands:
        node = command.node
        forms += command.constructs
        if command.head == "reset":
            module = "MAIN::"
        is_plain = command.head in _CONTROL and not any(each.is_form for each in node.items)
        if command.constructs or is_plain or (command.file and command.head != "load-facts"):
            continue
        is_dangerous = any(danger_of(bare(name)) for name in command.calls)
        # The lint reports a stray form, but CLIPS gets it too, and may know such a function.
        if bare(command.head) not in functions and not is_dangerous:
            forms.append(node)
            continue
        call = _as_call(node)
        if command.file:
            if not command.forms:
                continue
            facts = list(map(_as_call, command.forms))
            call = _form("form", [_word("assert", node.source, node.start), *facts], node)
        items = [
            _word("deffunction", node.source, node.start),
            _word(f"{module}{COMMAND}{len(forms)}", node.source, node.start),
            _form("parameters", list(variables.values()), node),
            call,
        ]
        forms.append(_form("deffunction", items, node))
        for each in call.walk():
            if each.head == "bind" and each.arguments and each.items[1].kind == "variable":
                variables.setdefault(each.items[1].text, each.items[1])
        if command.head == "focus" and node.arguments and node.items[1].kind == "symbol":
            module = f"{node.items[1].text}::"
    return forms


def _sample_of(facts: Source) -> Source:
    """The file with one line of each shape, which tells the lint as much as thousands.

    No line can hide a call, since `load-facts` takes only constants.
    """
    seen = set()
    lines = []
    for line in facts.lines:
        shape = _VALUE.sub("", line)
        is_whole = line.count("(") == line.count(")") and line.count('"') % 2 == 0
        lines.append("" if is_whole and shape in seen else line)
        seen.add(shape)
    return Source(facts.name, "\n".join(lines), facts.path)


def _word(text: str, source: Source, start: int) -> Node:
    return Node("symbol", text, (), source, start, start + 1)


def _form(kind: str, items: Sequence[Node], at: Node) -> Node:
    return Node(kind, "", tuple(items), at.source, at.start, at.end)


def _as_call(command: Node) -> Node:
    return _form("form", command.items, command)
