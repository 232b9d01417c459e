"""Find the move that gave up the win or the draw."""

from collections.abc import Sequence
from time import monotonic
from typing import Any

from msgspec import structs

from expert.games.game import Game, History
from expert.play.advisors import load_oracle, make_advisor
from expert.tools.mistakes import Mistake

SECONDS_A_GAME = 1.5
_SECONDS_AN_ESTIMATE = 0.25
_CERTAIN = 500  # A search scores a forced win above this.


class MistakeFinder:
    def __init__(self, game: Game[Any]) -> None:
        self._game = game
        self._oracle = load_oracle(game)
        self._oracle.open()
        depth = game.default_search_depth(game.start()) + 4
        self._search = make_advisor(
            game, "alphabeta", {"depth": str(depth), "seconds": str(_SECONDS_AN_ESTIMATE)}
        )

    def turning_point(self, history: History, turns: Sequence[int], result: int) -> Mistake | None:
        """`turns` are the indexes of one player's moves, and `result` is what the game gave it.

        Going back from the end, the first position that was worth more than the result is the
        turning point. There is none if no position was.
        """
        deadline = monotonic() + SECONDS_A_GAME
        for place, index in reversed(list(enumerate(turns))):
            state, move = history[index]
            value = self._oracle.value(state, max(0.01, deadline - monotonic()))
            if value is None:
                return self._estimate(history, turns[: place + 1]) if result < 0 else None
            if value > result:
                best = self._oracle.moves_worth(state, value, SECONDS_A_GAME)
                if not best:
                    return self._estimate(history, turns[: place + 1])
                after = self._game.play(state, move)
                worth = self._value_for(self._game.to_move(state), after)
                mistake = self._mistake(history, index, best)
                worth = result if worth is None else worth
                return structs.replace(mistake, proved=True, value=value, value_after=worth)
        return None

    def _mistake(self, history: History, index: int, best: Sequence[str]) -> Mistake:
        state, move = history[index]
        position = self._game.format(state)
        return Mistake(position=position, move=move, best=tuple(best), move_number=index + 1)

    def _value_for(self, seat: int, state: Any) -> int | None:
        game = self._game
        if not game.moves(state):
            return game.value(state, seat)
        value = self._oracle.value(state, SECONDS_A_GAME)
        return value if value is None or game.to_move(state) == seat else -value

    def _estimate(self, history: History, turns: Sequence[int]) -> Mistake | None:
        """The move that a search rates furthest below the best."""
        worst = 0.0
        mistake = None
        for index in turns:
            state, move = history[index]
            advice = self._search.advise(state, self._game.moves(state), 0)
            top = max(advice.values.values())
            if move not in advice.keep and top > -_CERTAIN:
                # A search gives only a bound for a move that is not the best, unless it is alone.
                played_value = self._search.advise(state, [move], 0).values[move]
                if top - played_value >= worst:
                    worst = top - played_value
                    mistake = self._mistake(history, index, advice.keep)
        return mistake
