"""The page: the board, the explanation and tools beside it, and the editor."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from nicegui import run, ui

from expert.bridge.explain.data import Firing, Miss
from expert.play.advisors import advisors
from expert.play.loading import rule_bases
from expert.studio.board import Board
from expert.studio.editor import Editor
from expert.studio.learning import LearnTab
from expert.studio.session import NOBODY, PUPIL, THESE_RULES, Session
from expert.studio.tools import match_tab, suggest_tab, verify_tab
from expert.studio.why import draw_explanation
from expert.studio.widgets import button, icon_button, pane
from expert.support.errors import ExpertError

_ASK, _PLAY = "Click asks why not", "Click plays"
_FIELD = "dense outlined options-dense"


class Page:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._picked: Firing | Miss | None = None
        self._question: object = None
        self._focus = ""
        self._drawing = False
        ui.add_css(Path(__file__).with_name("style.css").read_text(encoding="utf-8"))
        ui.colors(primary="#2563a8")
        self._dark = ui.dark_mode(None)
        self._header()
        with ui.element("main").classes("layout"):
            with pane("Board"):
                self._board_pane()
            tools_pane = pane("Explanation and tools")
            with pane("Editor"):
                self._editor = Editor(session, self.act)
            with tools_pane:
                self._tools_pane()
        ui.timer(0, self._follow_system_theme, once=True)
        self.draw()

    def _header(self) -> None:
        session = self.session
        with ui.element("header").classes("top"):
            ui.label("expert studio").classes("brand").props("role=heading aria-level=1")
            self._game = self._select("Game", session.choose_game)
            self._file = self._select("Rules", lambda name: session.open(Path(name)))
            ui.space()
            icon_button("contrast", "Light or dark", lambda: self._set_dark(not self._dark.value))

    def _board_pane(self) -> None:
        session, act = self.session, self.act
        self._summary = ui.label().classes("summary").props("role=status")
        self._board = ui.element("div").classes("table")
        with ui.row().classes("bar"):
            self._mode = ui.toggle([_ASK, _PLAY], value=_ASK)
            self._mode.props("unelevated no-caps dense padding='4px 10px'")
            ui.space()
            icon_button("chevron_left", "Step back", partial(act, session.step, -1))
            icon_button("chevron_right", "Step forward", partial(act, session.step, 1))
        with ui.row().classes("bar"):
            self._opponent = self._select("Opponent", session.choose_opponent, typed=True)
            button("Let it move", partial(act, session.play, None), "outline")
        with ui.row().classes("bar"):
            self._position = ui.input("Position").props("dense outlined").classes("grow w-0 mono")
            self._position.on(
                "keydown.enter", lambda: act(session.set_position, self._position.value)
            )
            button("New game", partial(act, session.set_position, "start"), "outline")

    def _tools_pane(self) -> None:
        session = self.session
        with ui.tabs().props("dense no-caps narrow-indicator align=left") as tabs:
            for name in ("Why", "Verify", "Suggest", "Match", "Learn"):
                ui.tab(name)
        with ui.tab_panels(tabs, value="Why", animated=False).classes("panels"):
            with ui.tab_panel("Why"):
                self._why = ui.element("div").classes("result")
                self._everything = ui.switch("Show library rules", on_change=self.draw).props(
                    "dense"
                )
            with ui.tab_panel("Verify"):
                verify = verify_tab(session, self.act)
            with ui.tab_panel("Suggest"):
                suggest = suggest_tab(session, self.act, self._editor.append)
            with ui.tab_panel("Match"):
                match = match_tab(session)
            with ui.tab_panel("Learn"):
                self._learn = LearnTab(session, self._challenge)
        self._jobs = verify, suggest, match, self._learn.job
        self._jobs_are_about = session.game, session.document.path

    def _select(self, label: str, choose: Callable[[str], None], typed: bool = False) -> ui.select:
        def changed(event: Any) -> object:
            return None if self._drawing or not event.value else self.act(choose, event.value)

        mode: Any = "add-unique" if typed else None
        select = ui.select([], label=label, on_change=changed, new_value_mode=mode)
        return select.props(_FIELD).classes("choice")

    async def _follow_system_theme(self) -> None:
        question = "matchMedia('(prefers-color-scheme: dark)').matches"
        self._set_dark(await ui.run_javascript(question, timeout=10))

    def _set_dark(self, dark: bool) -> None:
        self._dark.value = dark
        self._editor.code.theme = "githubDark" if dark else "githubLight"

    async def _challenge(self) -> None:
        self._mode.value = _PLAY
        await self.act(self.session.choose_opponent, PUPIL)
        await self.act(self.session.set_position, "start")

    async def act(self, action: Callable[..., object], *arguments: object) -> None:
        try:
            await run.io_bound(action, *arguments)
        except ExpertError as error:
            with self._board:
                ui.notify(str(error), type="negative", multi_line=True)
        self._picked = None
        if not self._board.is_deleted:
            self.draw()

    async def _clicked(self, name: str, move: str) -> None:
        self._focus = name
        await self.act(
            self.session.play if self._mode.value == _PLAY else self.session.explain, move
        )

    def _pick(self, entry: Firing | Miss) -> None:
        self._picked = entry
        self._draw_board()
        self._editor.draw(entry)

    def draw(self) -> None:
        session, game, told = self.session, self.session.game, self.session.explanation
        self._drawing = True
        self._game.set_options(session.games, value=session.game_words)
        files = {str(path): name for path, name in session.files().items()}
        self._file.set_options(files, value=str(session.document.path))
        opponents = [THESE_RULES, NOBODY, PUPIL, *rule_bases(game), *advisors(), session.opponent]
        self._opponent.set_options(list(dict.fromkeys(opponents)), value=session.opponent)
        self._drawing = False
        self._position.value = game.format(session.state)
        if game.moves(session.state):
            side = game.players[game.to_move(session.state)]
            self._summary.text = f"{side} to move. {told.summary if told else ''}"
        else:
            self._summary.text = f"Game over: {game.result(session.state)}."
        self._draw_board()
        self._draw_why()
        self._editor.draw()
        self._learn.draw()
        if self._jobs_are_about != (about := (game, session.document.path)):
            self._jobs_are_about = about
            for job in self._jobs:
                job.discard()

    def _draw_why(self) -> None:
        told, back = self.session.explanation, partial(self.act, self.session.explain)
        with self._why.clear():
            if told:
                draw_explanation(told, bool(self._everything.value), self._pick, back)
        # A new question is read from the top. After an edit, the list keeps its place.
        question = told and (told.position, told.why_not and told.why_not.move)
        if question != self._question:
            self._question = question
            panel = f"getHtmlElement({self._why.id})?.closest('.q-panel')"
            self._why.client.run_javascript(f"{panel}?.scrollTo(0, 0)")

    def _draw_board(self) -> None:
        session, game, picked = self.session, self.session.game, self._picked
        lit: set[str] = set()
        if picked:
            lit = game.squares_named_in(
                picked.facts if isinstance(picked, Firing) else picked.nearest[:1]
            )
        with self._board.clear():
            board = Board(game, session.state, session.explanation, lit, self._clicked)
        if self._focus:  # The square was drawn anew, and a keyboard must not lose its place.
            if square := board.buttons.get(self._focus) or next(iter(board.buttons.values()), None):
                script = f"setTimeout(() => getHtmlElement({square.id})?.focus(), 50)"
                square.client.run_javascript(script)
            self._focus = ""
