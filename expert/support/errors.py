"""Every error that expert raises, one class for each cause."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from expert.support.diagnostics import Diagnostic


class ExpertError(Exception):
    """The root of every error that expert raises.

    `file`, `line` and `rule` are set where they are known.
    """

    def __init__(
        self,
        message: str,
        *,
        file: str | None = None,
        line: int | None = None,
        rule: str | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line
        self.rule = rule

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        return f"{place}: {self.message}" if place else self.message


class PositionError(ExpertError):
    """A position is misspelt, impossible or already finished."""


class MoveError(ExpertError):
    """A move is misspelt or illegal."""


class UsageError(ExpertError):
    """A name, an option or a call makes no sense."""


class FileError(ExpertError):
    """A file cannot be read, written or understood."""


class GameError(ExpertError):
    """A game written in Python raised an exception, or broke the `Game` protocol."""


class AdvisorError(ExpertError):
    """An advisor failed to load, raised an exception, or gave no usable advice."""


class ConversionError(ExpertError):
    """A Python value has no place in a CLIPS fact."""


class RuleError(ExpertError):
    """A rule base failed to load or to run."""

    turn: Any = None  # The turn that failed, with the results of host functions so far.


class LimitError(RuleError):
    """A rule base went past a limit on firings, time, recursion or memory."""


class TimeLimitError(LimitError):
    """A rule base ran out of time."""


class CheckError(RuleError):
    """A rule base has faults that keep it from loading. `diagnostics` lists them."""

    diagnostics: Sequence[Diagnostic] = ()

    @classmethod
    def of(cls, diagnostics: Sequence[Diagnostic]) -> CheckError:
        first = next(each for each in diagnostics if each.severity == "error")
        error = cls(first.message, file=first.file, line=first.line, rule=first.rule)
        error.diagnostics = diagnostics
        return error

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def wrong_type(argument: str, wanted: str, value: object) -> UsageError:
    return UsageError(f"{argument} takes {wanted}, not {reprlib.repr(value)}")


def described(error: Exception) -> str:
    """Describe an error. One that is not an ExpertError is shown with its class."""
    return str(error) if isinstance(error, ExpertError) else repr(error)
