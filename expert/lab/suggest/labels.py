"""Label positions with each move's regret, which is its loss against the best move."""

from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple

from expert.games.game import Game
from expert.lab.judging import Judge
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
    if isinstance(teacher, Agent):
        judge = Judge(game, None, teacher)
    else:
        judge = Judge(game, teacher, seconds=_SECONDS_PER_POSITION if states is None else None)
    if states is None:
        sampled = _sample(game, judge, seed)
    else:
        shuffled = Random(seed).sample(states, len(states))
        sampled = ((state, judge.first_ply, False) for state in shuffled)
    for state, ply, held_out in sampled:
        if verdict := judge.verdict(state, ply):
            best = max(verdict.values.values())
            regrets = {move: best - value for move, value in verdict.values.items()}
            yield LabelledPosition(state, regrets, held_out)


def _sample(game: Game[Any], judge: Judge, seed: int) -> Iterator[tuple[Any, int, bool]]:
    """Sample one state per symmetry class, with its ply and whether its game is held out."""
    sampled = (
        (played.states[ply], ply, number % _HOLD_OUT_EVERY == 1)
        for number, played in enumerate(safe_random_games(game, judge.reaches, seed))
        for ply in played.usable
    )
    return without_repeats(sampled, lambda each: game.key(each[0]), _MAX_REPEATS)
