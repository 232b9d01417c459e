"""The teaching search of shreyanshsaha/tictactoe-AI, for any k-in-a-row game."""

from collections.abc import Sequence
from typing import Any

from expert import Advice, Game
from expert.games.kinarow import MARKS, KInARowState, require_k_in_a_row
from expert.play.stage import drawn


class ShortestWin:
    """Plays k in a row: wins if it can, or blocks, or starts the shortest line to a win."""

    def __init__(self, game: Game[Any]) -> None:
        self.game = require_k_in_a_row(game, "shortest-win")

    def advise(self, state: KInARowState, moves: Sequence[str], seed: int) -> Advice:
        paths = {move: path for move in moves if (path := self._path(state, move, state.turn))}
        values = {move: 1 / len(paths[move]) if move in paths else 0.0 for move in moves}
        shortest = min(map(len, paths.values()), default=0)
        blocks = [move for move in moves if len(self._path(state, move, 1 - state.turn)) == 1]
        if shortest != 1 and blocks:
            return Advice(
                blocks, values | dict.fromkeys(blocks, 1.0), "it blocks a win", 1, blocks[:1]
            )
        if not paths:
            return Advice(moves, values, "no line is left to complete")
        keep = [move for move, path in paths.items() if len(path) == shortest]
        note = "it wins" if shortest == 1 else f"it starts a line that takes {shortest} moves"
        return Advice(keep, values, note, shortest, paths[drawn(keep, seed)])

    def _path(self, state: KInARowState, first: str, player: int) -> list[str]:
        """Return the fewest moves by one player that complete a line, starting with `first`."""
        game = self.game
        cells = state.cells
        start = self.game.square_of(state, first)
        best: list[int] = []
        for line in game.lines:
            if any(cells[square] == MARKS[1 - player] for square in line.squares):
                continue
            # With gravity, the squares below must be filled too.
            stacks = (
                range(n, len(cells) if game.gravity else n + 1, game.columns) for n in line.squares
            )
            needed = {square for stack in stacks for square in stack if cells[square] == "."}
            if start in needed and (not best or len(needed) < len(best)):
                best = [start, *sorted(needed - {start}, reverse=game.gravity)]
        return [
            game.column_names[n % game.columns] if game.gravity else game.squares[n] for n in best
        ]
