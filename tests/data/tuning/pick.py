"""Take one of two numbers; the first player wins by taking the larger."""

from dataclasses import dataclass

import expert


@dataclass
class Gain:
    move: str
    points: int


class Pick(expert.Game):
    templates = (Gain,)

    def start(self):
        return ()

    def to_move(self, s):
        return 0

    def moves(self, s):
        return [str(n) for n in range(10, 30)] if len(s) < 2 else ["a", "b"] if len(s) == 2 else []

    def play(self, s, m):
        return (*s, m)

    def winner(self, s):
        if len(s) < 3:
            return None
        return int(int(s["ab".index(s[2])]) < max(int(s[0]), int(s[1])))

    def format(self, s):
        return "-" + ",".join(s)

    def parse(self, t):
        return tuple(filter(None, t[1:].split(",")))

    def facts(self, s):
        return [Gain(m, int(n)) for m, n in zip("ab", s)] if len(s) == 2 else []
