"""`expert review`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer
from typer import Argument, Option

from expert.cli import options
from expert.cli.options import Json, Limit, Seed, Trust
from expert.cli.outputs import open_output, optional_output
from expert.cli.printing.output import (
    print_faults,
    print_json,
    print_line,
    print_table,
    progress,
    warn,
)
from expert.support.errors import UsageError
from expert.support.text import count, shortened

if TYPE_CHECKING:
    from expert.games.game import Game
    from expert.language.options import LoadOptions
    from expert.support.writing import Output
    from expert.tools.entrants import Entrant, Submission
    from expert.tools.match import MatchSettings
    from expert.tools.review_report import Review
    from expert.tools.saved_games import AgentGame

_MAX_CAUSES = 4
_MAX_RULES = 10
_MAX_WORST_GAMES = 3


def review(
    context: typer.Context,
    game: Annotated[
        str, options.game_argument("A game, a file of saved games, or a Bridge's log.")
    ],
    saved: Annotated[Path | None, Argument(help="Saved games of that game.")] = None,
    agent: Annotated[
        str | None, options.agent_option("The agent to review, or a folder of submissions.")
    ] = None,
    against: Annotated[
        list[str] | None,
        options.other_agent(
            "The opponent.  [default: alphabeta:depth=2, or random where that cannot play]"
        ),
    ] = None,
    games: Annotated[int, Option(min=1, help="The number of games against each opponent.")] = 100,
    opening: Annotated[
        int,
        Option(
            min=0,
            help="Begin the games with this many random moves. With chance, the default is 0.",
        ),
    ] = 2,
    worth: Annotated[
        bool,
        Option(
            "--worth", help="Measure what each rule is worth by replaying the match without it."
        ),
    ] = False,
    save_cases: Annotated[
        Path | None, Option(metavar="FILE", help="Save the losing moves as test cases.")
    ] = None,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Save the games as JSON Lines.")
    ] = None,
    html: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="Write an HTML report to this file. "
            "For submissions, this is a folder, named review by default.",
        ),
    ] = None,
    everything: Annotated[
        bool, Option("--all", help="Show every turning point and every rule.")
    ] = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    seed: Seed = 0,
    json: Json = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Find the moves that lost games, and the rules behind them.

    Examples:
      expert review connect4 --agent mine.clp --against alphabeta:depth=4
      expert review games.jsonl --agent mine.clp --html review.html
      expert review connect4 --agent course.yaml:rules=submissions --against tactics
      expert review bot.jsonl
    """
    from expert.games.load_game import load_game
    from expert.log.reader import is_log
    from expert.tools.entrants import load_entrants, names_a_folder
    from expert.tools.match import MatchSettings, usual_opponents, without_needless_opening
    from expert.tools.saved_games import games_of, read_records

    load_options = options.loading(limit, trust)
    settings = MatchSettings(
        games=games,
        seed=seed,
        opening=opening,
        memory_mb=load_options.limits.memory_mb,
        workers=workers,
        scheduler=scheduler,
    )
    flags = ["--trust"] if trust else []
    for each in limit or ():
        flags += "--limit", each
    command = _ReviewCommand(
        game_spec=game,
        settings=settings,
        load_options=load_options,
        flags=flags,
        worth=worth,
        save=save,
        save_cases=save_cases,
        html=html,
        everything=everything,
        json=json,
    )
    if not saved and not options.names_a_log(game):
        loaded = load_game(game)
        spec = agent or loaded.default_agent
        entrants = load_entrants(loaded, [spec], load_options, keep_broken=False)
        rivals = against or usual_opponents(loaded)
        opponents = load_entrants(loaded, rivals, load_options, keep_broken=False)
        source = context.get_parameter_source("opening")
        if source is not None and source.name == "DEFAULT":
            command = command._replace(settings=without_needless_opening(loaded, settings))
        if names_a_folder(spec):
            is_finished = command.review_class(loaded, entrants, opponents)
        else:
            is_finished = command.review_agent(loaded, entrants[0], opponents=opponents)
    elif worth or against or save:
        message = "--worth, --against and --save are for a match; give a game in place of the file"
        raise UsageError(message)
    elif not saved and is_log(Path(game)):
        is_finished = command.review_log(Path(game), Path(agent) if agent else None)
    else:
        path = saved or Path(game)
        loaded, records = read_records(path, load_game(game) if saved else None, warn)
        has_played = any(agent in record.players for record in records)
        player = agent if agent and has_played else records[0].players[0]
        if names_a_folder(agent or player):
            raise UsageError("saved games are reviewed for one agent, not for a folder")
        (entrant,) = load_entrants(loaded, [agent or player], load_options, keep_broken=False)
        command = command._replace(game_spec=game if saved else loaded.name)
        played = games_of(player, loaded, records)
        is_finished = command.review_agent(loaded, entrant, games=played, games_file=path)
    if not is_finished:
        raise typer.Exit(130)


class _ReviewCommand(NamedTuple):
    """The options, and a method for each kind of input. Each returns False after Ctrl-C."""

    game_spec: str
    settings: "MatchSettings"
    load_options: "LoadOptions"
    flags: Sequence[str]  # Those that a command to explain a move needs too.
    worth: bool
    save: Path | None
    save_cases: Path | None
    html: Path | None
    everything: bool
    json: bool

    def review_agent(
        self,
        game: "Game[Any]",
        entrant: "Entrant",
        opponents: Sequence["Entrant"] = (),
        games: Sequence["AgentGame"] | None = None,
        games_file: Path | None = None,
    ) -> bool:
        from expert.play.advisors import cannot_serve
        from expert.tools.cases.files import write_turning_points
        from expert.tools.review import run
        from expert.tools.saved_games import SAVED_GAMES, saving_to

        assert entrant.agent
        if self.save_cases and not game.is_classic:
            raise cannot_serve("--save-cases", game, "--save keeps the games")
        page_out = optional_output(self.html, "review page")
        cases_out = optional_output(self.save_cases, "file of cases from review")
        games_out = optional_output(self.save, SAVED_GAMES)
        print_faults(entrant.agent.warnings)
        found = None
        with saving_to(games_out) as save, suppress(KeyboardInterrupt), progress("games") as bar:
            found = run(
                entrant,
                self.settings,
                opponents=opponents,
                games=games,
                worth=self.load_options if self.worth else None,
                on_game=save,
                progress=bar,
            )
        if found is None:  # Ctrl-C during the match. The games that had ended are saved.
            return False
        if games_out:
            games_file = games_out.path
        found.add_commands(self.game_spec, entrant, self.flags, games_file)
        if cases_out:
            points = found.turning_points
            written = write_turning_points(cases_out, self.game_spec, entrant.spec, points)
            print_line(f"Saved {count(written, 'case')} to {cases_out.path}.", stderr=True)
        return self._show(found, game, page_out)

    def review_log(self, path: Path, edited: Path | None) -> bool:
        from expert.log.reader import DecisionLog
        from expert.tools.review import review_log

        if self.save_cases:
            raise UsageError("a log has no turning points; expert case keeps one of its decisions")
        page_out = optional_output(self.html, "review page")
        with DecisionLog(path, self.load_options) as log, progress("replaying") as bar:
            found = review_log(log, edited, bar)
        return self._show(found, None, page_out)

    def _show(self, found: "Review", game: "Game[Any] | None", page_out: "Output | None") -> bool:
        if page_out:
            from expert.tools.review_page import review_page

            page_out.write(review_page(found, game))
        if self.json:
            print_json(found.as_json())
        else:
            _print_review(found, self.everything)
        return not found.interrupted

    def review_class(
        self, game: "Game[Any]", entrants: Sequence["Entrant"], opponents: Sequence["Entrant"]
    ) -> bool:
        from expert.tools.classroom import Classroom, ranked
        from expert.tools.saved_games import SAVED_GAMES, saving_to

        if self.worth or self.save_cases:
            raise UsageError("--worth and --save-cases are for one agent, not for a folder")
        games_out = optional_output(self.save, SAVED_GAMES)
        with saving_to(games_out) as save, self.settings.open_executor() as executor:
            classroom = Classroom(
                game,
                entrants,
                opponents=opponents,
                settings=self.settings,
                executor=executor,
                folder=self.html or Path("review"),
                open_output=open_output,
            )
            with suppress(KeyboardInterrupt):
                with progress("playing") as bar:
                    classroom.rank(bar, save)
                if not self.json:
                    _print_ranking(ranked(classroom.submissions))
                with progress("writing pages") as bar:
                    classroom.write_pages(self.game_spec, self.load_options, self.flags, bar)
        done = classroom.submissions
        pages = sum(bool(each.page) for each in done)
        index = str(classroom.index.path) if done else None
        if self.json:
            print_json({"submissions": list(map(_submission_json, ranked(done))), "index": index})
        elif pages == len(entrants):
            for each in done:
                if each.result and (each.error or each.result.warnings):
                    warn(f"{each.entrant.name}: {each.error or each.result.warnings[0]}")
            print_line(f"The pages begin at {index}.")
        else:
            stopped = f"Stopped early, with {pages} of {count(len(entrants), 'page')} written."
            ranking = f" The ranking of {count(len(done), 'submission')} is in {index}."
            print_line(stopped + ranking if done else stopped)
        return pages == len(entrants)


def _submission_json(submission: "Submission[Review]") -> dict[str, object]:
    return {
        "agent": submission.entrant.name,
        "page": submission.page,
        "diagnostics": submission.diagnostics,
        "review": submission.result and submission.result.as_json(),
        "error": submission.error,
    }


def _print_ranking(submissions: Sequence["Submission[Review]"]) -> None:
    from expert.tools.classroom import note_on

    rows = []
    for rank, each in enumerate(submissions, 1):
        note = shortened(note_on(each), 90)
        if found := each.result:
            results = f"{found.wins}-{found.draws}-{found.losses}"
            rows.append([str(rank), each.entrant.name, found.score_text(), results, note])
        else:
            rows.append(["", each.entrant.name, "", "", note])
    print_table(["", "agent", "score", "won-drawn-lost", "note"], rows, left=(1, 4))


def _print_review(review: "Review", everything: bool) -> None:
    from expert.tools.mistakes import by_cause

    for number, sentence in enumerate(review.sentences()):
        print_line((sentence, "" if number else "bold"))
    for forfeit in review.forfeits[: None if everything else 1]:
        print_line(
            (f"It forfeited {count(len(review.forfeits), 'game')}, such as ", "yellow"), forfeit
        )
    groups = by_cause(review.turning_points)
    for blame, points in groups[: None if everything else _MAX_CAUSES]:
        print_line("\n", (blame, "bold cyan"), f": {count(len(points), 'game')}")
        for point in points[: None if everything else 1]:
            print_line(f"  game {point.game}, move {point.move_number}: {point.harm}")
            print_line((f"  {point.command}", "dim"))
    if len(groups) > _MAX_CAUSES and not everything:
        more = count(len(groups) - _MAX_CAUSES, "more cause")
        print_line((f"\nThere are {more}; --all shows them.", "dim"))
    if review.worst_games:
        print_line("\n", ("Worst games", "bold cyan"))
    for worst in review.worst_games[: None if everything else _MAX_WORST_GAMES]:
        print_line(f"  {worst}")
        print_line((f"  {worst.command}", "dim"))
    _print_rules(review, everything)
    for warning in review.warnings:
        warn(warning)
    if review.interrupted:
        print_line(("Stopped early: this is what was finished.", "yellow"))


def _print_rules(review: "Review", everything: bool) -> None:
    has_worth = any(each.worth for each in review.rules)
    rules = [each for each in review.rules if everything or (each.fired and not each.library)]
    shown = rules[: None if everything or has_worth else _MAX_RULES]
    slowest = max(review.rules, key=lambda each: each.cost, default=None)
    if slowest and slowest.cost and slowest not in shown:
        shown.append(slowest)
    header, rows = review.rule_table(shown)
    if rows:
        print_line()
        print_table(header, rows)
    if len(rules) > len(shown):
        print_line((f"--all shows all {len(review.rules)} rules.", "dim"))
    if review.never_fired:
        names = ", ".join(review.never_fired)
        print_line(("Never fired: ", "yellow"), names if everything else shortened(names, 300))
