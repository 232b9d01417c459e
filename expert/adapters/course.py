"""A Quarto agent as a `Player` of Politecnico di Torino's Computational Intelligence course."""

from typing import Any

from expert.play.agent import Agent
from expert.play.load_agent import load_agent
from expert.support.errors import wrong_type


class QuartoPlayer:
    def __init__(self, quarto: Any, agent: str | Agent | None = None, seed: int = 0) -> None:
        self._quarto = quarto
        self.agent = agent if isinstance(agent, Agent) else load_agent("quarto", agent, seed)

    def get_game(self) -> Any:
        return self._quarto

    def choose_piece(self) -> int:
        return int(self.agent.decide(self._board()).move, 16)

    def place_piece(self) -> tuple[int, int]:
        """Return the square as (column, row)."""
        position = f"{self._board()}:{int(self._quarto.get_selected_piece()):x}"
        row, column = self.agent.decide(position).move.split(",")
        return int(column), int(row)

    def _board(self) -> str:
        if not hasattr(self._quarto, "get_board_status"):
            raise wrong_type("quarto", "the course's Quarto game", self._quarto)
        rows = self._quarto.get_board_status()
        return "".join("." if piece < 0 else f"{int(piece):x}" for row in rows for piece in row)
