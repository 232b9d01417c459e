"""The Connect Four solver and its book, beside BitBully (`pip install bitbully`).

python benchmarks/connect4.py [FILE:ROWS ...]: the last ROWS rows of each file are timed. A row is
a position and its score, as in Pascal Pons' test sets. BitBully is only a peer, under the AGPL.
"""

import os
import sys
from pathlib import Path
from random import Random
from time import process_time

import numpy as np
from expert.agents.solver import Solver
from measure import show, show_match, timed

import expert

try:
    from bitbully import BitBully, Board
except ImportError:
    print("BitBully is not installed, so Connect Four is left out.")
    sys.exit()

GAME = expert.load_game("connect4")


def board_of(state):
    return Board([int(move) - 1 for move in state.played])


def speed(path, count):
    """The solvers take turns on each position, with empty tables and no book."""
    solver, peer = Solver(GAME, book=False), BitBully(opening_book=None)
    search, cores = solver.search, solver.search.threads

    def ours(state, threads):
        search.threads = threads
        return solver.value(state)

    contenders = (
        (search.forget, lambda state: ours(state, cores)),
        (search.forget, lambda state: ours(state, 1)),
        (peer.reset_transposition_table, lambda state: peer.negamax(board_of(state), -1, 1)),
    )
    wall, cpu = np.zeros(3), np.zeros(3)
    for position, score, *_ in map(str.split, Path(path).read_text().splitlines()[-count:]):
        for number, (forget, solve) in enumerate(contenders):
            forget()
            started = process_time()
            value, seconds = timed(solve, GAME.read(position))
            wall[number] += seconds
            cpu[number] += process_time() - started
            assert np.sign(value) == np.sign(int(score)), (position, number)
    for name, mine, theirs in (
        (f"{cores} cores", wall[0], wall[2]),
        ("one core", wall[1], wall[2]),
        ("one core, CPU time", cpu[1], cpu[2]),
    ):
        figure = f"{mine / count * 1e3:.2f} / {theirs / count * 1e3:.1f} ms = {mine / theirs:.3f}"
        show(f"{Path(path).name}, last {count}: {name} / BitBully", figure, "at most 1")


def agreement(count):
    """Compare the values of random positions with up to 14 discs. Both solvers use their books."""
    solver, peer, rng, agreeing = Solver(GAME), BitBully(), Random(0), 0
    for number in range(count):
        state = GAME.start()
        for _ in range(number % 15):
            following = (GAME.play(state, move) for move in GAME.moves(state))
            state = rng.choice([each for each in following if GAME.moves(each)])
        agreeing += solver.value(state) == np.sign(peer.mtdf(board_of(state)))
    show("values that agree with BitBully's", f"{agreeing} of {count}", "all")


def moving_first(games):
    """BitBully holds out as long as it can. In every second game, some of its moves are random."""
    peer, rng, wins, slowest = BitBully(), Random(0), 0, 0.0
    agent = expert.load_agent(GAME, "solver").open()
    for number in range(games):
        state = GAME.start()
        while moves := GAME.moves(state):
            if GAME.to_move(state) == 0:
                agent.stages[0][1].search.forget()
                move, seconds = timed(agent.pick, state, number)
                slowest = max(slowest, seconds)
            elif number % 2 and len(state.played) < 10 and rng.random() < 0.5:
                move = rng.choice(moves)
            else:
                scores = peer.score_all_moves(board_of(state))
                move = str(1 + rng.choice([c for c in scores if scores[c] == max(scores.values())]))
            state = GAME.play(state, move)
        wins += GAME.winner(state) == 0
    figure = f"{wins} of {games}, {slowest:.2f} s"
    show("moving first against BitBully: wins, and the slowest move", figure, "all")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        name, _, rows = argument.rpartition(":")
        speed(name, int(rows))
    if hasattr(os, "getloadavg"):
        show("load average", f"{os.getloadavg()[0]:.1f}")
    agreement(3000)
    moving_first(20)
    show_match("connect4", "solver", "alphabeta", 20)
