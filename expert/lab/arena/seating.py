"""Decide who plays whom, and in which seats."""

from collections.abc import Sequence
from itertools import combinations

Seating = tuple[int, ...]  # For each seat, the index of its agent.


def tables(entrants: int, opponents: int, seats: int) -> list[list[Seating]]:
    """For each group that meets, the seatings in which it plays every deal.

    The opponents are numbered after the entrants. An opponent takes all the other seats.
    """
    if opponents:
        others = range(entrants, entrants + opponents)
        groups = [(a, *[b] * (seats - 1)) for a in range(entrants) for b in others]
    else:
        groups = list(combinations(range(entrants), min(entrants, seats)))
    return [_seatings(group, seats) for group in groups]


def _seatings(group: Sequence[int], seats: int) -> list[Seating]:
    """Agents that are fewer than the seats take them in turn, and each gets every seat as often."""
    lineups = ((order * seats)[:seats] for order in _rotations(tuple(group)))
    return list(dict.fromkeys(seating for each in lineups for seating in _rotations(each)))


def _rotations(seating: Seating) -> list[Seating]:
    return [seating[-shift:] + seating[:-shift] for shift in range(len(seating))]
