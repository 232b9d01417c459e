"""The tabs that judge the rules in the editor: Verify, Review, Suggest and Match."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

from nicegui import ui

from expert.lab.arena.standings import ScoredStanding
from expert.lab.review.report import rule_table
from expert.lab.verify.reports import Defeat
from expert.studio.jobs import Job
from expert.studio.model.game import tools
from expert.studio.model.game.session import Session
from expert.studio.model.game.tools import Matched, Reviewed, Suggested, Verified
from expert.studio.model.players import Rules
from expert.studio.page.editor import EditorPane
from expert.studio.page.game.job import JobControls
from expert.studio.page.widgets import Region, button, code, entry, error_box, heading, report
from expert.support.errors import ExpertError, UsageError
from expert.support.progress import Progress
from expert.support.text import count

Result = TypeVar("Result", Verified, Reviewed, Suggested, Matched)
_MOST_LISTED = 40
_MOST_TURNING_POINTS = 5  # For each cause.


class ToolTab(ABC, Generic[Result]):
    """A result is marked out of date for as long as the rules differ from those it is about."""

    about: str
    label: str

    def __init__(
        self, session: Session, editor: EditorPane, show_board: Callable[[], None]
    ) -> None:
        self.session = session
        self.editor = editor
        self.show_board = show_board
        ui.label(self.about).classes("faint")
        self._controls = JobControls(self.label, self.job, self._start)
        self._result = Region("result").props("aria-live=polite")

    @abstractmethod
    def job(self) -> Job[Result]: ...

    @abstractmethod
    def work(self, rules: Rules, progress: Progress) -> Result: ...

    @abstractmethod
    def build(self, result: Result, is_current: bool) -> None: ...

    def draw(self) -> None:
        self._controls.draw()
        result = self.job().result
        is_current = result is not None and result.is_about(self.session.rules)
        self._result.show((result, is_current), partial(self._build, result, is_current))

    def load(self, position: str, better: str | None, seed: int = 0) -> None:
        self.session.table.set_position(position, better, seed)
        self.show_board()

    def _start(self) -> None:
        self.job().start(partial(self.work, self.session.rules))

    def _build(self, result: Result | None, is_current: bool) -> None:
        if result is None:
            return
        if not is_current:
            ui.label("Out of date: this is about another version of the rules.").classes("notice")
        with ui.element("div").classes("" if is_current else "stale"):
            self.build(result, is_current)


class VerifyTab(ToolTab[Verified]):
    about = "Compares these rules' moves with the solver's. A click loads a mistake."
    label = "Verify"

    def job(self) -> Job[Verified]:
        return self.session.table.verify

    def work(self, rules: Rules, progress: Progress) -> Verified:
        return tools.verify(rules, progress)

    def build(self, result: Verified, is_current: bool) -> None:
        first, *others = result.report.sentences(result.player.name)
        ui.label(first).classes("verdict")
        for sentence in others if is_current else ():  # A proof says nothing about other rules.
            ui.label(sentence)
        for warning in result.report.warnings:
            ui.label(f"Warning: {warning}").classes("notice")
        for defeat in result.report.defeats:
            with entry(partial(self._replay, result, defeat)):
                ui.label(str(defeat))
        for blame, mistakes, distinct in result.report.groups():
            heading(f"{blame}: {count(len(mistakes), 'mistake')}")
            for mistake in distinct[:_MOST_LISTED]:
                with entry(partial(self.load, mistake.position, mistake.best[0])):
                    code(mistake.position)
                    ui.label(mistake.harm)

    async def _replay(self, result: Verified, defeat: Defeat) -> None:
        try:
            await self.session.table.replay(result.player, defeat)
        except ExpertError as error:
            report(error)
        self.show_board()


class ReviewTab(ToolTab[Reviewed]):
    about = "Plays a match, and finds what lost. A click loads a turning point or a bad game."
    label = f"Review {tools.REVIEW.games} games"

    def job(self) -> Job[Reviewed]:
        return self.session.table.review

    def work(self, rules: Rules, progress: Progress) -> Reviewed:
        return tools.review(rules, progress)

    def build(self, result: Reviewed, is_current: bool) -> None:
        review = result.review
        first, *others = review.sentences()
        ui.label(first).classes("verdict")
        for sentence in others:
            ui.label(sentence)
        for warning in (*review.warnings, *review.forfeits[:1]):
            ui.label(f"Warning: {warning}").classes("notice")
        for blame, points in review.groups():
            heading(f"{blame}: {count(len(points), 'game')}")
            for point in points[:_MOST_TURNING_POINTS]:
                position = point.position or "start"
                with entry(partial(self.load, position, point.best[0], point.seed)):
                    code(position)
                    ui.label(point.harm)
        if review.worst_games:
            heading("Worst games")
        for worst in review.worst_games:
            with entry(partial(self.load, worst.position, None, worst.seed)):
                ui.label(str(worst))
        heading("Rules")
        header, rows = rule_table(review.rules)
        columns = [{"name": n, "field": str(n), "label": label} for n, label in enumerate(header)]
        cells = [{str(n): cell for n, cell in enumerate(row)} for row in rows]
        ui.table(rows=cells, columns=columns, row_key="0").props("dense flat")
        if review.never_fired:
            ui.label(f"Never fired: {', '.join(review.never_fired)}")


class SuggestTab(ToolTab[Suggested]):
    about = "Searches for rules that mend the mistakes of the saved file."
    label = "Suggest"

    def job(self) -> Job[Suggested]:
        return self.session.table.suggest

    def work(self, rules: Rules, progress: Progress) -> Suggested:
        return tools.suggest(rules, progress)

    def build(self, result: Suggested, is_current: bool) -> None:
        found, name = result.suggestion, result.player.name
        more = f"With {count(len(found.rules), 'more rule')}," if found.rules else "No rule helps:"
        score = f"{result.after:,} of {found.after.positions:,} positions"
        ui.label(f"{more} {name} is optimal in {score}.").classes("verdict")
        if found.rules:
            ui.label(f"Without them it is optimal in {result.before:,}.")
        if not found.exhaustive:
            ui.label(
                "Verify gives another count. It samples other positions, and here a position "
                "counts only if every tied move is optimal."
            ).classes("faint")
        if found.rules:
            button("Accept", partial(self._accept, result)).classes("accept").enabled = is_current
            code(found.addition)
        if twins := found.twins:
            ui.label("The facts cannot tell these two moves apart, so a concept is missing:")
            with entry(partial(self.load, twins.position, twins.good)):
                code(str(twins))

    async def _accept(self, result: Suggested) -> None:
        session, client = self.session, ui.context.client
        is_current = result.is_about(session.rules)
        if not (is_current and await self.editor.propose(session.document.text, result.text)):
            with client:
                report(UsageError("The rules have changed since this suggestion was made."))


class MatchTab(ToolTab[Matched]):
    about = "Plays the edit against the saved version, in varied games."
    label = f"Play {tools.MATCH.games} games"

    def job(self) -> Job[Matched]:
        return self.session.table.match

    def work(self, rules: Rules, progress: Progress) -> Matched:
        return tools.match(rules, progress)

    def build(self, result: Matched, is_current: bool) -> None:
        edit, saved = result.results.agents
        if isinstance(edit, ScoredStanding) and isinstance(saved, ScoredStanding):
            means = [
                "nothing" if e.mean_score is None else f"{e.mean_score:.2f}" for e in (edit, saved)
            ]
            verdict = f"The edit scored {means[0]}, and the saved version {means[1]}."
            is_above = (edit.score_low or 0) > (saved.score_high or 0)
            is_below = (edit.score_high or 0) < (saved.score_low or 0)
        else:
            verdict = f"The edit {result.results.pairings[0]}."
            is_above, is_below = (edit.elo_low or 0) > 0, (edit.elo_high or 0) < 0
        ui.label(verdict).classes("verdict")
        if is_current and is_above:
            ui.label("It is stronger.")
        elif is_current:
            ui.label("It is weaker." if is_below else "That could be chance.")
        for each in result.results.agents:
            if each.error:
                error_box(f"{each.name.capitalize()} forfeited: {each.error}")
