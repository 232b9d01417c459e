"""The tab in which a learner learns, with its values and its learning curve."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from expert.studio.background import LatestTask, in_thread
from expert.studio.model.game.game_session import GameSession
from expert.studio.model.game.table import Table
from expert.studio.model.learning import LEARNER, PRACTICE_GAMES, Training
from expert.studio.page.game.board import Board, Scene
from expert.studio.page.widgets import JobControls, Region, ask, button, error_box, report
from expert.support.errors import ExpertError
from expert.support.text import count

_GREY = "#888"  # It is legible in light and in dark.


class LearnTab:
    def __init__(self, session: GameSession, show_board: Callable[[], None]) -> None:
        self._session = session
        self._show_board = show_board
        self._refreshing = LatestTask(session.changed)
        self._drawn: object = None
        self._about = ui.label().classes("faint")
        self._problem = Region("result")
        with ui.row().classes("bar wrap"):
            button("Play against it", self._challenge, "outline")
            self._save = button("Save model", self._save_model, "outline")
            self._forget = button("Start again", self._start_again, "flat")
        label = f"Let it practise {PRACTICE_GAMES} games"
        self._controls = JobControls(label, lambda: session.table.practice, self._practise)
        self._score = ui.label().classes("score").props("role=status")
        self._saved = ui.label().classes("faint")
        self._caption = ui.label().classes("heading")
        self._values = Board().classes("values")
        self._chart_place = ui.element("div").classes("result")
        self._chart: ui.echart | None = None  # Its library is large, so it is loaded when needed.

    def draw(self) -> None:
        table = self._session.table
        training = self._session.table.training
        self._controls.draw()
        self._save.enabled = bool(training and training.unsaved_games)
        self._forget.enabled = bool(
            training and training.learner.games and not table.practice.running
        )
        if self._key(table) != self._drawn and not self._refreshing.running:
            self._refreshing.start(self._refresh(table))

    def _key(self, table: Table) -> object:
        if not table.training:
            return table
        learner = table.training.learner
        position = table.game.format(_state_to_rate(table))
        return (
            table,
            learner,
            learner.games,
            len(learner.curve),
            table.training.unsaved_games,
            position,
        )

    async def _refresh(self, table: Table) -> None:
        self._drawn = self._key(table)
        try:
            training = await table.load_training()
            self._drawn = self._key(table)
            state = _state_to_rate(table)
            analysis = await in_thread(training.player.decide, state, 0)
        except ExpertError as error:
            problem = str(error)
            return self._problem.show(problem, lambda: error_box(problem))
        if self._values.is_deleted:
            return None
        self._problem.show(training.problem, lambda: error_box(training.problem))
        self._caption.text = (
            f"{training.name}'s values now, for {table.game.players[table.game.to_move(state)]}"
        )
        self._values.show(table.game, Scene(state, analysis.record))
        return self._describe(training)

    def _describe(self, training: Training) -> None:
        name = training.name
        curve = list(training.learner.curve)
        file = training.path.name
        self._about.text = (
            f"The learner is a {name} that learns from its games against you, and by playing "
            f"itself. The opponent called {name} is a finished model, which does not learn."
        )
        self._score.text = f"{name} is blank."
        if curve:
            self._score.text = (
                f"After {count(curve[-1].games, 'game')}, {name} wins {curve[-1].wins:.0%} and "
                f"loses {curve[-1].losses:.0%} of {training.test_games} test games against a "
                "player that moves at random."
            )
        self._saved.text = ""
        if training.unsaved_games:
            self._saved.text = f"Not saved yet: {count(training.unsaved_games, 'game')}."
        elif training.learner.games:
            self._saved.text = f"It is saved as {file}, and plays as {name}:model={file}."
        if curve and not self._chart:
            with self._chart_place:
                self._chart = _empty_chart()
        if self._chart:
            won, lost = self._chart.options["series"]
            won["data"] = [[point.games, 100 * point.wins] for point in curve]
            lost["data"] = [[point.games, 100 * point.losses] for point in curve]
            self._chart.update()

    async def _practise(self) -> None:
        table = self._session.table
        table.practice.start((await table.load_training()).practise)

    def _challenge(self) -> None:
        """A game in progress goes on, with the learner as the opponent."""
        table = self._session.table
        table.set_mode(playing=True, wants_advice=table.wants_advice)
        table.choose_opponent(LEARNER)
        if table.history.is_over:
            table.new_game()
        self._show_board()

    async def _save_model(self) -> None:
        training = await self._session.table.load_training()
        try:
            if backup := await in_thread(training.save):
                ui.notify(f"The earlier model is kept as {backup.name}.")
        except ExpertError as error:
            report(error)
        self.draw()

    async def _start_again(self) -> None:
        table = self._session.table
        training = await table.load_training()
        question = f"{training.name} will forget {count(training.unsaved_games, 'unsaved game')}."
        if not training.unsaved_games or await ask(question, "Forget them"):
            await in_thread(training.start_again)
            table.analyse()


def _state_to_rate(table: Table) -> Any:
    """The position of the decision on show, so that its values can be seen to change."""
    history = table.history
    if table.shown:
        return table.shown.record.state
    return table.game.start() if history.is_over else history.state


def _empty_chart() -> ui.echart:
    axis = {"nameLocation": "middle", "nameGap": 30, "type": "value", "axisLabel": {"color": _GREY}}
    dashed = {"symbol": "triangle", "symbolSize": 9, "lineStyle": {"type": "dashed"}}
    return ui.echart(
        {
            "animation": False,
            "color": ["#3b82d6", "#d9534f"],
            "textStyle": {"color": _GREY},
            "legend": {"top": 0, "textStyle": {"color": _GREY}},
            "grid": {"top": 35, "bottom": 50, "left": 50, "right": 15},
            "xAxis": axis | {"name": "games learned from", "minInterval": 1},
            "yAxis": axis | {"name": "% against a random player", "max": 100},
            "series": [{"name": "won", "type": "line"}, {"name": "lost", "type": "line", **dashed}],
        }
    ).classes("chart")
