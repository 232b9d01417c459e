"""Alpha-beta for any game, with a table keyed by symmetry class. Kernels must agree with it."""

from collections import Counter
from typing import Any

from expert.games.game import Game

from .scores import HEURISTIC, WIN, Clock, OutOfTime, score_after


class PlainSearch:
    def __init__(self, game: Game[Any], table_bits: int) -> None:
        self.game = game
        self._max_entries = 2**table_bits
        self._bounds: dict[tuple[str, int], tuple[float, float]] = {}
        self._history: Counter[str] = Counter()  # Moves that settled other nodes are tried first.
        self._last_win = ""

    def forget(self) -> None:
        self._bounds.clear()
        self._history.clear()
        self._last_win = ""

    def score(self, state: Any, depth: int, alpha: float, beta: float, clock: Clock) -> float:
        clock.check()
        clock.count(1)
        game = self.game
        key = (self.game.key(state), depth)
        best: float
        low, high = self._bounds.get(key, (-WIN, WIN))
        if low >= beta or low == high:
            return low
        if high <= alpha:
            return high

        moves, mover = game.moves(state), game.to_move(state)
        children = {}
        wins = False
        for move in sorted(moves, key=self._history.__getitem__, reverse=True):
            child = children[move] = game.play(state, move)
            if wins := game.winner(child) == mover:
                self._last_win = move
                break
        if wins:
            low = high = best = WIN - 1
        elif depth == 0:
            low = high = best = max(-HEURISTIC, min(HEURISTIC, game.heuristic(state)))
        elif alpha >= WIN - 2:  # Nothing but a win in one could be better.
            high = best = WIN - 2
        else:
            best = -WIN
            try:
                while children:
                    # The move that just won for the opponent is the one to block.
                    move = self._last_win if self._last_win in children else next(iter(children))
                    lower_bound = max(alpha, best)
                    found = score_after(
                        self, mover, children.pop(move), depth, lower_bound, beta, clock
                    )
                    if (best := max(best, found)) >= beta:
                        self._history[move] += len(moves) ** 2
                        break
            except RecursionError:  # The game repeats positions, or is too long.
                raise OutOfTime from None
            low, high = (best if best > alpha else low), (best if best < beta else high)
        if len(self._bounds) >= self._max_entries:
            self.forget()
        self._bounds[key] = low, high
        return best
