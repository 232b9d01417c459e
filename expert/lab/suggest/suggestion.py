"""The result of `suggest`, and the pair of moves that shows which concept it lacks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from expert.games.game import Game
from expert.lab.labels.examples import Example
from expert.lab.suggest.vocabulary import Feature


class AmbiguousPair(Struct, frozen=True):
    """A `good` move in `position`, and a `bad` move in `bad_position`, with the same facts."""

    position: str
    good: str
    bad_position: str
    bad: str
    facts: list[str]

    def __str__(self) -> str:
        where = "" if self.bad_position == self.position else f"in {self.bad_position}, "
        good = f"In the position {self.position}, the move {self.good} is good"
        return f"{good}, but {where}{self.bad} is bad."


def find_ambiguous_pair(
    game: Game[Any],
    labelled: Sequence[Example],
    described: Sequence[dict[str, set[Feature]]],
) -> AmbiguousPair | None:
    """Return the simplest pair: within one position if possible, and with few legal moves."""
    good: dict[frozenset[Feature], dict[int, str]] = defaultdict(dict)
    bad: dict[frozenset[Feature], dict[int, str]] = defaultdict(dict)
    for number, (each, by_move) in enumerate(zip(labelled, described)):
        for move, regret in each.regrets.items():
            (bad if regret else good)[frozenset(by_move[move])][number] = move
    pairs = [
        (number, number if number in bad[features] else min(bad[features]), features)
        for features in good
        if features in bad
        for number in good[features]
    ]
    if not pairs:
        return None
    one, other, features = min(pairs, key=lambda p: (p[0] != p[1], len(labelled[p[0]].regrets)))
    own = sorted(
        (f for f in features if f.move_slot and not f.number), key=lambda f: len(f.constants)
    )
    most = {f.relation: len(f.constants) for f in own}
    return AmbiguousPair(
        game.format(labelled[one].state),
        good[features][one],
        game.format(labelled[other].state),
        bad[features][other],
        sorted(f.pattern() for f in own if len(f.constants) == most[f.relation]),
    )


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

    @property
    def has_result(self) -> bool:
        return not self.too_short and (bool(self.rules) or not self.interrupted)
