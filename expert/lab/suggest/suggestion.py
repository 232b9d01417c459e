"""The result of `suggest`, as plain data."""

from typing import Literal

from msgspec import Struct

from expert.lab.suggest.ambiguity import AmbiguousPair


class Score(Struct, frozen=True):
    """How well an agent plays. A position is optimal only if all of its tied moves are."""

    positions: int
    optimal: int
    never_loses: bool | None


class SuggestedRule(Struct, frozen=True):
    name: str
    comment: str
    decides: int


class Suggestion(Struct, frozen=True):
    """The suggested rules and their scores. For a sample, scores are on held-out positions."""

    text: str
    addition: str  # These are the same rules, ready to paste into the rule base itself.
    rules: list[SuggestedRule]
    exhaustive: bool
    sampled: bool
    learned_from: int
    before: Score | None
    after: Score
    worse: int | None
    twins: AmbiguousPair | None
    too_late: list[str]  # These rules derive their facts too late to be used.
    interrupted: bool
    method: Literal["labels", "self-play"] = "labels"
    played: int = 0  # The games against itself.
    compared: int = 0  # The positions of those games in which `decides` was counted.
    too_short: bool = False  # Whether the time ran out before anything could be learned.
