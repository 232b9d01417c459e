"""Play with OpenSpiel: an expert agent as one of its bots, and its search as an advisor."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any

from msgspec import Meta

from expert.adapters.openspiel.game import OpenSpielGame, import_pyspiel
from expert.engine.decision import Advice
from expert.games.game import Game
from expert.games.kinarow import MARKS, KInARow, KInARowState, order_of_play, require_k_in_a_row
from expert.games.load_game import k_in_a_row, load_game
from expert.play.agent import Agent
from expert.play.load_agent import load_agent
from expert.support.errors import wrong_type

__all__ = ["OpenSpielGame", "bot"]


class _OwnTranslator:
    """For one of OpenSpiel's own games, whose states need no conversion."""

    def __init__(self, game: OpenSpielGame) -> None:
        self._game = game

    def action(self, spiel_state: Any, move: str) -> int:
        return self._game.action(spiel_state, move)

    def move(self, spiel_state: Any, action: int) -> str:
        return self._game.move_name(spiel_state, action)

    def spiel_state(self, state: Any) -> Any:
        return state

    def our_state(self, spiel_state: Any) -> Any:
        return spiel_state.clone()


class _KInARowTranslator:
    """Between our k in a row, and OpenSpiel's `tic_tac_toe`, `connect_four` and `mnk`."""

    def __init__(self, game: KInARow) -> None:
        self._game = game
        self._moves = game.column_names if game.gravity else game.squares  # By action.

    def action(self, spiel_state: Any, move: str) -> int:
        return self._moves.index(move)

    def move(self, spiel_state: Any, action: int) -> str:
        return self._moves[action]

    def spiel_state(self, state: KInARowState) -> Any:
        game = self._game
        if game.gravity:
            name = "connect_four"
            size = {"rows": game.rows, "columns": game.columns, "x_in_row": game.k}
            actions = [int(move) - 1 for move in state.played]
        else:
            name = "mnk"
            size = {"m": game.columns, "n": game.rows, "k": game.k}
            # Any order of the marks will do, so long as the turns alternate up to this one.
            marks = [[n for n, c in enumerate(state.cells) if c == MARKS[p]] for p in (0, 1)]
            taken = len(marks[0]) + len(marks[1])
            actions = [marks[(state.turn + taken + n) % 2].pop() for n in range(taken)]
        spiel_state = import_pyspiel().load_game(name, size).new_initial_state()
        for action in actions:
            spiel_state.apply_action(action)
        return spiel_state

    def our_state(self, spiel_state: Any) -> KInARowState:
        game = self._game
        state = game.start()
        # A state that was made from a dict has marks that are not in its history.
        if start := spiel_state.starting_state_str():
            board = json.loads(start)["board"]  # With gravity, this lists rows from the bottom up.
            state = game.read(order_of_play(board[::-1]) if game.gravity else "".join(board))
        for action in spiel_state.history():
            state = game.play(state, self._moves[action])
        return state


def translator_for(game: Game[Any]) -> _OwnTranslator | _KInARowTranslator:
    """Return what converts the game's moves and states. Refuse a game that OpenSpiel lacks."""
    if isinstance(game, OpenSpielGame):
        return _OwnTranslator(game)
    return _KInARowTranslator(require_k_in_a_row(game, "apart from its own games, OpenSpiel"))


def bot(game: Any, agent: str | Agent | None = None, seed: int = 0) -> Any:
    """Return a `pyspiel.Bot` for an OpenSpiel game. It can take any seat.

    In `tic_tac_toe`, `connect_four` and `mnk`, the agent sees expert's game with the same rules.
    """
    if not isinstance(agent, Agent) and not isinstance(game, import_pyspiel().Game):
        raise wrong_type("game", "what pyspiel.load_game returns", game)
    loaded = agent if isinstance(agent, Agent) else load_agent(_equivalent_game(game), agent, seed)
    return _bot_class()(loaded)


def _equivalent_game(spiel: Any) -> Game[Any]:
    kind = spiel.get_type()
    name = kind.short_name
    size = kind.parameter_specification | spiel.get_parameters()
    if name == "tic_tac_toe":
        return load_game("tictactoe")
    if name == "connect_four":
        return k_in_a_row(size["rows"], size["columns"], size["x_in_row"], True)
    if name == "mnk":
        return k_in_a_row(size["n"], size["m"], size["k"], False)
    return OpenSpielGame(str(spiel))


@cache
def _bot_class() -> Any:
    base: Any = import_pyspiel().Bot

    class Bot(base):  # type: ignore[misc]
        def __init__(self, agent: Agent) -> None:
            base.__init__(self)
            self.agent = agent
            self._translator = translator_for(agent.game)

        def step(self, state: Any) -> int:
            our_state = self._translator.our_state(state)
            return self._translator.action(state, self.agent.decide_state(our_state).move)

        def restart_at(self, state: Any) -> None:
            """An agent keeps nothing between moves."""

    return Bot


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
        self._translator = translator_for(game)
        import_pyspiel()

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        pyspiel = import_pyspiel()
        seed %= 2**31
        spiel_state = self._translator.spiel_state(state)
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
        named = {self._translator.move(spiel_state, c.action): c for c in root.children}
        children = {move: child for move, child in named.items() if move in moves}
        if not children:
            return Advice(moves, note="it had no time")
        best = self._translator.move(spiel_state, root.best_child().action)
        best = best if best in children else max(children, key=lambda m: children[m].explore_count)
        values = {m: c.total_reward / max(1, c.explore_count) for m, c in children.items()}
        return Advice(
            [best], values, f"it did best in {root.explore_count:,} simulations", line=[best]
        )
