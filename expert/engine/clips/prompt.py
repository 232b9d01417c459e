"""Hand the commands of a script to CLIPS, one at a time and in order, as its prompt would."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from expert.engine.clips.binding import Clips
from expert.engine.clips.callbacks import Callbacks
from expert.engine.clips.failures import complaint, error_at
from expert.engine.clips.loader import LoadedProgram
from expert.engine.clips.outside import private_copy, writes_files
from expert.language.batch import Command
from expert.language.builtins import danger_of
from expert.language.program import Program
from expert.language.syntax.tree import Node, Source
from expert.language.syntax.values import Text, written
from expert.language.usage import Construct
from expert.support.errors import RuleError


class Prompt:
    """It hands over the author's own text, with guards on outside calls if it `records`."""

    _loads_whole_files = True

    def __init__(self, clips: Clips, program: Program, callbacks: Callbacks, records: bool) -> None:
        assert program.script
        self._clips = clips
        self._program = program
        self._script = program.script
        self._callbacks = callbacks
        self._records = records
        handed = {form for each in self._script.commands for form in each.constructs}
        # A user's construct that takes the place of one of the host's comes with those.
        given = [c for c in program.constructs if c.node not in handed and not c.is_command]
        self._preamble = (
            program.constructs[: program.constructs.index(given[-1]) + 1] if given else []
        )
        # If CLIPS refused a template, it would read a slot such as `(system ...)` as a call.
        slots = (slot for form in handed if form.kind == "deftemplate" for slot in form.forms())
        self._stops_at_a_refusal = any(
            danger_of(name.text) for slot in slots for name in slot.arguments[:1]
        )
        self._done: set[Node] = set()  # These were handed over before their turn.
        may_write = writes_files(program)
        # Any other file is read from a copy, since CLIPS could not find or decode it.
        self._may_be_rewritten = {
            each.file_name
            for each in self._script.commands
            if each.file and may_write and _holds(each.file_name, each.file.text.encode())
        }

    def seed(self, seed: int) -> None:
        """CLIPS leaves its numbers as C starts them, which is with the seed 1."""
        self._clips.call(b"seed", [(seed + 1) % 2**32])

    def begin_part(self) -> None:
        """Define what the host and the includes give to the part that the program describes."""
        first = self._script.commands[self._script.part.start]
        if first.head == "clear":
            self.hand(first)
            self._done.add(first.node)
        for construct in self._preamble:
            if not construct.is_command:
                self._clips.enter(construct.module)
                self._define(construct.node)
                self._done.add(construct.node)
        if self._preamble:
            self._clips.enter("MAIN")

    def hand(self, command: Command) -> None:
        if command.node in self._done:
            return
        with self.answering(command):
            if not command.head:
                self._define(command.node)
            elif not command.file or self._reads_the_disk(command, command.file):
                self._call(command.node)
            elif command.head == "load-facts":
                with private_copy(command.file.text.encode()) as path:
                    self._clips.run_command(f"(load-facts {written(Text(path))})")
            elif self._loads_whole_files and not self._stops_at_a_refusal:
                self._load(command, command.file)
            else:
                for form in command.forms:
                    if form not in self._done:
                        self._define(form)

    @contextmanager
    def answering(self, command: Command) -> Iterator[None]:
        """The lines that follow a command in its batch file come before the keyboard's."""
        if command.answers:
            lines = "".join(f"{line.strip()}\n" for line in command.answers.split("\n"))
            self._clips.typed.extendleft(reversed(lines.encode()))
        yield
        if command.answers:
            self._clips.typed.clear()

    def _define(self, construct: Node) -> None:
        if not self._clips.build(self._text(construct)) and self._stops_at_a_refusal:
            raise error_at(RuleError, complaint(self._clips.take_errors()), None, construct)

    def _call(self, call: Node) -> None:
        self._clips.run_command(self._guarded(str(call)))
        if call.head == "clear" and self._clips.errors and self._stops_at_a_refusal:
            raise error_at(RuleError, complaint(self._clips.take_errors()), None, call)

    def _load(self, command: Command, file: Source) -> None:
        """CLIPS reads the file itself, or a copy if the file is not what it must be given."""
        text = file.text
        for form in reversed(command.forms):
            if form in self._done:
                text = text[: form.start] + text[form.end :]
        text = self._guarded(text)
        with ExitStack() as stack:
            names = [command.file_name, *([str(file.path)] if file.path else [])]
            same = (name for name in names if _holds(name, text.encode()))
            path = next(same, None) or stack.enter_context(private_copy(text.encode()))
            # Only a command at the top level prints a mark for each construct that it loads.
            line = f"({command.head} {written(Text(path))})\n"
            self._clips.run_batch(stack.enter_context(private_copy(os.fsencode(line))))

    def _reads_the_disk(self, command: Command, file: Source) -> bool:
        """A trusted program may have written the file since it was checked."""
        calls = self._callbacks.run.turn.calls
        if calls is not None:
            asked = command.head, command.file_name
            return any((each.function, *each.arguments) == asked for each in calls)
        if command.file_name not in self._may_be_rewritten:
            return False
        # Rules that are still as they were checked are loaded from that text, to be explained.
        return command.head == "load-facts" or not _holds(command.file_name, file.text.encode())

    def _text(self, construct: Node) -> str:
        return self._guarded(construct.source.text[construct.start : construct.end])

    def _guarded(self, text: str) -> str:
        return self._callbacks.outside.rewritten(text) if self._records else text


class InstrumentedPrompt(Prompt):
    """The program's own part reports to the engine. The parts before it only set the scene."""

    _loads_whole_files = False

    def __init__(self, loaded: LoadedProgram, callbacks: Callbacks) -> None:
        super().__init__(loaded.clips, loaded.program, callbacks, records=True)
        self.built: set[Construct] = set()
        self._loaded = loaded
        self._has_begun = False
        constructs = self._program.constructs
        self._constructs = {each.node: each for each in constructs}
        self._calls = {(c.node.source, c.node.start): c for c in constructs if c.is_command}

    def begin_part(self) -> None:
        self._has_begun = True
        super().begin_part()

    def runs_rules(self, place: int) -> bool:
        command = self._script.commands[place]
        call = self._calls.get((command.node.source, command.node.start))
        reached = self._program.reach(call) if call else ()
        return command.head == "run" or any("run" in each.called for each in reached)

    @contextmanager
    def keeping_the_module(self) -> Iterator[None]:
        module = self._clips.current_module()
        yield
        self._clips.enter(module)

    def _define(self, construct: Node) -> None:
        if not self._has_begun:
            super()._define(construct)
        elif kept := self._constructs.get(construct):  # Otherwise it was left out.
            self._loaded.build(kept)
            self.built.add(kept)

    def _call(self, call: Node) -> None:
        checked = self._calls.get((call.source, call.start))
        if not self._has_begun or call.head == "load-facts":
            super()._call(call)
        elif checked and checked.node.items[-1].items == call.items:
            self._clips.run_command(self._loaded.text_of(checked))
        elif call.head in ("run", "exit"):
            self._clips.run_command(f"(expert-{call.head} {' '.join(map(str, call.arguments))})")
        else:
            super()._call(call)


def _holds(path: str, content: bytes) -> bool:
    """CLIPS takes a carriage return for white space."""
    try:
        is_same_size = Path(path).is_file() and os.path.getsize(path) <= 2 * len(content)
        return is_same_size and Path(path).read_bytes().replace(b"\r\n", b"\n") == content
    except (OSError, ValueError):
        return False
