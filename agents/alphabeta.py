"""Alpha-beta search with iterative deepening."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from expert import Advice, Game
from expert.play.advisors import has_heuristic
from expert.play.stage import drawn
from expert.support.extras import install_command, is_installed

from . import Count, Seconds
from .search import SearchAdvisor, gains_by_kernel
from .search.scores import (
    TO_THE_END,
    WIN,
    Clock,
    OutOfTime,
    describe_score,
    main_line,
    score_of_move,
)

_BLIND = "the game has no heuristic, so every unfinished position scores 0; mcts needs none"
_SLOW = "it searches far faster with the solver extra. To install it, run: "


class AlphaBeta(SearchAdvisor):
    """Searches to a given depth, for a given time, or to the game's default depth."""

    def __init__(
        self,
        game: Game[Any],
        depth: Count | None = None,
        seconds: Seconds | None = None,
        table_bits: Count = 18,
        compiled: bool | None = None,
    ) -> None:
        super().__init__(game, table_bits, compiled)
        self.depth = depth
        self.seconds = seconds
        self.repeatable = seconds is None

    @property
    def caveat(self) -> str:
        if self._compiled is None and gains_by_kernel(self.game) and not is_installed("numba"):
            return _SLOW + install_command("solver")
        return "" if has_heuristic(self.game) else _BLIND

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        search = self.search
        clock = Clock(self.seconds)
        search.forget()  # No decision may depend on an earlier one.
        max_depth = self.depth or (
            TO_THE_END if self.seconds else self.game.default_search_depth(state)
        )
        scores = self._scores(state, moves, 1, Clock())
        reached = 1
        with suppress(OutOfTime):
            for depth in range(2, min(max_depth, TO_THE_END - 1) + 1):
                if abs(max(scores.values())) > WIN / 2:
                    break
                best_first = sorted(moves, key=lambda move: -scores[move])
                scores = self._scores(state, best_first, depth, clock)
                reached = depth
        best = max(scores.values())
        keep = [move for move in moves if scores[move] == best]
        line = main_line(search, state, drawn(keep, seed), best, reached, clock)
        note = f"it {describe_score(best)}"
        if not has_heuristic(self.game) and abs(best) < WIN / 2:
            note += f"; {_BLIND}"
        elif len(keep) < len(moves):
            note += "; the other moves' scores are upper bounds"
        return Advice(keep, {move: scores[move] for move in moves}, note, reached, line)

    def _scores(
        self, state: Any, moves: Sequence[str], depth: int, clock: Clock
    ) -> dict[str, float]:
        """Score each move. The best scores are exact, and the others are upper bounds."""
        scores: dict[str, float] = {}
        alpha: float = -WIN
        for move in moves:
            scores[move] = score_of_move(self.search, state, move, depth, alpha, WIN, clock)
            alpha = max(alpha, scores[move] - 0.5)
        return scores
