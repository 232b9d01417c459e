"""A position on a line that a search expects, which the board shows in place of the game."""

from functools import reduce
from typing import Any, NamedTuple

from expert.engine.lines import ExpectedLine
from expert.explain.record import Record
from expert.studio.model.versions import Analysis


class Foresight(NamedTuple):
    analysis: Analysis
    first: str  # The line's first move.
    steps: int  # How many of its moves are on the board, from 1.

    @property
    def line(self) -> ExpectedLine:
        return self.analysis.record.lines[self.first]

    @property
    def is_at_end(self) -> bool:
        return self.steps == len(self.line.moves)

    @property
    def last(self) -> tuple[Any, str]:
        """The last move on the board, with the state in which it is made."""
        record = self.analysis.record
        *earlier, move = self.line.moves[: self.steps]
        return reduce(record.game.play, earlier, record.state), move

    @property
    def state(self) -> Any:
        return self.analysis.record.game.play(*self.last)

    @property
    def end(self) -> Record | None:
        """At the end of the line, the votes that give it its worth, once they are known."""
        return self.analysis.line_ends.get(self.first) if self.is_at_end else None
