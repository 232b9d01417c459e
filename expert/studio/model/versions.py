"""Loaded rules that remember their text, and the recorded decisions that they made."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from threading import Lock

from expert.bridge.explain.explanation import Explanation
from expert.bridge.explain.record import Record
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.language.syntax.tree import Source
from expert.studio.model.inputs import Inputs
from expert.support.diagnostics import Diagnostic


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

    def explain(self, why_not: str | None) -> Explanation:
        if not self.player.programs:  # This need not wait for a search in progress.
            return self.record.explain(why_not)
        with self.player.using():
            return self.record.explain(why_not)

    def excerpt(self, file: str, rule: str) -> list[tuple[int, str]]:
        """Return the numbered lines of a rule, as they were when the decision was made."""
        for program in self.player.programs:
            for node in (each.node for each in program.rules if each.name == rule):
                if node.source.name == file:
                    lines = node.source.text[node.start : node.end].split("\n")
                    return list(enumerate(lines, node.line))
        return []
