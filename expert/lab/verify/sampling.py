"""Take positions from an agent's own games and judge them, within a time budget."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random
from time import monotonic
from typing import Any

from expert.lab.labels.judge import Judge, Verdict
from expert.lab.labels.positions import SampledGame, sampled_games
from expert.lab.verify.reports import Defeat
from expert.play.agent import Agent
from expert.play.stage import Oracle
from expert.support.long_work import Progress

_SECONDS_PER_SAMPLE, _LEAST_SECONDS = 0.3, 20.0  # These make the default budget.
# One position gets at most this share of the budget, and at most this long.
_SOLVER_SHARE, _SOLVER_SECONDS = 1 / 20, 5.0


class _BudgetSpent(Exception):
    pass


class Sample:
    """Has one position from each game, so that the positions are independent."""

    def __init__(
        self,
        agent: Agent,
        oracle: Oracle,
        teacher: Agent | None,
        size: int,
        seconds: float | None,
        progress: Progress,
    ) -> None:
        oracle.open()
        seconds = seconds or max(_LEAST_SECONDS, _SECONDS_PER_SAMPLE * size)
        self.judge = Judge(
            agent.game, oracle, teacher, min(_SOLVER_SECONDS, _SOLVER_SHARE * seconds)
        )
        self.out_of_time = False
        self._agent = agent
        self._oracle = oracle
        self._size = size
        self._taken = 0
        self._progress = progress
        self._deadline = monotonic() + seconds

    def positions(self, seed: int) -> Iterator[tuple[Any, Verdict | None, SampledGame]]:
        """Yield each state with its verdict and its game. One with no verdict is replaced."""
        rng, judge = Random(seed), self.judge
        try:
            for played in sampled_games(self._agent.game, self._pick, judge.reaches, seed):
                self._check_time()
                if plies := list(filter(judge.tries, played.usable)):
                    ply = rng.choice(plies)
                    verdict = judge.verdict(played.states[ply], ply)
                    yield played.states[ply], verdict, played
                    self._taken += verdict is not None
                if self._taken == self._size:
                    return
        except _BudgetSpent:
            self.out_of_time = True

    def defeat(self, played: SampledGame, state: Any, move: str, loses: bool) -> list[Defeat]:
        """Return the sampled game if it was lost, or else that game with a losing move punished."""
        game, moves, end = self._agent.game, played.moves, played.states[-1]
        if game.value(end, played.seat) >= 0 and loses:
            moves = [*moves[: played.states.index(state)], move]
            end = game.play(state, move)
            with suppress(_BudgetSpent):
                while game.moves(end):
                    moves.append(self._punish(end, played.seat))
                    end = game.play(end, moves[-1])
        lost = game.value(end, played.seat) < 0
        return [Defeat(game.players[played.seat], tuple(moves), None, False)] if lost else []

    def _punish(self, state: Any, seat: int) -> str:
        self._check_time()
        values = None
        if self._agent.game.to_move(state) != seat:
            values = self._oracle.move_values(state, self.judge.seconds)
        return max(values, key=values.__getitem__) if values else self._agent.pick(state, 0)

    def _pick(self, state: Any, seed: int) -> str:
        self._check_time()
        return self._agent.pick(state, seed)

    def _check_time(self) -> None:
        self._progress(self._taken, self._size)
        if monotonic() > self._deadline:
            raise _BudgetSpent
