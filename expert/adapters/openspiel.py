"""Our agents as OpenSpiel's bots."""

from functools import cache
from typing import Any

from expert.adapters.openspiel_game import OpenSpielGame, import_pyspiel, moves_by_action
from expert.games.game import Game
from expert.games.loading import k_in_a_row, load_game
from expert.play.agent import Agent
from expert.play.loading import load_agent


def bot(game: Any, agent: str | Agent | None = None, seed: int = 0) -> Any:
    """A `pyspiel.Bot` for an OpenSpiel game. It can take either seat.

    In `tic_tac_toe`, `connect_four` and `mnk` the agent sees our own game of the same rules.
    """
    loaded = agent if isinstance(agent, Agent) else load_agent(_ours(game), agent, seed)
    return _bot_class()(loaded)


def _ours(spiel: Any) -> Game[Any]:
    name, told = spiel.get_type().short_name, spiel.get_parameters()
    if name == "tic_tac_toe":
        return load_game("tictactoe")
    if name == "connect_four":
        return k_in_a_row(
            told.get("rows", 6), told.get("columns", 7), told.get("x_in_row", 4), True
        )
    if name == "mnk":
        return k_in_a_row(told["n"], told["m"], told["k"], False)
    return OpenSpielGame(str(spiel))


@cache
def _bot_class() -> Any:
    base: Any = import_pyspiel().Bot

    class Bot(base):  # type: ignore[misc]
        def __init__(self, agent: Agent) -> None:
            base.__init__(self)
            self.agent = agent
            self._names = moves_by_action(agent.game)

        def step(self, state: Any) -> int:
            game = self.agent.game
            ours = game.start()
            for action in state.history():  # Observations differ from game to game; this does not.
                ours = game.play(ours, self._names[action])
            return self._names.index(self.agent.decide_state(ours).move)

        def restart_at(self, state: Any) -> None:
            """An agent keeps nothing between moves."""

    return Bot
