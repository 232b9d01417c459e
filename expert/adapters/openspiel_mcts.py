"""OpenSpiel's search as an advisor."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta

from expert.adapters.openspiel_game import import_pyspiel, moves_by_action
from expert.games.game import Game
from expert.games.kinarow import MARKS, KInARow
from expert.play.stage import Advice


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
        self._names = moves_by_action(game)
        import_pyspiel()

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        pyspiel, theirs, seed = import_pyspiel(), self._their_state(state), seed % 2**31
        search = pyspiel.MCTSBot(
            theirs.get_game(),
            pyspiel.RandomRolloutEvaluator(1, seed),
            uct_c=2,
            max_simulations=self._simulations,
            max_memory_mb=500,
            solve=True,
            seed=seed,
            verbose=False,
            max_wall_clock_time=self.seconds or -1,
        )
        root = search.mcts_search(theirs)
        children = {
            self._names[c.action]: c for c in root.children if self._names[c.action] in moves
        }
        if not children:
            return Advice(moves, note="it had no time")
        best = self._names[root.best_child().action]
        best = best if best in children else max(children, key=lambda m: children[m].explore_count)
        values = {m: c.total_reward / max(1, c.explore_count) for m, c in children.items()}
        return Advice(
            [best], values, f"it did best in {root.explore_count:,} simulations", line=[best]
        )

    def _their_state(self, state: Any) -> Any:
        game = self.game
        if not isinstance(game, KInARow):
            return state
        if game.gravity:
            size = {"rows": game.rows, "columns": game.columns, "x_in_row": game.k}
            name, actions = "connect_four", [int(move) - 1 for move in state.played]
        else:
            name, size = "mnk", {"m": game.columns, "n": game.rows, "k": game.k}
            # Any order of the marks will do, so long as the turns alternate up to this one.
            marks = [[n for n, c in enumerate(state.cells) if c == MARKS[p]] for p in (0, 1)]
            taken = len(marks[0]) + len(marks[1])
            actions = [marks[(state.turn + taken + n) % 2].pop() for n in range(taken)]
        theirs = import_pyspiel().load_game(name, size).new_initial_state()
        for action in actions:
            theirs.apply_action(action)
        return theirs
