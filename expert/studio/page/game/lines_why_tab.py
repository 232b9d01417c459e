"""The Why tab of a game, in which the lines that a search expects can be stepped along."""

from collections.abc import Callable, Sequence
from functools import partial

from nicegui import ui

from expert.engine.lines import ExpectedLine
from expert.engine.outcome import Vote
from expert.explain.data import Firing, Miss, MoveAnswer
from expert.explain.explanation import Explanation
from expert.explain.line_sections import worth_of
from expert.explain.record import Record
from expert.explain.sections import Detail, Layout, Section
from expert.studio.model.game.table import Table
from expert.studio.page.game import narration
from expert.studio.page.why_tab import Pick, Point, WhyTab
from expert.studio.page.widgets import Region, heading, listing
from expert.support.text import amount_text

_MOST_LINES = 8  # The others are folded away.


class LinesWhyTab(WhyTab):
    """A firing is shown on the board only in the position in which it fired."""

    def __init__(
        self, table: Table, on_pick: Pick, on_point: Point, on_step: Callable[[], object]
    ) -> None:
        self._table = table
        self._pick = on_pick
        self._point = on_point
        self._on_step = on_step
        self._steps: list[tuple[tuple[str, int], ui.element]] = []
        self._ends: list[tuple[str, Region]] = []
        super().__init__(
            partial(self._pick_in, None), partial(self._point_in, None), partial(table.ask, None)
        )

    def update(self) -> None:
        ahead = self._table.foresight
        for place, step in self._steps:
            if ahead and place == (ahead.first, ahead.steps):
                step.props("aria-current=step")
            elif "aria-current" in step.props:
                step.props(remove="aria-current")
        for first, region in self._ends:
            end = ahead.end if ahead and ahead.first == first else None
            region.show(end, partial(self._build_end, end))

    def _entries(self, explanation: Explanation, record: Record, section: Section) -> None:
        lines = [each.line for each in section.entries if each.line]
        if not lines:
            super()._entries(explanation, record, section)
        elif section.entries[0].source:
            end = self._at_the_end_of(lines[0])
            for each in section.entries:
                end.entry(None, each)
        else:
            if not isinstance(explanation.why_not, MoveAnswer) or self._steps:
                lines = list(explanation.lines.values())
            listing(lines, self._line, _MOST_LINES)

    def _line(self, line: ExpectedLine) -> None:
        first = line.moves[0]
        with ui.element("div").classes("expected").props("role=group"):
            for steps, (name, is_own) in enumerate(zip(line.names, line.is_own), 1):
                step = ui.element("button").classes("" if is_own else "theirs")
                with step.on("click", partial(self._step, first, steps)):
                    ui.label(name if is_own else f"[{name}]")
                self._steps.append(((first, steps), step))
            ui.label(f"({worth_of(line)})").classes("faint")
        self._ends.append((first, Region("line-end")))

    def _step(self, first: str, steps: int) -> None:
        self._table.foresee(first, steps)
        self._on_step()

    def _build_end(self, end: Record | None) -> None:
        ahead = self._table.foresight
        if not (end and ahead):
            return
        move = end.decision.move
        heading(narration.votes_at_the_end(ahead))
        firings = [each for each in end.fired if any(vote.move == move for vote in each.votes)]
        tab = self._at_the_end_of(ahead.line)
        for each in Layout(Detail(), end.wording).entries(firings):
            tab.entry(end, each)
        total = amount_text(end.stages[0].scorecard.total(move))
        text = f"They add up to {total}." if firings else "No rule voted on it."
        chosen = end.decision.chosen
        if ahead.line.moves[1:] and chosen[move] < max(chosen.values()):
            text += " Other moves there have higher priorities, but did no better in the search."
        ui.label(text).classes("faint")

    def _at_the_end_of(self, line: ExpectedLine) -> WhyTab:
        """A tab that draws firings from there."""
        return WhyTab(partial(self._pick_in, line), partial(self._point_in, line), self._on_close)

    def _is_on_the_board(self, line: ExpectedLine | None) -> bool:
        """Whether the end of this line is, or with None, the decision itself."""
        ahead = self._table.foresight
        return bool(ahead and ahead.is_at_end and ahead.line == line) if line else not ahead

    def _pick_in(self, line: ExpectedLine | None, rule: Firing | Miss) -> None:
        if not self._is_on_the_board(line):
            moves = line.moves if line else ()
            self._table.foresee(next(iter(moves), None), len(moves))
        self._pick(rule)

    def _point_in(
        self, line: ExpectedLine | None, firings: Sequence[Firing], votes: Sequence[Vote]
    ) -> None:
        if self._is_on_the_board(line):
            self._point(firings, votes)
