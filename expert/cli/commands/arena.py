"""`expert arena`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from expert.cli import options
from expert.cli.options import Csv, Game, Json, Limit, Plot, Seed, Trust
from expert.cli.outputs import optional_output
from expert.cli.printing.output import (
    print_faults,
    print_json,
    print_line,
    print_table,
    progress,
    warn,
)
from expert.support.text import count

if TYPE_CHECKING:
    from expert.tools.standings import Standing, Standings

_MAX_COLUMNS = 12


def arena(
    game: Game,
    agents: Annotated[list[str], typer.Argument(help="Agents, or folders of rule files.")],
    against: Annotated[
        list[str] | None,
        options.other_agent("Play a gauntlet, in which each agent meets only these opponents."),
    ] = None,
    games: Annotated[
        int | None,
        Option(
            min=1, help="The number of games for each pairing.  [default: 100; with --sprt, 20000]"
        ),
    ] = None,
    opening: Annotated[int, Option(min=0, help="Begin the games with this many random moves.")] = 0,
    sprt: Annotated[
        bool,
        Option(
            "--sprt",
            help="Stop as soon as a sequential test shows whether the first agent is stronger.",
        ),
    ] = False,
    sprt_elo: Annotated[float, Option(min=1, help="The Elo gain that --sprt tests for.")] = 20,
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Save the games as JSON Lines.")
    ] = None,
    csv: Csv = None,
    plot: Plot = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    move_seconds: Annotated[
        float | None,
        Option(min=0.01, help="An agent forfeits the game if a move takes longer than this."),
    ] = None,
    seed: Seed = 0,
    json: Json = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Play agents against each other, and rate them.

    Two agents play a match, and more play a round robin.

    Examples:
      expert arena quarto risky block --games 1000
      expert arena quarto mine.clp master --sprt
      expert arena openspiel:hearts mine.clp --against random
      expert arena connect4 submissions/ --against tactics --against random --csv marks.csv
    """
    from expert.games.load_game import load_game
    from expert.tools.arena import run
    from expert.tools.entrants import load_entrants
    from expert.tools.match import MatchSettings
    from expert.tools.outputs import check_plot
    from expert.tools.saved_games import SAVED_GAMES, saving_to

    load_options = options.loading(limit, trust)
    loaded_game = load_game(game)
    check_plot(plot)
    entrants = load_entrants(
        loaded_game, agents, load_options, keep_broken=len(agents) > (1 if against else 2)
    )
    opponents = load_entrants(loaded_game, against or (), load_options, keep_broken=False)
    for entrant in entrants + opponents:
        if entrant.agent and entrant.spec in agents:  # A folder's warnings would bury the table.
            print_faults(entrant.agent.warnings)
    table_out = optional_output(csv, "arena table")
    games_out = optional_output(save, SAVED_GAMES)
    plot_out = optional_output(plot, "arena plot")
    settings = MatchSettings(
        games=games or (20_000 if sprt else 100),
        seed=seed,
        opening=opening,
        move_seconds=move_seconds,
        memory_mb=load_options.limits.memory_mb,
        workers=workers,
        scheduler=scheduler,
    )
    with saving_to(games_out) as save_game, progress("playing") as bar:
        results = run(
            loaded_game,
            entrants,
            settings,
            opponents=opponents,
            sprt_elo=sprt_elo if sprt else None,
            on_game=save_game,
            progress=bar,
        )
    try:
        if json:
            print_json(results.as_json())
        else:
            _print_table(results)
            _print_verdicts(results)
        for warning in results.warnings:
            warn(warning)
    finally:  # A closed pipe must not cost the files.
        if table_out and (results.games or table_out.is_empty):
            results.write_csv(table_out)
        if plot_out and (results.games or plot_out.is_empty):
            results.write_plot(plot_out)
    if results.interrupted:
        raise typer.Exit(130)


def _print_table(results: "Standings") -> None:
    order = results.ranked()
    scores = {}
    for pairing in results.pairings:
        scores[pairing.rows] = f"{pairing.wins}-{pairing.draws}-{pairing.losses}"
        scores[pairing.rows[::-1]] = f"{pairing.losses}-{pairing.draws}-{pairing.wins}"
    opponents = {pairing.rows[1] for pairing in results.pairings}
    columns = order if len(order) <= _MAX_COLUMNS else [row for row in order if row in opponents]
    columns = columns if len(columns) <= _MAX_COLUMNS else []
    is_rated = any(agent.elo is not None for agent in results.agents)
    columns = columns if is_rated else []
    measures = ["Elo", "95%", "score"] if results.is_classic else ["mean score", "95%"]
    header = ["", "agent", *measures, "ms/move"]
    cells = _cells if results.is_classic else _scored_cells
    rows = [
        [str(rank), *cells(results.agents[row]), *(scores.get((row, c), "") for c in columns)]
        for rank, row in enumerate(order, 1)
    ]
    print_table(header + [f"v {order.index(column) + 1}" for column in columns], rows, left=(1,))

    key = "Results are wins-draws-losses. " if columns else "--json has each pairing. "
    key = key if is_rated else ""
    print_line((f"{key}{count(results.games, 'game')} in {results.seconds:.1f} s.", "dim"))


def _print_verdicts(results: "Standings") -> None:
    from expert.tools.statistics import match_score

    best = results.agents[results.ranked()[0]]
    if len(results.agents) == 2 and results.is_classic and best.elo and best.elo.has_interval:
        low = match_score(best.elo.low)
        high = match_score(best.elo.high)
        print_line(f"The 95% interval of {best.name}'s score is {low:.0%} to {high:.0%}.")
    for agent in results.agents:
        if agent.error:
            did = f"forfeited {count(agent.forfeits, 'game')}" if agent.games else "did not play"
            print_line((f"{agent.name} {did}: ", "yellow"), agent.error)
    if test := results.sprt:
        a = results.pairings[0].a
        b = results.pairings[0].b
        verdicts = {
            "stronger": f"{a} is stronger than {b}.",
            "not stronger": f"{a} is not stronger than {b} by {test.elo:g} Elo.",
            "undecided": "undecided; it needs more games.",
        }
        print_line((f"SPRT: {verdicts[test.verdict]}", "bold"))
    if results.interrupted:
        print_line(("Stopped early: these are the games that were finished.", "yellow"))


def _cells(agent: "Standing") -> list[str]:
    if agent.elo is None or agent.score is None:
        return [agent.name, "", "", "", ""]
    margin = f"\u00b1{agent.elo.margin:.0f}"
    return [agent.name, f"{agent.elo.score:+.0f}", margin, f"{agent.score:.1%}", _speed(agent)]


def _scored_cells(agent: "Standing") -> list[str]:
    mean = agent.mean_score
    margin = f"\u00b1{mean.margin:.2f}" if mean and mean.has_interval else ""
    return [agent.name, f"{mean.score:.2f}" if mean else "", margin, _speed(agent)]


def _speed(agent: "Standing") -> str:
    return "" if agent.seconds_per_move is None else f"{agent.seconds_per_move * 1000:.2f}"
