"""Sticks. The search's heuristic sleeps, so that a game takes about 0.2 s whatever the load."""

import time

import expert


class Slow(expert.Game):
    def start(self):
        return 30, 0

    def to_move(self, s):
        return s[1]

    def moves(self, s):
        return ["1", "2"][: s[0]]

    def play(self, s, m):
        return s[0] - int(m), 1 - s[1]

    def winner(self, s):
        return None if s[0] else 1 - s[1]

    def format(self, s):
        return f"{s[0]}:{s[1]}"

    def parse(self, t):
        return tuple(map(int, t.split(":")))

    def facts(self, s):
        return {"sticks": s[0]}

    def heuristic(self, s):
        time.sleep(0.004)
        return 0
