"""Verify, suggest, a quick match and the learner: long work, with progress and a way to cancel."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nicegui import run, ui

from expert.errors import ExpertError, UsageError
from expert.lab import arena
from expert.lab.entrants import Entrant
from expert.lab.reports import Report
from expert.lab.standings import Results
from expert.lab.suggest.suggesting import Settings, Suggester
from expert.lab.suggest.suggestion import Suggestion
from expert.lab.verify import Verifier
from expert.play.advisors import load_oracle
from expert.studio.editor import Act, Editor
from expert.studio.session import PUPIL, Session
from expert.wording import count
from expert.work import Progress

_MATCH = arena.Settings(games=200, opening=2)
_SUGGEST_SECONDS = 60
_PRACTICE_GAMES = 200
_MOST_LISTED = 40


class Job:
    """A button that starts work in a thread, and the place where its result is drawn."""

    def __init__(
        self, label: str, work: Callable[[Progress], Any], draw: Callable[[Any], None]
    ) -> None:
        self._work, self._draw = work, draw
        self._share, self._cancelled = 0.0, False
        with ui.row().classes("bar"):
            self._start = ui.button(label, on_click=self._run).props("unelevated no-caps")
            self._cancel = ui.button("Cancel", on_click=self._stop).props("flat no-caps")
            self._bar = ui.linear_progress(show_value=False).classes("grow w-0")
        self._timer = ui.timer(0.2, lambda: self._bar.set_value(self._share), active=False)
        self.result = ui.element("div").classes("result").props("aria-live=polite")
        self._show_running(False)

    def _show_running(self, running: bool) -> None:
        self._start.enabled = not running
        self._cancel.visible = self._bar.visible = self._timer.active = running

    def _stop(self) -> None:
        self._cancelled = True

    def _progress(self, done: int, total: int | None) -> None:
        if self._cancelled or self._start.is_deleted:
            raise UsageError("Cancelled.")
        self._share = done / (total or 1)

    async def _run(self) -> None:
        self._share, self._cancelled = 0.0, False
        self._show_running(True)
        self.result.clear()
        try:
            found = await run.io_bound(self._work, self._progress)
            if found is not None and not self._start.is_deleted:
                with self.result:
                    self._draw(found)
        except ExpertError as error:
            with self.result:
                ui.label(str(error)).classes("notice")
        finally:
            self._show_running(False)


class Tools:
    def __init__(self, session: Session, act: Act, editor: Editor) -> None:
        self.session = session
        self.act = act
        self.editor = editor

    def _entry(self, text: str, action: Callable[..., object], *arguments: object) -> None:
        with (
            ui.element("button").classes("entry").on("click", partial(self.act, action, *arguments))
        ):
            ui.label(text).classes("code")

    def verify(self) -> None:
        session = self.session

        def work(progress: Progress) -> Report:
            with session.planned() as agent:
                return Verifier(agent.game, load_oracle(agent.game)).verify(agent, None, progress)

        def draw(report: Report) -> None:
            first, *others = report.sentences("It")
            ui.label(first).classes("verdict")
            for sentence in others:
                ui.label(sentence)
            for defeat in report.defeats:
                self._entry(str(defeat), session.replay, defeat.moves)
            for blame, mistakes, distinct in report.groups():
                ui.label(f"{blame}: {count(len(mistakes), 'mistake')}").classes("heading")
                for mistake in distinct[:_MOST_LISTED]:
                    self._entry(
                        str(mistake), session.set_position, mistake.position, mistake.best[0]
                    )

        ui.label("Hold these rules against the solver. A click on a mistake loads it.").classes(
            "faint"
        )
        Job("Verify", work, draw)

    def suggest(self) -> None:
        session = self.session

        def work(progress: Progress) -> Suggestion:
            if session.document.edited:
                raise UsageError("Save first: suggestions build on the saved file.")
            game, out = session.game, session.workspace.folder / ".suggested.clp"
            with session.planned() as agent:
                settings = Settings(seconds=_SUGGEST_SECONDS)
                return Suggester(
                    game, load_oracle(game), agent, out, session.how, settings, progress
                ).suggest()

        def draw(found: Suggestion) -> None:
            def accept() -> None:
                self.editor.code.value = f"{session.document.text.rstrip()}\n\n{found.addition}"
                button.disable()

            was, now = found.before or found.after, found.after
            ui.label(
                f"With {count(len(found.rules), 'more rule')} it is optimal in {now.optimal:,} of "
                f"{now.positions:,} positions; now, in {was.optimal:,}."
            ).classes("verdict")
            if found.rules:
                button = ui.button("Accept", on_click=accept).props("unelevated no-caps")
                ui.label(found.addition).classes("code")
            if twins := found.twins:
                ui.label("The facts cannot tell these two moves apart, so a concept is missing:")
                self._entry(str(twins), session.set_position, twins.position, twins.good)

        ui.label("Search for rules that mend these rules' mistakes.").classes("faint")
        Job("Suggest", work, draw)

    def match(self) -> None:
        session = self.session

        def work(progress: Progress) -> Results:
            texts = {"the edit": session.document.text, "the saved version": session.document.saved}
            entrants = [Entrant(name, name, session.planned(text)) for name, text in texts.items()]
            return arena.run_arena(session.game, entrants, [], _MATCH, progress)

        def draw(results: Results) -> None:
            (pairing,), edit = results.pairings, results.agents[0]
            score = f"won {pairing.wins}, drew {pairing.draws} and lost {pairing.losses}"
            ui.label(f"The edit {score}.").classes("verdict")
            stronger, weaker = (edit.elo_low or 0) > 0, (edit.elo_high or 0) < 0
            ui.label(
                f"It is {'stronger' if stronger else 'weaker'}."
                if stronger or weaker
                else "That could be chance."
            )
            for each in (each for each in results.agents if each.error):
                ui.label(f"{each.name} forfeited: {each.error}").classes("notice")

        ui.label("The edit against the saved version, from random openings.").classes("faint")
        Job(f"Play {_MATCH.games} games", work, draw)

    def learn(self, challenge: Callable[[], object]) -> None:
        def practise(progress: Progress) -> bool:
            for number, _ in enumerate(self.session.pupil().train(_PRACTICE_GAMES, points=2)):
                progress(number, _PRACTICE_GAMES)
            return True

        ui.label(
            f"Menace starts blank. As the opponent \u201c{PUPIL}\u201d it learns from each game."
        ).classes("faint")
        ui.button("Play against it", on_click=challenge).props("outline no-caps")
        Job(f"Let it practise {_PRACTICE_GAMES} games", practise, lambda _: self.draw_curve())
        self._said = ui.label().props("role=status")
        axis = {"nameLocation": "middle", "nameGap": 30, "type": "value"}
        self._chart = ui.echart(
            {
                "legend": {"top": 0, "textStyle": {"color": "#888"}},
                "xAxis": axis | {"name": "games learned from", "minInterval": 1},
                "yAxis": axis | {"name": "% against random play", "max": 100},
                "series": [
                    {"name": "won", "type": "line"},
                    {
                        "name": "lost",
                        "type": "line",
                        "symbol": "triangle",
                        "lineStyle": {"type": "dashed"},
                    },
                ],
            }
        )

    def draw_curve(self) -> None:
        curve = self.session.trainer.learner.curve if self.session.trainer else []
        won, lost = self._chart.options["series"]
        won["data"] = [[point.games, 100 * point.wins] for point in curve]
        lost["data"] = [[point.games, 100 * point.losses] for point in curve]
        self._chart.update()
        self._said.text = ""
        for last in curve[-1:]:
            score = f"wins {last.wins:.0%} and loses {last.losses:.0%}"
            self._said.text = f"After {count(last.games, 'game')} it {score}."
