"""Review a folder of submissions: an index with the ranking, and a page for each file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from expert.bridge.checking import check
from expert.games.game import Game
from expert.lab.arena.entrants import Entrant
from expert.lab.arena.match import play_match
from expert.lab.arena.tournament import Settings
from expert.lab.review.page import document, findings, review_page, table
from expert.lab.review.report import Review
from expert.lab.review.reviewer import add_commands, review
from expert.lab.statistics import wilson
from expert.language.options import LoadOptions
from expert.play.loading import plan_agent
from expert.support.diagnostics import Diagnostic
from expert.support.errors import CheckError, ExpertError
from expert.support.html import tag
from expert.support.progress import no_progress
from expert.support.reading.files import failing_as
from expert.support.saving.writing import write_result
from expert.support.text import count, on_one_line

INDEX = "index.html"
_TRIAL_GAMES = 2


class Submission(Struct):
    """One that does not load has an `error` and no review."""

    agent: str
    page: str
    diagnostics: list[Diagnostic] = []
    review: Review | None = None
    error: str | None = None


def review_class(
    game: Game[Any],
    spec: str,
    entrants: Sequence[Entrant],
    opponents: Sequence[Entrant],
    settings: Settings,
    options: LoadOptions,
    folder: Path,
    flags: Sequence[str],
) -> Iterator[Submission]:
    """Yield each submission once its page is written. The index is kept up to date."""
    with failing_as(folder, "written"):
        folder.mkdir(parents=True, exist_ok=True)
    done: list[Submission] = []
    for number, entrant in enumerate(entrants, 1):
        stem = re.sub(r"[^A-Za-z0-9_-]+", "-", Path(entrant.name).name.partition(".clp")[0])
        submission = Submission(entrant.name, f"{number}-{stem}.html", error=entrant.error)
        submission.diagnostics = _diagnostics(game, entrant, options)
        extra = [
            tag("p", tag("a", "All submissions", href=INDEX)),
            *findings(submission.diagnostics),
        ]
        if entrant.agent and not (error := _first_failure(game, entrant, opponents, settings)):
            games = play_match(game, entrant, opponents, settings, no_progress)
            submission.review = found = review(entrant, games, settings)
            if found.interrupted:
                raise KeyboardInterrupt
            add_commands(found, spec, entrant, flags)
            text = review_page(
                found, game, [stage.program for stage in entrant.agent.rule_stages], *extra
            )
        else:
            submission.error = entrant.error or error
            text = document(
                f"Review of {entrant.name}", tag("p", submission.error, class_="warning"), *extra
            )
        write_result(folder / submission.page, text)
        done.append(submission)
        write_result(folder / INDEX, _index(game, done, opponents))
        yield submission


def ranked(submissions: Sequence[Submission]) -> list[Submission]:
    return sorted(submissions, key=lambda each: (0, -each.review.score) if each.review else (1, 0))


def _first_failure(
    game: Game[Any], entrant: Entrant, opponents: Sequence[Entrant], settings: Settings
) -> str:
    """A file that hangs on its first move would otherwise take the time limit in every game."""
    trial = play_match(
        game, entrant, opponents[:1], structs.replace(settings, games=_TRIAL_GAMES), no_progress
    )
    fails = [
        each.record.forfeit
        for each in trial
        if each.has_forfeited and not any(each.record.decisions[seat] for seat in each.seats)
    ]
    is_hopeless = len(fails) == len(trial) and all(
        len(each.record.moves) <= each.record.opening + 2 or not game.is_classic for each in trial
    )
    return (
        f"it failed on its first move in both seats: {on_one_line(str(fails[0]))}"
        if is_hopeless
        else ""
    )


def _diagnostics(game: Game[Any], entrant: Entrant, options: LoadOptions) -> list[Diagnostic]:
    try:
        agent = entrant.agent or plan_agent(game, entrant.words, options)
    except ExpertError as error:
        return list(error.diagnostics) if isinstance(error, CheckError) else []
    programs = (stage.program for stage in agent.rule_stages)
    return [fault for p in programs for fault in check(p.own, p.host, options, p.leave_out)[1]]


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
        link, found = tag("a", each.agent, href=each.page), each.review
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
