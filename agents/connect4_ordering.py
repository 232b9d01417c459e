"""Fits the weights that order Connect Four's moves: `python -m expert.agents.connect4_ordering`.

It walks down proofs as the search does. The prover plays the move with the shortest proof, and the
opponent's replies are drawn in proportion to the work that they cause. At each step it measures the
proof of every move, with the weights that it will replace. The new weights favour short proofs.
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from expert.games.kinarow import KInARow, KInARowState
from expert.support.long_work import cores
from expert.support.writing import rewrite

from .search.connect4 import (
    COLUMNS,
    WEIGHTS_FILE,
    ConnectFourSearch,
    as_bits,
    features_of,
    playable,
    safe_moves,
    task_of,
    threats,
)
from .search.scores import Clock

GAME = KInARow(6, 7, 4, gravity=True)
FEWEST_DISCS = 11  # The benchmarks time positions with fewer discs, so none of those is fitted.
WALKS = 3000
_LARGEST_WEIGHT = 100
_RIDGE = 1.0
_NEWTON_STEPS = 15


class Choice(NamedTuple):
    """The safe moves of one position."""

    task: int
    features: list[tuple[int, ...]]
    costs: list[int]  # The nodes that the proof takes if this move is tried first.


@cache
def _search() -> ConnectFourSearch:
    search = ConnectFourSearch(GAME, 18, book=False)
    search.threads = 1
    return search


def _safe_moves(state: KInARowState) -> dict[str, tuple[int, ...]]:
    """The features of each move that allows no win at once. There is none if the mover can win."""
    mine, _, free, my_threats, dangers, my_lines, their_lines, ones, twos = as_bits(state)
    moves = 0 if my_threats & playable(free) else safe_moves(free, dangers)
    found = {}
    for square in (n for n in range(64) if moves >> n & 1):
        rest = free ^ 1 << square
        lines = (my_lines, their_lines, ones, twos)
        now = threats(mine | 1 << square, rest)
        features = features_of(square, mine, rest, lines, (my_threats, now, dangers))
        found[GAME.column_names[square >> 3]] = features
    return found


def _proof(state: KInARowState, need: int) -> tuple[bool, int]:
    """Whether the side to move gets `need`, and the nodes that it takes to find out."""
    _search().forget()
    clock = Clock()
    return bool(_search().move_that_gets(state, need, clock)), clock.nodes + 1


def _choices(state: KInARowState, need: int, rng: Random) -> Iterator[Choice]:
    while len(moves := _safe_moves(state)) and state.cells.count(".") > 2:
        replies = {move: _proof(GAME.play(state, move), 1 - need) for move in moves}
        proofs = {move: nodes for move, (refutes, nodes) in replies.items() if not refutes}
        if not proofs:
            return
        best = min(proofs, key=proofs.__getitem__)
        if len(moves) > 1:
            costs = [proofs.get(move) or replies[move][1] + proofs[best] for move in moves]
            task = task_of(need, as_bits(GAME.play(state, best))[2])
            yield Choice(task, list(moves.values()), costs)
        state = GAME.play(state, best)
        if not (answers := [GAME.play(state, move) for move in _safe_moves(state)]):
            return
        (state,) = rng.choices(answers, [_proof(each, need)[1] for each in answers])


def walk(seed: int) -> list[Choice]:
    rng = Random(seed)
    state = GAME.start()
    for _ in range(FEWEST_DISCS + seed % 2):
        if not (moves := list(_safe_moves(state))):
            return []
        state = GAME.play(state, rng.choice(moves))
    need = next((need for need in (1, 0) if _proof(state, need)[0]), None)
    return [] if need is None else list(_choices(state, need, rng))


def fit(choices: list[Choice]) -> NDArray[np.int64]:
    """Fit a softmax over the moves, in which a move's share falls with the square of its cost."""
    size = len(choices[0].features[0])
    features = np.zeros((len(choices), COLUMNS, size))
    costs = np.full((len(choices), COLUMNS), np.inf)
    for row, choice in enumerate(choices):
        features[row, : len(choice.costs)] = choice.features
        costs[row, : len(choice.costs)] = choice.costs
    importance = np.log(costs.min(axis=1) + 1)[:, None]  # A long proof has more to save.
    target = _shares(costs**-2)
    weights = np.zeros(size)
    for _ in range(_NEWTON_STEPS):
        shares = _shares(np.exp(features @ weights) * np.isfinite(costs))
        centred = features - np.einsum("pm,pmf->pf", shares, features)[:, None]
        slope = np.einsum("pm,pmf->f", importance * target, centred) - _RIDGE * weights
        curvature = np.einsum("pm,pmf,pmg->fg", importance * shares, centred, centred)
        weights += np.linalg.solve(curvature + _RIDGE * np.eye(size), slope)
    return np.asarray(np.rint(weights * _LARGEST_WEIGHT / np.abs(weights).max()), np.int64)


def _shares(amounts: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(amounts / amounts.sum(axis=1, keepdims=True))


def main() -> None:
    _search()  # The workers find the kernel compiled.
    with ProcessPoolExecutor(cores()) as workers:
        walks = []
        for choices in workers.map(walk, range(WALKS), chunksize=10):
            walks.append(choices)
            print(f"\rWalks: {len(walks):,} of {WALKS:,}", end="", file=sys.stderr)
    choices = list(chain(*walks))
    columns = [fit([each for each in choices if each.task == task]) for task in range(4)]
    rewrite(WEIGHTS_FILE, "".join("\t".join(map(str, row)) + "\n" for row in zip(*columns)))
    print(f"\nFitted {len(choices):,} positions, and wrote {WEIGHTS_FILE}.", file=sys.stderr)


if __name__ == "__main__":
    main()
