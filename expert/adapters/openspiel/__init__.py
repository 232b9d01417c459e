"""Run an expert agent as an OpenSpiel bot."""

from functools import cache
from typing import Any

from expert.adapters.openspiel.game import (
    OpenSpielGame,
    from_openspiel_state,
    import_pyspiel,
    moves_by_action,
    to_action,
)
from expert.games.game import Game
from expert.games.load_game import k_in_a_row, load_game
from expert.play.agent import Agent
from expert.play.load_agent import load_agent
from expert.support.errors import wrong_type

__all__ = ["OpenSpielGame", "bot"]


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
    name, size = kind.short_name, kind.parameter_specification | spiel.get_parameters()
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
            moves_by_action(agent.game)  # It refuses a game that OpenSpiel does not have.

        def step(self, state: Any) -> int:
            our_state = from_openspiel_state(self.agent.game, state)
            return to_action(self.agent.game, state, self.agent.decide_state(our_state).move)

        def restart_at(self, state: Any) -> None:
            """An agent keeps nothing between moves."""

    return Bot
