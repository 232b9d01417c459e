"""Run an expert agent as a policy in PettingZoo's `tictactoe_v3` and `connect_four_v3`."""

from collections.abc import Mapping, Sequence
from typing import Any

from expert.play.agent import Agent
from expert.play.loading import load_agent
from expert.support.errors import PositionError, UsageError
from expert.support.text import unknown

_GAMES = {"tictactoe_v3": "tictactoe", "connect_four_v3": "connect4"}


class Policy:
    """Call it with an observation. It returns an action, or None where there is none to take."""

    def __init__(self, env: Any, agent: str | Agent | None = None, seed: int = 0) -> None:
        name = env if isinstance(env, str) else env.metadata["name"]
        if name not in _GAMES:
            raise UsageError(unknown("environment", name, _GAMES))
        self.agent = agent if isinstance(agent, Agent) else load_agent(_GAMES[name], agent, seed)
        self._gravity = name == "connect_four_v3"

    def __call__(self, observation: Mapping[str, Any]) -> int | None:
        if not any(observation["action_mask"]):
            return None
        planes = observation["observation"]  # The agent's own plane comes first.
        marks = "xo" if planes[..., 0].sum() == planes[..., 1].sum() else "ox"
        grid = [
            [marks[0] if a else marks[1] if b else "." for a, b in row] for row in planes.tolist()
        ]
        columns = ["".join(column) for column in zip(*grid)]
        if self._gravity:
            position = _order_of_play([column[::-1].rstrip(".") for column in columns])
        else:  # Its tic-tac-toe board is numbered, and observed, column by column.
            position = "".join(columns)
        state = self.agent.game.read(position)
        if not self.agent.game.moves(state):
            return None
        move = self.agent.decide_state(state).move
        return int(move) - 1 if self._gravity else 3 * int(move[2]) + int(move[0])


def _order_of_play(stacks: Sequence[str]) -> str:
    """Find an order of moves that builds these columns, which are given from the bottom up."""
    dead_ends = set()

    def build(heights: tuple[int, ...]) -> str | None:
        if heights == tuple(map(len, stacks)):
            return ""
        mark = "xo"[sum(heights) % 2]
        for column, (stack, height) in enumerate(zip(stacks, heights)):
            after = (*heights[:column], height + 1, *heights[column + 1 :])
            if stack[height : height + 1] == mark and after not in dead_ends:
                if (rest := build(after)) is not None:
                    return f"{column + 1}{rest}"
                dead_ends.add(after)
        return None

    if (order := build((0,) * len(stacks))) is None:
        raise PositionError("no order of moves leads to this board")
    return order
