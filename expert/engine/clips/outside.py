"""The built-in functions that reach outside CLIPS: files, the shell, the keyboard and the clock.

A first run records what each call gave. Any later run of that turn is answered from the record,
and reaches nothing. Code that a program brings in as it runs is rewritten in the same way.
"""

import os
import re
import tempfile
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from expert.engine.clips.binding import Callback, Clips
from expert.engine.clips.wide_fields import WIDE_FIELD, formatted
from expert.engine.turn import CallFailed
from expert.language.builtins import BY_NAME, KEYBOARD
from expert.language.effects import CLOCKS
from expert.language.program import Program
from expert.language.syntax.reader import parse, tokens
from expert.language.syntax.tree import Node, Source
from expert.language.syntax.values import Text, Value
from expert.language.usage import Modules, analyse
from expert.support.errors import RuleError

# The engine must hear of a halt, and CLIPS's random numbers are shared by all environments.
REPLACED = {"halt", "random", "seed", "set-strategy", "get-strategy"}
# For these, the result is all that a run sees.
RECORDED = CLOCKS | {
    *"system read readline read-number get-char unget-char open close flush rewind".split(),
    *"seek tell remove rename chdir save save-facts bsave-facts save-instances bload".split(),
    *"bsave bsave-instances dribble-on dribble-off constructs-to-c set-locale".split(),
    *"fetch toss print-region get-region".split(),
}
_LOAD_DATA = set("load-facts bload-facts load-instances restore-instances bload-instances".split())
_LOAD_CODE = {"load", "load*", "batch", "batch*"}
_TAKE_CODE = {"eval", "build", "check-syntax"}
_TAKE_A_FACT = {"assert-string", "str-assert"}
_WRITERS = {"save", "save-facts", "open", "with-open-file", "rename", "system"}
_SCOPED_OPEN = "with-open-file"
_RENAMED = REPLACED | {"exit"} | RECORDED | _LOAD_DATA | _LOAD_CODE
_BRING_CODE = _LOAD_CODE | _TAKE_CODE | _TAKE_A_FACT
_GUARDED = _RENAMED | _BRING_CODE | {_SCOPED_OPEN, *BY_NAME}

_NAMES = "|".join(map(re.escape, ["format", *_RENAMED]))
_RENAMED_CALL = re.compile(rf"expert-({_NAMES})(?![\w-])".encode())

STANDARD_INPUT = ("t", "stdin")
NOT_REPEATABLE = "these rules cannot be run a second time without reaching outside CLIPS"

# It makes a call, or answers it from the record. It takes a name, a function and its arguments.
CallOut = Callable[..., Value]


def guarded(call: Node, parts: list[str], program: Program) -> list[str]:
    """The parts of a call, changed so that it can reach outside only through `OutsideFunctions`."""
    head, *arguments = parts
    if head == "format" and arguments[1:] and call.items[2].kind == "string":
        return ["expert-format", *arguments] if WIDE_FIELD.search(arguments[1]) else parts
    if head not in _GUARDED or head in program.routines:
        return parts
    if head in KEYBOARD and _reads_the_hosts_input(arguments, program):
        return parts
    if head == "exit" and not (program.host and program.host.is_program):
        return parts
    if head in _RENAMED:
        return [f"expert-{head}", *arguments]
    if not arguments:
        return parts
    first, *others = arguments
    if head == _SCOPED_OPEN and call.items[1].items:
        path, rest = _split_first(first)
        return [head, f"((expert-path {path}){rest}", "(expert-opened)", *others]
    if head in BY_NAME:
        is_harmless = call.items[1].kind == "symbol" and first not in _GUARDED
        return parts if is_harmless else [head, f"(expert-function {first})", *others]
    # These keep their own call, which can see variables and return facts.
    return [head, f"(expert-{'fact' if head in _TAKE_A_FACT else 'code'} {first})", *others]


def _reads_the_hosts_input(arguments: list[str], program: Program) -> bool:
    has_input = bool(program.host and program.host.has_input)
    return has_input and all(each in STANDARD_INPUT for each in arguments)


def without_guards(text: bytes) -> bytes:
    """CLIPS prints and saves a construct as we gave it, which is not what its author wrote."""
    return _RENAMED_CALL.sub(rb"\1", text) if b"expert-" in text else text


def _split_first(form: str) -> tuple[str, str]:
    """The first item of a form's text, and all that follows it."""
    depth = 0
    for token in tokens(form):
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 1 and token.start():
            return form[1 : token.end()], form[token.end() :]
    return "", ")"


def writes_files(program: Program) -> bool:
    """Whether a script may write a file that it goes on to load."""
    commands = program.script.commands if program.script else ()
    return any(each.calls & _WRITERS for each in commands)


def reachable(program: Program) -> set[str]:
    """The functions of this module that a run of the program may come to call."""
    calls = (call for each in program.constructs for call in each.calls if call.head in BY_NAME)
    firsts = [first for call in calls for first in call.arguments[:1]]
    computes_a_name = any(first.kind != "symbol" or first.text in BY_NAME for first in firsts)
    commands = program.script.commands if program.script else ()
    called = program.called.union(*(each.calls for each in commands))  # Of all its parts.
    brings_code = called & _BRING_CODE or writes_files(program)
    names = _GUARDED if computes_a_name or brings_code else called
    return (names & _GUARDED) - REPLACED - {"exit"} - set(BY_NAME) - program.routines.keys()


def overloaded(program: Program) -> set[str]:
    """A generic function may pass its call on to the built-in one, where we cannot follow it."""
    return (program.routines.keys() & _GUARDED) - REPLACED - CLOCKS - {"exit"}


class OutsideFunctions:
    def __init__(
        self,
        clips: Clips,
        program: Program,
        call_out: CallOut,
        is_replay: Callable[[], bool],
        amend: Callable[[Value], None],
    ) -> None:
        """`amend` changes the recorded result of the last call."""
        self._clips = clips
        self._program = program
        self._call_out = call_out
        self._is_replay = is_replay
        self._amend = amend
        # A mapping starts a program that plays whole games again for each of its moves.
        self._is_restarted = bool(program.host and program.host.has_input and program.listeners)
        self._templates = [each.node for each in program.templates.values()]

    def functions(self) -> dict[str, Callback]:
        """The functions that guarded calls use, without the prefix of their names."""
        found: dict[str, Callback] = {
            "code": self._code,
            "fact": self._fact,
            "format": partial(formatted, partial(self.builtin, "format")),
            "function": self._function,
            "path": self._path,
            "opened": self._opened,
        }
        for name in BY_NAME:
            found[name] = partial(self._by_name, name, self._function)
        for name in reachable(self._program):
            if name in RECORDED - CLOCKS and self._is_restarted:
                found[name] = partial(self._call_out, name, _refused)
            elif name in RECORDED:
                found[name] = partial(self._call_out, name, partial(self.builtin, name))
            elif name in _LOAD_DATA | _LOAD_CODE:
                found[name] = partial(self._load, name)
            elif name in _TAKE_CODE | _TAKE_A_FACT:
                guard = self._fact if name in _TAKE_A_FACT else self._code
                found[name] = partial(self._by_name, name, guard)
        return found

    def builtin(self, name: str, *arguments: Value) -> Value:
        result = self._clips.evaluate(name.encode(), arguments)
        files = self._clips.files
        if name == "open" and result == "TRUE":
            files.add(str(arguments[1]).encode())
        elif name == "save" and result == "TRUE":
            saved = Path(str(arguments[0]))
            saved.write_bytes(without_guards(saved.read_bytes()))
        elif name == "close":
            files.difference_update([str(each).encode() for each in arguments] or list(files))
        return result

    def _by_name(self, name: str, guard: Callable[[Value], Value], *arguments: Value) -> Value:
        return self.builtin(name, *map(guard, arguments[:1]), *arguments[1:])

    def _function(self, name: Value) -> Value:
        is_guarded = name in _GUARDED - {_SCOPED_OPEN} and name not in self._program.routines
        is_guarded &= name != "exit" or bool(self._program.host and self._program.host.is_program)
        return f"expert-{name}" if is_guarded else name

    # Files

    def _path(self, path: Value) -> Value:
        """What `with-open-file` opens. In a replay, that is nothing at all."""
        opened = self._call_out(_SCOPED_OPEN, _refused if self._is_restarted else _not_opened, path)
        if not self._is_replay():
            return path
        return Text(os.devnull if opened == "TRUE" else "")

    def _opened(self) -> None:
        if not self._is_replay():
            self._amend("TRUE")

    def _load(self, name: str, path: Value) -> Value:
        """The record holds the file as it was, because the program may well write it later."""
        recorded = self._call_out(name, _content_of, path)
        if recorded == "FALSE":
            return self.builtin(name, Text("") if self._is_replay() else path)
        content = original = b64decode(str(recorded))
        if name in _LOAD_CODE:  # Latin-1 keeps each byte as it is.
            content = self.rewritten(content.decode("latin-1")).encode("latin-1")
        if content == original and not self._is_replay():
            return self.builtin(name, path)
        with private_copy(content) as copy:
            return self.builtin(name, Text(copy))

    # Code

    def _code(self, text: Value) -> Value:
        return Text(self.rewritten(text)) if isinstance(text, str) else text

    def _fact(self, text: Value) -> Value:
        if not isinstance(text, str):
            return text
        return Text(self.rewritten(f"(assert {text}\n)").removeprefix("(assert ")[:-1])

    def rewritten(self, text: str) -> str:
        words = {token[0] for token in tokens(text)}
        if (
            words.isdisjoint(_GUARDED)
            and "deftemplate" not in words
            and not WIDE_FIELD.search(text)
        ):
            return text
        forms, faults = parse(Source("", text))
        modules = Modules(())
        modules.of = dict.fromkeys([*self._templates, *forms], "MAIN")
        constructs = analyse(modules.of, modules)[len(self._templates) :]
        self._templates += (form for form in forms if form.kind == "deftemplate")
        generics = {each.name for each in constructs if each.kind in ("defgeneric", "defmethod")}
        if (faults or generics & _GUARDED) and words & _GUARDED and self._is_replay():
            raise RuleError(NOT_REPEATABLE, file=self._program.name)
        heads = {"format", *_GUARDED} if WIDE_FIELD.search(text) else _GUARDED
        calls = {call for each in constructs for call in each.calls if call.head in heads}

        def rewrite(form: Node, parts: list[str]) -> str | None:
            return f"({' '.join(guarded(form, parts, self._program))})" if form in calls else None

        for each in reversed(constructs):
            if not calls.isdisjoint(each.calls):
                text = text[: each.node.start] + each.node.written(rewrite) + text[each.node.end :]
        return text


def _refused(*arguments: Value) -> Value:
    raise CallFailed("would be repeated for every later move; add this rule to leave_out")


def _not_opened(path: Value) -> Value:
    return "FALSE"


def _content_of(path: Value) -> Value:
    try:
        return Text(b64encode(Path(str(path)).read_bytes()).decode())
    except OSError:
        return "FALSE"


@contextmanager
def private_copy(content: bytes) -> Iterator[str]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        path = Path(folder, "recorded")
        path.write_bytes(content)
        yield str(path)
