"""What an agent is made of. A rule base is a stage, and so is every advisor."""

from collections.abc import Sequence
from typing import Any, Protocol

from msgspec import Struct

from expert.bridge.votes import break_tie


class Advice(Struct, frozen=True):
    """`keep` is the best of the moves that the stage was handed; the rest is for `explain`."""

    keep: Sequence[str]
    values: dict[str, float] = {}
    note: str = ""
    depth: int | None = None
    line: Sequence[str] = ()
    warnings: Sequence[str] = ()
    output: str = ""
    rule: str | None = None  # Under a mapping, the rule that answered.

    @property
    def spoke(self) -> bool:
        return bool(self.note) or any(self.values.values())


def drawn(moves: Sequence[str], seed: int) -> str:
    """The one of these tied moves that the agent will play, given the stage's seed."""
    return break_tie(moves, "random", lambda: seed)


class Stage(Protocol):
    """A stage may also have `repeatable = False`, if its advice depends on the seed or the clock,
    and `seconds`, the time that it means to take for a move."""

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice: ...
