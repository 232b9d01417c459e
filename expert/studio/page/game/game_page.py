"""The page for our games, with the board and the tools."""

from functools import partial
from typing import Any

from nicegui import ui

from expert.explain.data import Firing
from expert.studio.model.game.game_session import GameSession
from expert.studio.page.editor import PickedRule
from expert.studio.page.game import narration
from expert.studio.page.game.learn_tab import LearnTab
from expert.studio.page.game.lines_why_tab import LinesWhyTab
from expert.studio.page.game.play_pane import PlayPane
from expert.studio.page.game.tool_tabs import MatchTab, ReviewTab, SuggestTab, ToolTab, VerifyTab
from expert.studio.page.page import Page
from expert.studio.page.why_tab import WhyTab
from expert.studio.page.widgets import Picker, button, entry, heading, pane, report, reveal
from expert.support.errors import ExpertError


class GamePage(Page[GameSession]):
    more_tabs = "Verify", "Review", "Suggest", "Match", "Learn"

    def _source_of_decisions(self) -> None:
        self._game = Picker("Game", self._choose_game)

    def _first_pane(self) -> None:
        with pane("Board"):
            self._play = PlayPane(self._session, self._ask)

    def _tools_pane(self) -> None:
        super()._tools_pane()
        session = self._session
        show_board = self._play.reveal
        self._tools: dict[str, ToolTab[Any] | LearnTab] = {}
        with self._panels:
            tabs: list[type[ToolTab[Any]]] = [VerifyTab, ReviewTab, SuggestTab, MatchTab]
            for name, tab in zip(self.more_tabs, tabs):
                with ui.tab_panel(name):
                    self._tools[name] = tab(session, self._editor, self._show_board)
            with ui.tab_panel("Learn"):
                self._tools["Learn"] = LearnTab(session, show_board)

    def _draw_own_parts(self) -> None:
        session = self._session
        self._game.show(session.games, session.table.spec)
        table = session.table
        self._play.draw(self._lit_squares(), self._pointed_votes)
        self._play.below_board.show((bool(table.foresight), self._picked), self._build_ways_on)
        turn = [ply.analysis for ply in table.turn]
        self._above_why.show((self._hides_reasons, turn, table.shown), self._build_above_why)
        if session.tool in self._tools:
            self._tools[session.tool].draw()

    def _subject(self) -> str:
        subject = narration.subject(self._session.table, self._session.rules.options)
        if self._hides_reasons:
            return "While you play, the other players' reasons are hidden."
        return subject or "Play a move, or turn Advice on, to see a decision here."

    @property
    def _hides_reasons(self) -> bool:
        table = self._session.table
        ply = table.history.explained
        return bool(ply and table.hides_reasons_for(ply) and not table.shows_advice)

    def _build_above_why(self) -> None:
        table = self._session.table
        if self._hides_reasons:
            button("Show their reasons", self._play.inspect, "outline")
        elif table.turn[1:]:
            with ui.element("div").classes("turn-moves"):
                heading("The whole turn")
                for ply in table.turn:
                    with entry(partial(table.explain, ply)) as item:
                        ui.label(narration.part_of_turn(table, ply))
                    if ply is table.shown_ply:
                        item.props("aria-current=step")

    def _build_ways_on(self) -> None:
        """On a phone the editor and the Why tab are far below the board."""
        table = self._session.table
        if table.foresight:
            button("Back to the game", partial(table.foresee, None), "outline").props("dense")
        if picked := self._picked:
            show = partial(self._editor.reveal, picked)
            button(f"Show {picked.rule.rule}", show, "flat").classes("phone-only")
        if picked or table.foresight:
            button("Back to Why", partial(reveal, self._why_subject), "flat").classes("phone-only")

    def _on_the_board(self) -> object:
        return self._session.shown, self._session.table.foresight

    def _opened(self) -> object:
        return self._session.document, self._session.table.game

    def _new_why_tab(self) -> WhyTab:
        table = self._session.table
        return LinesWhyTab(table, self._pick, self._point_at, self._play.reveal_on_a_phone)

    def _reveal(self, picked: PickedRule) -> None:
        """A phone can show only the editor or the board, and the squares come first."""
        is_on_the_board = bool(self._lit_squares() or self._pointed_votes)
        self._editor.reveal(picked, not_on_a_phone=is_on_the_board)
        if is_on_the_board:
            self._play.reveal_on_a_phone()

    def _show_board(self, tab: str | None) -> None:
        self._play.reveal()
        if tab:
            self._panels.value = tab

    def _lit_squares(self) -> set[str]:
        game = self._session.table.game
        shown = self._session.shown
        if self._pointed and shown:  # Of a rule's firings, those for the played move come first.
            ahead = self._session.table.foresight
            played = [ahead.last[1]] if ahead else shown.record.played
            for_played = [f for f in self._pointed if any(vote.move in played for vote in f.votes)]
            return game.for_rules.squares_named_in(
                [fact for f in for_played or self._pointed for fact in f.matched]
            )
        if not self._picked:
            return set()
        rule = self._picked.rule
        return game.for_rules.squares_named_in(
            rule.matched if isinstance(rule, Firing) else rule.nearest_facts[:1]
        )

    async def _choose_game(self, spec: str) -> None:
        try:
            await self._session.choose_game(spec)
        except ExpertError as error:
            self._game.undo_choice()
            report(error)
