"""Othello. A position is the 64 squares in row order and the side to move, x or o.

expert play examples/othello/othello.py:Othello
"""

import re
from functools import lru_cache

import expert

NAMES = [column + row for row in "12345678" for column in "abcdefgh"]
DISCS = {".": None, "x": (0, "disc"), "o": (1, "disc")}
STEPS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]


def ray(square, down, right):
    places = ((square // 8 + down * n, square % 8 + right * n) for n in range(1, 8))
    return [8 * row + column for row, column in places if 0 <= row < 8 and 0 <= column < 8]


RAYS = [[line for step in STEPS if len(line := ray(square, *step)) > 1] for square in range(64)]


@lru_cache(maxsize=4096)
def options(board, seat):
    """For each square on which this seat can play, the discs that it would turn over."""
    own, other, found = "xo"[seat], "ox"[seat], {}
    for square in [n for n, disc in enumerate(board) if disc == "."]:
        for line in RAYS[square]:
            if board[line[0]] == other:
                end = next((n for n in line if board[n] != other), line[0])
                if board[end] == own:
                    found.setdefault(NAMES[square], []).extend(line[: line.index(end)])
    return found


class Othello(expert.GridGame):
    players = ("black", "white")
    default_agent = "master"

    def start(self):
        return "." * 27 + "ox......xo" + "." * 27, 0

    def to_move(self, state):
        return state[1]

    def moves(self, state):
        board, seat = state
        return list(options(board, seat)) or (["pass"] if options(board, 1 - seat) else [])

    def play(self, state, move):
        board, seat = list(state[0]), state[1]
        for square in [] if move == "pass" else [NAMES.index(move), *options(*state)[move]]:
            board[square] = "xo"[seat]
        return "".join(board), 1 - seat

    def winner(self, state):
        lead = state[0].count("x") - state[0].count("o")
        return None if self.moves(state) or not lead else int(lead < 0)

    def format(self, state):
        return f"{state[0]}:{'xo'[state[1]]}"

    def parse(self, text):
        if not re.fullmatch(r"[xo.]{64}:[xo]", text):
            raise ValueError("write 64 of x, o and ., then : and the side to move")
        return text[:64], "xo".index(text[-1])

    def grid(self, state):
        return [[DISCS[disc] for disc in state[0][n : n + 8]] for n in range(0, 64, 8)]
