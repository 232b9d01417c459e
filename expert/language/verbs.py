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
    chooses: bool = False  # The move outranks every priority, and lower saliences do not fire.
    avoids: bool = False  # Every move that is not avoided outranks it.

    def move_words(self, arguments: Sequence[_Word]) -> Sequence[_Word]:
        return arguments[:-1] if self.has_amount else arguments


VERBS = {
    verb.name: verb
    for verb in (
        Verb("prefer", "preferred", has_amount=True),
        Verb("choose", "chose", chooses=True),
        Verb("avoid", "avoided", avoids=True),
    )
}
WEIGHING = frozenset(name for name, verb in VERBS.items() if verb.has_amount)
CHOOSING = frozenset(name for name, verb in VERBS.items() if verb.chooses)
AVOIDING = frozenset(name for name, verb in VERBS.items() if verb.avoids)
