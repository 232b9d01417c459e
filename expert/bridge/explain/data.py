"""The parts of an explanation. They are plain data, which the terminal, JSON and the page print."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct, field, structs

from expert.bridge.decision import Decision
from expert.bridge.outcome import Vote
from expert.bridge.scorecard import Rival
from expert.support.text import assignments, listed, shortened


class Derivation(Struct, frozen=True):
    """How a fact came to hold after a move. The firing that made it comes first."""

    move: str
    fact: str
    fired: tuple[Firing, ...]  # They are numbered within the later position.

    def __str__(self) -> str:
        first, *others = dict.fromkeys(each.rule for each in self.fired) or [""]
        origin = f"from {first}" if first else "is given"
        if others:
            origin += f", which built on {shortened(listed(others), 100)}"
        return f"after {self.move}: {self.fact} {origin}"


class Firing(Struct, frozen=True):
    """`made_by` gives, for each of `facts`, the number of the firing that made it, if one did."""

    number: int
    rule: str
    file: str
    line: int
    comment: str
    library: bool
    bindings: dict[str, object]
    facts: tuple[str, ...]
    made_by: tuple[int | None, ...]
    effects: tuple[str, ...]
    votes: tuple[Vote, ...]
    earlier: bool = False  # It belongs to an earlier move of a program that plays whole games.
    derivations: tuple[Derivation, ...] = ()  # Of the `after-` facts among `facts`.
    objects: dict[str, str] = field(default_factory=dict)  # Some bindings, as template and key.

    @property
    def effects_in_words(self) -> str:
        return "; ".join(self.effects) or "no effect"

    def favours(self, move: str) -> bool:
        return any(vote.move == move and vote.favours for vote in self.votes)

    def after(self, earlier: int) -> Firing:
        """The same firing, numbered to follow so many others."""
        made_by = tuple(number and number + earlier for number in self.made_by)
        return structs.replace(self, number=self.number + earlier, made_by=made_by)


class Miss(Struct, frozen=True):
    """Why a rule did not fire. `line` is that of the condition that failed."""

    rule: str
    file: str
    line: int
    comment: str
    library: bool
    reason: str
    below_the_deciding_tier: bool = False
    condition: str = ""
    bindings: dict[str, object] = {}
    nearest: tuple[str, ...] = ()
    derivations: tuple[Derivation, ...] = ()  # Of the `after-` facts among `nearest`.
    after: str = ""  # If an `after-` fact was missing: the move, and
    missing_after: tuple[Miss, ...] = ()  # why the rules did not derive the fact there.
    needed_for: str = (
        ""  # In the answer about a fact: which other rule waited for this one, and why.
    )

    @property
    def lines_about_later(self) -> list[str]:
        misses = (f"after {self.after}: {m.rule}: {m.reason_in_words}" for m in self.missing_after)
        return list(misses) or list(map(str, self.derivations[:1]))

    @property
    def unnamed_nearest(self) -> tuple[str, ...]:
        """The nearest facts, unless the reason names the first already."""
        return (
            ()
            if self.nearest and self.nearest[0] in self.reason.replace(self.condition, "", 1)
            else self.nearest
        )

    @property
    def reason_in_words(self) -> str:
        """With the values that the variables had by then, without which it can mislead."""
        if self.condition and self.bindings:
            return f"{self.reason}, where {assignments(self.bindings)}"
        return self.reason


class Statement(Struct, frozen=True):
    """One sentence of a headline, and the comment of the rule that it names."""

    text: str
    comment: str = ""

    def __str__(self) -> str:
        comment = " ".join(self.comment.split())
        end = "" if not comment or comment.endswith((".", "!", "?")) else "."
        return f"{self.text.rstrip('.')}. {comment}{end}".rstrip()


class Table(Struct, frozen=True):
    """Some columns of a scorecard, the played move's first, with the rows in which they differ."""

    moves: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]  # By rule. The reasons come first.
    totals: tuple[float, ...]


class WhyNot(Struct, frozen=True):
    """The answer about a move, or about a fact.

    For a fact, `spoke_for` is the chain behind it, and `would_choose` says what kept it away.
    """

    move: str
    verdict: str
    spoke_for: tuple[Firing, ...]
    spoke_against: tuple[Firing, ...]
    would_choose: tuple[Miss, ...]
    table: Table | None = None  # This move beside the played one, if their priorities decided.
    deciding: tuple[int, ...] = ()  # The numbers of the firings of the main reason that it lost.
    is_fact: bool = False
    holds: bool = False


class FinalFact(Struct, frozen=True):
    """A fact at the end of a decision. `made_by` is the number of the firing that made it."""

    relation: str
    fact: str
    made_by: int | None = None
    rule: str | None = None


class ExplanationData(Decision, frozen=True):
    summary: str  # The headline, on one line.
    fired: tuple[Firing, ...]
    not_fired: tuple[Miss, ...]
    why_not: WhyNot | None = None
    scorecard: dict[str, dict[str, float]] = field(default_factory=dict)
    rivals: tuple[Rival, ...] = ()
    headline: tuple[Statement, ...] = ()
    table: Table | None = None
    deciding: tuple[int, ...] = ()  # The numbers of the firings of the main reason.
    move_names: dict[str, str] = field(default_factory=dict)  # For numbers and objects.
    too_early: tuple[Miss, ...] = ()  # Rules that fired on an absence which did not last.

    @property
    def why(self) -> tuple[Firing, ...]:
        """The firings behind the fact that was asked about."""
        return self.why_not.spoke_for if self.why_not and self.why_not.is_fact else ()

    @property
    def chain(self) -> list[Firing]:
        """The firings that led to the move, from the deciding one back."""
        return self.behind(self.deciding)

    def behind(self, numbers: Iterable[int]) -> list[Firing]:
        """These firings, then those that made their facts, and so on back to the position."""
        seen = dict.fromkeys(numbers)
        found = [self.fired[number - 1] for number in seen]
        for firing in found:
            for number in filter(None, firing.made_by):
                if number not in seen and not self.fired[number - 1].earlier:
                    seen[number] = None
                    found.append(self.fired[number - 1])
        return found
