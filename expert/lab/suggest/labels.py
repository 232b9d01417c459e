"""Label positions with each move's regret, which is its loss against the best move."""

from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

from expert.games.game import Game
from expert.lab.positions import safe_random_games, without_repeats
from expert.play.agent import Agent
from expert.play.oracle import Oracle

_SECONDS_PER_POSITION = 1.0
_HOLD_OUT_EVERY = 5  # One game in this many is held out.
_MAX_REPEATS = 5000  # Each game gives several positions.


class LabelledPosition(NamedTuple):
    state: Any
    regrets: dict[str, int]  # A best move has a regret of 0.
    held_out: bool


def label(
    game: Game[Any], teacher: Agent | Oracle, states: list[Any] | None, seed: int
) -> Iterator[LabelledPosition]:
    """Label a sample, or all of `states` in shuffled order so that any prefix is unbiased."""
    if states is None:
        sampled = _sample(game, teacher, seed)
    else:
        sampled = ((state, False) for state in Random(seed).sample(states, len(states)))
    for state, held_out in sampled:
        if isinstance(teacher, Agent):
            good = teacher.might_play(state)
            yield LabelledPosition(
                state, {move: move not in good for move in game.moves(state)}, held_out
            )
        elif values := teacher.move_values(
            state, _SECONDS_PER_POSITION if states is None else None
        ):
            best = max(values.values())
            yield LabelledPosition(
                state, {move: best - value for move, value in values.items()}, held_out
            )


def _sample(game: Game[Any], teacher: Agent | Oracle, seed: int) -> Iterator[tuple[Any, bool]]:
    """Sample one state per symmetry class, and say whether its whole game is held out."""
    reaches = (lambda state: True) if isinstance(teacher, Agent) else teacher.reaches
    sampled = (
        (played.states[index], number % _HOLD_OUT_EVERY == 1)
        for number, played in enumerate(safe_random_games(game, reaches, seed))
        for index in played.usable
    )
    return without_repeats(sampled, lambda pair: game.key(pair[0]), _MAX_REPEATS)
