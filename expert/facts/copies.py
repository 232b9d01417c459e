"""Keep equal facts apart. CLIPS merges them, but two dice that show 3 are two dice."""

from collections import Counter
from collections.abc import Sequence

from expert.language.syntax.values import Fact


def split_copies(facts: Sequence[Fact]) -> tuple[Sequence[Fact], Sequence[Fact]]:
    """The first of each fact, and then those that repeat one."""
    if len(set(facts)) == len(facts):
        return facts, ()
    first: dict[str, Fact] = {}
    copies = []
    for fact in facts:
        if (text := str(fact)) in first:  # Python calls 1 and 1.0 equal, and CLIPS does not.
            copies.append(fact)
        else:
            first[text] = fact
    return list(first.values()), copies


def union(*groups: Sequence[Fact]) -> list[Fact]:
    """A fact in several groups is one fact, as a card is that is both in the hand and a move."""
    everything = [fact for group in groups for fact in group]
    if len(set(everything)) == len(everything):
        return everything
    facts: list[Fact] = []
    first: dict[str, Fact] = {}
    most = Counter[str]()
    for group in groups:
        counts = Counter[str]()
        for fact in group:
            counts[content := _content(fact)] += 1
            if counts[content] > most[content]:
                facts.append(first.setdefault(content, fact))
        most |= counts
    return facts


def _content(fact: Fact) -> str:
    """A fact that comes back from CLIPS has the slots that the host left empty, too."""
    if fact.slots is None:
        return str(fact)
    pairs = sorted(zip(fact.slots, fact.values))
    filled = {s: v for s, v in pairs if v not in ("nil", ()) and (s, v) != ("chosen", 0)}
    return str(Fact(fact.relation, tuple(filled), tuple(filled.values())))


def are_identical(fact: Fact, other: Fact | None) -> bool:
    return fact is other or (fact == other and repr(fact.values) == repr(other.values))
