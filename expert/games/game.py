"""The `Game` protocol. By default a game has two players, no chance and nothing hidden."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any, Generic, TypeVar

from expert.games.board_view import BoardView
from expert.games.game_facts import GameFacts, words_of
from expert.games.grid import Grid
from expert.support.arguments import check_arguments
from expert.support.errors import MoveError, PositionError, UsageError
from expert.support.text import listed, shortened

State = TypeVar("State")
History = Sequence[tuple[Any, str]]  # Each move so far, with the state in which it was made.


class Game(ABC, Generic[State]):
    """The rules of a game. A state is any value that `play` leaves unchanged. A move is text."""

    name: str = "game"
    #: The name of each seat. There may be any number of them.
    players: tuple[str, ...] = ("first", "second")
    default_agent: str = "random"
    #: Dataclasses or named tuples to derive templates from, or `.clp` files that declare them.
    templates: Sequence[type | Path] = ()
    #: Python functions that rules may call, by name, as `Bridge` takes them.
    functions: Mapping[str, Callable[..., Any]] = {}
    #: Where rule bases and includes are found by name.
    folders: Sequence[Path] = ()
    #: The includes whose facts `expert suggest` may use.
    libraries: Sequence[str] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        """A game that has scores need not define `winner` as well."""
        super().__init_subclass__(**options)
        if cls.final_scores is not Game.final_scores and cls.winner is Game.winner:
            cls.winner = _highest_scorer  # type: ignore[method-assign, assignment]

    @abstractmethod
    def start(self) -> State: ...

    @abstractmethod
    def to_move(self, state: State) -> int:
        """Return the seat to move, from 0. A player may move twice in a row."""

    @abstractmethod
    def moves(self, state: State) -> Sequence[str]:
        """Return the legal moves, always in the same order, or none once the game is over."""

    @abstractmethod
    def play(self, state: State, move: str) -> State: ...

    @abstractmethod
    def winner(self, state: State) -> int | None:
        """Return the winner's seat, or None for a draw or an unfinished game."""

    @abstractmethod
    def parse(self, text: str) -> State:
        """Read what `format` wrote. Raise ValueError or PositionError for any other text."""

    @abstractmethod
    def format(self, state: State) -> str: ...

    def facts(self, state: State) -> Any:
        """Return what the rules see of the state, in any form that `Bridge.decide` takes."""
        return ()

    def seen_by(self, state: State, player: int) -> State | None:
        """Return a state whose `facts` call this player "me", though another is to move.

        Look-ahead needs it. With None, the words me and them, and mine and theirs, are swapped.
        """
        return None

    def key(self, state: State) -> str:
        """Return text that is the same for all symmetric states."""
        return self.format(state)

    def heuristic(self, state: State) -> float:
        """Estimate an unfinished state for the player to move, from -100 to 100."""
        return 0.0

    def draw(self, state: State) -> str:
        return self.format(state)

    def narrate(self, state: State, move: str) -> str | None:
        """Say what a move did, in words that every player may hear, or return None.

        For a player's move they follow the player's name, as in "banked 20 points". For chance
        they stand alone, as in "the die shows 4".
        """
        return None

    def chance_outcomes(self, state: State) -> Mapping[str, float]:
        """Where chance moves next, return the probability of each of `moves`. Else return {}."""
        return {}

    def final_scores(self, state: State) -> Sequence[float]:
        """Return each seat's score in a finished game. Higher is better."""
        return [self.value(state, seat) for seat in range(len(self.players))]

    def observed_by(self, state: State, player: int) -> str:
        """Return all that this player knows. States that they cannot tell apart give one text.

        `moves` and `facts` must follow from this text for the player to move.
        """
        return self.format(state)

    def resample(self, state: State, player: int, rng: Random) -> State:
        """Return a random state that looks the same to this player, whatever is hidden in this."""
        raise NotImplementedError

    def draw_for(self, state: State, player: int) -> str:
        """Return a picture of what this player may see."""
        return self.observed_by(state, player) if self.has_hidden_information else self.draw(state)

    def moves_so_far(self, state: State) -> History:
        """If a state records the game so far, return each earlier state with its move."""
        return ()

    # A game has each of these if it defines the method. It may also set them itself.

    @cached_property
    def has_chance(self) -> bool:
        return type(self).chance_outcomes is not Game.chance_outcomes

    @cached_property
    def has_scores(self) -> bool:
        return type(self).final_scores is not Game.final_scores

    @cached_property
    def has_hidden_information(self) -> bool:
        return type(self).observed_by is not Game.observed_by

    @cached_property
    def can_resample(self) -> bool:
        return type(self).resample is not Game.resample

    #: In a game with hidden information, whether all players see each other's moves.
    moves_are_public = False
    #: Whether the players share one score. An agent is then judged by playing with itself.
    is_cooperative = False

    #: Whether `templates` declares every fact, so that `check` can tell what is never asserted.
    declares_every_fact = False

    @cached_property
    def is_classic(self) -> bool:
        """Whether two players win, draw or lose, without chance or hidden information."""
        unusual = self.has_chance or self.has_scores or self.has_hidden_information
        return len(self.players) == 2 and not unusual

    def with_mover(self, text: str, player: str) -> State:
        raise UsageError(f"in {self.name} the position says whose move it is")

    def is_quickly_solved(self, state: State) -> bool:
        """Return whether the solver is likely to solve this state in a moment."""
        return True

    def input_features(self, state: State) -> list[str]:
        """Return the names of the binary features that say what stands where in the state."""
        return [f"{index} {character}" for index, character in enumerate(self.format(state))]

    def move_features(self, state: State, moves: Sequence[str]) -> list[list[str]] | None:
        """Describe the state as seen from each move, or return None if the game cannot.

        A name may come several times, and is then counted. Symmetric moves should get equal counts.
        """
        return None

    def afterstate_features(self, after: State, mover: int) -> list[str]:
        """Return the names of the features of the state after a move, as its player sees them."""
        if outcome := outcome_features(self, after, mover):
            return outcome
        turn = "mine" if self.to_move(after) == mover else "theirs"
        heuristic = f"heuristic {turn} {round(self.heuristic(after) / 5)}"
        return [turn, heuristic, *self.input_features(after)]

    def fits_value_table(self) -> bool:
        """Return whether the game is small enough to learn with one value for each position."""
        return True

    def model_identity(self) -> str:
        """Return the text that a model file stores, so that it loads only for the same rules."""
        return self.name

    # Grid games, the shipped games and adapters override these. Their names must not be ones that
    # a user's subclass is likely to give to its own helpers.

    @property
    def for_rules(self) -> GameFacts:
        """How the game looks to rules: its templates, its facts and the names of its moves."""
        return GameFacts(self)

    @cached_property
    def facts_may_have_sides(self) -> bool:
        """Whether look-ahead must first find out which facts depend on who is to move."""
        kind = type(self)
        if kind.seen_by is not Game.seen_by or kind.facts is Game.facts:
            return False
        # With hidden information any fact needs `seen_by`, and a decision says so.
        return len(self.players) > 1 and not self.has_hidden_information

    @cached_property
    def grid_reader(self) -> Grid | None:
        """It tells what stands on each square and what a move does, if the game has a grid."""
        return None

    def board_view(self, state: State) -> BoardView | None:
        """Return the layout from which a picture is made, or None if there is no board."""
        return self.grid_reader.view(state) if self.grid_reader else None

    def displayed_move_name(self, state: State, move: str) -> str:
        """Return the name by which people read and type a move that is written as a number."""
        return move

    def displayed_move_label(self, state: State, move: str) -> str:
        """Return the move in words, which need not be a name that can be typed."""
        return self.displayed_move_name(state, move)

    def default_search_depth(self, state: State) -> int:
        """Return the depth to which `alphabeta` searches when it is given no limit."""
        return 4

    def transposition_key(self, state: State) -> Hashable:
        """Return what two orders of moves share if they lead to the same position."""
        return self.format(state), self.to_move(state)

    def canonical_player(self, state: State) -> int:
        """Return the seat to move in the state that `key` stands for."""
        return self.to_move(state)

    # These follow from the methods above, and are there for callers.

    def read(self, text: str, to_move: str | None = None) -> State:
        """Parse a position that a user typed, which may be `start`."""
        if not isinstance(text, str):
            raise PositionError(f"a position is text, such as 'start', not {text!r}")
        if to_move:
            check_arguments(to_move=to_move)
        if text.strip().lower() == "start":
            if not to_move:
                return self.start()
            text = self.format(self.start())
        try:
            return self.with_mover(text, to_move) if to_move else self.parse(text)
        except (ValueError, LookupError) as error:
            message = f"{shortened(text)!r} is not a position of {self.name}: {error}"
            raise PositionError(message) from error

    def open_moves(self, state: State) -> Sequence[str]:
        """Return the legal moves. Raise PositionError if no player is to move."""
        if self.has_chance and self.chance_outcomes(state):
            raise PositionError(
                f"chance moves next in {self.format(state)!r}. "
                "Give a position in which a player is to move."
            )
        if moves := self.moves(state):
            return moves
        raise PositionError(
            f"the game is over in {self.format(state)!r}: {self.result(state)}. "
            "Give a position with a move left to make."
        )

    def read_move(self, state: State, text: str) -> str:
        if not isinstance(text, str):
            raise MoveError(f"a move is text, not {shortened(repr(text))}")
        moves = self.open_moves(state)
        words = words_of(text.lower())
        for move in moves:
            if text == move or words == words_of(move.lower()):
                return move
        legal = shortened(" ".join(moves), 200)
        where = "here" if self.has_hidden_information else f"in {self.format(state)!r}"
        message = f"{shortened(text)!r} is not a legal move {where}"
        raise MoveError(f"{message}. Choose from {legal}")

    def result(self, state: State) -> str:
        if self.is_cooperative:
            return f"the team scored {self.final_scores(state)[0]:g}"
        if self.has_scores:
            scores = zip(self.players, self.final_scores(state))
            return listed([f"{player} scored {score:g}" for player, score in scores])
        winner = self.winner(state)
        return "it is a draw" if winner is None else f"{self.players[winner]} has won"

    def value(self, finished: State, player: int) -> int:
        winner = self.winner(finished)
        return 0 if winner is None else 1 if winner == player else -1


def sole_leader(scores: Sequence[float]) -> int | None:
    """Return the seat that scored more than all the others, if there is one."""
    leaders = [seat for seat, score in enumerate(scores) if score == max(scores)]
    return leaders[0] if len(leaders) == 1 < len(scores) else None


def _highest_scorer(game: Game[State], state: State) -> int | None:
    return None if game.moves(state) else sole_leader(game.final_scores(state))


def outcome_features(game: Game[State], after: State, mover: int) -> list[str]:
    """Return one feature if the game is over or the next move can win it, and otherwise none."""
    if not (moves := game.moves(after)):
        return [f"ends {game.value(after, mover)}"]
    player = game.to_move(after)
    if any(game.winner(game.play(after, move)) == player for move in moves):
        return [f"a win next, {'mine' if player == mover else 'theirs'}"]
    return []


def describe_move(game: Game[State], state: State, move: str) -> str:
    """The move's name, and its label if that says more."""
    name = game.displayed_move_name(state, move)
    label = game.displayed_move_label(state, move)
    return name if label == name else f"{name} ({label})"


def renamed_moves(game: Game[State], state: State) -> dict[str, str]:
    """The name of each legal move that has one of its own."""
    names = ((move, game.displayed_move_name(state, move)) for move in game.moves(state))
    return {move: name for move, name in names if name != move}


def raised_in_a_game(error: BaseException) -> bool:
    """Whether a method of a game was running, and not only an advisor that uses the game."""
    from traceback import walk_tb

    frames = (frame for frame, _ in walk_tb(error.__traceback__))
    return any(isinstance(frame.f_locals.get("self"), Game) for frame in frames)
