"""Decisions that look ahead, against the release 0.2.0, which git unpacks beside this one.

Each version runs in a process of its own, and the two take turns.
"""

import io
import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path
from random import Random

from measure import medians, scratch_file, show

import expert

RELEASE = "ddc7f82"
ROOT = Path(__file__).parent.parent
SIDE = 8


@dataclass
class Stone:
    row: int
    column: int
    side: str


@dataclass
class Reply:
    move: str


class Stones(expert.Game):
    """A stone goes on one of the ten first free squares, and takes over the next square."""

    templates = (Stone, Reply)

    def start(self):
        return "." * SIDE**2

    def to_move(self, state):
        return state.count(".") % 2

    def moves(self, state):
        return [f"s{n}" for n in range(SIDE**2) if state[n * 27 % SIDE**2] == "."][:10]

    def play(self, state, move):
        cells, square = list(state), int(move[1:]) * 27 % SIDE**2
        cells[square] = mark = "xo"[self.to_move(state)]
        cells[square - 1] = "." if cells[square - 1] == "." else mark
        return "".join(cells)

    def winner(self, state):
        return None

    def parse(self, text):
        return text

    def format(self, state):
        return state

    def facts(self, state):
        mine = "xo"[self.to_move(state)]
        return [
            Stone(n // SIDE, n % SIDE, "me" if cell == mine else "them")
            for n, cell in enumerate(state)
            if cell != "."
        ]


GIVEN = """
(defrule edges (after-stone (move ?m) (row 0|7) (side me)) => (prefer ?m 5))
(defrule their-corners (after-stone (move ?m) (row 0|7) (column 0|7) (side them))
   => (prefer ?m -20))"""
DERIVED = """
(deftemplate corner (slot side) (slot row) (slot column))
(deftemplate pair (slot side) (slot row) (slot column))
(defrule find-corner (declare (salience 10)) (stone (row ?r&0|7) (column ?c&0|7) (side ?s))
   => (assert (corner (side ?s) (row ?r) (column ?c))))
(defrule find-pair (declare (salience 10))
   (stone (row ?r&0|7) (column ?c) (side ?s)) (stone (row ?r) (column =(+ ?c 1)) (side ?s))
   => (assert (pair (side ?s) (row ?r) (column ?c))))
(defrule corners (after-corner (move ?m) (side me)) => (prefer ?m 20))
(defrule their-corners (after-corner (move ?m) (side them)) => (prefer ?m -20))
(defrule pairs (after-pair (move ?m) (side me)) => (prefer ?m 3))"""
CASES = {
    "10 to 60 dataclass facts, matched as after- facts": (GIVEN, "at most 0.5"),
    "10 to 60 dataclass facts, from which rules derive others": (DERIVED, "at most 0.5"),
    "Connect Four's master": ("", "at most 0.67"),
}


def workload(rules):
    """An agent, and states from random games."""
    path = scratch_file("rules.clp")
    path.write_text(rules)
    agent = expert.load_agent(*((Stones(), path) if rules else ("connect4", "master")))
    game, rng, states = agent.game, Random(0), []
    while len(states) < 50:
        state = game.start()
        for _ in range(rng.randrange(10, 54) if rules else rng.randrange(30)):
            state = game.play(state, rng.choice(game.moves(state))) if game.moves(state) else state
        states += [state] if game.moves(state) else []
    return agent, states


def serve(title):
    """Decide all the states once for each line of input, and print the moves."""
    agent, states = workload(CASES[title][0])
    for _ in sys.stdin:
        print(*(agent.decide_state(state).move for state in states), flush=True)


def released_package():
    folder = scratch_file("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    for name in ("agents", "knowledge"):
        shutil.move(folder / name, folder / "expert" / name)
    return folder


def compare(title, release):
    workers = [
        subprocess.Popen(
            [sys.executable, __file__, title],
            env=os.environ | {"PYTHONPATH": path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for path in ("", str(release))
    ]

    def moves_of(worker):
        print(file=worker.stdin, flush=True)
        return worker.stdout.readline()

    ours, theirs = map(moves_of, workers)
    assert ours and ours == theirs, "the two versions must play the same moves"
    now, then = medians(*(lambda each=each: moves_of(each) for each in workers), rounds=41)
    show(title, f"{now * 20:.2f} / {then * 20:.2f} ms = {now / then:.2f}", CASES[title][1])
    for worker in workers:
        worker.communicate()


def othello():
    """Whole games of each master against itself, after two random moves."""
    master = ROOT / "examples" / "othello" / "master.clp"
    games = f"{master.with_name('othello.py')}:Othello", "openspiel:othello"
    agents = [expert.load_agent("connect4", "master")]
    agents += [expert.load_agent(game, master) for game in games]
    work = [(agent, own_states(agent)) for agent in agents]
    times = medians(
        *(lambda a=a, own=own: list(map(a.decide_state, own)) for a, own in work), rounds=5
    )
    peer, *ours = (time / len(states) for time, (_, states) in zip(times, work))
    for title, time in zip(("the class", "OpenSpiel's"), ours):
        figures = f"{time * 1000:.2f} / {peer * 1000:.2f} ms = {time / peer:.2f}"
        show(f"Othello, {title}, against Connect Four's master", figures, "at most 1.5")


def own_states(agent):
    game, states = agent.game, []
    for seed in range(4):
        rng, state, ply = Random(seed), game.start(), 0
        while moves := game.moves(state):
            states.append(state)
            state = game.play(state, rng.choice(moves) if ply < 2 else agent.pick(state, seed))
            ply += 1
    return states


if __name__ == "__main__":
    if sys.argv[1:]:
        serve(sys.argv[1])
    else:
        package = released_package()
        for case in CASES:
            compare(case, package)
        othello()
