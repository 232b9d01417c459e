"""OpenSpiel, both ways: our agents as its bots, and its games and its MCTS as ours."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any

from msgspec import Meta

from expert.errors import UsageError
from expert.extras import require
from expert.games.game import Game
from expert.games.kinarow import MARKS, KInARow
from expert.games.registry import k_in_a_row
from expert.games.registry import load_game as load_our_game
from expert.play.agent import Agent
from expert.play.finding import load_agent
from expert.play.stage import Advice
from expert.wording import did_you_mean


def _pyspiel() -> Any:
    require("pyspiel", "openspiel")
    import pyspiel

    return pyspiel


class OpenSpielGame(Game[Any]):
    """A position is the actions so far, as in `4,0,8`, and a move is an action's number."""

    def __init__(self, words: str) -> None:
        pyspiel = _pyspiel()
        short_name = words.partition("(")[0]
        if short_name not in (names := pyspiel.registered_names()):
            hint = did_you_mean(short_name, names) or "write openspiel:NAME, as in openspiel:nim"
            raise UsageError(f"OpenSpiel has no game {short_name!r}; {hint}")
        self.spiel = pyspiel.load_game(words)
        self.name, self._words, kind = f"openspiel:{words}", words, self.spiel.get_type()
        if (
            self.spiel.num_players() != 2
            or kind.dynamics != kind.Dynamics.SEQUENTIAL
            or kind.chance_mode != kind.ChanceMode.DETERMINISTIC
            or kind.information != kind.Information.PERFECT_INFORMATION
        ):
            raise UsageError(
                f"{words} is not a game of two players in turn, without chance or secrets"
            )
        self._shape = (
            self.spiel.observation_tensor_shape() if kind.provides_observation_tensor else []
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenSpielGame, (self._words,)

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
        state = self.start()
        for move in re.findall(r"[^\s,]+", text):
            if move not in self.moves(state):
                raise ValueError(f"{move!r} is not a legal action after {self.format(state)}")
            state = self.play(state, move)
        return state

    def format(self, state: Any) -> str:
        return ",".join(map(str, state.history())) or "start"

    def draw(self, state: Any) -> str:
        names = [f"{a}={state.action_to_string(a)}" for a in state.legal_actions()]
        return f"{str(state).rstrip()}\n{'  '.join(names)}".rstrip()

    def facts(self, state: Any) -> list[tuple[object, ...]]:
        import numpy as np

        player = self.to_move(state)
        facts: list[tuple[object, ...]] = [("player", player)]
        facts += (("action", a, state.action_to_string(a)) for a in state.legal_actions())
        if self._shape:
            seen = np.reshape(state.observation_tensor(player), self._shape)
            facts += (("observation", *at, seen[tuple(at)]) for at in np.argwhere(seen).tolist())
        return facts


def load_game(words: str = "") -> OpenSpielGame:
    return OpenSpielGame(words)


def bot(game: Any, agent: str | Agent | None = None, seed: int = 0) -> Any:
    """A `pyspiel.Bot` for an OpenSpiel game. It can take either seat.

    In `tic_tac_toe`, `connect_four` and `mnk` the agent sees our own game of the same rules.
    """
    loaded = agent if isinstance(agent, Agent) else load_agent(_ours(game), agent, seed)
    return _bot_class()(loaded)


def _ours(spiel: Any) -> Game[Any]:
    name, told = spiel.get_type().short_name, spiel.get_parameters()
    if name == "tic_tac_toe":
        return load_our_game("tictactoe")
    if name == "connect_four":
        return k_in_a_row(
            told.get("rows", 6), told.get("columns", 7), told.get("x_in_row", 4), True
        )
    if name == "mnk":
        return k_in_a_row(told["n"], told["m"], told["k"], False)
    return OpenSpielGame(str(spiel))


def _move_names(game: Game[Any]) -> Sequence[str]:
    """Our move for each of OpenSpiel's actions."""
    if isinstance(game, OpenSpielGame):
        return [str(action) for action in range(game.spiel.num_distinct_actions())]
    if isinstance(game, KInARow):
        return game.column_names if game.gravity else game.squares
    raise UsageError(f"OpenSpiel has no {game.name}")


@cache
def _bot_class() -> Any:
    base: Any = _pyspiel().Bot

    class Bot(base):  # type: ignore[misc]
        def __init__(self, agent: Agent) -> None:
            base.__init__(self)
            self.agent = agent
            self._names = _move_names(agent.game)

        def step(self, state: Any) -> int:
            game = self.agent.game
            ours = game.start()
            for action in state.history():  # Observations differ from game to game; this does not.
                ours = game.play(ours, self._names[action])
            return self._names.index(self.agent.decide_state(ours).move)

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
        self._names = _move_names(game)
        _pyspiel()

    def advise(self, state: Any, moves: Sequence[str], seed: int) -> Advice:
        pyspiel, theirs, seed = _pyspiel(), self._their_state(state), seed % 2**31
        search = pyspiel.MCTSBot(
            theirs.get_game(),
            pyspiel.RandomRolloutEvaluator(1, seed),
            uct_c=2,
            max_simulations=self._simulations,
            max_memory_mb=500,
            solve=True,
            seed=seed,
            verbose=False,
            max_wall_clock_time=self.seconds or -1,
        )
        root = search.mcts_search(theirs)
        children = {
            self._names[c.action]: c for c in root.children if self._names[c.action] in moves
        }
        if not children:
            return Advice(moves, note="it had no time")
        best = self._names[root.best_child().action]
        best = best if best in children else max(children, key=lambda m: children[m].explore_count)
        values = {m: c.total_reward / max(1, c.explore_count) for m, c in children.items()}
        return Advice(
            [best], values, f"it did best in {root.explore_count:,} simulations", line=[best]
        )

    def _their_state(self, state: Any) -> Any:
        game = self.game
        if not isinstance(game, KInARow):
            return state
        if game.gravity:
            size = {"rows": game.rows, "columns": game.columns, "x_in_row": game.k}
            name, actions = "connect_four", [int(move) - 1 for move in state.played]
        else:
            name, size = "mnk", {"m": game.columns, "n": game.rows, "k": game.k}
            # Any order of the marks will do, so long as the turns alternate up to this one.
            marks = [[n for n, c in enumerate(state.cells) if c == MARKS[p]] for p in (0, 1)]
            taken = len(marks[0]) + len(marks[1])
            actions = [marks[(state.turn + taken + n) % 2].pop() for n in range(taken)]
        theirs = _pyspiel().load_game(name, size).new_initial_state()
        for action in actions:
            theirs.apply_action(action)
        return theirs
