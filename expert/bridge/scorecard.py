"""The table of votes, with a row for each rule and a column for each move.

A move is only ever better than another, so each question is about two columns.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

from expert.bridge.outcome import Vote

NO_RULE = "(no rule)"  # The row of a priority that came with the facts.
Reason = Literal["priority", "choose", "avoid", "tie", "advisor"]


class Rival(Struct, frozen=True):
    """A candidate that was not played. `rules` are the reasons that it lost, strongest first."""

    move: Any
    margin: float
    rules: tuple[str, ...]
    reason: Reason
    played: Any  # The move that it lost to. Where each unit gets a move, it is its unit's.
    stage: str = ""  # The stage that dropped it. A tie has none.


class Scorecard:
    def __init__(self, votes: Iterable[Vote], chosen: Mapping[str, float]) -> None:
        """`chosen` has the final priority of each candidate. Votes for other moves are left out."""
        self.chosen = chosen
        self.choosers: dict[str, dict[str, None]] = {}  # By move, the rules that chose it.
        self.avoiders: dict[str, dict[str, None]] = {}
        amounts: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for vote in votes:
            if vote.counted and vote.move in chosen:
                rule = vote.rule or NO_RULE
                amounts[rule][vote.move].append(vote.change)
                if vote.chooses or vote.avoids:
                    voters = self.choosers if vote.chooses else self.avoiders
                    voters.setdefault(vote.move, {})[rule] = None
        self.rows = {
            rule: {move: total(own) for move, own in row.items()} for rule, row in amounts.items()
        }
        self._columns: dict[str, dict[str, float]] = defaultdict(dict)
        for rule, row in self.rows.items():
            for move, amount in row.items():
                self._columns[move][rule] = amount

    def column(self, move: str) -> Mapping[str, float]:
        return self._columns.get(move, {})

    def contenders(self) -> list[str]:
        """The moves that `choose` and `avoid` leave for the priorities to decide between."""
        allowed = [move for move in self.chosen if move not in self.avoiders] or list(self.chosen)
        return [move for move in allowed if move in self.choosers] or allowed

    def total(self, move: str) -> float:
        """The sum of a move's priorities, without the step that `choose` or `avoid` adds."""
        return total(list(self.column(move).values()))

    def differences(self, move: str, other: str) -> dict[str, float]:
        """How much more each rule gave `move` than `other`, largest first, without the zeros."""
        own, theirs = self.column(move), self.column(other)
        pairs = ((rule, own.get(rule, 0) - theirs.get(rule, 0)) for rule in {**own, **theirs})
        return {rule: amount for rule, amount in sorted(pairs, key=lambda p: -p[1]) if amount}

    def rival(self, played: str, move: str, stage: str = "") -> Rival:
        """Why `move` got a lower priority than `played`."""
        margin = self.chosen[played] - self.chosen[move]
        if move in self.avoiders and played not in self.avoiders:
            return Rival(move, margin, tuple(self.avoiders[move]), "avoid", played, stage)
        if played in self.choosers and move not in self.choosers:
            return Rival(move, margin, tuple(self.choosers[played]), "choose", played, stage)
        differences = self.differences(played, move)
        balance = [amount for amount in differences.values() if amount < 0]
        rules = []
        for rule, amount in differences.items():
            if amount < 0 or total(balance) > 0:
                break
            rules.append(rule)
            balance.append(amount)
        return Rival(move, margin, tuple(rules), "priority", played, stage)


def total(amounts: list[float]) -> float:
    """Whole numbers stay whole, and rounding does not depend on the order."""
    whole = sum(amounts)
    return whole if type(whole) is int else math.fsum(amounts)
