"""Wrap OpenSpiel's games as expert games, and read the boards of those on a grid.

These limits come from OpenSpiel 2.0.2:

- `negotiation`, `tarok` and `bridge_uncontested_bidding` deal from a generator of their own. The
  first move picks one of 4,096 seeds for it, so they have that many deals.
- We resample `euchre`, `gin_rummy` and `oh_hell` ourselves. In the trick-taking games, a resampled
  hand may hold a suit that its player has failed to follow.
- In `go_fish` and `phantom_go` the observation tensor says more than the text does, which
  `check_game` reports.
- `crossword` has no numbered actions, and `morpion_solitaire` fails when its states are copied.
"""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from random import Random
from string import ascii_lowercase
from typing import Any, NamedTuple

from expert.adapters.openspiel.redeal import REDEALT, redeal
from expert.games.game import Game, History, renamed_moves, sole_leader
from expert.games.game_facts import GameFacts
from expert.games.grid import Capture, Cells, Ends, Grid, Piece
from expert.games.grid_facts import GridFacts
from expert.language.syntax.values import word
from expert.support.errors import MoveError, PositionError, UsageError
from expert.support.extras import require
from expert.support.text import did_you_mean, shortened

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
        if self.grid_reader and not self.libraries:
            self.libraries = ("grid",) if self._has_grid_facts() else ()
        self.is_cooperative = kind.utility == kind.Utility.IDENTICAL
        self.can_resample = (
            kind.short_name in _RESAMPLED or type(self).resample is not OpenSpielGame.resample
        )

    def _has_grid_facts(self) -> bool:
        """A subclass that has facts of its own may use the grid's names for them."""
        return type(self).facts is OpenSpielGame.facts and not self.templates

    @cached_property
    def grid_reader(self) -> Grid | None:
        return _grid_of(self)

    @property
    def for_rules(self) -> GameFacts:
        if self.grid_reader and self._has_grid_facts():
            return GridFacts(self.grid_reader, ("player", "action", "observation", "sees"))
        return GameFacts(self)

    def displayed_move_name(self, state: Any, move: str) -> str:
        return self.grid_reader.move_name(state, move) if self.grid_reader else move

    def displayed_move_label(self, state: Any, move: str) -> str:
        if not move.isdecimal() or self._needs_seed(state) or self.grid_reader:
            return self.displayed_move_name(state, move)
        return " ".join(state.action_to_string(int(move)).split()) or move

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
        before = self._state_from(self._board(state))
        history = []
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
            if not action.isdecimal() and self.grid_reader and not state.is_terminal():
                with suppress(MoveError):
                    action = str(self.action(state, self.read_move(state, action)))
            if action not in map(str, self._actions(state)):
                raise ValueError(f"{action!r} is not a legal action after {self.format(state)}")
            state = self._child(state, int(action))
        return state

    def format(self, state: Any) -> str:
        return self._board(state) + ",".join(map(str, self._history(state))) or "start"

    def transposition_key(self, state: Any) -> Hashable:
        """The notation is the actions so far, on which only a subclass's facts may depend."""
        if type(self) is not OpenSpielGame:
            return super().transposition_key(state)
        return str(state), state.current_player(), state.move_number(), *state.legal_actions()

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
        self._state = state
        self._player = player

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


class _Layout(NamedTuple):
    pieces: Mapping[str, Piece]
    first_line: int = 0  # Of the board, in the state's text.
    counts_from_top: bool = False
    letters: str = ascii_lowercase
    captures_by_landing: bool = False  # A move captures what it lands on, and nothing else.


def _pair(symbols: str, kind: str) -> dict[str, Piece]:
    return {symbol: (seat, kind) for seat, symbol in enumerate(symbols)}


_CHESS = {"p": "pawn", "n": "knight", "b": "bishop", "r": "rook", "q": "queen", "k": "king"}
_LAYOUTS = {
    "othello": _Layout(_pair("xo", "disc"), 2, counts_from_top=True),
    "breakthrough": _Layout(_pair("bw", "pawn"), captures_by_landing=True),
    "checkers": _Layout(_pair("o+", "man") | _pair("8*", "king")),
    "clobber": _Layout(_pair("ox", "stone"), captures_by_landing=True),
    "gomoku": _Layout(_pair("bw", "stone"), 1, counts_from_top=True),
    "lines_of_action": _Layout(_pair("xo", "checker"), captures_by_landing=True),
    "amazons": _Layout({**_pair("XO", "amazon"), "#": (None, "arrow")}, counts_from_top=True),
    "go": _Layout(_pair("XO", "stone"), 2, letters=ascii_lowercase.replace("i", "")),
    "chess": _Layout({s: p for c, k in _CHESS.items() for s, p in _pair(c + c.upper(), k).items()}),
}
_EMPTY_RUNS = str.maketrans({str(n): "." * n for n in range(1, 9)} | {"/": ""})


def _grid_of(game: OpenSpielGame) -> Grid | None:
    """None for a game that has no flat board, or one that is too wide to letter."""
    spiel = game.spiel
    name = spiel.get_type().short_name
    settings = spiel.get_parameters()
    if name not in _LAYOUTS or settings.get("dims", 2) != 2 or settings.get("wrap"):
        return None
    shape = spiel.observation_tensor_shape()
    rows, columns = [settings.get("size", 15)] * 2 if name == "gomoku" else shape[1:]
    return _SpielGrid(game, name, rows, columns) if columns <= len(_LAYOUTS[name].letters) else None


class _SpielGrid(Grid):
    """Reads the board from the text that each state prints."""

    game: OpenSpielGame

    def __init__(self, game: OpenSpielGame, name: str, rows: int, columns: int) -> None:
        self._name = name
        self._layout = _LAYOUTS[name]
        numbers = [str(n + 1) for n in range(rows)]
        in_order = numbers if self._layout.counts_from_top else numbers[::-1]
        super().__init__(game, in_order, self._layout.letters[:columns])
        self._ends: dict[str, Ends] = {}  # Except in chess, an action always has the same squares.

    def cells(self, state: Any) -> Cells:
        text = str(state)
        first = self._layout.first_line
        if self._name == "chess":
            symbols = text.partition(" ")[0].translate(_EMPTY_RUNS)
        elif self._name == "othello":
            symbols = "".join([line[2:17:2] for line in text.split("\n")[first : first + 8]])
        else:
            lines = text.split("\n")[first : first + self.rows]
            symbols = "".join([line[-self.columns :] for line in lines])
        return list(map(self._layout.pieces.get, symbols))

    def ends(self, state: Any, move: str) -> Ends:
        if self._name == "chess":
            return self._chess_ends(state, move)
        if move not in self._ends:
            self._ends[move] = self._fixed_ends(state, self.game.action(state, move))
        return self._ends[move]

    def _fixed_ends(self, state: Any, action: int) -> Ends:
        if self._name in ("othello", "gomoku", "amazons"):
            return None, action if action < len(self.names) else None
        if self._name == "go":
            return None, self.numbers.get(state.action_to_string(action).split()[-1].lower())
        # Breakthrough writes the rows above 9 with the characters that follow the digits.
        pairs = re.findall(r"([a-z])(\d+|[:-@])", state.action_to_string(action))
        names = (column + (row if row.isdecimal() else str(ord(row) - 48)) for column, row in pairs)
        source, target = (self.numbers[name] for name in names)
        return source, target

    def _chess_ends(self, state: Any, move: str) -> Ends:
        """Castling is a move of the king."""
        before = self.cells(state)
        after = self.cells(self.game.play(state, move))
        king = (state.current_player(), "king")
        if king in before and before.index(king) != after.index(king):
            return before.index(king), after.index(king)
        return super().ends(state, move)

    def move_name(self, state: Any, move: str) -> str:
        if not move.isdecimal():  # A subclass has named it.
            return move
        if self._name == "chess":
            return state.action_to_string(int(move))  # type: ignore[no-any-return]
        return (
            "".join(self.names[end] for end in self.ends(state, move) if end is not None) or "pass"
        )

    def captures(self, state: Any, moves: Sequence[str], before: Cells) -> Iterator[Capture]:
        if not self._layout.captures_by_landing:
            return super().captures(state, moves, before)
        targets = ((move, self.ends(state, move)[1]) for move in moves)
        return ((move, n, "taken") for move, n in targets if n is not None and before[n])

    def endings(self, state: Any, moves: Sequence[str]) -> Iterator[tuple[str, int | None]]:
        for move, action in zip(moves, state.legal_actions()):
            if (after := state.child(action)).is_terminal():
                yield move, self.game.winner(after)
