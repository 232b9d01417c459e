"""The solvers beside their peers. Connect Four's is in connect4.py."""

from pathlib import Path
from random import Random

import numpy as np
import pyspiel
from expert.agents.solver import Solver
from measure import medians, report, show, show_match, timed
from numba import njit
from open_spiel.python.algorithms.minimax import alpha_beta_search

import expert
from expert.games.quarto import TRAIT_BITS

QUARTO = expert.load_game("quarto")
THROUGH = np.array([[n in line.squares for line in QUARTO.lines] for n in range(16)])
LINES = np.array([sum(1 << n for n in line.squares) for line in QUARTO.lines])
SAFE = np.array([sum(1 << p for p in range(16) if not t & (p | (15 - p) << 4)) for t in range(256)])


@njit("b1(i8[:, ::1], i8[:, ::1], i8, i8, i8, i8, i8)")
def straightforward(shared, order, level, free, spare, piece, need):
    """The yardstick: shared traits for each line, safe pieces from their union, the squares with
    fewest safe pieces first, a null window. The piece in hand must not win at once."""
    if not spare:
        return need == 0
    traits, count = piece | (15 - piece) << 4, 0
    for square in range(16):
        if free >> square & 1:
            deadly = 0
            for line in range(10):
                rest = LINES[line] & free & ~(1 << square)
                if rest and not rest & (rest - 1):
                    deadly |= shared[level, line] & (traits if THROUGH[square, line] else 255)
            safe, size = spare & SAFE[deadly], 0
            for gift in range(16):
                size += safe >> gift & 1
            item, place = size << 24 | safe << 8 | square, count
            while place and order[level, place - 1] > item:
                order[level, place] = order[level, place - 1]
                place -= 1
            order[level, place] = item
            count += 1
    for place in range(count):
        square, safe = order[level, place] & 255, order[level, place] >> 8 & 0xFFFF
        for line in range(10):
            shared[level + 1, line] = shared[level, line] & (
                traits if THROUGH[square, line] else 255
            )
        for gift in range(16):
            if safe >> gift & 1:
                rest, others = free ^ 1 << square, spare ^ 1 << gift
                if not straightforward(shared, order, level + 1, rest, others, gift, 1 - need):
                    return True
    return False


def straightforward_value(state):
    shared, order = np.zeros((17, 10), np.int64), np.zeros((17, 16), np.int64)
    shared[0] = [traits for _, traits in QUARTO.shared_traits(state.cells)]
    free = sum(1 << n for n, cell in enumerate(state.cells) if cell == ".")
    spare = sum(1 << int(piece, 16) for piece in QUARTO.spare(state))
    gets = (straightforward(shared, order, 0, free, spare, int(state.hand, 16), n) for n in (1, 0))
    return next((value for value, got in zip((1, 0), gets) if got), -1)


def quiet_positions(placed, count):
    rng = Random(placed)
    while count:
        state = QUARTO.start()
        while QUARTO.moves(state) and not (state.hand and state.cells.count(".") == 16 - placed):
            state = QUARTO.play(state, rng.choice(QUARTO.moves(state)))
        threes = (shared for free, shared in QUARTO.shared_traits(state.cells) if free == 1)
        if state.hand and not any(shared & TRAIT_BITS[state.hand] for shared in threes):
            count -= 1
            yield state


def quarto():
    for placed, count in ((5, 30), (4, 10), (3, 2)):
        ours = theirs = 0
        for state in quiet_positions(placed, count):
            solver = Solver(QUARTO, book=False)
            solver.search.forget()
            our_value, our_time = timed(solver.value, state)
            their_value, their_time = timed(straightforward_value, state)
            assert our_value == their_value
            ours, theirs = ours + our_time, theirs + their_time
        figure = f"{theirs / count:.3f} / {ours / count:.3f} s = {theirs / ours:.1f}"
        show(f"Quarto with {placed} placed: yardstick / solver", figure, "at least 2")


def agreement(game, path, is_right):
    solver = Solver(game)
    solver.open()
    rows = [line.split("\t") for line in path.read_text().splitlines()[1:]]
    right, taken = timed(lambda: [is_right(solver, game.read(p), *r) for p, *r in rows])
    show(
        f"{path.name}: agreeing, and mean time",
        f"{sum(right)}/{len(rows)}, {taken / len(rows):.3f} s",
    )


def solved_positions():
    def has_value_and_moves(solver, state, value, best):
        return (solver.value(state), solver.moves_worth(state, int(value))) == (
            int(value),
            best.split(),
        )

    agreement(
        QUARTO, Path(__file__).parent.parent / "tests/data/quarto-solved.tsv", has_value_and_moves
    )


def tictactoe():
    game, theirs = expert.load_game("tictactoe"), pyspiel.load_game("tic_tac_toe")
    kernel, plain, peer = medians(
        lambda: Solver(game).value(game.start()),
        lambda: Solver(game, compiled=False).value(game.start()),
        lambda: alpha_beta_search(theirs),
    )
    for name, ours, target in (("solver", kernel, "at least 10"), ("plain search", plain, "")):
        figure = f"{peer * 1e3:.0f} / {ours * 1e3:.2f} ms = {peer / ours:.0f}"
        show(f"empty tic-tac-toe: OpenSpiel's alpha_beta_search / {name}", figure, target)


def strength():
    peer = "openspiel-mcts:seconds=0.05"
    show_match("connect4", "tactics+alphabeta:seconds=0.05", peer, 60, "70 % score", "--opening", 2)
    for agent in ("alphabeta:depth=2", "alphabeta:depth=3", "alphabeta"):
        show_match("quarto", agent, "random", 100, "95 % won")
    for opponent in ("naive", "risky", "block", "block-risky"):
        show_match("quarto", "solver", opponent, 50, "90 % won, none lost")


if __name__ == "__main__":
    tictactoe()
    quarto()
    solved_positions()
    proof = report("solve", "quarto", "start", "--value-only", "--no-book")
    show(
        f"Quarto from nothing is worth {proof['value']}",
        f"{proof['seconds']:.0f} s",
        "at most 300 s",
    )
    strength()
