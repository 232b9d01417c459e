"""Questions about how far rules matched in a run, and CLIPS's answers to them.

A moment is the time between two firings. Its number is that of the firings before it.
"""

from collections.abc import Callable, Collection, Sequence

from msgspec import Struct

from expert.engine.outcome import Bindings, FactId

TIME_FACTOR = 4  # Probes repeat the joins of their rules, so their run gets more time.


class Probe(Struct, frozen=True):
    """How many of a rule's conditions held together?"""

    rule: int  # An index into `Program.numbered_rules`.
    relevant: Callable[[Bindings], bool] | None = None  # It selects matches, and must pickle.
    since: int = 0  # The first moment that counts. Those of earlier turns never do.
    # The moments after a change to a global or a fact that the conditions read without matching it.
    changes: Collection[int] = ()


class PatternProbe(Struct, frozen=True):
    """Which facts ever matched one pattern of a rule, if its variables have these values?"""

    rule: int
    condition: int  # The index of the pattern, or of the `not` around it.
    given: Bindings


class Match(Struct):
    """Some conditions held together at this moment."""

    moment: int
    bindings: Bindings
    facts: Sequence[tuple[int, FactId]] = ()  # Each with the index of its condition.
    readings: Bindings = {}  # The values of the globals and calls that the next condition reads.
    # The rest is about a match of the whole rule.
    was_activated: bool = True  # If not, it had fired before, or an assumed condition failed.
    is_waiting: bool = False  # It was on the agenda at the end.
    # The first condition other than a pattern that failed later, and its counterexample.
    lost: "tuple[int, Match] | None" = None


class Matches(Struct):
    """The most conditions of a rule that held together at any moment.

    A condition that has side effects or random results cannot be evaluated a second time. The
    probes take it as true, and list its index in `assumed`.
    """

    held: int = 0
    matches: list[Match] = []  # Some matches of those conditions, in the order of their moments.
    counterexamples: list[Match] = []  # If the next is a negation, matches that make it fail.
    held_for_others: int = 0  # As `held`, for the matches that are not relevant.
    assumed: tuple[int, ...] = ()
    stale: Match | None = None  # The next condition would have held then, if CLIPS ran it again.
    has_focus_at_end: bool = False  # It is found out only for a rule that matched.
    complete: bool = True  # False if CLIPS refused the probe for the next condition.
