"""Kalah, which has no grid, and in which a move that ends in the store gives another move."""

from dataclasses import dataclass

import expert

PITS = 6
SIDE = PITS + 1  # The pits of one side, and then its store.


@dataclass
class Store:
    """Seeds in this side's store."""

    side: str
    seeds: int


@dataclass
class Pit:
    side: str
    number: int
    seeds: int


class Kalah(expert.Game):
    templates = (Store, Pit)

    def start(self):
        return (4, 4, 4, 4, 4, 4, 0) * 2, 0

    def to_move(self, state):
        return state[1]

    def moves(self, state):
        holes, seat = state
        if not (any(holes[:PITS]) and any(holes[SIDE:-1])):
            return []
        return [str(pit + 1) for pit in range(PITS) if holes[seat * SIDE + pit]]

    def play(self, state, move):
        seat = state[1]
        holes = list(seen_from(state[0], seat))
        at = int(move) - 1
        seeds, holes[at] = holes[at], 0
        for _ in range(seeds):
            at = (at + 1) % (2 * SIDE - 1)
            holes[at] += 1
        if at < PITS and holes[at] == 1 and holes[2 * PITS - at]:
            holes[PITS] += 1 + holes[2 * PITS - at]
            holes[at] = holes[2 * PITS - at] = 0
        return seen_from(tuple(holes), seat), seat if at == PITS else 1 - seat

    def winner(self, state):
        lead = sum(state[0][:SIDE]) - sum(state[0][SIDE:])
        return None if self.moves(state) or not lead else int(lead < 0)

    def format(self, state):
        return f"{','.join(map(str, state[0]))}:{state[1]}"

    def parse(self, text):
        holes, _, seat = text.partition(":")
        return tuple(map(int, holes.split(","))), int(seat)

    def facts(self, state):
        holes = seen_from(*state)
        for side, own in ("me", holes[:SIDE]), ("them", holes[SIDE:]):
            yield Store(side, own[PITS])
            yield from (Pit(side, pit + 1, own[pit]) for pit in range(PITS))


def seen_from(holes, seat):
    return holes[seat * SIDE :] + holes[: seat * SIDE]
