"""The page for the log of a Bridge."""

from nicegui import ui

from expert.lab.changes import ChangedDecision
from expert.studio.model.log.session import LogSession
from expert.studio.page.decisions import DecisionsPane, edit_name
from expert.studio.page.page import Page
from expert.studio.page.widgets import Picker, Region, error_box, pane, switch
from expert.support.text import shortened


class LogPage(Page[LogSession]):
    def _source_of_decisions(self) -> None:
        ui.label(self._session.log.name).classes("subject")

    def _first_pane(self) -> None:
        with pane("Decisions"):
            self._decisions = DecisionsPane(self._session)

    def _tools_pane(self) -> None:
        self._summary = Region("outcomes")
        with ui.row().classes("bar"):
            self._why_not = Picker("Why not", self._ask, typed=True)
            self._edited = switch("Explain the edit", self._session.replay.show_edited)
        super()._tools_pane()

    def _draw_own_parts(self) -> None:
        replay = self._session.replay
        self._decisions.draw()
        errors = replay.error, replay.edit_error, replay.question_error
        key = replay.number, replay.logged, replay.edited, errors, edit_name(self._session)
        self._summary.show(key, self._build_summary)
        self._why_not.show(self._moves(), replay.why_not)
        self._edited.value = replay.wants_edited
        self._edited.visible = bool(replay.edited or replay.edit_error)

    def _subject(self) -> str:
        replay = self._session.replay
        if replay.shows_edited:
            return f"Decision {replay.number} with the edit. This is not what happened."
        return f"Decision {replay.number}, as it was decided"

    def _moves(self) -> list[str]:
        """Where the host gave no legal moves, these are the ones that the rules named."""
        shown, asked = self._session.shown, self._session.why_not
        trace = shown.record.traces[0] if shown else None
        moves = (trace.outcome.turn.moves or trace.outcome.chosen) if trace else ()
        return list(dict.fromkeys([*moves, *filter(None, [asked])]))

    def _build_summary(self) -> None:
        replay, name = self._session.replay, edit_name(self._session)
        outcome = shortened(self._session.log.outcome(replay.number), 200)
        is_repeated = replay.logged and set(replay.logged.record.played) == set(replay.played)
        summary = replay.logged.record.summary if replay.logged and is_repeated else outcome
        ui.label(f"Decision {replay.number}: {summary}").classes("last-move")
        if replay.logged and not is_repeated:
            ui.label("A replay gives another move, so Why is about the replay.").classes("notice")
        error_box(replay.error)
        if replay.edited:
            record = replay.edited.record
            verb = "would do the same" if set(record.played) == set(replay.played) else "differ"
            text, trace = f"{name} {verb}. {record.summary}", record.traces[0]
            if verb == "differ" and trace and trace.outcome.turn.units is not None:
                change = ChangedDecision.between(replay.number, replay.played, record.played)
                text = f"{name} differ: {shortened(change.difference, 300)}."
            ui.label(text).classes("notice with-edit")
        elif replay.edit_error:
            ui.label(f"{name} would fail here.").classes("notice with-edit")
            error_box(replay.edit_error)
        error_box(replay.question_error)
