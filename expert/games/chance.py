"""Draw chance moves, and keep what is hidden away from whoever decides."""

from bisect import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from random import Random
from typing import Any

from expert.games.game import Game, State
from expert.support.seeds import derive_seed


def pick_outcome(outcomes: Mapping[str, float], rng: Random) -> str:
    """Each pick uses one number of `rng`, so two games with one seed keep the same luck."""
    totals = list(accumulate(outcomes.values()))
    return list(outcomes)[bisect(totals, rng.random() * totals[-1], 0, len(totals) - 1)]


def random_move(game: Game[State], state: State, rng: Random) -> str:
    """A chance move by its probability, or else any legal move."""
    outcomes = game.chance_outcomes(state)
    return pick_outcome(outcomes, rng) if outcomes else rng.choice(game.moves(state))


def deal(game: Game[State], state: State, rng: Random, history: list[tuple[State, str]]) -> State:
    """Play chance moves until a player moves or the game ends, and add them to `history`."""
    while outcomes := game.chance_outcomes(state):
        history.append((state, pick_outcome(outcomes, rng)))
        state = game.play(state, history[-1][1])
    return state


def play_out(
    game: Game[State],
    state: State,
    history: list[tuple[State, str]],
    pick: Callable[[State, Sequence[str]], str],
    rng: Random | None = None,
) -> Iterator[State]:
    """Play to the end, and yield the state after each move, which is first added to `history`.

    `pick` gives each player's move from the legal ones, and `rng` gives those of chance.
    """
    while moves := game.moves(state):
        outcomes = game.has_chance and game.chance_outcomes(state)
        move = pick_outcome(outcomes, rng) if outcomes and rng else pick(state, moves)
        history.append((state, move))
        state = game.play(state, move)
        yield state


def random_game(
    game: Game[State], history: list[tuple[State, str]], rng: Random
) -> Iterator[State]:
    """Yield every state of a game of random moves, from the start on, as `play_out` does."""
    start = game.start()
    yield start
    yield from play_out(game, start, history, lambda _, moves: rng.choice(moves), rng)


def dice(seed: int, moves_made: int = 0) -> Random:
    """The source of chance at one point of a game, so that undoing a move does not change luck."""
    return Random(derive_seed(seed, f"chance {moves_made}"))


def known_text(game: Game[State], state: State) -> str:
    """All that the player to move knows of the state. Seeds are derived from this alone."""
    return game.observed_by(state, game.to_move(state))


def imagined_state(game: Game[Any], state: Any, seed: int) -> Any:
    """A state that depends only on the seed and on what the player to move observes.

    It is the state itself if nothing is hidden, and None if the game cannot resample.
    """
    if not game.has_hidden_information:
        return state
    if not game.can_resample:
        return None
    rng = Random(derive_seed(seed, f"resample {known_text(game, state)}"))
    return game.resample(state, game.to_move(state), rng)
