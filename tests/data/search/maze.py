"""A random game on a small graph, with transpositions, free moves, draws and perhaps cycles."""

from random import Random
from typing import NamedTuple

import expert

ROOMS = 40


class Door(NamedTuple):
    """What the rules see of a move."""

    move: str
    gold: int
    toll: int
    sign: str  # It may tell them to choose the move, or to avoid it.


class Maze(expert.Game):
    """A state is the number of a room. Whose move it is depends on the room."""

    templates = (Door,)

    def __init__(self, seed=0, has_cycles=False, has_signs=False):
        rng = Random(int(seed))
        signs = ["none"] * 8 + ["take", "shun", "shun"] * has_signs
        self.visits = []
        self.functions = {"visit": self.visit}
        self.owners = [rng.randrange(2) for _ in range(ROOMS)]
        self.winners = [rng.choice([0, 1, None]) for _ in range(ROOMS)]
        self.doors = [{} for _ in range(ROOMS)]
        self.targets = [{} for _ in range(ROOMS)]
        for room in range(ROOMS - 6):
            if room > 8 and rng.random() < 0.1:
                continue
            rooms = range(max(0, room - 3) if has_cycles else room + 1, min(ROOMS, room + 9))
            for move in "abcd"[: rng.randint(1, 4)]:
                gold, toll = rng.randint(0, 500), rng.randint(0, 500)
                self.doors[room][move] = Door(move, gold, toll, rng.choice(signs))
                self.targets[room][move] = rng.choice(rooms)

    def visit(self, room):
        self.visits.append(room)
        return room

    def start(self):
        return 0

    def to_move(self, state):
        return self.owners[state]

    def moves(self, state):
        return list(self.doors[state])

    def play(self, state, move):
        return self.targets[state][move]

    def winner(self, state):
        return None if self.doors[state] else self.winners[state]

    def parse(self, text):
        return int(text)

    def format(self, state):
        return str(state)

    def facts(self, state):
        return [("room", state), *self.doors[state].values()]
