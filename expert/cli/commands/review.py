"""`expert review`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from expert.cli import options
from expert.cli.options import Json, Limit, Seed, Trust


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
    from expert.cli.reviewing import Request, run_review
    from expert.lab.arena.tournament import Settings

    load_options = options.loading(limit, trust)
    memory_mb = load_options.limits.memory_mb
    settings = Settings(games, seed, opening, None, None, memory_mb, workers, scheduler)
    flags = [
        *(["--trust"] if trust else []),
        *(word for each in limit or () for word in ("--limit", each)),
    ]
    source = context.get_parameter_source("opening")
    is_usual_opening = source is not None and source.name == "DEFAULT"
    request = Request(
        agent,
        against,
        settings,
        load_options,
        flags,
        worth,
        save_cases,
        html,
        everything,
        json,
        save,
        is_usual_opening,
    )
    if not run_review(game, saved, request):
        raise typer.Exit(130)
