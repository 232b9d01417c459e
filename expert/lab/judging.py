"""Judge the moves of a position: by the solver where it reaches, and elsewhere by a teacher."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from expert.games.game import Game
from expert.play.agent import Agent
from expert.play.oracle import Oracle


class Verdict(NamedTuple):
    """If `proved`, each move's value is 1, 0 or -1 for the mover.

    Otherwise it is 0 for the teacher's moves and -1 for the rest, and `scores` has the teacher's
    own numbers, such as those of a search.
    """

    values: dict[str, int]
    proved: bool = True
    scores: Mapping[str, float] = {}

    @property
    def best(self) -> list[str]:
        most = max(self.values.values())
        return [move for move, value in self.values.items() if value == most]


class Judge:
    """Gives the solver `seconds` for each position.

    If the game does not say where the solver reaches, the judge learns it from the failures.
    A `ply` is the number of moves that were played before the position.
    """

    def __init__(
        self,
        game: Game[Any],
        oracle: Oracle | None,
        teacher: Agent | None = None,
        seconds: float | None = None,
    ) -> None:
        self.oracle = oracle
        self.teacher = teacher
        self.seconds = seconds
        self.first_ply = 0  # The solver is not asked about positions before this.
        self._earliest_solved = math.inf if game.is_quickly_solved(game.start()) else 0

    def reaches(self, state: Any) -> bool:
        return bool(self.teacher or (self.oracle and self.oracle.reaches(state)))

    def tries(self, ply: int) -> bool:
        return bool(self.teacher) or ply >= self.first_ply

    def verdict(self, state: Any, ply: int) -> Verdict | None:
        """Return None if the solver is out of reach and there is no teacher."""
        if self.oracle and ply >= self.first_ply and self.oracle.reaches(state):
            if values := self.oracle.move_values(state, self.seconds):
                self._earliest_solved = min(self._earliest_solved, ply)
                return Verdict(values)
            if ply < self._earliest_solved:  # Otherwise this one was only unusually hard.
                self.first_ply = ply + 1
        return estimate(self.teacher, state) if self.teacher else None


def estimate(teacher: Agent, state: Any) -> Verdict:
    decision = teacher.decide_state(state)
    good = decision.best[:1] if teacher.ties == "first" else decision.best
    values = {move: 0 if move in good else -1 for move in teacher.game.moves(state)}
    return Verdict(values, False, decision.chosen)
