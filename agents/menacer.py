"""The interface of elixir-code/MENACER, built on `Menace`. Squares are 0 to 8 in row order."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import expert
from expert.play.stage import Episode, TrainingStep
from expert.support.errors import MoveError, PositionError

from .menace import Menace

_GAME: Any = expert.load_game("tictactoe")
Gameplay = list[tuple[str, int | str | None]]


def _state(board: Any) -> Any:
    """Read a board from text such as '.ooxo..x.', or from an array of 1 (x), -1 (o) and 0."""
    if not isinstance(board, str):
        marks = {1: "x", -1: "o", 0: "."}
        board = "".join(str(marks.get(cell, cell)) for cell in np.ravel(board).tolist())
    began_with_o = board.lower().count("o") > board.lower().count("x")
    return _GAME.read(board, "x" if began_with_o else None)


class _Agent:
    side: int

    def __init__(
        self, win_reward: float = 3, loss_reward: float = -1, discount_factor: float = 0.3
    ) -> None:
        self.menace = Menace(_GAME, None, True, win_reward, loss_reward, discount_factor)

    def getNextMove(self, board: Any) -> int:
        state = _state(board)
        if state.turn != self.side and state.cells.count(".") % 2:
            state = state._replace(turn=self.side)
        if state.turn != self.side:
            raise PositionError(f"it is not {_GAME.players[self.side]}'s move in {state.cells}")
        best = self.menace.advise(state, _GAME.open_moves(state), 0).keep
        return int(_GAME.square_number[random.choice(best)])

    def learnGameplay(self, games: Iterable[Sequence[tuple[Any, Any]]]) -> None:
        for *turns, (last, _) in games:
            steps = [
                TrainingStep(state, _GAME.moves(state), _GAME.read_move(state, _square(move)))
                for board, move in turns
                for state in [_state(board)]
            ]
            self.menace.learn(Episode(steps, _state(last)))


class AgentX(_Agent):
    side = 0


class AgentO(_Agent):
    side = 1


def playNoughtsCrosses(agentx: Any, agento: Any) -> Gameplay:
    """Play one game. Either side may be 'human'. Two agents explore, as they do in training."""
    training = isinstance(agentx, _Agent) and isinstance(agento, _Agent)
    state = _GAME.start()
    gameplay = Gameplay()
    rng = random.Random(random.random())
    while moves := _GAME.moves(state):
        player = (agentx, agento)[state.turn]
        if training:
            move = player.menace.explore(state, moves, rng)
        elif player == "human":
            move = _ask(state)
        else:
            move = _GAME.read_move(state, _square(player.getNextMove(state.cells)))
        gameplay.append((state.cells, _GAME.square_number[move]))
        state = _GAME.play(state, move)
    return [*gameplay, (state.cells, None if state.winner is None else _GAME.players[state.winner])]


def _square(number: Any) -> str:
    if str(number).strip() not in map(str, range(9)):
        raise MoveError(f"a square is a number from 0 to 8, not {number!r}")
    return str(_GAME.squares[int(number)])


def _ask(state: Any) -> str:
    shown = [str(square) if cell == "." else cell for square, cell in enumerate(state.cells)]
    print("\n".join(" ".join(shown[first : first + 3]) for first in (0, 3, 6)))
    while True:
        try:
            return str(
                _GAME.read_move(state, _square(input(f"{_GAME.players[state.turn]} to move: ")))
            )
        except MoveError:
            print("Type the number of a free square.")
