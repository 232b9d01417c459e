"""What every page has: a pane to pick a decision, its explanation, and the editor."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from importlib.resources import files
from typing import Generic, TypeVar

from nicegui import ui
from nicegui.events import GenericEventArguments

from expert.engine.outcome import Vote
from expert.explain.data import Firing, Miss
from expert.studio.model.editing_session import EditingSession
from expert.studio.page.editor import EditorPane, PickedRule
from expert.studio.page.facts_tab import FactsTab
from expert.studio.page.why_tab import WhyTab
from expert.studio.page.widgets import (
    Picker,
    Region,
    dismiss_reports,
    icon_button,
    pane,
    report,
    reveal,
    switch,
)
from expert.support.errors import ExpertError

STYLE = (files("expert.studio") / "static" / "style.css").read_text(encoding="utf-8")
_DISK_SECONDS = 1.0

Shown = TypeVar("Shown", bound=EditingSession)


class Page(ABC, Generic[Shown]):
    """Any change of the session calls `draw`, and each part sends only what differs."""

    more_tabs: tuple[str, ...] = ()

    def __init__(self, session: Shown) -> None:
        self._session = session
        self._picked: PickedRule | None = None
        self._pointed: Sequence[Firing] = ()
        self._pointed_votes: Sequence[Vote] = ()
        self._pointed_in: object = None
        self._reports_are_about: object = None
        self._why_tab: WhyTab | None = None
        self._reveals_answer = False
        ui.colors(primary="#2563a8")
        self._dark = ui.dark_mode(session.dark)
        self._header()
        with ui.element("main").classes("layout"):
            self._first_pane()
            tools_pane = pane("Explanation and tools")
            with pane("Editor"):
                self._editor = EditorPane(session)
            with tools_pane:
                self._tools_pane()
        client = self._client = ui.context.client
        client.on_connect(lambda: session.connect(self.draw))
        client.on_disconnect(lambda: session.disconnect(self.draw))
        client.on_delete(lambda: None if session.on_change else session.close())
        ui.timer(_DISK_SECONDS, session.look_at_disk)
        session.connect(self.draw)

    @abstractmethod
    def _source_of_decisions(self) -> None:
        """Build the header's part that names the game or the log."""

    @abstractmethod
    def _first_pane(self) -> None: ...

    @abstractmethod
    def _draw_own_parts(self) -> None: ...

    @abstractmethod
    def _subject(self) -> str:
        """Name the decision that is on show."""

    def _on_the_board(self) -> object:
        """What is pointed at or picked belongs to this."""
        return self._session.shown

    def _opened(self) -> object:
        """An error that floats over the page goes when this changes."""
        return self._session.document

    def _new_why_tab(self) -> WhyTab:
        return WhyTab(self._pick, self._point_at, lambda: self._session.ask(None))

    def _header(self) -> None:
        with ui.element("header").classes("top"):
            ui.label("expert studio").classes("brand").props("role=heading aria-level=1")
            self._source_of_decisions()
            self._file = Picker("File", self._choose_file)
            icon_button("contrast", "Light or dark", None).classes("theme").on(
                "click", self._set_dark, js_handler="() => emit(!Quasar.Dark.isActive)"
            )

    def _tools_pane(self) -> None:
        session = self._session
        with ui.tabs().props("dense no-caps narrow-indicator align=left") as tabs:
            for name in ("Why", "Facts", *self.more_tabs):
                ui.tab(name)
        with ui.tab_panels(tabs, value=session.tool, animated=False) as self._panels:
            with ui.tab_panel("Why"):
                self._why_subject = ui.label().classes("subject")
                self._above_why = Region("result")
                self._why = Region("result why")
                library = switch("Show library rules", self._show_library_rules)
                library.value = session.library_rules
            with ui.tab_panel("Facts"):
                self._facts_subject = ui.label().classes("subject")
                self._facts = FactsTab(self._pick, self._ask)
        self._panels.classes("panels").on_value_change(self._choose_tool)

    def draw(self) -> None:
        session = self._session
        shown = self._session.shown
        is_another = self._pointed_in != self._on_the_board()
        self._pointed_in = self._on_the_board()
        if is_another:
            self._picked = None
        if is_another or session.tool != "Why":
            self._pointed = self._pointed_votes = ()
        if self._reports_are_about != self._opened():
            self._reports_are_about = self._opened()
            dismiss_reports(self._client)
        self._file.show(session.files, session.document.id)
        self._draw_own_parts()
        self._editor.draw(self._picked)
        self._why_subject.text = self._facts_subject.text = self._subject()
        if session.tool == "Why":
            is_explained = shown is not None and session.why_not in shown.explanations
            key = shown, session.why_not, is_explained, session.library_rules, session.mistake
            self._why.show(key, self._build_why)
            if self._why_tab:
                self._why_tab.update()
        elif session.tool == "Facts":
            self._facts.draw(shown.record if shown else None)

    def _build_why(self) -> None:
        session = self._session
        self._why_tab = None
        if session.shown:
            tab = self._why_tab = self._new_why_tab()
            answer = tab.draw(
                session.shown, session.why_not, session.library_rules, session.mistake
            )
            if answer and self._reveals_answer:
                self._reveals_answer = False
                reveal(answer)

    def _ask(self, move: str) -> None:
        self._reveals_answer = True
        self._why.show(None, lambda: None)  # The same question is answered, and shown, again.
        self._session.ask(move)
        self._panels.value = "Why"

    def _pick(self, rule: Firing | Miss) -> None:
        if shown := self._session.shown:
            self._picked = PickedRule(shown, rule)
            self.draw()
            self._reveal(self._picked)

    def _reveal(self, picked: PickedRule) -> None:
        self._editor.reveal(picked)

    def _point_at(self, firings: Sequence[Firing], votes: Sequence[Vote]) -> None:
        self._pointed = firings
        self._pointed_votes = votes
        self._draw_own_parts()

    def _choose_file(self, choice: str) -> None:
        try:
            self._session.choose_file(choice)
        except ExpertError as error:
            self._file.undo_choice()
            report(error)

    def _choose_tool(self) -> None:
        self._session.tool = str(self._panels.value)
        self.draw()

    def _show_library_rules(self, on: bool) -> None:
        self._session.library_rules = on
        self._session.changed()

    def _set_dark(self, event: GenericEventArguments) -> None:
        self._session.dark = self._dark.value = bool(event.args)
