"""Run `expert review` on a match, saved games, a log or a folder of submissions."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from expert.cli.options import names_a_log
from expert.cli.outputs import open_output, optional_output
from expert.cli.printing.output import progress, say, say_faults, say_json, warn
from expert.cli.printing.reviews import review_as_json, say_ranking, say_review
from expert.games.game import Game
from expert.games.load_game import load_game
from expert.lab.arena.entrants import Entrant, expand_folder, load_entrants
from expert.lab.arena.match import Seated, play_match, usual_opponents, varied
from expert.lab.arena.records import SAVED_GAMES, read_records, saving_to
from expert.lab.arena.tournament import Settings
from expert.lab.cases.files import write_turning_points
from expert.lab.review import reviewer
from expert.lab.review.classroom import Classroom, ranked
from expert.lab.review.html_page import review_page
from expert.lab.review.report import Review
from expert.language.options import LoadOptions
from expert.language.program import Program
from expert.play.advisors import cannot_serve
from expert.play.decision_log import DecisionLog, is_log
from expert.process.executors import open_executor
from expert.support.errors import UsageError
from expert.support.text import count
from expert.support.writing import Output


class Request(NamedTuple):
    agent: str | None
    against: Sequence[str] | None
    settings: Settings
    options: LoadOptions
    flags: Sequence[str]  # Those that a command to explain a move needs too.
    worth: bool
    save_cases: Path | None
    html: Path | None
    everything: bool
    json: bool
    save: Path | None
    is_usual_opening: bool  # Whether the user left --opening out.


class _Outputs(NamedTuple):
    page: Output | None
    cases: Output | None


def _open_outputs(request: Request) -> _Outputs:
    page = optional_output(request.html, "review page")
    cases = optional_output(request.save_cases, "file of cases from review")
    return _Outputs(page, cases)


def run_review(first: str, saved: Path | None, request: Request) -> bool:
    """Return False if Ctrl-C cut it short."""
    if not saved and not names_a_log(first):
        return _match(first, load_game(first), request)
    if request.worth or request.against or request.save:
        message = "--worth, --against and --save are for a match; give a game in place of the file"
        raise UsageError(message)
    if not saved and is_log(Path(first)):
        return _log(Path(first), request)
    game, records = read_records(saved or Path(first), load_game(first) if saved else None, warn)
    players = dict.fromkeys(name for record in records for name in record.players)
    player = request.agent if request.agent in players else records[0].players[0]
    (entrant,) = load_entrants(game, [request.agent or str(player)], request.options, False)
    games = reviewer.seated_as(game, records, str(player))
    return _games(
        first if saved else game.name,
        entrant,
        games,
        (),
        request._replace(save=saved or Path(first)),
        _open_outputs(request),
    )


def _match(spec: str, game: Game[Any], request: Request) -> bool:
    words, options = request.agent or game.default_agent, request.options
    entrants = load_entrants(game, [words], options, keep_broken=False)
    against = request.against or usual_opponents(game)
    opponents = load_entrants(game, against, options, keep_broken=False)
    if request.is_usual_opening:
        request = request._replace(settings=varied(game, request.settings))
    if list(expand_folder(words)) != [words]:
        return _class(spec, game, entrants, opponents, request)
    outputs = _open_outputs(request)
    games_out = optional_output(request.save, SAVED_GAMES)
    games = None
    with saving_to(games_out) as save, suppress(KeyboardInterrupt), progress("playing") as bar:
        games = play_match(game, entrants[0], opponents, request.settings, bar, on_game=save)
    if games is None:  # Ctrl-C. The games that had ended are saved.
        return False
    if games_out:
        request = request._replace(save=games_out.path)
    return _games(spec, entrants[0], games, opponents, request, outputs)


def _games(
    spec: str,
    entrant: Entrant,
    games: Sequence[Seated],
    opponents: Sequence[Entrant],
    request: Request,
    outputs: _Outputs,
) -> bool:
    assert entrant.agent
    if request.save_cases and not entrant.agent.game.is_classic:
        raise cannot_serve("--save-cases", entrant.agent.game, "--save keeps the games")
    say_faults(entrant.agent.warnings)
    with progress("reviewing") as bar:
        found = reviewer.review(entrant, games, request.settings, bar)
    if request.worth and not found.interrupted:
        with progress("leaving rules out") as bar:
            reviewer.measure_worth(
                found, entrant, games, opponents, request.settings, request.options, bar
            )
    reviewer.add_commands(found, spec, entrant, request.flags, request.save)
    if outputs.cases:
        number = write_turning_points(outputs.cases, spec, entrant.words, found.turning_points)
        say(f"Saved {count(number, 'case')} to {outputs.cases.path}.", stderr=True)
    programs = [stage.program for stage in entrant.agent.rule_stages]
    return _show(found, entrant.agent.game, programs, request, outputs.page)


def _log(path: Path, request: Request) -> bool:
    if request.save_cases:
        raise UsageError("a log has no turning points; expert case keeps one of its decisions")
    page = _open_outputs(request).page
    with DecisionLog(path, request.options) as log, progress("replaying") as bar:
        found, programs = reviewer.review_log(
            log, Path(request.agent) if request.agent else None, bar
        )
    return _show(found, None, programs, request, page)


def _show(
    found: Review,
    game: Game[Any] | None,
    programs: Sequence[Program],
    request: Request,
    page: Output | None,
) -> bool:
    if page:
        page.write(review_page(found, game, programs))
    if request.json:
        say_json(review_as_json(found))
    else:
        say_review(found, request.everything)
    return not found.interrupted


def _class(
    spec: str,
    game: Game[Any],
    entrants: Sequence[Entrant],
    opponents: Sequence[Entrant],
    request: Request,
) -> bool:
    if request.worth or request.save_cases:
        raise UsageError("--worth and --save-cases are for one agent, not for a folder")
    folder, settings = request.html or Path("review"), request.settings
    with (
        saving_to(optional_output(request.save, SAVED_GAMES)) as save,
        open_executor(settings.workers, settings.scheduler) as executor,
    ):
        classroom = Classroom(game, entrants, opponents, settings, executor, folder, open_output)
        with suppress(KeyboardInterrupt):
            with progress("playing") as bar:
                classroom.rank(bar, save)
            if not request.json:
                say_ranking(classroom.submissions)
            with progress("writing pages") as bar:
                classroom.write_pages(spec, request.options, request.flags, bar)
    done = classroom.submissions
    pages, index = (
        sum(bool(each.page) for each in done),
        str(classroom.index.path) if done else None,
    )
    if request.json:
        say_json({"submissions": ranked(done), "index": index})
    elif pages == len(entrants):
        for each in (each for each in done if each.review and each.review.warnings):
            assert each.review
            warn(f"{each.agent}: {each.review.warnings[0]}")
        say(f"The pages begin at {index}.")
    else:
        ranking = f" The ranking of {count(len(done), 'submission')} is in {index}." if done else ""
        say(f"Stopped early, with {pages} of {count(len(entrants), 'page')} written.{ranking}")
    return pages == len(entrants)
