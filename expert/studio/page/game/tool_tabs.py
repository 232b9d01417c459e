"""The tabs that judge the rules in the editor: Verify, Review, Suggest and Match."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

from msgspec import structs
from nicegui import ui

from expert.studio.background import BackgroundJob
from expert.studio.model.game import tools
from expert.studio.model.game.game_session import GameSession
from expert.studio.model.game.suggesting import OPTIONS, Suggested, suggest
from expert.studio.model.game.tools import Matched, PlayedGame, Reviewed, Verified
from expert.studio.model.players import Player, Rules
from expert.studio.page.editor import EditorPane
from expert.studio.page.widgets import (
    JobControls,
    Region,
    button,
    cell,
    code,
    entry,
    error_box,
    heading,
    listing,
    notice,
    report,
)
from expert.support.errors import ExpertError, UsageError
from expert.support.long_work import Progress
from expert.support.text import count
from expert.tools.mistakes import Mistake, by_cause, up_to_symmetry

Result = TypeVar("Result", Verified, Reviewed, Suggested, Matched)
# For each cause. The others are folded away.
_MOST_MISTAKES = 40
_MOST_TURNING_POINTS = 5
_MOST_AMOUNT = 100_000
_SAME_SIDES = "There is no unsaved edit, so both sides are the same rules."


class ToolTab(ABC, Generic[Result]):
    """A result is marked out of date for as long as the rules differ from those it is about."""

    about: str
    label: str
    unit = ""  # What its progress counts.
    usual_amount = 0  # If it has one, the user says how many of those units a run takes.

    def __init__(
        self, session: GameSession, editor: EditorPane, show_board: Callable[[str | None], None]
    ) -> None:
        """`show_board` also takes a tab to open."""
        self.session = session
        self.editor = editor
        self.show_board = show_board
        ui.label(self.about).classes("faint")
        self._controls = JobControls(self.label, self.job, self._start, self.unit)
        if self.usual_amount:
            value = session.amounts.setdefault(self.unit, self.usual_amount)
            with self._controls.row:
                self._amount = ui.input(self.unit.capitalize(), value=str(value)).classes("amount")
            self._amount.props("dense outlined inputmode=numeric no-error-icon hide-bottom-space")
            self._amount.move(target_index=0)
        self._result = Region("result").props("aria-live=polite")

    @abstractmethod
    def job(self) -> BackgroundJob[Result]: ...

    @abstractmethod
    def work(self, rules: Rules, progress: Progress) -> Result: ...

    @abstractmethod
    def build(self, result: Result, is_current: bool) -> None: ...

    def draw(self) -> None:
        job = self.job()
        rules = self.session.rules
        self._controls.draw(self._subject() if job.error else None)
        result = job.result
        is_current = bool(result and result.is_about(rules) and not self.session.table.game_error)
        edits = result.player.inputs.unsaved(rules.options.limits) if result and is_current else ()
        unsaved = tools.file_names(rules, edits) if edits else ""
        key = result, is_current, unsaved, result and self.is_applied(result)
        self._result.show(key, partial(self._build, result, is_current, unsaved))

    def is_applied(self, result: Result) -> bool:
        """Whether the rules have changed by taking this result in."""
        return False

    def load(self, position: str, better: str | None) -> None:
        self.session.table.set_position(position, better)
        self.show_board(None)

    async def replay(self, player: Player, played: PlayedGame) -> None:
        client = ui.context.client
        try:
            await self.session.table.replay(player, played)
        except ExpertError as error:
            with client:
                report(error)
        self.show_board(None)

    def _subject(self) -> object:
        """All that a run depends on."""
        rules = self.session.rules
        return rules.game, self.session.table.game_error, rules.texts(), rules.unsaved()

    def _read_amount(self) -> bool:
        digits = (self._amount.value or "").strip().replace(",", "")[:20]
        is_valid = digits.isdecimal() and 1 <= int(digits) <= _MOST_AMOUNT
        self._amount.error = None if is_valid else f"1 to {_MOST_AMOUNT:,}"
        if is_valid:
            self.session.amounts[self.unit] = int(digits)
        return is_valid

    async def _start(self) -> None:
        if self.usual_amount and not self._read_amount():
            return
        await self.session.follow_game_file()
        game_error = self.session.table.game_error
        rules = self.session.rules

        def work(progress: Progress) -> Result:
            if game_error:
                raise UsageError(f"The game's file does not load:\n{game_error}")
            return self.work(rules, progress)

        self.job().start(work, self._subject())

    def _build(self, result: Result | None, is_current: bool, unsaved: str) -> None:
        if result is None:
            return
        is_stale = not (is_current or self.is_applied(result))
        if is_stale:
            notice("Out of date: this is about another version of the rules or of the game.")
        elif unsaved:
            notice(f"This used your unsaved edit of {unsaved}.")
        with ui.element("div").classes("stale" if is_stale else ""):
            self.build(result, is_current)


class VerifyTab(ToolTab[Verified]):
    about = "Compares these rules' moves with the solver's. A click loads a mistake."
    label = "Verify"

    def job(self) -> BackgroundJob[Verified]:
        return self.session.table.verify

    def work(self, rules: Rules, progress: Progress) -> Verified:
        return tools.verify(rules, progress)

    def build(self, result: Verified, is_current: bool) -> None:
        first, *others = result.report.sentences(result.player.name)
        ui.label(first).classes("verdict")
        if is_current:  # A proof says nothing about other rules.
            for sentence in others:
                ui.label(sentence)
        for warning in result.report.warnings:
            notice(f"Warning: {warning}")
        for defeat in result.report.defeats:
            seat = result.player.agent.game.players.index(defeat.seat)
            with entry(partial(self.replay, result.player, PlayedGame(defeat.moves, [seat]))):
                ui.label(str(defeat))
        for blame, mistakes in by_cause(result.report.mistakes):
            heading(f"{blame}: {count(len(mistakes), 'mistake')}")
            listing(up_to_symmetry(mistakes), self._mistake, _MOST_MISTAKES)

    def _mistake(self, mistake: Mistake) -> None:
        with entry(partial(self.load, mistake.position, mistake.best[0])):
            code(mistake.position)
            ui.label(mistake.harm)


class ReviewTab(ToolTab[Reviewed]):
    about = "Plays a match, and finds what lost. A click loads a turning point or a bad game."
    label = f"Review {tools.REVIEW.games} games"

    def job(self) -> BackgroundJob[Reviewed]:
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
            notice(f"Warning: {warning}")
        for blame, points in by_cause(review.turning_points):
            heading(f"{blame}: {count(len(points), 'game')}")
            listing(points, self._turning_point, _MOST_TURNING_POINTS)
        if review.worst_games:
            heading("Worst games")
        for worst in review.worst_games:
            with entry(partial(self.replay, result.player, result.games[worst.game])):
                ui.label(str(worst))
        heading("Rules")
        header, rows = review.rule_table()
        with ui.element("div").classes("scorecard rules"), ui.element("table"):
            for tag, row in [("th", header), *(("td", row) for row in rows)]:
                with ui.element("tr"):
                    for text in row:
                        cell(tag, text)
        if review.never_fired:
            ui.label(f"Never fired: {', '.join(review.never_fired)}")

    def _turning_point(self, point: Mistake) -> None:
        with entry(partial(self._open, point)):
            code(point.position or "start")
            ui.label(point.harm)

    def _open(self, point: Mistake) -> None:
        self.session.table.show_mistake(point)
        self.show_board("Why")


class SuggestTab(ToolTab[Suggested]):
    about = "Searches for rules that improve the saved file, which may be empty."
    label = "Suggest"
    unit = "seconds"
    usual_amount = round(OPTIONS.seconds)
    _is_accepting = False

    def job(self) -> BackgroundJob[Suggested]:
        return self.session.table.suggest

    def work(self, rules: Rules, progress: Progress) -> Suggested:
        options = structs.replace(OPTIONS, seconds=self.session.amounts[self.unit])
        return suggest(rules, progress, options)

    def build(self, result: Suggested, is_current: bool) -> None:
        found = result.suggestion
        first, *others = result.sentences()
        ui.label(first).classes("verdict")
        for sentence in others:
            ui.label(sentence)
        if found.method == "labels" and not found.exhaustive:
            ui.label(
                "Verify gives another count. It samples other positions, and here a position "
                "counts only if every tied move is optimal."
            ).classes("faint")
        if self.is_applied(result):
            notice("Accepted: this is now in the editor. Until you save, Match can test it.")
        elif result.addition:
            button("Accept", partial(self._accept, result)).classes("accept").enabled = is_current
        if result.addition:
            code(result.addition)
        if twins := found.twins:
            ui.label("The facts cannot tell these two moves apart, so a concept is missing:")
            with entry(partial(self.load, twins.position, twins.good)):
                code(str(twins))

    def is_applied(self, result: Suggested) -> bool:
        """Any further edit makes its counts out of date."""
        session = self.session
        path = result.player.programs[0].user_sources[-1].path
        if not (result.addition and path and session.document.text == result.text):
            return False
        rules = session.rules
        before = rules.options.with_buffers({path: result.original})
        return result.is_about(rules._replace(options=before))

    async def _accept(self, result: Suggested) -> None:
        session = self.session
        client = ui.context.client
        if self._is_accepting or self.is_applied(result):  # It is the second click of two.
            return
        self._is_accepting = True
        try:
            is_current = result.is_about(session.rules)
            is_done = is_current and await self.editor.propose(session.document.text, result.text)
        finally:
            self._is_accepting = False
        if not is_done:
            with client:
                report(UsageError("The rules have changed since this suggestion was made."))


class MatchTab(ToolTab[Matched]):
    about = "Plays the edit against the saved version, in varied games."
    label = "Play the match"
    unit = "games"
    usual_amount = tools.MATCH.games

    def __init__(
        self, session: GameSession, editor: EditorPane, show_board: Callable[[str | None], None]
    ) -> None:
        super().__init__(session, editor, show_board)
        self._same = ui.label(_SAME_SIDES).classes("notice")

    def draw(self) -> None:
        super().draw()
        result = self.job().result
        is_said = result and result.is_same
        self._same.visible = not (is_said or self.session.rules.unsaved())

    def job(self) -> BackgroundJob[Matched]:
        return self.session.table.match

    def work(self, rules: Rules, progress: Progress) -> Matched:
        return tools.match(rules, progress, self.session.amounts[self.unit])

    def build(self, result: Matched, is_current: bool) -> None:
        edit, saved = result.results.agents
        if result.results.is_classic:
            verdict = f"The edit {result.results.pairings[0]}."
        else:
            means = [
                f"{e.mean_score.score:.2f}" if e.mean_score else "nothing" for e in (edit, saved)
            ]
            verdict = f"The edit scored {means[0]}, and the saved version {means[1]}."
        new, old = map(result.results.rating, (edit, saved))
        is_above = bool(new and old and new.low > old.high)
        is_below = bool(new and old and new.high < old.low)
        ui.label(verdict).classes("verdict")
        if result.is_same:
            notice(f"{_SAME_SIDES} Any difference is chance.")
        elif is_current and is_above:
            ui.label("It is stronger.")
        elif is_current:
            ui.label("It is weaker." if is_below else "That could be chance.")
        for each in result.results.agents:
            if each.error:
                error_box(f"{each.name.capitalize()} forfeited: {each.error}")
