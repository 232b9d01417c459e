"""Take positions from an agent's own games and judge them, within a time budget."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random
from time import monotonic
from typing import Any

from expert.games.game import History
from expert.lab.fit.judge import Judge, Verdict
from expert.lab.fit.positions import SampledGame, sampled_games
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

    def positions(self, seed: int) -> Iterator[tuple[int, Verdict | None, SampledGame]]:
        """Yield each ply with its verdict and its game. One with no verdict is replaced."""
        rng, judge = Random(seed), self.judge
        try:
            for played in sampled_games(self._agent.game, self._pick, judge.reaches, seed):
                self._check_time()
                if plies := list(filter(judge.tries, played.usable)):
                    ply = rng.choice(plies)
                    verdict = judge.verdict(played.states[ply], ply)
                    yield ply, verdict, played
                    self._taken += verdict is not None
                if self._taken == self._size:
                    return
        except _BudgetSpent:
            self.out_of_time = True

    def defeat(self, played: SampledGame, state: Any, move: str, loses: bool) -> list[Defeat]:
        """Return the sampled game if it was lost, or else that game with a losing move punished."""
        game = self._agent.game
        history, end = played.history(len(played.moves)), played.states[-1]
        if game.value(end, played.seat) >= 0 and loses:
            history = [*played.history(played.states.index(state)), (state, move)]
            end = game.play(state, move)
            with suppress(_BudgetSpent):
                while game.moves(end):
                    history.append((end, self._punish(end, history, played.seat)))
                    end = game.play(*history[-1])
        if game.value(end, played.seat) >= 0:
            return []
        return [Defeat(game.players[played.seat], tuple([m for _, m in history]), None, False)]

    def _punish(self, state: Any, history: History, seat: int) -> str:
        values = None
        if self._agent.game.to_move(state) != seat:
            self._check_time()
            values = self._oracle.move_values(state, self.judge.seconds)
        return max(values, key=values.__getitem__) if values else self._pick(state, 0, history)

    def _pick(self, state: Any, seed: int, history: History) -> str:
        self._check_time()
        return self._agent.pick(state, seed, history)

    def _check_time(self) -> None:
        self._progress(self._taken, self._size)
        if monotonic() > self._deadline:
            raise _BudgetSpent
