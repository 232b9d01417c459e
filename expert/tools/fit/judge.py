"""Judge the moves of a position: by the solver where it reaches, and elsewhere by a teacher."""

import logging
import math
from collections.abc import Mapping
from random import Random
from time import time
from typing import Any, NamedTuple

from expert.games.chance import play_out
from expert.games.game import Game
from expert.play.advisors import load_oracle
from expert.play.agent import Agent
from expert.play.stage import Oracle
from expert.process.jobs import set_deadline
from expert.process.workers import GRACE_SECONDS
from expert.support.extras import MissingExtraError

JUDGE_MB = 600  # What a worker may take for the solver's table.
JUDGING_SECONDS = 300.0  # The solver may have to compile first.
_PROBED_GAMES = 5
_PROBE_SECONDS = 0.5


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
        self.game = game
        self.oracle = oracle
        self.teacher = teacher
        self.seconds = seconds
        self.first_ply = 0  # The solver is not asked about positions before this.
        self._earliest_solved = math.inf if game.is_quickly_solved(game.start()) else 0

    @classmethod
    def of(cls, game: Game[Any], teacher: Agent | None, seconds: float | None) -> "Judge":
        """The teacher alone if there is one, and otherwise the solver."""
        return cls(game, None if teacher else load_oracle(game), teacher, seconds)

    def reaches(self, state: Any) -> bool:
        return bool(self.teacher or (self.oracle and self.oracle.reaches(state)))

    def tries(self, ply: int) -> bool:
        return bool(self.teacher) or ply >= self.first_ply

    def verdict(self, state: Any, ply: int, seconds: float | None = None) -> Verdict | None:
        """Return None if the solver is out of reach and there is no teacher."""
        set_deadline(self.teacher.timeout + GRACE_SECONDS if self.teacher else JUDGING_SECONDS)
        if self.oracle and ply >= self.first_ply and self.oracle.reaches(state):
            if values := self.oracle.move_values(state, seconds or self.seconds):
                self._earliest_solved = min(self._earliest_solved, ply)
                return Verdict(values)
            if ply < self._earliest_solved:  # Otherwise this one was only unusually hard.
                self.first_ply = ply + 1
        return estimate(self.teacher, state) if self.teacher else None


def solver_judges(game: Game[Any], deadline: float) -> bool:
    """Whether the solver can judge the middle of most random games, and not only their ends."""
    if not game.is_classic:
        return False
    try:
        oracle = load_oracle(game)
    except MissingExtraError as error:
        logging.getLogger("expert").warning("This run learns from games alone, because %s", error)
        return False
    rng = Random(0)
    answers: list[bool] = []
    opening = time()
    oracle.open()
    deadline += time() - opening  # Compiling happens once, and says nothing about the game.
    while max(answers.count(True), answers.count(False)) <= _PROBED_GAMES // 2:
        states = [game.start()]
        for state in play_out(game, states[0], [], lambda _, moves: rng.choice(moves)):
            states.append(state)
            if time() >= deadline:
                break
        middle = states[len(states) * 2 // 5 : max(1, len(states) * 7 // 10)]
        state = next(filter(oracle.reaches, middle), None)
        seconds = min(_PROBE_SECONDS, deadline - time())
        is_open = state is not None and seconds > 0
        answers.append(is_open and bool(oracle.move_values(state, seconds)))
    return answers[-1]


def estimate(teacher: Agent, state: Any) -> Verdict:
    decision = teacher.decide_state(state)
    good = decision.best[:1] if teacher.ties == "first" else decision.best
    values = {move: 0 if move in good else -1 for move in teacher.game.moves(state)}
    return Verdict(values, False, decision.chosen)
