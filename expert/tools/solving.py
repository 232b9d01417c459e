"""Solve one position exactly."""

from time import perf_counter
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from expert.games.game import Game
from expert.play.stage import Oracle
from expert.support.long_work import Progress, no_progress


class Solution(Struct, frozen=True):
    """A solved position. None means that time ran out. `best` is unset unless requested."""

    position: str
    value: int | None
    best: list[str] | UnsetType | None
    seconds: float


def solve_position(
    game: Game[Any],
    oracle: Oracle,
    state: Any,
    value_only: bool,
    seconds: float | None,
    progress: Progress = no_progress,
) -> Solution:
    game.open_moves(state)
    oracle.open()
    started = perf_counter()
    value = oracle.value(state, seconds, progress)
    best: list[str] | UnsetType | None = UNSET if value_only else None
    if value is not None and not value_only:
        left = seconds and max(1e-6, seconds - (perf_counter() - started))
        best = oracle.moves_worth(state, value, left, progress)
    return Solution(game.format(state), value, best, perf_counter() - started)
