"""The verbs with which rules vote, and what each does to a move.

A new verb needs a row here, and a deffunction in `knowledge/prelude.clp`.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

_Word = TypeVar("_Word")


class Verb(NamedTuple):
    name: str
    past: str  # As in "the rule preferred 1,1".
    has_amount: bool = False  # Its last argument is added to the move's priority.
    keeps: bool = False  # The move outranks every priority, and lower saliences do not fire.
    drops: bool = False  # Every move that is not dropped outranks it.

    def move_words(self, arguments: Sequence[_Word]) -> Sequence[_Word]:
        return arguments[:-1] if self.has_amount else arguments


VERBS = {
    verb.name: verb
    for verb in (
        Verb("prefer", "preferred", has_amount=True),
        Verb("choose", "chose", keeps=True),
        Verb("avoid", "avoided", drops=True),
    )
}
WEIGHING = frozenset(name for name, verb in VERBS.items() if verb.has_amount)
KEEPING = frozenset(name for name, verb in VERBS.items() if verb.keeps)
DROPPING = frozenset(name for name, verb in VERBS.items() if verb.drops)
