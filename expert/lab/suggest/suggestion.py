"""What `suggest` found, as plain data."""

from msgspec import Struct

from expert.lab.suggest.ambiguity import AmbiguousPair


class Score(Struct, frozen=True):
    """Every move left at the end counts, however ties are broken."""

    positions: int
    optimal: int
    never_loses: bool | None


class SuggestedRule(Struct, frozen=True):
    name: str
    comment: str
    decides: int


class Suggestion(Struct, frozen=True):
    """For a sample, the scores are on positions that were not learned from."""

    text: str
    addition: str  # the same rules, to paste into the rule base itself
    rules: list[SuggestedRule]
    exhaustive: bool
    sampled: bool
    learned_from: int
    before: Score | None
    after: Score
    worse: int | None
    twins: AmbiguousPair | None
    too_late: list[str]  # rules whose facts could not be used
    interrupted: bool
