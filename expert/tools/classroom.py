"""Review a folder of submissions: an index with the ranking, and a page for each file."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import htpy as h
from msgspec import structs

from expert.engine.checking import check
from expert.games.game import Game
from expert.language.options import LoadOptions
from expert.play.load_agent import plan_agent
from expert.process.jobs import Executor
from expert.support.diagnostics import Diagnostic
from expert.support.errors import CheckError, ExpertError, FileError
from expert.support.files import failing_as
from expert.support.long_work import Progress, uninterrupted
from expert.support.text import count, on_one_line
from expert.support.writing import Output
from expert.tools.entrants import Entrant, Submission, error_line, mark_each
from expert.tools.fallback import silence_error
from expert.tools.match import MatchSettings, check_lineup, play_match
from expert.tools.review import review_games, summarise
from expert.tools.review_page import document, findings, review_page, table
from expert.tools.review_report import Review
from expert.tools.saved_games import AgentGame, GameRecord
from expert.tools.statistics import wilson

_INDEX = "index.html"
_TRIAL_GAMES = 2
_LONGEST_STEM = 100  # A submission's name may be as long as a file's name can be.


class Classroom:
    """First every submission plays, which gives the ranking. Then each gets its page.

    The index is written again after each step, so Ctrl-C keeps what is finished.
    """

    def __init__(
        self,
        game: Game[Any],
        entrants: Sequence[Entrant],
        *,
        opponents: Sequence[Entrant],
        settings: MatchSettings,
        executor: Executor,
        folder: Path,
        open_output: Callable[[Path, str], Output],
    ) -> None:
        check_lineup(game, 1, len(opponents))
        with failing_as(folder, "written"):
            folder.mkdir(parents=True, exist_ok=True)
        self._game = game
        self._entrants = entrants
        self._opponents = opponents
        self._settings = settings
        self._executor = executor
        self.index = open_output(folder / _INDEX, "ranking of submissions")
        self._pages = [
            open_output(folder / _page_name(number, entrant), "page of a submission")
            for number, entrant in enumerate(entrants, 1)
        ]
        self.submissions: list[Submission[Review]] = []  # Those that have played.

    def rank(self, progress: Progress, on_game: Callable[[GameRecord], object]) -> None:
        def play(submission: Submission[Review], tick: Progress) -> None:
            entrant = submission.entrant
            if not entrant.agent:
                return
            self._try_first_move(entrant, tick)
            games = play_match(
                self._game,
                entrant,
                self._opponents,
                self._settings,
                progress=tick,
                executor=self._executor,
                on_game=on_game,
            )
            _require_answers(entrant, games)
            submission.result = summarise(entrant, games)

        for submission in mark_each([Submission(each) for each in self._entrants], play, progress):
            with uninterrupted():
                self.submissions.append(submission)
                self._write_index()

    def write_pages(
        self, game_spec: str, options: LoadOptions, flags: Sequence[str], progress: Progress
    ) -> None:
        """A submission that fails now keeps its rank, and its page says what went wrong."""
        texts: dict[str, str] = {}

        def draw(submission: Submission[Review], tick: Progress) -> None:
            entrant = submission.entrant
            submission.diagnostics = _diagnostics(self._game, entrant, options)
            if not submission.result:
                return
            games = submission.result.played
            review = review_games(entrant, games, self._executor, self._settings.memory_mb, tick)
            if review.interrupted:
                raise KeyboardInterrupt
            review.add_commands(game_spec, entrant, flags)
            submission.result = review
            preface = self._preface(submission)
            texts[entrant.name] = review_page(review, self._game, *preface, with_cost=False)

        for submission, page in zip(mark_each(self.submissions, draw, progress), self._pages):
            text = texts.pop(submission.entrant.name, "") or self._failure_page(submission)
            with uninterrupted():
                page.write(text)
                submission.page = page.path.name
                self._write_index()

    def _try_first_move(self, entrant: Entrant, tick: Progress) -> None:
        """A file that hangs on its first move would otherwise take the time limit in every game."""
        settings = structs.replace(self._settings, games=_TRIAL_GAMES)
        trial = play_match(self._game, entrant, self._opponents[:1], settings, tick, self._executor)
        never_moved = all(
            each.has_forfeited and not any(each.record.decisions[seat] for seat in each.seats)
            for each in trial
        )
        is_early = all(len(each.record.moves) <= each.record.opening + 2 for each in trial)
        if never_moved and (is_early or not self._game.is_classic):
            reason = on_one_line(str(trial[0].record.forfeit))
            raise ExpertError(f"it failed on its first move in both seats: {reason}")

    def _preface(self, submission: Submission[Review]) -> list[h.Element]:
        back = h.p[h.a(href=self.index.path.name)["All submissions"]]
        if submission.error and not submission.diagnostics:
            return [back]  # "No faults" would mislead, and the check may not have run.
        return [back, *findings(submission.diagnostics)]

    def _failure_page(self, submission: Submission[Review]) -> str:
        sentences = submission.result.sentences() if submission.result else ()
        return document(
            f"Review of {submission.entrant.name}",
            *(h.p[sentence] for sentence in sentences),
            h.p(class_="warning")[submission.error],
            *self._preface(submission),
        )

    def _write_index(self) -> None:
        interval = "Wins, 95% interval" if self._game.is_classic else "95% interval"
        header = ["Submission", "Rank", "Score", interval, "Won-drawn-lost", "Findings", "Note"]
        rows = [_index_row(rank, each) for rank, each in enumerate(ranked(self.submissions), 1)]
        against = ", ".join(each.name for each in self._opponents) or "themselves"
        title = f"{self._game.name}: submissions against {against}"
        self.index.write(document(title, table(header, rows)))


def ranked(submissions: Iterable[Submission[Review]]) -> list[Submission[Review]]:
    return sorted(submissions, key=lambda each: (0, -each.result.score) if each.result else (1, 0))


def note_on(submission: Submission[Review]) -> str:
    review = submission.result
    if submission.error or not review:
        return submission.error or ""
    if review.forfeits:
        return f"It forfeited {count(len(review.forfeits), 'game')}."
    return next(iter(review.warnings), "")


def _index_row(rank: int, submission: Submission[Review]) -> list[h.Node]:
    name = submission.entrant.name
    link = h.a(href=submission.page)[name] if submission.page else name
    ending: list[h.Node] = [len(submission.diagnostics), note_on(submission)]
    review = submission.result
    if not review:
        return [link, "", "", "", "", *ending]
    interval = ""
    if review.is_classic:
        wins = wilson(review.wins, review.games)
        interval = f"{wins.low:.0%} to {wins.high:.0%}"
    elif review.mean_score and review.mean_score.has_interval:
        interval = f"{review.mean_score.low:.2f} to {review.mean_score.high:.2f}"
    results = f"{review.wins}-{review.draws}-{review.losses}"
    return [link, rank, review.score_text(0), interval, results, *ending]


def _page_name(number: int, entrant: Entrant) -> str:
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", Path(entrant.name).name.partition(".clp")[0])
    return f"{number}-{stem[:_LONGEST_STEM]}.html"


def _require_answers(entrant: Entrant, games: Sequence[AgentGame]) -> None:
    assert entrant.agent
    seats = [(each.record, seat) for each in games for seat in each.seats]
    answered = sum(sum(record.answers[seat].values()) for record, seat in seats)
    moves = sum(record.decisions[seat] for record, seat in seats)
    if message := silence_error(entrant.agent, answered, moves):
        raise ExpertError(message)


def _diagnostics(game: Game[Any], entrant: Entrant, options: LoadOptions) -> list[Diagnostic]:
    try:
        agent = entrant.agent or plan_agent(game, entrant.spec, options)
        programs = [stage.program for stage in agent.rule_stages]
        return [fault for p in programs for fault in check(p.user_sources, p.host, options)[1]]
    except CheckError as error:
        return list(error.diagnostics)
    except FileError as error:  # Its own file, which must not be taken for a page that failed.
        raise ExpertError(error_line(error)) from error
