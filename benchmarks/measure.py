"""What the benchmarks share."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import expert


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(*contenders: Callable[[], object], rounds: int = 7) -> list[float]:
    """The contenders take turns, so that a slow spell of the machine falls on all alike."""
    times = [[seconds(work) for work in contenders] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times)]


def open_positions(game: expert.Game[Any]) -> list[str]:
    seen, pending = set(), [game.start()]
    while pending:
        state = pending.pop()
        if game.moves(state) and game.format(state) not in seen:
            seen.add(game.format(state))
            pending += [game.play(state, move) for move in game.moves(state)]
    return sorted(seen)


def show(what: str, figure: str, target: str = "") -> None:
    print(f"{what:<62}{figure:>24}   {target}", flush=True)
