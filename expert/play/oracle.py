"""An advisor that knows exact values, which `solve`, `verify` and `suggest` ask."""

from typing import Any, Protocol, runtime_checkable

from expert.support.progress import Progress, no_progress


@runtime_checkable
class Oracle(Protocol):
    """Knows exact values: 1, 0 or -1 for the side to move, or None where time ran out."""

    def open(self) -> object:
        """Do whatever loading or compiling should not count as solving."""

    def reaches(self, state: Any) -> bool:
        """Whether this state is likely to be solved in a moment, by the book or by search."""

    def value(
        self, state: Any, seconds: float | None = None, progress: Progress = no_progress
    ) -> int | None: ...

    def moves_worth(
        self, state: Any, value: int, seconds: float | None = None, progress: Progress = no_progress
    ) -> list[str] | None:
        """The moves after which the side to move still gets `value` at least."""

    def move_values(self, state: Any, seconds: float | None = None) -> dict[str, int] | None: ...
