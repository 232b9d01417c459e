"""What an agent is made of. A rule base is a stage, and so is every advisor."""

from collections.abc import Sequence
from typing import Any, Protocol

from expert.bridge.decision import Advice
from expert.bridge.votes import break_tie


def drawn(moves: Sequence[str], seed: int) -> str:
    """The one of these tied moves that the agent will play, given the stage's seed."""
    return break_tie(moves, "random", lambda: seed)


class Stage(Protocol):
    """A stage may also have `repeatable = False`, if its advice depends on the seed or the clock,
    and `seconds`, the time that it means to take for a move."""

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice: ...
