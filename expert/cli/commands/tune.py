"""`expert tune`."""

from pathlib import Path
from time import time
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from expert.cli import options
from expert.cli.fitting import NO_LEEWAY, FitOutputs, print_match, range_advice
from expert.cli.options import Game, Json, Limit, Seed, Trust
from expert.cli.printing.output import (
    print_faults,
    print_json,
    print_line,
    print_table,
    progress,
    warn,
)
from expert.support.errors import ExpertError
from expert.support.text import count

if TYPE_CHECKING:
    from expert.tools.fit.trial import SearchTest
    from expert.tools.tune import Tuning


def tune(
    game: Game,
    out: Annotated[Path, Option(metavar="FILE.clp", help="The tuned copy to write.")],
    agent: Annotated[str | None, options.agent_option("The rule file to tune.")] = None,
    against: Annotated[
        str | None,
        options.other_agent(
            "The opponent in the test.  [default: a shallow search, or else the original]"
        ),
    ] = None,
    teacher: Annotated[
        str | None, options.other_agent("An agent whose moves count as correct.")
    ] = None,
    from_zero: Annotated[
        bool, Option("--from-zero", help="Start from 0, and not from the values in the file.")
    ] = False,
    seconds: Annotated[float, Option(min=1, help="The time budget for all of the work.")] = 120,
    method: Annotated[
        Literal["labels", "self-play", "gradient", "matches"] | None,
        Option(help="How to fit.  [default: the first of these that suits the game and the rules]"),
    ] = None,
    samples: Annotated[int, Option(min=10, help="Label at most this many positions.")] = 5000,
    games: Annotated[int, Option(min=4, help="Test the result on about this many games.")] = 400,
    opening: Annotated[
        int | None,
        Option(
            min=0, help="Begin the games with this many random moves.  [default: 2; with chance, 0]"
        ),
    ] = None,
    plot: options.Plot = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    seed: Seed = 0,
    json: Json = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Fit the numbers in a rule file, and test the result.

    Mark each global to fit with a comment: `; tune: NAME LOW HIGH`.

    Examples:
      expert tune connect4 --agent mine.clp --out tuned.clp
      expert tune openspiel:othello --agent mine.clp --out tuned.clp --seconds 300
      expert tune connect4 --agent mine.clp --out mine.clp --against alphabeta:depth=4
    """
    started = time()  # Loading counts too.

    from expert.games.load_game import load_game
    from expert.play.load_agent import plan_agent
    from expert.tools.fit.tunable_agent import TunableAgent
    from expert.tools.tune import TuneOptions, run

    load_options = options.loading(limit, trust)
    loaded = load_game(game)
    tunable = TunableAgent(
        loaded,
        agent or loaded.default_agent,
        load_options,
        from_zero,
        keeps_search=method == "matches",
    )
    print_faults(tunable.program.warnings)
    if tunable.has_leeway:
        warn(NO_LEEWAY)
    outputs = FitOutputs("tune", out, "tuned copy", plot, is_edit=tunable.is_in(out))
    tune_options = TuneOptions(
        seconds=seconds,
        started=started,
        method=method,
        teacher=teacher,
        samples=samples,
        against=against,
        games=games,
        opening=opening,
        plot=bool(plot),
        workers=workers,
        scheduler=scheduler,
        seed=seed,
    )
    with progress("seconds spent") as bar:
        result = run(tunable, tune_options, bar)
    outputs.write_rules(result, tunable.tuned_copy(result.values))
    outputs.write_plot(result)
    try:
        plan_agent(loaded, outputs.path, load_options)
    except ExpertError as error:
        warn(f"the copy does not load by itself where it is: {error}")
    if json:
        scores = {name: getattr(result.match, name, None) for name in ("before", "after", "gain")}
        test_games = result.match.games if result.match else 0
        print_json(outputs.as_json(result) | scores | {"games": test_games})
    else:
        if not result.too_short:
            _print_tuning(result, teacher or "the solver")
            if tunable.drops_search:
                print_line("Both played without their search, which --method matches would keep.")
        if result.search:
            _print_search(result.search, is_on=tunable.program.search > 1)
        _print_what_was_written(result, outputs.path, outputs.is_written)
        for advice in range_advice(tunable, result.values):
            print_line(advice)
    for warning in result.warnings:
        warn(warning)
    if result.interrupted:
        raise typer.Exit(130)


def _print_tuning(result: "Tuning", judge: str) -> None:
    games = count(result.played, "game")
    source = {
        "labels": f"the moves that {judge} found best",
        "self-play": f"the values of positions in {games} against itself",
        "gradient": f"the results of {games} against itself",
        "matches": f"the results of {games} with different values",
    }[result.method]
    fitted = result.rejected or result.values
    rows = [[name, str(result.original[name]), str(new)] for name, new in fitted.items()]
    print_table(["global", "before", "after"], rows)
    print_line(f"It used the method {result.method}, and fitted to {source}.")
    if result.optimal:
        old, new = result.optimal
        print_line(
            f"In the {count(result.positions, 'position')} that it was fitted to, it plays "
            f"a best move in {new:.1%}, compared with {old:.1%} before."
        )
    print_match(result)
    pairs = ((name, (new, result.original[name])) for name, new in fitted.items())
    coarse = [
        name for name, numbers in pairs if all(type(n) is int and abs(n) <= 1 for n in numbers)
    ]
    if coarse and result.is_doubtful:
        print_line(
            f"Whole numbers may be too coarse for {', '.join(coarse)}. "
            "To allow fractions, write a value with a decimal point, such as 1.0."
        )


def _print_search(test: "SearchTest", is_on: bool) -> None:
    print_line(test.sentence())
    if test.score.low > 0.5:
        advice = "." if is_on else f"; to use it, add the line  ; search: {test.positions}"
        print_line(f"So a search helps these rules{advice}")
    elif test.score.high < 0.5:
        print_line(
            "So a search misleads these rules. It needs priorities that say how good a position is."
        )
    else:
        print_line("These games do not show whether a search helps.")


def _print_what_was_written(result: "Tuning", out: Path, is_written: bool) -> None:
    unchanged = f"{out} has the old values" if is_written else f"{out} is left as it is"
    if result.too_short:
        print_line((f"The time was too short to learn anything, so {unchanged}.", "yellow"))
        print_line("Raise --seconds, add --workers, or give a quicker opponent with --against.")
    elif result.rejected:
        print_line(f"So {unchanged}. Try another --method, or more --seconds.")
    elif not is_written:
        print_line(f"It found no new values, so {unchanged}.")
    elif result.interrupted:
        print_line(f"Stopped early, and wrote the best so far to {out}.")
    elif result.is_doubtful and result.values != result.original:
        print_line(f"Wrote {out}. Without a clear gain, you may as well keep the old values.")
    else:
        print_line(f"Wrote {out}.")
