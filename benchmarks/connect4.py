"""The Connect Four solver and its book, beside two solvers that are written in C++.

BitBully comes with the `benchmarks` extra. If `C4_PROGRAM` names the program `c4` of
ChristopheSteininger/c4, that is timed too. Build it with `SOLVE_STRONGLY` set to false; we used
g++ 12 with `-O3 -flto -march=native`. Its table has 1 GB, and ours 128 MB. Both peers are under
the AGPL.
"""

import os
import re
import subprocess
from random import Random

import numpy as np
from bitbully import BitBully, Board
from expert.agents.connect4_ordering import FEWEST_DISCS
from expert.agents.search.connect4 import book_key
from expert.agents.solver import Solver
from measure import run_parts, show, show_match, timed

import expert

GAME = expert.load_game("connect4")
PEER_TABLE_BITS = 22  # BitBully's table has so many entries.
TIMED = {10: 100, 6: 30}  # For each number of discs, the number of positions.
assert max(TIMED) < FEWEST_DISCS, "the weights that order moves must not have seen these"


def board_of(state):
    return Board([int(move) - 1 for move in state.played])


def positions(discs, count):
    """Different positions of random play, of which no two are mirror images."""
    rng, found = Random(discs), {}
    while len(found) < count:
        state = GAME.start()
        for _ in range(discs):
            following = (GAME.play(state, move) for move in GAME.moves(state))
            state = rng.choice([each for each in following if GAME.moves(each)])
        found[book_key(state)] = state
    return list(found.values())


def speed():
    """The solvers take turns on each position, with empty tables and no book."""
    peer = BitBully(opening_book=None)
    alike, usual = Solver(GAME, book=False, table_bits=PEER_TABLE_BITS), Solver(GAME, book=False)
    alike.search.threads = 1
    contenders = (
        (peer.reset_transposition_table, lambda state: peer.negamax(board_of(state), -1, 1)),
        (alike.search.forget, alike.value),
        (usual.search.forget, usual.value),
    )
    for discs, count in TIMED.items():
        seconds = np.zeros(3)
        for state in positions(discs, count):
            values = set()
            for number, (forget, solve) in enumerate(contenders):
                forget()
                value, taken = timed(solve, state)
                seconds[number] += taken
                values.add(np.sign(value))
            assert len(values) == 1, GAME.format(state)
        theirs, *ours = seconds
        figure = f"{theirs / count:.3f} s, {ours[0] / theirs:.3f}, {ours[1] / theirs:.3f}"
        show(
            f"{count} with {discs} discs: BitBully, and our share as it is set and as usual", figure
        )


def empty_board():
    """c4's own clock leaves out the making of its table, and so does ours."""
    if program := os.environ.get("C4_PROGRAM"):
        printed = subprocess.run(program, input="\n", capture_output=True, text=True).stdout
        assert "Final weak score is 1" in printed
        theirs = float(re.search(r"Time to solve\s*= ([\d.]+)", printed)[1])
        solver = Solver(GAME, book=False)
        solver.search.forget()
        value, ours = timed(solver.value, GAME.start())
        assert value == 1
        show("the empty board: ours / c4", f"{ours:.1f} / {theirs:.1f} s = {ours / theirs:.2f}")


def agreement():
    """Both solvers use their books, which answer the first set of ours without search."""
    solver, peer = Solver(GAME), BitBully()
    for discs in (range(5, 9), range(9, 15)):
        states = [state for number in discs for state in positions(number, 250)]
        agreeing = sum(solver.value(s) == np.sign(peer.mtdf(board_of(s))) for s in states)
        booked = sum(map(solver.search.knows, states))
        what = f"{discs[0]} to {discs[-1]} discs: values that agree, and positions in our book"
        show(what, f"{agreeing} of {len(states)}, {booked}", "all")


def moving_first(games=20):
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
    show_match("connect4", "solver", "alphabeta", games)


if __name__ == "__main__":
    run_parts(speed, empty_board, agreement, moving_first)
