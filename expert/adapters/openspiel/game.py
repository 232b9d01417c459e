"""Wrap OpenSpiel's games as expert games, and convert moves and states for OpenSpiel."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import singledispatch
from random import Random
from typing import Any

from expert.adapters.gravity import order_of_play
from expert.adapters.openspiel.boards import board_of
from expert.adapters.openspiel.redeal import REDEALT, redeal
from expert.games.encoding import facts_of
from expert.games.game import Game, History, sole_leader
from expert.games.game_facts import GameFacts
from expert.games.grid import Grid, grid_of, make_grid
from expert.games.grid_facts import GridFacts
from expert.games.kinarow import MARKS, require_k_in_a_row
from expert.games.move_names import move_label, move_name, renamed_moves
from expert.language.syntax.values import word
from expert.support.errors import MoveError, PositionError, UsageError
from expert.support.extras import require
from expert.support.text import did_you_mean, shortened

_ADAPTER = "apart from its own games, OpenSpiel"
# In blackjack and colored_trails, OpenSpiel's resampling depends on what is hidden.
_RESAMPLED = REDEALT.union(
    "bargaining bridge hearts kuhn_poker leduc_poker universal_poker".split()
)
_PUBLIC_MOVES = "blackjack hanabi kuhn_poker leduc_poker liars_dice oh_hell universal_poker".split()
_CARDS = re.compile(r"\b(?:[A2-9TJQK][scdh]){2,}\b")
_SEEDS = range(4096)
_FEN = "FEN:"  # In a serialised state of chess, the first line has this and the starting board.


def import_pyspiel() -> Any:
    require("pyspiel", "openspiel")
    import pyspiel

    return pyspiel


class OpenSpielGame(Game[Any]):
    """One of OpenSpiel's turn-based games. A state is a `pyspiel.State`.

    A position is the actions so far, as in `4,0,8`, and a move is an action's number. If the game
    began from a board of its own, OpenSpiel's JSON for that, or a FEN in braces, comes before them.
    """

    def __init__(self, spec: str = "") -> None:
        self.spiel = _load(spec)
        self._kind = kind = self.spiel.get_type()
        if type(self) is OpenSpielGame:  # A subclass has other facts, so it is another game.
            self.name = f"openspiel:{spec}"
        if (seats := self.spiel.num_players()) != len(self.players):
            self.players = tuple(f"player {seat}" for seat in range(seats))
        elif self.players is Game.players and self.start().current_player() == 1:
            self.players = Game.players[::-1]  # In chess and its variants, seat 1 begins.
        self.has_chance = kind.chance_mode != kind.ChanceMode.DETERMINISTIC
        self.has_hidden_information = kind.information != kind.Information.PERFECT_INFORMATION
        self.has_scores = self.has_chance or self.has_hidden_information or seats != 2
        # A few games deal from a generator of their own. Our chance move then picks its seed.
        self._deals_by_seed = (
            kind.chance_mode == kind.ChanceMode.SAMPLED_STOCHASTIC
            and "rng_seed" in kind.parameter_specification
            and self.start().is_chance_node()
        )
        self._begins_from_fen = kind.short_name in ("chess", "crazyhouse", "antichess")
        self.moves_are_public |= kind.short_name in _PUBLIC_MOVES
        if grid_of(self) and not self.libraries:
            self.libraries = ("grid",) if self._has_grid_facts() else ()
        self.is_cooperative = kind.utility == kind.Utility.IDENTICAL
        self.can_resample = (
            kind.short_name in _RESAMPLED or type(self).resample is not OpenSpielGame.resample
        )

    def _has_grid_facts(self) -> bool:
        """A subclass that has facts of its own may use the grid's names for them."""
        return type(self).facts is OpenSpielGame.facts and not self.templates

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kind"}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, _kind=saved["spiel"].get_type())

    def move_name(self, state: Any, action: int) -> str:
        """Return the text of a player's move. A subclass may give words in place of the number."""
        return str(action)

    def action(self, state: Any, move: str) -> int:
        if move.isdecimal():
            return int(move)
        return next(a for a in state.legal_actions() if self.move_name(state, a) == move)  # type: ignore[no-any-return]

    def start(self) -> Any:
        return self.spiel.new_initial_state()

    def to_move(self, state: Any) -> int:
        return max(0, int(state.current_player()))

    def moves(self, state: Any) -> Sequence[str]:
        if type(self) is OpenSpielGame:
            return list(map(str, self._actions(state)))
        return [self._move(state, action) for action in self._actions(state)]

    def _actions(self, state: Any) -> Sequence[int]:
        if self._needs_seed(state):
            return _SEEDS
        return state.legal_actions()  # type: ignore[no-any-return]

    def _needs_seed(self, state: Any) -> bool:
        return self._deals_by_seed and not state.history()

    def _history(self, state: Any) -> list[int]:
        actions: list[int] = state.history()
        if self._deals_by_seed and actions:
            actions[0] = state.get_game().get_parameters()["rng_seed"]
            # OpenSpiel's generator goes on from one deal to the next, so only the first is known.
            if actions[0] not in _SEEDS or not self._leads_to(actions, state):
                raise PositionError(
                    f"OpenSpiel dealt this state of {self.name} itself, so it has no position. "
                    "Begin from the start, where the first move picks the deal."
                )
        return actions

    def _leads_to(self, actions: Sequence[int], state: Any) -> bool:
        if state.is_terminal():  # Ending a game of bridge again would solve its deals again.
            return True
        twin = self.start()
        for action in actions:
            if action not in self._actions(twin):
                return False
            twin = self._child(twin, action)
        return str(twin) == str(state)

    def _board(self, state: Any) -> str:
        """The board from which a state began, in braces, if it was not the usual one."""
        if self._begins_from_fen and (fen := state.serialize().split("\n")[0][len(_FEN) :].strip()):
            return f"{{{fen}}}"
        return state.starting_state_str()  # type: ignore[no-any-return]

    def _state_from(self, board: str) -> Any:
        if not board:
            return self.start()
        return self.spiel.new_initial_state(board[1:-1] if self._begins_from_fen else board)

    def _child(self, state: Any, action: int) -> Any:
        if self._needs_seed(state):
            parameters = self.spiel.get_parameters() | {"rng_seed": action}
            seeded = import_pyspiel().load_game(self._kind.short_name, parameters)
            state = seeded.new_initial_state()
            action = state.legal_actions()[0]
        return state.child(action)

    def _move(self, state: Any, action: int) -> str:
        is_chance = self.has_chance and state.is_chance_node()
        return str(action) if is_chance else self.move_name(state, action)

    def chance_outcomes(self, state: Any) -> Mapping[str, float]:
        if not state.is_chance_node():
            return {}
        if self._needs_seed(state):
            return dict.fromkeys(map(str, _SEEDS), 1 / len(_SEEDS))
        # Hearts without passing lists outcomes that are not legal.
        legal = set(state.legal_actions())
        odds = {
            str(action): chance for action, chance in state.chance_outcomes() if action in legal
        }
        total = sum(odds.values())
        return {move: chance / total for move, chance in odds.items()}

    def play(self, state: Any, move: str) -> Any:
        return self._child(state, self.action(state, move))

    def winner(self, state: Any) -> int | None:
        return sole_leader(self.final_scores(state)) if state.is_terminal() else None

    def final_scores(self, state: Any) -> Sequence[float]:
        return state.returns()  # type: ignore[no-any-return]

    def observed_by(self, state: Any, player: int) -> str:
        if not self.has_hidden_information:
            return self.format(state)
        if self._kind.provides_information_state_string:
            return str(state.information_state_string(player))
        return str(state.observation_string(player))

    def resample(self, state: Any, player: int, rng: Random) -> Any:
        if self._kind.short_name in REDEALT:
            return redeal(state, player, rng)
        return state.resample_from_infostate(player, rng.random)

    def moves_so_far(self, state: Any) -> History:
        before, history = self._state_from(self._board(state)), []
        for action in self._history(state):
            history.append((before, self._move(before, action)))
            before = self._child(before, action)
        return history

    def parse(self, text: str) -> Any:
        start, brace, actions = text.rpartition("}")
        try:
            state = self._state_from(start + brace)
        except (RuntimeError, TypeError) as error:
            raise ValueError(
                f"OpenSpiel cannot read its board: {shortened(str(error), 100)}"
            ) from None
        for action in re.findall(r"[^\s,]+", actions):
            if not action.isdecimal() and grid_of(self) and not state.is_terminal():
                with suppress(MoveError):
                    action = str(self.action(state, self.read_move(state, action)))
            if action not in map(str, self._actions(state)):
                raise ValueError(f"{action!r} is not a legal action after {self.format(state)}")
            state = self._child(state, int(action))
        return state

    def format(self, state: Any) -> str:
        return self._board(state) + ",".join(map(str, self._history(state))) or "start"

    def draw(self, state: Any) -> str:
        return f"{str(state).rstrip()}\n{self._legend(state)}".rstrip()

    def draw_for(self, state: Any, player: int) -> str:
        if not self.has_hidden_information:
            return self.draw(state)
        legend = self._legend(state) if state.current_player() == player else ""
        return f"{self.observed_by(state, player).rstrip()}\n{legend}".rstrip()

    def read_move(self, state: Any, text: str) -> str:
        names = renamed_moves(self, state) if isinstance(text, str) else {}
        if not names or text.strip() in names:
            return super().read_move(state, text)
        # In chess, bxc3 and Bxc3 are two moves.
        exact = [move for move, name in names.items() if name == text.strip()]
        if found := exact or [move for move, name in names.items() if _bare(name) == _bare(text)]:
            return found[0]
        legal = shortened(" ".join(names.values()), 200)
        raise MoveError(
            f"{shortened(text)!r} is not a legal move in {self.format(state)!r}. "
            f"Choose from {legal}"
        )

    def _legend(self, state: Any) -> str:
        actions = (a for a in state.legal_actions() if self._move(state, a) == str(a))
        return "  ".join(f"{action}={state.action_to_string(action)}" for action in actions)

    def seen_by(self, state: Any, player: int) -> Any:
        return _SeenBy(state, player)

    def facts(self, state: Any) -> Any:
        import numpy as np

        player = self.to_move(state)
        facts: list[tuple[object, ...]] = [("player", player)]
        facts += (("action", a, state.action_to_string(a)) for a in state.legal_actions())
        if self._kind.provides_observation_tensor:
            shape = self.spiel.observation_tensor_shape()
            tensor = np.reshape(state.observation_tensor(player), shape)
            for at in np.argwhere(tensor).tolist():
                value = float(tensor[tuple(at)])
                facts.append(("observation", *at, int(value) if value.is_integer() else value))
        if not self.is_classic:
            text = self.observed_by(state, player) if self.has_hidden_information else str(state)
            if self._kind.short_name == "gin_rummy":  # It draws cards without spaces between them.
                text = _CARDS.sub(lambda run: " ".join(re.findall("..", run[0])), text)
            lines = enumerate(re.findall(r"-?\w+(?:\.\d+)?", line) for line in text.splitlines())
            facts += (("sees", number, *map(word, words)) for number, words in lines if words)
        return facts


class _SeenBy:
    """A state that says that this player is to move, so that its facts are theirs."""

    def __init__(self, state: Any, player: int) -> None:
        self._state, self._player = state, player

    def __getattr__(self, name: str) -> Any:
        return getattr(self._state, name)

    def __str__(self) -> str:
        return str(self._state)

    def current_player(self) -> int:
        return self._player

    def legal_actions(self) -> list[int]:
        """The replies. Chance's are no player's actions."""
        return [] if self._state.is_chance_node() else self._state.legal_actions()


def _bare(name: str) -> str:
    return re.sub(r"[\s*+#-]|(?<=\d)x", "", name.lower())


@make_grid.register
def _grid(game: OpenSpielGame) -> Grid | None:
    return board_of(game, game.spiel)


@facts_of.register
def _facts(game: OpenSpielGame) -> GameFacts:
    grid = grid_of(game) if game._has_grid_facts() else None
    return GridFacts(grid, ("player", "action", "observation", "sees")) if grid else GameFacts(game)


@move_name.register
def _name(game: OpenSpielGame, state: Any, move: str) -> str:
    grid = grid_of(game)
    return grid.move_name(state, move) if grid else move


@move_label.register
def _label(game: OpenSpielGame, state: Any, move: str) -> str:
    if not move.isdecimal() or game._needs_seed(state) or grid_of(game):
        return move_name(game, state, move)
    return " ".join(state.action_to_string(int(move)).split()) or move


def _load(spec: str) -> Any:
    pyspiel = import_pyspiel()
    short_name = spec.partition("(")[0]
    if short_name not in (names := pyspiel.registered_names()):
        hint = did_you_mean(short_name, names) or "write openspiel:NAME, as in openspiel:nim"
        raise UsageError(f"OpenSpiel has no game {short_name!r}; {hint}")
    spiel = pyspiel.load_game(spec)
    kind = spiel.get_type()
    if kind.dynamics == kind.Dynamics.SIMULTANEOUS:
        in_turn = f"openspiel:turn_based_simultaneous_game(game={spiel})"
        raise UsageError(f"the players of {spec} move at once; to take turns, play {in_turn}")
    if kind.dynamics != kind.Dynamics.SEQUENTIAL:
        raise UsageError(f"{spec} is not a turn-based game")
    return spiel


@singledispatch
def moves_by_action(game: Game[Any]) -> Sequence[str]:
    """Return our move for each of OpenSpiel's actions."""
    game = require_k_in_a_row(game, _ADAPTER)
    return game.column_names if game.gravity else game.squares


@moves_by_action.register
def _numbered_moves(game: OpenSpielGame) -> Sequence[str]:
    return [str(action) for action in range(game.spiel.num_distinct_actions())]


@singledispatch
def to_action(game: Game[Any], state: Any, move: str) -> int:
    """Return the action for one of our moves, in a state of OpenSpiel's."""
    return moves_by_action(game).index(move)


to_action.register(OpenSpielGame, OpenSpielGame.action)


@singledispatch
def to_move_name(game: Game[Any], state: Any, action: int) -> str:
    """Return our move for an action, in a state of OpenSpiel's."""
    return moves_by_action(game)[action]


@to_move_name.register
def _own_name(game: OpenSpielGame, state: Any, action: int) -> str:
    return game.move_name(state, action)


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
