"""Run an expert agent as a policy in PettingZoo's `tictactoe_v3` and `connect_four_v3`."""

from collections.abc import Mapping
from typing import Any

from expert.games.kinarow import order_of_play, require_k_in_a_row
from expert.play.agent import Agent
from expert.play.load_agent import load_agent
from expert.support.errors import UsageError, wrong_type
from expert.support.text import unknown

_GAMES = {"tictactoe_v3": "tictactoe", "connect_four_v3": "connect4"}


class Policy:
    """Call it with an observation. It returns an action, or None where there is none to take."""

    def __init__(self, env: Any, agent: str | Agent | None = None, seed: int = 0) -> None:
        if not (isinstance(env, str) or hasattr(env, "metadata")):
            raise wrong_type("env", "a PettingZoo environment or its name", env)
        name = env if isinstance(env, str) else env.metadata["name"]
        if name not in _GAMES:
            raise UsageError(unknown("environment", name, _GAMES))
        self.agent = agent if isinstance(agent, Agent) else load_agent(_GAMES[name], agent, seed)
        self._gravity = name == "connect_four_v3"

    def __call__(self, observation: Mapping[str, Any]) -> int | None:
        if not (isinstance(observation, Mapping) and "action_mask" in observation):
            raise wrong_type("observation", "the dict that env.last() returns first", observation)
        if not any(observation["action_mask"]):
            return None
        planes = observation["observation"]  # The agent's own plane comes first.
        marks = "xo" if planes[..., 0].sum() == planes[..., 1].sum() else "ox"
        grid = [
            [marks[0] if a else marks[1] if b else "." for a, b in row] for row in planes.tolist()
        ]
        game = require_k_in_a_row(self.agent.game, "a PettingZoo policy")
        # Its tic-tac-toe board is numbered, and observed, column by column.
        cells = "".join(map("".join, grid if self._gravity else zip(*grid)))
        if game.has_a_line(cells):  # The mask of a last observation need not be empty.
            return None
        state = game.read(order_of_play(grid) if self._gravity else cells)
        if not game.moves(state):
            return None
        move = self.agent.decide_state(state).move
        return int(move) - 1 if self._gravity else 3 * int(move[2]) + int(move[0])
