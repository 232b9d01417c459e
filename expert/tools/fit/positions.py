"""List all the positions of a small game, or sample those of a large one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple, TypeVar

from expert.games.chance import play_out
from expert.games.game import Game, History
from expert.support.long_work import Progress, no_progress

MAX_EXHAUSTIVE = 20_000
_MAX_FAILED_GAMES = 2000
_NOISE = 0.3
Item = TypeVar("Item")
Pick = Callable[[Any, int, History], str]  # It takes a state, a seed and the game so far.


def all_positions(
    game: Game[Any], limit: int = MAX_EXHAUSTIVE, progress: Progress = no_progress
) -> list[Any] | None:
    """Return every reachable unfinished state, earliest first, or None if there are too many."""
    states = [game.start()]
    seen = {game.format(states[0])}
    for state in states:
        progress(len(states), None)
        for move in game.moves(state):
            after = game.play(state, move)
            if (position := game.format(after)) not in seen:
                seen.add(position)
                if game.moves(after):
                    states.append(after)
        if len(states) > limit:
            return None
    return states


def ways_to(game: Game[Any], states: Sequence[Any]) -> Callable[[Any], History]:
    """For the result of `all_positions`, a function that gives a shortest game to each state."""
    steps: dict[str, tuple[Any, str] | None] = {game.format(states[0]): None}
    for state in states:
        for move in game.moves(state):
            steps.setdefault(game.format(game.play(state, move)), (state, move))

    def way_to(state: Any) -> History:
        history = []
        while step := steps[game.format(state)]:
            history.append(step)
            state = step[0]
        return history[::-1]

    return way_to


class SampledGame(NamedTuple):
    """A whole game. `usable` lists the indexes of the states that may be sampled."""

    moves: list[str]
    states: list[Any]
    seat: int
    usable: list[int]

    def history(self, ply: int) -> list[tuple[Any, str]]:
        return list(zip(self.states, self.moves[:ply]))


def _safe_random_move(game: Game[Any], state: Any, seed: int, history: History) -> str:
    """Pick a random move, avoiding those that allow a win in one move where possible."""
    moves = game.moves(state)
    for move in Random(seed).sample(list(moves), len(moves)):
        after = game.play(state, move)
        replies = game.moves(after) if game.to_move(after) != game.to_move(state) else ()
        if all(game.winner(game.play(after, reply)) is None for reply in replies):
            break
    return move


def sampled_games(
    game: Game[Any], pick: Pick, reaches: Callable[[Any], bool], seed: int
) -> Iterator[SampledGame]:
    """Yield games in which `pick` plays both seats, with some random moves in one for variety.

    Random moves are frequent in the opening, so that the games differ, and rare afterwards.
    """
    rng = Random(seed)
    failures = 0
    while failures < _MAX_FAILED_GAMES:
        played = _sampled_game(game, pick, reaches, rng)
        failures = 0 if played.usable else failures + 1
        if played.usable:
            yield played


def _sampled_game(
    game: Game[Any], pick: Pick, reaches: Callable[[Any], bool], rng: Random
) -> SampledGame:
    seat = rng.randrange(2)
    history: list[tuple[Any, str]] = []
    usable = []

    def next_move(state: Any, moves: Sequence[str]) -> str:
        is_own = game.to_move(state) == seat
        is_solvable = reaches(state)
        if is_own and is_solvable and len(moves) > 1:
            usable.append(len(history))
        is_late = is_solvable and game.is_quickly_solved(state)
        if not is_own and rng.random() < (_NOISE / 5 if is_late else _NOISE):
            return rng.choice(moves)
        return pick(state, rng.randrange(2**32), history.copy())

    start = game.start()
    states = [start, *play_out(game, start, history, next_move)]
    return SampledGame([move for _, move in history], states, seat, usable)


def safe_random_games(
    game: Game[Any], reaches: Callable[[Any], bool], seed: int
) -> Iterator[SampledGame]:
    return sampled_games(game, partial(_safe_random_move, game), reaches, seed)


def without_repeats(
    items: Iterable[Item], key: Callable[[Item], str], limit: int
) -> Iterator[Item]:
    """Yield the first item with each key. Stop after more than `limit` repeats in a row."""
    seen = set()
    repeats = 0
    for item in items:
        repeats = repeats + 1 if (item_key := key(item)) in seen else 0
        if repeats > limit:
            return
        if not repeats:
            seen.add(item_key)
            yield item
