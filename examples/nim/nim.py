"""Nim as a Game: take any number from one heap, and whoever takes the last wins.

expert verify examples/nim/nim.py:Nim
"""

from dataclasses import dataclass
from typing import NamedTuple

import expert


class Position(NamedTuple):
    heaps: tuple[int, ...]
    turn: int


@dataclass
class Heap:
    number: int
    size: int


@dataclass
class Take:
    move: str
    heap: int
    leaves: int


class Nim(expert.Game[Position]):
    """A position is the heaps and the player to move, as in 3,4,5:0. A move is heap,count."""

    templates = (Heap, Take)
    default_agent = "perfect"  # perfect.clp, beside this file
    libraries = ("sums",)

    def start(self) -> Position:
        return Position((3, 4, 5), 0)

    def to_move(self, state: Position) -> int:
        return state.turn

    def moves(self, state: Position) -> list[str]:
        return [take.move for take in self._takes(state)]

    def play(self, state: Position, move: str) -> Position:
        heap, count = map(int, move.split(","))
        heaps = tuple(size - count if n == heap else size for n, size in enumerate(state.heaps))
        return Position(heaps, 1 - state.turn)

    def winner(self, state: Position) -> int | None:
        return None if any(state.heaps) else 1 - state.turn

    def parse(self, text: str) -> Position:
        heaps, _, turn = text.partition(":")
        state = Position(tuple(map(int, heaps.split(","))), int(turn or 0))
        if not all(0 <= size < 100 for size in state.heaps) or state.turn not in (0, 1):
            raise ValueError("write heaps below 100, then : and 0 or 1, as in 3,4,5:0")
        return state

    def format(self, state: Position) -> str:
        return f"{','.join(map(str, state.heaps))}:{state.turn}"

    def facts(self, state: Position) -> list[object]:
        return [*(Heap(n, size) for n, size in enumerate(state.heaps)), *self._takes(state)]

    def key(self, state: Position) -> str:
        return str(sorted(state.heaps))

    def draw(self, state: Position) -> str:
        return "\n".join(f"  {n}  {'| ' * size}" for n, size in enumerate(state.heaps))

    def _takes(self, state: Position) -> list[Take]:
        return [
            Take(f"{heap},{count}", heap, size - count)
            for heap, size in enumerate(state.heaps)
            for count in range(1, size + 1)
        ]
