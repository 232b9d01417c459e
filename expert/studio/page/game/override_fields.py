"""The fields in which to try a search, a margin and a temperature."""

from functools import partial

from nicegui import ui
from nicegui.events import GenericEventArguments

from expert.language.settings import SETTINGS
from expert.play.rule_stage import why_no_search
from expert.studio.model.game.game_session import GameSession
from expert.studio.model.game.overrides import Overrides
from expert.studio.model.players import Player

_OPPONENT = "Opponent"
_ADVICE = "Advice"


class OverrideFields:
    """An empty field shows the value of the file, faintly."""

    def __init__(self, session: GameSession) -> None:
        self._session = session
        self._table: object = None  # The one whose values the fields hold.
        self._fields: dict[tuple[str, str], ui.input] = {}
        group = ui.expansion("Search, margin and temperature").classes("folded overrides")
        with group.props("dense duration=0") as self._group:
            for whose in (_OPPONENT, _ADVICE):
                with ui.row().classes(f"bar for-{whose.lower()}"):
                    ui.label(whose).classes("whose")
                    for name in SETTINGS:
                        self._fields[whose, name] = self._field(whose, name)

    def draw(self) -> None:
        table = self._session.table
        for (whose, name), field in self._fields.items():
            overrides, player = self._subject(whose)
            if self._table is not table:
                field.value = overrides.typed.get(name, "")
            programs = player.programs if player else ()
            is_possible = name != "search" or not why_no_search(table.game)
            field.enabled = bool(overrides.typed.get(name) or (programs and is_possible))
            placeholder = f"{getattr(programs[0], name):g}" if programs else ""
            if field.props.get("placeholder") != placeholder:
                field.props["placeholder"] = placeholder
        self._table = table

    def _field(self, whose: str, name: str) -> ui.input:
        field = ui.input(name).props("dense outlined stack-label inputmode=decimal").classes("grow")
        for event in ("keydown.enter", "blur"):
            field.on(event, partial(self._entered, whose, name), [])
        return field

    def _subject(self, whose: str) -> tuple[Overrides, Player | None]:
        table = self._session.table
        if whose == _OPPONENT:
            return table.for_opponent, table.opposing
        return table.for_advice, table.adviser

    def _entered(self, whose: str, name: str, event: GenericEventArguments) -> None:
        overrides, _ = self._subject(whose)
        self._session.table.override(overrides, name, self._fields[whose, name].value or "")
