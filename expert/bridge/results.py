"""What `Bridge` returns."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from expert.bridge.explain import text
from expert.bridge.explain.data import Firing, Miss, WhyNot


class Result(Struct, frozen=True):
    """Where no rule `spoke`, `move` is the fallback, and `best` is every legal move."""

    move: Any
    best: tuple[Any, ...]
    chosen: Mapping[Any, float]
    spoke: bool
    facts: dict[str, list[Any]]
    output: str
    warnings: tuple[str, ...]
    timed_out: bool


class ExplainedResult(Result, frozen=True):
    summary: str
    fired: tuple[Firing, ...]
    not_fired: tuple[Miss, ...]
    why_not: WhyNot | None

    def __str__(self) -> str:
        return text.as_text(self.summary, self.fired, self.not_fired, self.why_not)
