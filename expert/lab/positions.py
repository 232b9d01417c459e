"""The positions on which a strategy is judged: all of a small game, or a sample of a large one."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from random import Random
from typing import Any, NamedTuple, TypeVar

from expert.games.game import Game

MAX_EXHAUSTIVE = 20_000
_MAX_FAILED_GAMES = 2000
_NOISE = 0.3
Item = TypeVar("Item")


def all_positions(game: Game[Any], limit: int = MAX_EXHAUSTIVE) -> list[Any] | None:
    """Every unfinished state that play can reach, earliest first; None if there are too many."""
    states = [game.start()]
    seen = {game.format(states[0])}
    for state in states:
        for move in game.moves(state):
            after = game.play(state, move)
            if (position := game.format(after)) not in seen:
                seen.add(position)
                if game.moves(after):
                    states.append(after)
        if len(states) > limit:
            return None
    return states


class SampledGame(NamedTuple):
    """A whole game, and the places in it of the states that may be used."""

    moves: list[str]
    states: list[Any]
    seat: int
    usable: list[int]


def _safe_random_move(game: Game[Any], state: Any, seed: int) -> str:
    """Picked at random, but handing over no win in one move if that can be helped."""
    moves = game.moves(state)
    for move in Random(seed).sample(list(moves), len(moves)):
        after = game.play(state, move)
        replies = game.moves(after) if game.to_move(after) != game.to_move(state) else ()
        if all(game.winner(game.play(after, reply)) is None for reply in replies):
            break
    return move


def sampled_games(
    game: Game[Any], pick: Callable[[Any, int], str], reaches: Callable[[Any], bool], seed: int
) -> Iterator[SampledGame]:
    """Games in which `pick` has one seat. It has the other too, but there it sometimes moves by
    rng, for variety: often while the solver is out of reach, and now and then afterwards."""
    rng, failures = Random(seed), 0
    while failures < _MAX_FAILED_GAMES:
        played = SampledGame([], [game.start()], rng.randrange(2), [])
        while moves := game.moves(state := played.states[-1]):
            own, solvable = game.to_move(state) == played.seat, reaches(state)
            if own and solvable and len(moves) > 1:
                played.usable.append(len(played.moves))
            at_random = not own and rng.random() < (_NOISE / 5 if solvable else _NOISE)
            played.moves.append(
                rng.choice(moves) if at_random else pick(state, rng.randrange(2**32))
            )
            played.states.append(game.play(state, played.moves[-1]))
        failures = 0 if played.usable else failures + 1
        if played.usable:
            yield played


def safe_random_games(
    game: Game[Any], reaches: Callable[[Any], bool], seed: int
) -> Iterator[SampledGame]:
    return sampled_games(game, partial(_safe_random_move, game), reaches, seed)


def without_repeats(
    items: Iterable[Item], key: Callable[[Item], str], limit: int
) -> Iterator[Item]:
    """The first with each key, until more than `most` repeat in a row: few new ones are left."""
    seen, repeats = set(), 0
    for item in items:
        repeats = repeats + 1 if (item_key := key(item)) in seen else 0
        if repeats > limit:
            return
        if not repeats:
            seen.add(item_key)
            yield item
