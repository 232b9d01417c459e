"""The pane with the board, what just happened on it, and the controls of the game."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from nicegui import ui
from nicegui.events import GenericEventArguments

from expert.bridge.outcome import Vote
from expert.games.names import move_name
from expert.studio.model.game.session import Session
from expert.studio.model.game.table import Table
from expert.studio.page.game import narration
from expert.studio.page.game.board import Board, Scene
from expert.studio.page.widgets import (
    Picker,
    Region,
    button,
    error_box,
    icon_button,
    reveal,
    switch,
)

_ASK, _PLAY = "Click asks why not", "Click plays"
_MOST_NUMBERS = 49


class PlayPane:
    def __init__(self, session: Session, on_ask: Callable[[str], None]) -> None:
        self._session = session
        self._on_ask = on_ask
        with ui.element("div").classes("summary").props("role=status") as self._summary:
            self._last = ui.label().classes("last-move")
            self._turn = ui.label().classes("turn")
        self._error = Region().props("role=alert")
        self._board = Board().on("pick", self._picked)
        self._caption = ui.label().classes("faint caption")
        with ui.row().classes("bar"):
            self._mode = ui.toggle([_ASK, _PLAY], value=_PLAY if self._table.playing else _ASK)
            self._mode.props("unelevated no-caps dense padding='4px 10px'")
            self._mode.on_value_change(self._choose_mode)
            ui.space()
            self._back = icon_button("chevron_left", "Step back", lambda: self._step(-1))
            self._forward = icon_button("chevron_right", "Step forward", lambda: self._step(1))
        with ui.row().classes("bar wrap"):
            self._advise = switch(
                "Advice", lambda on: self._table.set_mode(self._table.playing, on)
            )
            self._numbers = switch("Numbers", self._show_numbers)
            with ui.row().classes("together"):
                button("Let it move", lambda: self._table.let_it_move(), "outline").props("dense")
                button("New game", lambda: self._table.new_game(), "outline").props("dense")
        self._moves = Region("move-list").props("role=group aria-label=Moves")
        self._below_moves = ui.element("div").props("role=status")
        self._advice = ui.label().classes("advice")
        with ui.row().classes("bar"):
            self._opponent = Picker(
                "Opponent", lambda n: self._table.choose_opponent(n), typed=True
            )
            self._side = Picker("You play", self._choose_side).classes("narrow")
        self._position = ui.input("Position").props("dense outlined").classes("mono")
        self._position.on(
            "keydown.enter", lambda: self._table.set_position(self._position.value or "")
        )
        self._shown_position = ""

    @property
    def _table(self) -> Table:
        return self._session.table

    def reveal(self) -> None:
        reveal(self._board)
        reveal(self._summary)

    def draw(self, lit: Collection[str], votes: Sequence[Vote]) -> None:
        session, table = self._session, self._table
        game, history, options = table.game, table.history, session.rules.options
        self._last.text = narration.last_move(table)
        self._turn.text = narration.turn(table)
        # In a game the last move comes first, and advice must not push the controls about.
        place = self._below_moves if history.last else self._summary
        if self._advice not in place.default_slot.children:
            self._advice.move(place)
        self._advice.text = narration.advice(table, options)
        self._caption.text = narration.subject(table, options)
        self._error.show(table.error, lambda: error_box(table.error))
        self._draw_board(lit, votes)
        self._moves.show(
            (history, history.cursor, len(history.plies), table.playing), self._build_moves
        )
        self._back.enabled = history.cursor > 0
        self._forward.enabled = history.cursor < len(history.plies)
        self._mode.value = _PLAY if table.playing else _ASK
        self._advise.value = table.wants_advice or table.needs_advice
        self._advise.enabled = not table.needs_advice
        self._opponent.show(session.opponents, table.opponent)
        self._side.show(game.players, game.players[table.user_side])
        if self._shown_position != (position := game.format(history.state)):
            self._shown_position = self._position.value = position

    def _draw_board(self, lit: Collection[str], votes: Sequence[Vote]) -> None:
        table, numbers = self._table, self._session.numbers
        game, history = table.game, table.history
        record = table.shown.record if table.shown else None
        if table.playing and game.has_hidden_information and not table.shows_advice:
            record = None  # The priorities of another seat's moves would show its hand.
        if numbers is None:
            numbers = (
                len(game.moves(history.start if game.has_chance else game.start())) <= _MOST_NUMBERS
            )
        self._numbers.value = numbers
        if table.playing:
            click_state = None if table.is_waiting else history.state
        else:
            click_state = record.state if record else None
        before = (history.last.before, history.last.move) if history.last else None
        scene = Scene(
            history.state,
            record,
            numbers,
            click_state,
            before,
            lit,
            self._turn_id(),
            table.viewer,
            votes,
        )
        self._board.show(game, scene)

    def _build_moves(self) -> None:
        history = self._table.history
        for number, ply in enumerate(history.plies, 1):
            with ui.element("button").on("click", partial(self._table.go_to, number)) as item:
                name = move_name(self._table.game, ply.before, ply.move)
                ui.label(f"{number}. {ply.by} {'' if self._table.conceals(ply) else name}")
            if number == history.cursor:
                item.props("aria-current=step")

    def _turn_id(self) -> str:
        history = self._table.history
        return f"{id(history)} {history.cursor}"

    def _picked(self, event: GenericEventArguments) -> None:
        if event.args["turn"] != self._turn_id():
            return
        if self._table.playing:
            self._table.play(event.args["move"])
            reveal(self._summary)
        else:
            self._on_ask(event.args["move"])

    def _step(self, by: int) -> None:
        self._table.go_to(self._table.history.cursor + by)

    def _choose_mode(self) -> None:
        if (playing := self._mode.value == _PLAY) != self._table.playing:
            self._table.set_mode(playing, self._table.wants_advice)

    def _choose_side(self, name: str) -> None:
        self._table.choose_side(self._table.game.players.index(name))

    def _show_numbers(self, on: bool) -> None:
        self._session.numbers = on
        self._table.analyse()
