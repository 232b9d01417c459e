"""Decide who plays whom, and in which seats."""

from collections.abc import Collection, Sequence
from itertools import combinations

Seating = tuple[int, ...]  # For each seat, the index of its agent.


def tables(
    entrants: int, opponents: int, seats: int, absent: Collection[int] = ()
) -> list[list[Seating]]:
    """For each group that meets, the seatings in which it plays every deal.

    The opponents are numbered after the entrants. An opponent takes all the other seats.
    """
    present = [row for row in range(entrants) if row not in absent]
    if opponents:
        others = range(entrants, entrants + opponents)
        groups = [(a, *[b] * (seats - 1)) for a in present for b in others]
    else:
        groups = list(combinations(present, min(len(present), seats)))
    return [_seatings(group, seats) for group in groups if group]


def _seatings(group: Sequence[int], seats: int) -> list[Seating]:
    """Agents that are fewer than the seats take them in turn, and each gets every seat as often."""
    lineups = ((order * seats)[:seats] for order in _rotations(tuple(group)))
    return list(dict.fromkeys(seating for each in lineups for seating in _rotations(each)))


def _rotations(seating: Seating) -> list[Seating]:
    return [seating[-shift:] + seating[:-shift] for shift in range(len(seating))]
