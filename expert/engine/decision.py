"""A decision, and what each stage said of it: plain frozen data."""

from collections.abc import Sequence

from msgspec import Struct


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
    ignored: Sequence[tuple[str, str | None]] = ()  # The warnings of illegal moves, with rules.
    positions: int = 0  # How many a rule base has opened, if it searched.

    @property
    def has_preference(self) -> bool:
        return bool(self.note) or any(self.values.values())


class Decision(Struct, frozen=True):
    position: str
    move: str
    best: tuple[str, ...]
    chosen: dict[str, float]  # The priority of each move, whether it was played or not.
    by: str  # The stage that decided, or "ties".
    seconds: float
    stages: tuple[tuple[str, Advice], ...]  # Those that were asked, with their names.

    @property
    def warnings(self) -> list[str]:
        return [warning for _, advice in self.stages for warning in advice.warnings]

    @property
    def output(self) -> str:
        """What the rules printed."""
        return "".join(advice.output for _, advice in self.stages)
