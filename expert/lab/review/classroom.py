"""Review a folder of submissions: an index with the ranking, and a page for each file."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import htpy as h
from msgspec import Struct, structs

from expert.bridge.checking import check
from expert.games.game import Game
from expert.lab.arena.entrants import Entrant
from expert.lab.arena.match import Seated, play_match
from expert.lab.arena.records import GameRecord
from expert.lab.arena.tournament import Settings
from expert.lab.fallback import silence_error
from expert.lab.review.html_page import document, findings, review_page, table
from expert.lab.review.played_games import add_results, review_games
from expert.lab.review.report import Review
from expert.lab.review.reviewer import add_commands
from expert.lab.statistics import wilson
from expert.language.options import LoadOptions
from expert.play.load_agent import plan_agent
from expert.process.executors import Executor
from expert.support.diagnostics import Diagnostic
from expert.support.errors import CheckError, ExpertError
from expert.support.files import failing_as
from expert.support.long_work import Progress, uninterrupted
from expert.support.text import count, on_one_line
from expert.support.writing import Output

_INDEX = "index.html"
_TRIAL_GAMES = 2


class Submission(Struct):
    """One that does not load has an `error` and no review. `page` is set once it is written."""

    agent: str
    page: str | None = None
    diagnostics: list[Diagnostic] = []
    review: Review | None = None
    error: str | None = None


class Classroom:
    """First every submission plays, which gives the ranking. Then each gets its page."""

    def __init__(
        self,
        game: Game[Any],
        entrants: Sequence[Entrant],
        opponents: Sequence[Entrant],
        settings: Settings,
        executor: Executor,
        folder: Path,
        open_output: Callable[[Path, str], Output],
    ) -> None:
        with failing_as(folder, "written"):
            folder.mkdir(parents=True, exist_ok=True)
        self._game, self._opponents, self._settings = game, opponents, settings
        self._entrants = entrants
        self._executor = executor
        self.index = open_output(folder / _INDEX, "ranking of submissions")
        self._pages = [
            open_output(folder / _page_name(number, entrant), "page of a submission")
            for number, entrant in enumerate(entrants, 1)
        ]
        self.submissions: list[Submission] = []
        self._played: list[tuple[Entrant, Sequence[Seated]]] = []

    def rank(self, progress: Progress, save: Callable[[GameRecord], object]) -> None:
        for number, entrant in enumerate(self._entrants):
            submission = Submission(
                entrant.name, error=entrant.error or self._first_failure(entrant)
            )
            games: Sequence[Seated] = ()
            if not submission.error:
                tick = partial(_report, progress, number, len(self._entrants))
                games = play_match(
                    self._game, entrant, self._opponents, self._settings, tick, self._executor, save
                )
                submission.error = _silence(entrant, games)
            if not submission.error:
                submission.review = Review(agent=entrant.name)
                add_results(submission.review, self._game, games)
            with uninterrupted():
                self._played.append((entrant, games))
                self.submissions.append(submission)
                self._write_index()

    def write_pages(
        self, spec: str, options: LoadOptions, flags: Sequence[str], progress: Progress
    ) -> None:
        for number, (submission, (entrant, games)) in enumerate(
            zip(self.submissions, self._played)
        ):
            submission.diagnostics = _diagnostics(self._game, entrant, options)
            extra = [
                h.p[h.a(href=self.index.path.name)["All submissions"]],
                *findings(submission.diagnostics),
            ]
            if entrant.agent and submission.review:
                tick = partial(_report, progress, number, len(self._played))
                found = review_games(entrant, games, self._executor, self._settings.memory_mb, tick)
                if found.interrupted:
                    raise KeyboardInterrupt
                submission.review = found
                add_commands(found, spec, entrant, flags)
                programs = [stage.program for stage in entrant.agent.rule_stages]
                text = review_page(found, self._game, programs, *extra, with_cost=False)
            else:
                warning = h.p(class_="warning")[submission.error]
                text = document(f"Review of {entrant.name}", warning, *extra)
            with uninterrupted():
                self._pages[number].write(text)
                submission.page = self._pages[number].path.name
                self._write_index()

    def _write_index(self) -> None:
        self.index.write(_index(self._game, self.submissions, self._opponents))

    def _first_failure(self, entrant: Entrant) -> str | None:
        """A file that hangs on its first move would otherwise take the time limit in every game."""
        game, settings = self._game, structs.replace(self._settings, games=_TRIAL_GAMES)
        trial = play_match(game, entrant, self._opponents[:1], settings, executor=self._executor)
        fails = [
            each.record.forfeit
            for each in trial
            if each.has_forfeited and not any(each.record.decisions[seat] for seat in each.seats)
        ]
        is_early = all(len(each.record.moves) <= each.record.opening + 2 for each in trial)
        if len(fails) == len(trial) and (is_early or not game.is_classic):
            return f"it failed on its first move in both seats: {on_one_line(str(fails[0]))}"
        return None


def _page_name(number: int, entrant: Entrant) -> str:
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", Path(entrant.name).name.partition(".clp")[0])
    return f"{number}-{stem}.html"


def _silence(entrant: Entrant, games: Sequence[Seated]) -> str | None:
    assert entrant.agent
    seats = [(each.record, seat) for each in games for seat in each.seats]
    answered = sum(sum(record.answers[seat].values()) for record, seat in seats)
    moves = sum(record.decisions[seat] for record, seat in seats)
    return silence_error(entrant.agent, answered, moves) or None


def _report(progress: Progress, done: int, total: int, *_: object) -> None:
    """Progress is counted in submissions."""
    progress(done, total)


def ranked(submissions: Sequence[Submission]) -> list[Submission]:
    return sorted(submissions, key=lambda each: (0, -each.review.score) if each.review else (1, 0))


def _diagnostics(game: Game[Any], entrant: Entrant, options: LoadOptions) -> list[Diagnostic]:
    try:
        agent = entrant.agent or plan_agent(game, entrant.words, options)
    except ExpertError as error:
        return list(error.diagnostics) if isinstance(error, CheckError) else []
    programs = (stage.program for stage in agent.rule_stages)
    return [fault for p in programs for fault in check(p.own, p.host, options)[1]]


def _index(game: Game[Any], submissions: Sequence[Submission], opponents: Sequence[Entrant]) -> str:
    header = [
        "Submission",
        "Rank",
        "Score",
        "Wins, 95% interval" if game.is_classic else "95% interval",
        "Won-drawn-lost",
        "Findings",
        "Note",
    ]
    rows = []
    for rank, each in enumerate(ranked(submissions), 1):
        link, found = h.a(href=each.page)[each.agent] if each.page else each.agent, each.review
        if not found:
            rows.append([link, "", "", "", "", len(each.diagnostics), each.error])
            continue
        low, high = wilson(found.wins, found.games)
        interval = f"{low:.0%} to {high:.0%}" if game.is_classic else ""
        if found.score_low is not None and found.score_high is not None:
            interval = f"{found.score_low:.2f} to {found.score_high:.2f}"
        results = f"{found.wins}-{found.draws}-{found.losses}"
        rows.append(
            [
                link,
                rank,
                found.score_text(0),
                interval,
                results,
                len(each.diagnostics),
                note_on(found),
            ]
        )
    against = ", ".join(each.name for each in opponents) or "themselves"
    return document(f"{game.name}: submissions against {against}", table(header, rows))


def note_on(found: Review) -> str:
    forfeits = f"It forfeited {count(len(found.forfeits), 'game')}." if found.forfeits else ""
    return forfeits or next(iter(found.warnings), "")
