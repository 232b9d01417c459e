"""Loaded rules that remember the files they came from, and the decisions that they recorded."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from threading import Lock

from expert.explain.explanation import Explanation
from expert.explain.record import Record
from expert.language.options import DISK, LoadOptions, Workspace
from expert.language.program import Program
from expert.language.syntax.tree import Source
from expert.support.diagnostics import Diagnostic
from expert.support.errors import FileError
from expert.support.file_changes import FileWatch
from expert.support.files import is_shipped
from expert.support.limits import DEFAULT_LIMITS, Limits


class Inputs(Workspace):
    """Stands between a loader and the workspace, and keeps each answer that it passes on.

    Rule files are compared by their text, so a save changes nothing and an undo brings a result
    back. Any other file, such as an agent file or a game's templates, is watched on disk.
    """

    def __init__(self) -> None:
        super().__init__()
        self._workspace = DISK
        self._found: dict[Path, bool] = {}
        self._texts: dict[Path, str | None] = {}  # None if it could not be read.
        self._libraries: set[Path] = set()  # Shipped ones never change, and are most of the files.
        self._unsaved: list[Path] = []
        self._watch = FileWatch()

    @contextmanager
    def recording(self, options: LoadOptions) -> Iterator[LoadOptions]:
        """Give the options with which to load."""
        self._workspace = options.workspace
        with self._watch:
            yield options._replace(workspace=self)

    def are_current(self, options: LoadOptions) -> bool:
        """Whether loading again with these options would find and read the same."""
        return (
            all(options.workspace.has(path) == found for path, found in self._found.items())
            and all(text_of(path, options) == text for path, text in self._texts.items())
            and not self._watch.changed(but=self._found.keys() | self._texts.keys())
        )

    def unsaved(self, limits: Limits) -> list[Path]:
        """The files for which an edit was read, if that is still not saved."""
        saved = LoadOptions(limits)
        return [path for path in self._unsaved if text_of(path, saved) != self._texts[path]]

    def with_buffers(self, buffers: Mapping[Path, str]) -> Workspace:
        return self._workspace.with_buffers(buffers)

    def has(self, path: Path) -> bool:
        found = self._workspace.has(path)
        if is_shipped(path):
            self._libraries.add(path.absolute())
        else:
            self._found.setdefault(path.absolute(), found)
        return found

    def read(self, path: Path, limits: Limits = DEFAULT_LIMITS) -> Source:
        key = path.absolute()
        if key in self._libraries or key in self._texts:
            return self._workspace.read(path, limits)
        self._texts[key] = None
        source = self._workspace.read(path, limits)
        self._texts[key] = source.text
        if self._workspace is not DISK and text_of(path, LoadOptions(limits)) != source.text:
            self._unsaved.append(key)
        return source


def text_of(path: Path, options: LoadOptions) -> str | None:
    try:
        return options.read(path).text
    except FileError:
        return None


class Version(ABC):
    """One version of some rules, which several threads may use in turn."""

    def __init__(
        self, name: str, programs: Sequence[Program], inputs: Inputs, lock: "Lock | None" = None
    ) -> None:
        self.name = name
        self.programs = programs
        self.inputs = inputs
        self._lock = lock or Lock()
        self._retired = False

    @cached_property
    def sources(self) -> dict[str, Source]:
        """The text that it was loaded from, by the file names that firings use."""
        return {source.name: source for program in self.programs for source in program.sources}

    @property
    def warnings(self) -> list[Diagnostic]:
        return [warning for program in self.programs for warning in program.warnings]

    def matches(self, options: LoadOptions) -> bool:
        """Whether loading its files with these options would give the same rules."""
        return self.inputs.are_current(options)

    def close(self) -> None:
        """End its worker. A later use starts another."""
        if self._lock.acquire(blocking=False):
            self._end_worker()
            self._lock.release()

    def retire(self) -> None:
        """End its worker, now and after each later use. Its decisions can still be explained."""
        self._retired = True
        self.close()

    @contextmanager
    def using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            finally:
                if self._retired:
                    self._end_worker()

    @abstractmethod
    def open(self) -> None:
        """Start CLIPS."""

    @abstractmethod
    def _end_worker(self) -> None: ...


class Analysis:
    """The record of one decision, and the explanations that have been made from it so far."""

    def __init__(self, player: Version, record: Record) -> None:
        self.player = player
        self.record = record
        self.explanations: dict[str | None, Explanation] = {}  # By the move that was asked about.
        self.line_ends: dict[str, Record | None] = {}  # By the first move of an expected line.
        self._units: dict[str, Analysis] = {}

    def of_unit(self, unit: str) -> "Analysis":
        if unit not in self._units:
            self._units[unit] = Analysis(self.player, self.record.of_unit(unit))
        return self._units[unit]

    def explain(self, why_not: str | None) -> Explanation:
        """It finds every reason now, so that drawing the page never has to run the rules."""
        # Without rules, this need not wait for a search in progress.
        with self.player.using() if self.player.programs else nullcontext():
            explanation = self.record.explain(why_not)
            explanation.not_fired.explained(explanation.not_fired.rules)
        return explanation

    def end_of_line(self, move: str) -> Record | None:
        with self.player.using():
            return self.record.end_of_line(move)

    def excerpt(self, file: str, rule: str) -> list[tuple[int, str]]:
        """Return the numbered lines of a rule, as they were when the decision was made."""
        for program in self.player.programs:
            for node in (each.node for each in program.rules if each.name == rule):
                if node.source.name == file:
                    lines = node.source.text[node.start : node.end].split("\n")
                    return list(enumerate(lines, node.line))
        return []
