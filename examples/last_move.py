"""A third party's advisor. Its package names it in pyproject.toml:

[project.entry-points."expert.advisors"]
last = "last_move:LastMoves"
"""

import expert


class LastMoves:
    """Keeps the last few of the moves that it is handed."""

    def __init__(self, game: expert.Game, count: int = 1) -> None:
        self.count = count

    def advise(self, state, moves, seed) -> expert.Advice:
        values = {move: place for place, move in enumerate(moves)}
        return expert.Advice(moves[-self.count :], values, note="it comes late in board order")
