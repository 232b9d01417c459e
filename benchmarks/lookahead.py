"""The time for one position after a move, against the last release, which git unpacks.

Each version runs in a process of its own, and the two take turns. Both play the release's rules,
and must pick the same moves. Name some cases to run only those.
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

RELEASE = "83a951e"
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
    "given": ("10 to 60 dataclass facts, matched as after- facts", ""),
    "derived": ("10 to 60 dataclass facts, from which rules derive others", ""),
    "connect4": ("Connect Four's master", ""),
    "othello": ("Othello's master", "at most 0.7"),
}


def agent_for(case, release):
    if case == "connect4":
        return expert.load_agent(case, release / "expert" / "knowledge" / case / "master.clp")
    if case == "othello":
        folder = release / "examples" / case
        return expert.load_agent(f"{folder / 'othello.py'}:Othello", folder / "master.clp")
    path = scratch_file("rules.clp")
    path.write_text(GIVEN if case == "given" else DERIVED)
    return expert.load_agent(Stones(), path)


def random_states(game, longest):
    rng, states = Random(0), []
    while len(states) < 50:
        state = game.start()
        for _ in range(rng.randrange(longest // 6, longest)):
            state = game.play(state, rng.choice(game.moves(state))) if game.moves(state) else state
        states += [state] if game.moves(state) else []
    return states


def serve(case, release):
    """For each line of input, decide all the states. Print the positions opened, and the moves."""
    agent = agent_for(case, release)
    states = random_states(agent.game, 30 if case == "connect4" else 54)
    positions = sum(len(agent.game.moves(state)) for state in states)
    for _ in sys.stdin:
        print(positions, *(agent.decide_state(state).move for state in states), flush=True)


def released_package():
    folder = scratch_file("release")
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    for name in ("agents", "knowledge"):
        shutil.move(folder / name, folder / "expert" / name)
    return folder


def compare(case, release):
    workers = [
        subprocess.Popen(
            [sys.executable, __file__, "--serve", case, release],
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
    positions = int(ours.split()[0])
    now, then = medians(*(lambda each=each: moves_of(each) for each in workers), rounds=11)
    title, target = CASES[case]
    times = f"{now / positions * 1e6:.0f} / {then / positions * 1e6:.0f} us"
    show(title, f"{times} = {now / then:.2f}", target)
    for worker in workers:
        worker.communicate()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--serve"]:
        serve(sys.argv[2], Path(sys.argv[3]))
    else:
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # Cores may differ in speed.
        package = released_package()
        for name in sys.argv[1:] or CASES:
            compare(name, package)
