"""Use OpenSpiel's search as an advisor."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from expert.adapters.openspiel.game import (
    import_pyspiel,
    moves_by_action,
    to_move_name,
    to_openspiel_state,
)
from expert.bridge.decision import Advice
from expert.games.game import Game


class Mcts:
    """OpenSpiel's Monte Carlo tree search, in C++."""

    repeatable = False

    def __init__(
        self,
        game: Game[Any],
        simulations: Annotated[int, Meta(ge=2)] | None = None,
        seconds: Annotated[float, Meta(gt=0)] | None = None,
    ) -> None:
        self.game = game
        self.seconds = seconds
        self._simulations = simulations or (10**9 if seconds else 1000)
        moves_by_action(game)  # It refuses a game that OpenSpiel does not have.
        import_pyspiel()

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        pyspiel, seed = import_pyspiel(), seed % 2**31
        spiel_state = to_openspiel_state(self.game, state)
        search = pyspiel.MCTSBot(
            spiel_state.get_game(),
            pyspiel.RandomRolloutEvaluator(1, seed),
            uct_c=2,
            max_simulations=self._simulations,
            max_memory_mb=500,
            solve=True,
            seed=seed,
            verbose=False,
            max_wall_clock_time=self.seconds or -1,
        )
        root = search.mcts_search(spiel_state)
        named = {to_move_name(self.game, spiel_state, c.action): c for c in root.children}
        children = {move: child for move, child in named.items() if move in moves}
        if not children:
            return Advice(moves, note="it had no time")
        best = to_move_name(self.game, spiel_state, root.best_child().action)
        best = best if best in children else max(children, key=lambda m: children[m].explore_count)
        values = {m: c.total_reward / max(1, c.explore_count) for m, c in children.items()}
        return Advice(
            [best], values, f"it did best in {root.explore_count:,} simulations", line=[best]
        )
