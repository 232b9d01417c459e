"""The page for the log of a Bridge: its decisions, their filters, and what an edit changes."""

from collections.abc import Sequence
from functools import partial

from nicegui import ui

from expert.explain.record import has_moves
from expert.log.reader import ChangedDecision
from expert.studio.model.log_session import PAGE, LogSession
from expert.studio.page.page import Page
from expert.studio.page.widgets import (
    Picker,
    Region,
    code,
    entry,
    error_box,
    icon_button,
    pane,
    reveal,
    switch,
)
from expert.support.text import count, on_one_line, shortened

_MOST_LETTERS = 120
_MOST_WARNINGS = 3
_ALL_UNITS = "all units"


class DecisionsPane:
    def __init__(self, session: LogSession) -> None:
        self._session = session
        self._list = session.decisions
        self._rows: dict[int, ui.element] = {}
        self._texts: dict[int, Region] = {}
        self._current: ui.element | None = None
        for warning in session.log.warnings[:_MOST_WARNINGS]:
            ui.label(warning).classes("notice")
        with ui.row().classes("bar"):
            number = ui.input("Number").props("dense outlined inputmode=numeric")
            number.classes("choice narrow").on(
                "keydown.enter",
                lambda e: self._jump(e.args),
                js_handler="e => emit(e.target.value)",
            )
            text = ui.input("Move, or (fact)", value=self._list.text).classes("grow mono")
            text.props("dense outlined clearable debounce=300")
            text.on_value_change(lambda: self._list.filter(text.value or ""))
        self._number = number
        with ui.row().classes("bar"):
            self._changes = ui.label().classes("grow changes").props("role=status")
            switch("Only changed", self._list.show_only_changed).value = self._list.only_changed
        self._errors = Region("faults").props("role=alert")
        self._remark = ui.label().classes("notice remark")
        self._page = Region("decisions")
        with ui.row().classes("bar"):
            self._back = icon_button("chevron_left", "Earlier", lambda: self._list.turn_page(-1))
            self._range = ui.label().classes("grow caption faint")
            self._on = icon_button("chevron_right", "Later", lambda: self._list.turn_page(1))

    def draw(self) -> None:
        decisions = self._list
        numbers = decisions.numbers
        start = decisions.start
        page = list(numbers[start : start + PAGE])
        changes = decisions.changes.result or {}
        decisions.replay([*page, self._session.replay.number])
        self._page.show(page, partial(self._build, page))
        for number, text in self._texts.items():
            shown = decisions.outcome(number), changes.get(number)
            text.show(shown, partial(_build_text, *shown))
        self._mark(self._rows.get(self._session.replay.number))
        self._changes.text = self._changes_in_words()
        error = decisions.search.error or decisions.changes.error or decisions.replaying.error
        self._errors.show(error, lambda: error_box(error))
        remark = decisions.search.result.remark if decisions.search.result else ""
        self._remark.text = remark
        self._remark.visible = bool(remark)
        self._back.enabled = start > 0
        self._on.enabled = start + PAGE < len(numbers)
        if page:
            self._range.text = f"{start + 1:,} to {start + len(page):,} of {len(numbers):,}"
        else:
            is_busy = decisions.search.running or decisions.changes.running
            self._range.text = "Searching…" if is_busy else "No decision matches."

    def _build(self, page: Sequence[int]) -> None:
        """A row stays when its text changes, so that a click on it is not lost."""
        self._rows = {}
        self._texts = {}
        self._current = None
        for number in page:
            with entry(partial(self._session.pick, number)) as self._rows[number]:
                code(str(number)).classes("number")
                self._texts[number] = Region()

    def _mark(self, row: ui.element | None) -> None:
        if row is not self._current:
            if self._current:
                self._current.props(remove="aria-current")
            self._current = row.props("aria-current=true") if row else None

    def _changes_in_words(self) -> str:
        job = self._list.changes
        total = count(len(self._session.log), "decision")
        if job.running:
            return f"Replaying {total} with the editor's rules… {job.share:.0%}"
        if job.result is None:
            return f"The log has {total}."
        return f"{edit_name(self._session)} change {len(job.result):,} of {total}."

    def _jump(self, text: str) -> None:
        digits = text.strip().replace(",", "")[:20]
        last = len(self._session.log)
        if not (digits.isdecimal() and 1 <= int(digits) <= last):
            self._number.error = f"1 to {last:,}"
            return
        self._number.error = None
        self._session.pick(int(digits))
        if self._current:
            reveal(self._current)


def edit_name(session: LogSession) -> str:
    return "The last rules that worked" if session.checker.failed else "The editor's rules"


def _build_text(outcome: str, change: ChangedDecision | None) -> None:
    code(_short(outcome))
    if change:
        code(f"edited: {_short(change.difference)}").classes("changed")


def _short(text: str) -> str:
    return shortened(on_one_line(text), _MOST_LETTERS)


class LogPage(Page[LogSession]):
    def _source_of_decisions(self) -> None:
        ui.label(self._session.log.name).classes("subject")

    def _first_pane(self) -> None:
        with pane("Decisions"):
            self._decisions = DecisionsPane(self._session)

    def _tools_pane(self) -> None:
        self._summary = Region("outcomes")
        with ui.row().classes("bar"):
            self._unit = Picker("Unit", self._choose_unit, typed=True)
            self._why_not = Picker("Why not", self._ask, typed=True)
            self._edited = switch("Explain the edit", self._session.replay.show_edited)
        super()._tools_pane()

    def _draw_own_parts(self) -> None:
        replay = self._session.replay
        self._decisions.draw()
        errors = replay.error, replay.edit_error, replay.question_error
        outcome = self._session.decisions.outcome(replay.number)
        key = replay.number, replay.logged, replay.edited, errors, outcome, edit_name(self._session)
        self._summary.show(key, self._build_summary)
        self._why_not.show(self._moves(), replay.why_not)
        units = replay.whole.record.units if replay.whole else None
        names = [_ALL_UNITS, *(units.names.values() if units else ()), replay.unit or _ALL_UNITS]
        self._unit.show(list(dict.fromkeys(names)), replay.unit or _ALL_UNITS)
        self._unit.visible = bool(units)
        self._edited.value = replay.wants_edited
        self._edited.visible = bool(replay.edited or replay.edit_error)

    def _choose_unit(self, name: str) -> None:
        self._session.replay.follow_unit(None if name == _ALL_UNITS else name)

    def _subject(self) -> str:
        replay = self._session.replay
        subject = f"Decision {replay.number}"
        record = replay.shown.record if replay.shown else None
        if record and record.units and replay.unit:
            has_it = record.unit is not None
            subject += f" for {record.unit_name}" if has_it else f", which has no {replay.unit}"
        if replay.shows_edited:
            return f"{subject} with the edit. This is not what happened."
        return f"{subject}, as it was decided"

    def _moves(self) -> list[str]:
        """Where the host gave no legal moves, these are the ones that the rules named."""
        shown = self._session.shown
        asked = self._session.why_not
        trace = shown.record.traces[0] if shown else None
        moves = (trace.outcome.turn.moves or trace.outcome.chosen) if trace else ()
        moves = shown.record.own_moves(moves) if shown else ()
        return list(dict.fromkeys([*moves, *filter(None, [asked])]))

    def _build_summary(self) -> None:
        replay = self._session.replay
        name = edit_name(self._session)
        outcome = shortened(self._session.decisions.outcome(replay.number), 200)
        is_repeated = replay.logged and set(replay.logged.record.played) == set(replay.played)
        summary = outcome
        if replay.logged and is_repeated:
            record = replay.logged.record
            summary = record.brief() if record.units else record.summary
        ui.label(f"Decision {replay.number}: {summary}").classes("last-move")
        if replay.logged and not is_repeated:
            ui.label("A replay gives another move, so Why is about the replay.").classes("notice")
        error_box(replay.error)
        if replay.edited:
            record = replay.edited.record
            change = replay.change
            text = f"{name} {'differ' if change else 'would do the same'}. {record.summary}"
            trace = record.traces[0]
            if change and trace and (trace.outcome.turn.units is not None or not has_moves(trace)):
                text = f"{name} differ: {shortened(change.difference, 300)}."
            ui.label(text).classes("notice with-edit")
        elif replay.edit_error:
            ui.label(f"{name} would fail here.").classes("notice with-edit")
            error_box(replay.edit_error)
        error_box(replay.question_error)
