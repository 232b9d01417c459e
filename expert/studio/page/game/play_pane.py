"""The pane with the board, what just happened on it, and the controls of the game."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial
from typing import Any

from nicegui import ui
from nicegui.events import GenericEventArguments

from expert.engine.outcome import Vote
from expert.studio.model.game.game_session import GameSession
from expert.studio.model.game.table import NOBODY, Table
from expert.studio.page.game import narration
from expert.studio.page.game.board import Board, Scene
from expert.studio.page.game.override_fields import OverrideFields
from expert.studio.page.widgets import (
    Picker,
    Region,
    ask,
    button,
    entry,
    error_box,
    icon_button,
    reveal,
    switch,
)
from expert.support.text import count

_INSPECT = "Inspect"
_PLAY = "Play"
_NEW_GAME = "Start a new game"
_SWITCH = "Switch anyway"
_MOST_NUMBERS = 49
# Only the list scrolls. On a phone, the page must stay with the board.
_FOLLOW = """requestAnimationFrame(() => {{
  const item = getHtmlElement({});
  item?.parentNode.scrollTo(0, item.offsetTop - item.parentNode.clientHeight / 2);
}})"""


class PlayPane:
    def __init__(self, session: GameSession, on_ask: Callable[[str], None]) -> None:
        self._session = session
        self._on_ask = on_ask
        with ui.element("div").classes("summary").props("role=status") as self._summary:
            self._last = ui.label().classes("last-move")
            self._turn = ui.label().classes("turn")
        self._error = Region().props("role=alert")
        self._board = Board().on("pick", self._picked).on("refuse", self._refused)
        self._caption = ui.label().classes("faint caption").props("role=status")
        self._refusal: tuple[object, str] = None, ""  # With the situation that it is about.
        self.below_board = Region("below-board")
        with ui.row().classes("bar"):
            self._mode = ui.toggle(
                [_PLAY, _INSPECT], value=_PLAY if self._table.playing else _INSPECT
            )
            self._mode.props("unelevated no-caps dense padding='4px 10px'")
            self._mode.on_value_change(self._choose_mode)
            ui.space()
            self._back = icon_button("chevron_left", "Step back", lambda: self._table.step(-1))
            self._forward = icon_button(
                "chevron_right", "Step forward", lambda: self._table.step(1)
            )
        with ui.row().classes("bar wrap"):
            self._advise = switch(
                "Advice", lambda on: self._table.set_mode(self._table.playing, on)
            )
            self._numbers = switch("Numbers", self._show_numbers)
            with ui.row().classes("together"):
                button("Let it move", lambda: self._table.let_it_move(), "outline").props("dense")
                button("New game", lambda: self._table.new_game(), "outline").props("dense")
        self._moves = Region("move-list").props("role=group aria-label=Moves")
        self._lines = Region("other-lines")
        self._below_moves = ui.element("div").props("role=status")
        self._advice = ui.label().classes("advice")
        with ui.row().classes("bar"):
            self._opponent = Picker("Opponent", self._choose_opponent, typed=True)
            self._side = Picker("You play", self._choose_side).classes("narrow")
        self._overrides = OverrideFields(session)
        self._position = ui.input("Position").props("dense outlined").classes("mono")
        self._position.on("keydown.enter", self._enter_position)
        self._shown_position = ""

    @property
    def _table(self) -> Table:
        return self._session.table

    def reveal(self) -> None:
        reveal(self._board)
        reveal(self._summary)

    def reveal_on_a_phone(self) -> None:
        reveal(self.below_board, only_on_a_phone=True)
        reveal(self._board, only_on_a_phone=True)

    async def inspect(self) -> None:
        """Stop playing. If that would show a secret, the user is asked first."""
        table = self._table
        if table.must_ask:
            self._mode.value = _PLAY
            warning = "Inspecting shows what the other players see, and so it shows your cards."
            if not await ask(warning, "Inspect anyway"):
                return
        table.set_mode(False, table.wants_advice)

    def draw(self, lit: Collection[str], votes: Sequence[Vote]) -> None:
        session = self._session
        table = self._table
        game = table.game
        history = table.history
        options = session.rules.options
        ahead = table.foresight
        self._last.text = narration.foreseen(ahead) if ahead else narration.last_move(table)
        self._turn.text = narration.place_in_line(ahead) if ahead else narration.turn(table)
        # In a game the last move comes first, and advice must not push the controls about.
        place = self._below_moves if history.last else self._summary
        if self._advice not in place.default_slot.children:
            self._advice.move(place)
        self._advice.text = "" if ahead else narration.advice(table, options)
        self._draw_caption()
        error = table.error
        if table.game_error:
            error = (
                f"The game's file does not load, so this is its old version:\n{table.game_error}"
            )
        self._error.show(error, lambda: error_box(error))
        self._draw_board(lit, votes)
        view = history, table.playing, table.user_side, history.revision
        self._moves.show((view, history.cursor), self._build_moves)
        self._lines.show(view, self._build_lines)
        self._back.enabled = bool(ahead) or history.cursor > 0
        self._forward.enabled = (
            not ahead.is_at_end if ahead else history.cursor < len(history.plies)
        )
        self._mode.value = _PLAY if table.playing else _INSPECT
        self._advise.value = table.wants_advice or table.needs_advice
        self._advise.enabled = not table.needs_advice
        self._opponent.show(session.opponents, table.opponent)
        self._side.show(game.players, game.players[table.user_side])
        self._overrides.draw()
        position = "" if table.keeps_secrets else game.format(history.state)
        if self._shown_position != position:
            self._shown_position = self._position.value = position

    def _draw_caption(self) -> None:
        table = self._table
        situation, refusal = self._refusal
        if situation != self._situation():
            self._refusal = None, ""
            refusal = ""
        subject = narration.subject(table, self._session.rules.options)
        if ahead := table.foresight:
            subject = narration.votes_at_the_end(ahead) if ahead.end else "An expected line"
        self._caption.text = refusal or subject
        self._caption.classes(replace=f"faint caption {'refusal' if refusal else ''}")

    def _draw_board(self, lit: Collection[str], votes: Sequence[Vote]) -> None:
        table = self._table
        numbers = self._session.numbers
        game = table.game
        history = table.history
        record = table.shown.record if table.shown else None
        if numbers is None:
            numbers = (
                len(game.moves(history.start if game.has_chance else game.start())) <= _MOST_NUMBERS
            )
        self._numbers.value = numbers
        ahead = table.foresight
        self._board.classes(replace="foreseen" if ahead else "")
        if ahead:
            scene = Scene(ahead.state, ahead.end, numbers, last=ahead.last, lit=lit, votes=votes)
            self._board.show(game, scene._replace(turn=self._turn_id()))
            return
        turn = table.turn if table.gives_pieces else ()
        others = [ply.analysis for ply in turn if ply is not table.shown_ply]
        if table.playing:
            click_state = history.state if table.may_move else None
        else:
            click_state = record.state if record else None
        before = next(((ply.before, ply.move) for ply in history.last_turn), None)
        scene = Scene(
            state=history.state,
            record=record,
            numbers=numbers,
            click_state=click_state,
            last=before,
            lit=lit,
            turn=self._turn_id(),
            viewer=table.viewer,
            votes=votes,
            rest_of_turn=[each.record for each in others if each],
            is_playing=table.playing,
        )
        self._board.show(game, scene)

    def _build_moves(self) -> None:
        table = self._table
        history = self._table.history
        self._chance(history.dealt)
        for number, ply in enumerate(history.plies, 1):
            with ui.element("button").on("click", partial(table.go_to, number)) as item:
                ui.label(f"{number}. {narration.listed_move(table, ply)}")
            self._chance(ply.dealt)
            if number == history.cursor:
                item.props("aria-current=step")
                item.client.run_javascript(_FOLLOW.format(item.id))

    def _chance(self, dealt: Sequence[tuple[Any, str]]) -> None:
        if phrase := narration.chance(self._table, dealt):
            ui.label(phrase).classes("chance")

    def _build_lines(self) -> None:
        table = self._table
        for line in table.history.other_lines:
            shared = table.history.shared_with(line)
            first = f"{shared + 1}. {narration.listed_move(table, line[shared])}"
            with entry(partial(table.follow, line)):
                ui.label(f"Back to the line with {first}, of {count(len(line), 'move')}")

    def _turn_id(self) -> str:
        history = self._table.history
        return f"{id(history)} {history.revision} {history.cursor}"

    def _situation(self) -> object:
        table = self._table
        return self._turn_id(), table.playing, table.may_move, table.foresight, table.why_not

    def _refused(self, event: GenericEventArguments) -> None:
        name = event.args["name"]
        if event.args["turn"] == self._turn_id():
            text = narration.refusal(self._table, name, event.args["held"]) if name else ""
            self._refusal = self._situation(), text
            self._draw_caption()

    def _picked(self, event: GenericEventArguments) -> None:
        if event.args["turn"] != self._turn_id():
            return
        if self._table.playing:
            self._table.play(event.args["move"])
            reveal(self._summary)
        else:
            self._on_ask(event.args["move"])

    def _enter_position(self) -> None:
        self._table.set_position(self._position.value or "")
        if self._table.keeps_secrets and not self._table.error:
            self._position.value = ""  # What was typed holds the player's own cards.

    def _choose_mode(self) -> Awaitable[None] | None:
        table = self._table
        wants_to_play = self._mode.value == _PLAY
        if table.keeps_secrets and not wants_to_play:
            return self.inspect()
        if wants_to_play != table.playing:
            table.set_mode(wants_to_play, table.wants_advice)
        return None

    async def _choose_side(self, name: str) -> None:
        table = self._table
        side = table.game.players.index(name)
        answer: str | None = _SWITCH
        if table.must_ask and table.opponent != NOBODY:
            self._side.undo_choice()
            warning = f"Switching shows what {name} sees in this game, and so it shows your cards."
            answer = await ask(warning, _NEW_GAME, _SWITCH)
        if answer == _SWITCH:
            table.choose_side(side)
        elif answer == _NEW_GAME:
            table.new_game(side)

    async def _choose_opponent(self, name: str) -> None:
        table = self._table
        if name == NOBODY and table.game.has_hidden_information:  # It lasts beyond this game.
            self._opponent.undo_choice()
            warning = "With no opponent you see what each seat sees, and so it shows your cards."
            if not await ask(warning, "Play every seat"):
                return
        table.choose_opponent(name)

    def _show_numbers(self, on: bool) -> None:
        self._session.numbers = on
        self._table.analyse()
