"""Pig: roll a die as often as you dare. A 1 loses the turn's points, and holding banks them."""

from typing import NamedTuple

import expert


class Table(NamedTuple):
    mine: int = 0  # The points that the player to move has banked.
    theirs: int = 0
    pot: int = 0  # The points of this turn.
    seat: int = 0
    rolling: int = 0  # It is 1 while the die is in the air.


class Pig(expert.Game[Table]):
    default_agent = "hold-at-20"
    templates = (Table,)

    def __init__(self, goal="100"):
        self.goal = int(goal)

    def start(self):
        return Table()

    def to_move(self, table):
        return table.seat

    def chance_outcomes(self, table):
        return dict.fromkeys("123456", 1 / 6) if table.rolling else {}

    def moves(self, table):
        if self.winner(table) is not None:
            return []
        return list(self.chance_outcomes(table)) or (["roll", "hold"] if table.pot else ["roll"])

    def play(self, table, move):
        if move == "roll":
            return table._replace(rolling=1)
        if move in ("hold", "1"):
            banked = table.mine + table.pot if move == "hold" else table.mine
            return Table(table.theirs, banked, 0, 1 - table.seat)
        return table._replace(pot=table.pot + int(move), rolling=0)

    def winner(self, table):
        return table.seat if table.mine + table.pot >= self.goal else None

    def format(self, table):
        return ",".join(map(str, table))

    def parse(self, text):
        return Table(*map(int, text.split(",", 4)))

    def draw(self, table):
        banked = (table.theirs, table.mine) if table.seat else (table.mine, table.theirs)
        rows = [f"{name:<7}{points:>4} banked" for name, points in zip(self.players, banked)]
        rows[table.seat] += f", and {table.pot} in the pot"
        return "\n".join([*rows, f"The goal is {self.goal}."])

    def narrate(self, table, move):
        if move == "1":
            return f"the die shows 1, a bust that loses the pot of {table.pot}"
        words = {"roll": "rolled", "hold": f"held, and banked {table.pot}"}
        return words.get(move) or f"the die shows {move}"

    def facts(self, table):
        return [table, ("goal", self.goal)]
