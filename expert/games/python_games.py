"""Make a user's Python game, and test that it keeps to the protocol."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from numbers import Real
from random import Random
from typing import Any

from expert.games.chance import random_game
from expert.games.game import Game
from expert.games.grid_game import GridGame
from expert.support.errors import ExpertError, GameError, PositionError, described
from expert.support.python_files import PythonObject, user_code_error
from expert.support.text import listed, shortened

_LEAST_SAMPLED = 40
_MOST_SAMPLED = 500
_RANDOM_PLAY = "play must always give the same state; leave what is random to chance_outcomes"


def from_python(found: PythonObject, class_name: str, argument: str = "") -> Game[Any]:
    arguments = [argument] if argument else []
    name = ":".join([class_name.lower(), *arguments])
    game = instantiate_game(found.factory(from_python, class_name, argument), name, arguments)
    game.folders = [*game.folders, found.folder]
    return game


def instantiate_game(factory: Callable[..., Any], name: str, arguments: list[str]) -> Game[Any]:
    if isinstance(factory, type) and not issubclass(factory, Game):
        raise GameError(f"{factory.__name__} is not a game: it must be a subclass of expert.Game")
    if missing := sorted(getattr(factory, "__abstractmethods__", ())):
        raise GameError(f"{factory.__name__} is not a game: it lacks {listed(missing)}")
    try:
        game = factory(*arguments)
    except ExpertError:
        raise
    except Exception as error:
        raise GameError(f"cannot make the game {name}: {error!r}") from error
    if not isinstance(game, Game):
        raise GameError(f"{name} is not a game")
    if game.name == Game.name:
        game.name = name
    return game


def smoke_tested(game: Game[Any]) -> Game[Any]:
    """Play some random moves to catch mistakes that would silently spoil every result."""
    try:
        violation = next(_playout_violations(game), "")
    except GameError:
        raise
    except Exception as error:
        raise user_code_error(error) or GameError(f"{game.name}: {described(error)}") from error
    if violation:
        raise GameError(f"{game.name}: {violation}")
    return game


def require_playable(game: Game[Any], state: Any, position: str) -> None:
    """A game's `parse` may accept a position that its other methods cannot handle."""
    try:
        fault = next(basic_violations(game, state), "")
        moves = game.moves(state)
        game.format(state), game.draw_for(state, game.to_move(state))
        for move in moves[:_MOST_SAMPLED]:
            game.moves(game.play(state, move))
        if not moves:
            game.result(state)
        elif not game.chance_outcomes(state):
            game.facts(state)
    except Exception as error:
        fault = described(user_code_error(error) or error)
    if fault:
        raise PositionError(f"{shortened(position)!r} cannot be played: {fault}")


def _playout_violations(game: Game[Any]) -> Iterator[str]:
    if not isinstance(game.players, list | tuple | str) or not game.players:
        yield f"players must give the name of each seat, not {game.players!r}"
    is_random = False
    for state in sample_states(game):
        yield from basic_violations(game, state)
        for violation in play_violations(game, state, game.moves(state)[:1]):
            if violation == _RANDOM_PLAY:
                is_random = True
            else:
                yield violation
    if is_random:  # Such a game can still be played, though not searched or replayed.
        logging.getLogger("expert").warning("%s: %s", game.name, _RANDOM_PLAY)


def sample_states(game: Game[Any]) -> Iterator[Any]:
    """The states of one random game, or of several if they are short."""
    rng = Random(0)
    sampled = 0
    while sampled <= _LEAST_SAMPLED:
        for state in islice(random_game(game, [], rng), _MOST_SAMPLED - sampled):
            sampled += 1
            yield state


def play_violations(game: Game[Any], state: Any, tried: Sequence[str]) -> Iterator[str]:
    before = game.format(state), list(game.moves(state))
    for move in tried:
        after = game.format(game.play(state, move))
        if (game.format(state), list(game.moves(state))) != before:
            yield "play must return a new state, and leave the old one as it was"
        if game.format(game.play(state, move)) != after:
            yield _RANDOM_PLAY


def basic_violations(game: Game[Any], state: Any) -> Iterator[str]:
    moves, winner = game.moves(state), game.winner(state)
    if isinstance(game, GridGame):
        game.grid_reader.cells(state)  # It raises an error that says what is wrong.
    if not isinstance(moves, Sequence):
        yield f"moves must give a list, empty at the end, not {shortened(repr(moves))}"
    elif not all(isinstance(move, str) and move.isprintable() and move.strip() for move in moves):
        yield f"moves must be lines of text, not {shortened(repr(moves))}"
    seats = list(range(len(game.players)))
    if winner not in ([None] if moves else [None, *seats]):
        allowed = listed(map(str, [*seats, None]), "or")
        yield f"winner is {allowed}, and None while there are moves, not {winner!r}"
    if game.has_chance and (outcomes := game.chance_outcomes(state)):
        yield from _chance_violations(outcomes, moves)
    elif moves and game.to_move(state) not in seats:
        yield f"to_move must be {listed(map(str, seats), 'or')}, not {game.to_move(state)!r}"
    if game.has_scores and not moves:
        scores = game.final_scores(state)
        if not isinstance(scores, Sequence) or len(scores) != len(seats) or not _finite(scores):
            wanted = f"a number for each of the {len(seats)} players"
            yield f"final_scores must give {wanted}, not {shortened(repr(scores))}"


def _chance_violations(outcomes: Any, moves: Sequence[str]) -> Iterator[str]:
    if not isinstance(outcomes, Mapping) or not _finite(outcomes.values()):
        given = shortened(repr(outcomes))
        yield f"chance_outcomes must give a dict from move to probability, not {given}"
    elif set(outcomes) != set(moves):
        yield f"chance_outcomes must have the same moves as moves, not {shortened(repr(outcomes))}"
    elif min(outcomes.values()) < 0 or not math.isclose(sum(outcomes.values()), 1, abs_tol=1e-6):
        given = shortened(repr(outcomes))
        yield f"the probabilities of chance_outcomes must add up to 1, none below 0, not {given}"


def _finite(numbers: Iterable[Any]) -> bool:
    return all(isinstance(each, Real) and math.isfinite(each) for each in numbers)
