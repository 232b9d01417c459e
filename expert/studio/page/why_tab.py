"""The sections of an explanation, as a list that can be clicked and pointed at."""

from collections.abc import Callable, Sequence
from functools import partial

from nicegui import ui

from expert.engine.outcome import Vote
from expert.explain.blame import blamed_firings
from expert.explain.data import Firing, Miss
from expert.explain.explanation import Explanation
from expert.explain.record import Record
from expert.explain.sections import Detail, Entry, Grid, Layout, Row, Section
from expert.studio.model.versions import Analysis
from expert.studio.page.widgets import cell, code, entry, folded, heading, icon_button
from expert.tools.mistakes import Mistake

Pick = Callable[[Firing | Miss], object]
Point = Callable[[Sequence[Firing], Sequence[Vote]], object]  # It gets none as the pointer leaves.
_MOST_UNFOLDED = 3
_MOST_LISTED = 200


class WhyTab:
    def __init__(self, on_pick: Pick, on_point: Point, on_close: Callable[[], object]) -> None:
        self._on_pick = on_pick
        self._on_point = on_point
        self._on_close = on_close

    def draw(
        self, analysis: Analysis, why_not: str | None, library: bool, mistake: Mistake | None
    ) -> ui.element | None:
        """Draw as much as is known so far. Return the answer to "why not", if there is one."""
        record = analysis.record
        answer = None
        explanation = analysis.explanations.get(why_not) or record.at_a_glance
        for warning in record.decision.warnings:
            ui.label(f"Warning: {warning}").classes("notice")
        detail = Detail(library=library, rivals=3)
        if mistake:
            firings = blamed_firings(record, mistake.main_rule, mistake.move, mistake.best)
            for culprit in Layout(detail, record.wording).entries(firings):
                heading("The review blames")
                self.entry(record, culprit)
        for section in explanation.sections(detail):
            if section.title:
                heading(section.title)
            if section.is_answer:
                with ui.row().classes("bar answer") as answer:
                    ui.label(section.sentences[0]).classes("verdict grow")
                    icon_button("close", "Close this question", self._on_close)
            else:
                for sentence in section.sentences:
                    ui.label(sentence).classes("reason")
            if section.grid:
                self._grid(record, section.grid)
            self._entries(explanation, record, section)
            if section.note:
                ui.label(section.note).classes("faint")
        return answer

    def update(self) -> None:
        """Follow a change that leaves the explanation as it is."""

    def _entries(self, explanation: Explanation, record: Record, section: Section) -> None:
        for each in section.entries[:_MOST_LISTED]:
            self.entry(record, each)
        _rest(len(section.entries))

    def _grid(self, record: Record, grid: Grid) -> None:
        with ui.element("div").classes("scorecard"), ui.element("table"):
            with ui.element("tr"):
                for move in grid.header:
                    cell("th", move)
            for name, *amounts in grid.rows:
                firings = record.firings_of(name)
                # After a search, a row holds the votes at the ends of the lines.
                searched = (stage.votes_by_row() for stage in record.stages if stage.lines)
                votes = [vote for each in searched for vote in each if vote.rule == name]
                with ui.element("tr").classes("" if firings or votes else "sum") as row:
                    if firings:
                        firing = next((f for f in firings if _is_about(f, record)), firings[0])
                        with ui.element("th"), entry(partial(self._on_pick, firing)):
                            ui.label(name)
                    else:
                        cell("th", name)
                    if firings or votes:
                        self._pointable(row, partial(list, () if votes else firings), votes)
                    for amount in amounts:
                        cell("td", amount)

    def entry(self, record: Record | None, each: Entry) -> None:
        """With the record that it is from, pointing at it shows all the firings of its rule."""
        source = each.source
        rows = each.rows[:1]
        more = each.rows[1:]
        element = entry(partial(self._on_pick, source)) if source else ui.element("div")
        with element.classes("entry " + ("fired" if rows else "missed" if source else "given")):
            with ui.element("div").classes("title"):
                ui.label(each.name).classes("rule")
                ui.label(each.location.rpartition("/")[2]).classes("faint")
            if isinstance(source, Miss):
                _code(each.text)
            elif each.text:
                ui.label(each.text)
            for row in rows:
                _effects(row)
            for note in each.notes:
                _code(note).classes("faint")
        if isinstance(source, Firing):
            self._pointable(element, partial(_of_its_rule, record, source))
        if len(each.rows) > _MOST_UNFOLDED:
            folded(f"and {len(more):,} more like it", partial(self._rows, more))
        else:
            self._rows(more)

    def _rows(self, rows: Sequence[Row]) -> None:
        for row in rows[:_MOST_LISTED]:
            with entry(partial(self._on_pick, row.firing)).classes("fired") as element:
                _effects(row)
            self._pointable(element, lambda row=row: [row.firing])  # type: ignore[misc]
        _rest(len(rows))

    def _pointable(
        self,
        element: ui.element,
        firings: Callable[[], Sequence[Firing]],
        votes: Sequence[Vote] = (),
    ) -> None:
        """The keyboard points too, with the focus. The usual votes are those of the firings."""

        def point() -> None:
            found = firings()
            self._on_point(found, votes or [vote for each in found for vote in each.votes])

        for event in ("mouseenter", "focusin"):
            element.on(event, point, [])
        for event in ("mouseleave", "focusout"):
            element.on(event, lambda: self._on_point((), ()), [])


def _is_about(firing: Firing, record: Record) -> bool:
    return any(vote.move in record.played for vote in firing.votes)


def _of_its_rule(record: Record | None, firing: Firing) -> list[Firing]:
    """A rule that only derives facts has no votes to show, so its one firing stands for it."""
    if not (record and firing.votes):
        return [firing]
    return [each for each in record.fired if (each.file, each.line) == (firing.file, firing.line)]


def _effects(row: Row) -> None:
    with ui.element("div").classes("firing"):
        number = code(str(row.firing.number)).classes("faint firing-number")
        number.props["title"] = f"firing {row.firing.number}"
        _code(f"{row.bindings} ⇒ {row.effects}".strip())
    for note in row.notes:
        _code(note).classes("faint")


def _rest(total: int) -> None:
    if total > _MOST_LISTED:
        ui.label(f"and {total - _MOST_LISTED:,} more").classes("faint")


def _code(text: str) -> ui.label:
    """A browser would break a line between ? and the variable's name."""
    return code(text.replace("?", "?\N{WORD JOINER}"))
