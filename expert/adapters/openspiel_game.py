"""Wrap OpenSpiel's games as expert games, and convert moves and states for OpenSpiel."""

import json
import re
from collections.abc import Sequence
from functools import singledispatch
from typing import Any

from expert.adapters.gravity import order_of_play
from expert.games.game import Game
from expert.games.kinarow import MARKS, require_k_in_a_row
from expert.support.errors import UsageError
from expert.support.extras import require
from expert.support.text import did_you_mean, shortened

_ADAPTER = "apart from its own games, OpenSpiel"


def import_pyspiel() -> Any:
    require("pyspiel", "openspiel")
    import pyspiel

    return pyspiel


class OpenSpielGame(Game[Any]):
    """A position is the actions so far, as in `4,0,8`, and a move is an action's number.

    If the game began from a board of its own, OpenSpiel's JSON for that comes before the actions.
    """

    def __init__(self, spec: str = "") -> None:
        pyspiel = import_pyspiel()
        short_name = spec.partition("(")[0]
        if short_name not in (names := pyspiel.registered_names()):
            hint = did_you_mean(short_name, names) or "write openspiel:NAME, as in openspiel:nim"
            raise UsageError(f"OpenSpiel has no game {short_name!r}; {hint}")
        self.spiel = pyspiel.load_game(spec)
        self.name, self._spec, kind = f"openspiel:{spec}", spec, self.spiel.get_type()
        if (
            self.spiel.num_players() != 2
            or kind.dynamics != kind.Dynamics.SEQUENTIAL
            or kind.chance_mode != kind.ChanceMode.DETERMINISTIC
            or kind.information != kind.Information.PERFECT_INFORMATION
        ):
            raise UsageError(
                f"{spec} is not a game of two players in turn, without chance or secrets"
            )
        self._shape = (
            self.spiel.observation_tensor_shape() if kind.provides_observation_tensor else []
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenSpielGame, (self._spec,)

    def start(self) -> Any:
        return self.spiel.new_initial_state()

    def to_move(self, state: Any) -> int:
        return max(0, int(state.current_player()))

    def moves(self, state: Any) -> Sequence[str]:
        return [str(action) for action in state.legal_actions()]

    def play(self, state: Any, move: str) -> Any:
        return state.child(int(move))

    def winner(self, state: Any) -> int | None:
        first, second = state.returns()
        return None if not state.is_terminal() or first == second else int(second > first)

    def parse(self, text: str) -> Any:
        start, brace, actions = text.rpartition("}")
        try:
            state = self.spiel.new_initial_state(start + brace) if brace else self.start()
        except (RuntimeError, TypeError) as error:
            raise ValueError(
                f"OpenSpiel cannot read its board: {shortened(str(error), 100)}"
            ) from None
        for move in re.findall(r"[^\s,]+", actions):
            if move not in self.moves(state):
                raise ValueError(f"{move!r} is not a legal action after {self.format(state)}")
            state = self.play(state, move)
        return state

    def format(self, state: Any) -> str:
        return state.starting_state_str() + ",".join(map(str, state.history())) or "start"

    def draw(self, state: Any) -> str:
        names = [f"{a}={state.action_to_string(a)}" for a in state.legal_actions()]
        return f"{str(state).rstrip()}\n{'  '.join(names)}".rstrip()

    def facts(self, state: Any) -> list[tuple[object, ...]]:
        import numpy as np

        player = self.to_move(state)
        facts: list[tuple[object, ...]] = [("player", player)]
        facts += (("action", a, state.action_to_string(a)) for a in state.legal_actions())
        if self._shape:
            tensor = np.reshape(state.observation_tensor(player), self._shape)
            facts += (
                ("observation", *at, tensor[tuple(at)]) for at in np.argwhere(tensor).tolist()
            )
        return facts


@singledispatch
def moves_by_action(game: Game[Any]) -> Sequence[str]:
    """Return our move for each of OpenSpiel's actions."""
    game = require_k_in_a_row(game, _ADAPTER)
    return game.column_names if game.gravity else game.squares


@moves_by_action.register
def _numbered_moves(game: OpenSpielGame) -> Sequence[str]:
    return [str(action) for action in range(game.spiel.num_distinct_actions())]


@singledispatch
def to_openspiel_state(game: Game[Any], state: Any) -> Any:
    """Return the OpenSpiel state that matches one of ours."""
    game = require_k_in_a_row(game, _ADAPTER)
    if game.gravity:
        size = {"rows": game.rows, "columns": game.columns, "x_in_row": game.k}
        name, actions = "connect_four", [int(move) - 1 for move in state.played]
    else:
        name, size = "mnk", {"m": game.columns, "n": game.rows, "k": game.k}
        # Any order of the marks will do, so long as the turns alternate up to this one.
        marks = [[n for n, c in enumerate(state.cells) if c == MARKS[p]] for p in (0, 1)]
        taken = len(marks[0]) + len(marks[1])
        actions = [marks[(state.turn + taken + n) % 2].pop() for n in range(taken)]
    spiel_state = import_pyspiel().load_game(name, size).new_initial_state()
    for action in actions:
        spiel_state.apply_action(action)
    return spiel_state


@to_openspiel_state.register
def _same_state(game: OpenSpielGame, state: Any) -> Any:
    return state


@singledispatch
def from_openspiel_state(game: Game[Any], state: Any) -> Any:
    """Return our state that matches one of OpenSpiel's."""
    game = require_k_in_a_row(game, _ADAPTER)
    ours = game.start()
    # A state that was made from a dict has marks that are not in its history.
    if start := state.starting_state_str():
        board = json.loads(start)["board"]  # With gravity, this lists rows from the bottom up.
        ours = game.read(order_of_play(board[::-1]) if game.gravity else "".join(board))
    names = moves_by_action(game)
    for action in state.history():
        ours = game.play(ours, names[action])
    return ours


@from_openspiel_state.register
def _own_state(game: OpenSpielGame, state: Any) -> Any:
    return state.clone()
