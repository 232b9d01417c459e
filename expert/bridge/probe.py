"""A question about a rule that did not fire, and its answer: how far did the rule match?"""

from collections.abc import Callable

from msgspec import Struct

from expert.bridge.outcome import Bindings

# The prefix of the variables that we add to a rule, to learn which facts it matched.
ADDRESS = "?expert-fact-"
WITNESS = f"{ADDRESS}witness-"
TIME_FACTOR = 4  # Probes repeat the joins of their rules, so their run gets more time.


class Probe(Struct, frozen=True):
    rule: int  # An index into `Program.numbered_rules`.
    relevant: Callable[[Bindings], bool] | None = None  # It selects matches, and must pickle.


class Matches(Struct):
    """The most conditions of a rule that held together, at any time between two firings.

    A condition that has side effects or random results cannot be evaluated a second time. The
    probes take it as true, and list its index in `assumed`.
    """

    held: int = 0
    bindings: list[Bindings] = []  # The first few matches of those conditions.
    had_focus: bool = True
    lost: int | None = None  # If all conditions held: the first that had failed by the end.
    assumed: tuple[int, ...] = ()
    stale: bool = False  # The next condition would have held later, if CLIPS evaluated it again.
    witness: Bindings | None = None  # For a compound negation, a match that makes it fail.
    complete: bool = True  # False if CLIPS refused the probe for the next condition.
