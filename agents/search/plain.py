"""Alpha-beta for any game, with a table keyed on the symmetry class. The kernels' reference."""

from typing import Any

from expert.games.game import Game

from .scores import HEURISTIC, TO_THE_END, WIN, Clock, OutOfTime, score_of_move


class PlainSearch:
    def __init__(self, game: Game[Any], table_bits: int) -> None:
        self.game = game
        self._most = 2**table_bits
        self._bounds: dict[tuple[str, int], tuple[float, float]] = {}

    def forget(self) -> None:
        self._bounds.clear()

    def score(self, state: Any, depth: int, alpha: float, beta: float, clock: Clock) -> float:
        clock.check()
        game, key = self.game, (self.game.key(state), depth)
        best: float
        low, high = self._bounds.get(key, (-WIN, WIN))
        if low >= beta or low == high:
            return low
        if high <= alpha:
            return high

        moves, mover = game.moves(state), game.to_move(state)
        children = [game.play(state, move) for move in moves]
        if any(game.winner(child) == mover for child in children):
            low = high = best = WIN - 1
        elif depth == 0:
            low = high = best = max(-HEURISTIC, min(HEURISTIC, game.heuristic(state)))
        else:
            best = -WIN
            try:
                for move in moves if depth >= TO_THE_END else self._best_first(state, children):
                    found = score_of_move(self, state, move, depth, max(alpha, best), beta, clock)
                    if (best := max(best, found)) >= beta:
                        break
            except RecursionError:  # The game goes round in circles, or on for too long.
                raise OutOfTime from None
            low, high = (best if best > alpha else low), (best if best < beta else high)
        if len(self._bounds) >= self._most:
            self.forget()
        self._bounds[key] = low, high
        return best

    def _best_first(self, state: Any, children: list[Any]) -> list[str]:
        game, mover = self.game, self.game.to_move(state)
        promise = [
            game.heuristic(child) * (-1 if game.to_move(child) == mover else 1)
            if game.moves(child)
            else 0
            for child in children
        ]
        return [move for _, move in sorted(zip(promise, game.moves(state)), key=lambda p: p[0])]
