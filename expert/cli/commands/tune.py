"""`expert tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from expert.cli import options
from expert.cli.options import Game, Json, Limit, Seed, Trust
from expert.cli.outputs import back_up_after_ctrl_c, open_rule_output, optional_output
from expert.cli.printing.output import progress, say, say_faults, say_json, say_table, warn
from expert.support.errors import ExpertError, UsageError
from expert.support.text import count

if TYPE_CHECKING:
    from expert.lab.tune.tuner import Tuning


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
    from expert.lab.fitting.budget import Budget

    budget = Budget(seconds)  # Loading counts too.

    from msgspec import structs

    from expert.games.load_game import load_game
    from expert.lab.entrants import load_entrants
    from expert.lab.fitting.trial import Trial
    from expert.lab.match import MatchSettings, usual_opponents
    from expert.lab.outputs import check_plot
    from expert.lab.tune.tuned_agent import Subject
    from expert.lab.tune.tuner import Tuner
    from expert.play.advisors import cannot_serve, has_heuristic
    from expert.play.load_agent import plan_agent
    from expert.process.jobs import open_executor

    load_options, loaded = options.loading(limit, trust), load_game(game)
    subject = Subject(loaded, agent or loaded.default_agent, load_options, from_zero)
    say_faults(subject.program.warnings)
    check_plot(plot)
    is_in_place = subject.is_in(out)
    rules_out = open_rule_output(out, "tuned copy", is_edit=is_in_place)
    plot_out = optional_output(plot, "plot from tune")
    if teacher and method not in (None, "labels"):
        raise UsageError(f"a teacher gives labels, so it does not go with --method {method}")
    if not (loaded.is_classic or teacher) and method == "labels":
        raise cannot_serve("--method labels", loaded, "use --method matches, or give a --teacher")
    labeller = plan_agent(loaded, teacher, load_options, seed) if teacher else None
    opponent = against or next(iter(usual_opponents(loaded)), "")
    if not against and loaded.is_classic and not has_heuristic(loaded):
        opponent = subject.original.spec  # A search would be no stronger than random moves.
    opponents = load_entrants(loaded, ([opponent] if opponent else []), load_options, False)[:1]
    if opening is None:
        opening = 0 if loaded.has_chance else 2
    settings = MatchSettings(games, seed, opening, memory_mb=load_options.limits.memory_mb)
    with open_executor(workers, scheduler) as executor, progress("seconds") as budget.progress:
        trial = Trial(loaded, opponents, settings, executor, budget, bool(plot))
        tuner = Tuner(subject, trial, labeller)
        result = tuner.tune(method, samples)
        is_written = tuner.has_result or rules_out.is_empty
        if is_written:
            if result.interrupted and not is_in_place:
                back_up_after_ctrl_c(rules_out)
            rules_out.write(subject.tuned_copy(result.values))
    out = rules_out.path
    if plot_out and (tuner.has_result or plot_out.is_empty):
        trial.write_plot(plot_out, result.after)
    try:
        plan_agent(loaded, out, load_options)
    except ExpertError as error:
        warn(f"the copy does not load by itself where it is: {error}")
    if json:
        more = {"out": str(out), "written": is_written, "against": opponent or None}
        say_json(structs.asdict(result) | more)
    else:
        if not result.too_short:
            _say_tuning(result, opponent, loaded.has_scores, teacher or "the solver")
        _say_what_was_written(result, out, is_written)
        moved = (t for t in subject.tunables if result.values[t.name] != t.value)
        if stopped := [t.name for t in moved if result.values[t.name] in (t.low, t.high)]:
            say(f"At the end of its range: {', '.join(stopped)}. A wider range may do better.")
    if result.interrupted:
        raise typer.Exit(130)


def _say_tuning(result: "Tuning", opponent: str, has_scores: bool, judge: str) -> None:
    games = count(result.played, "game")
    source = {
        "labels": f"the moves that {judge} found best",
        "self-play": f"the values of positions in {games} against itself",
        "gradient": f"the results of {games} against itself",
        "matches": f"the results of {games} with different values",
    }[result.method]
    fitted = result.rejected or result.values
    rows = [[name, str(result.original[name]), str(new)] for name, new in fitted.items()]
    say_table(["global", "before", "after"], rows)
    say(f"It used the method {result.method}, and fitted to {source}.")
    if result.optimal:
        old, new = result.optimal
        say(
            f"In the {count(result.positions, 'position')} that it was fitted to, it plays "
            f"a best move in {new:.1%}, compared with {old:.1%} before."
        )
    if result.before and result.after and result.gain:
        where = count(result.games, "test game") + (f" against {opponent}" if opponent else "")
        say(f"In {where}, with 95% intervals, it scored:")
        say(f"  before  {result.before.text(has_scores)}")
        say(f"  after   {result.after.text(has_scores)}")
        verdict = "The gain is"
        if result.gain.low <= 0:
            verdict = "It got worse:" if result.gain.high < 0 else "These games show no gain:"
        say((f"{verdict} {result.gain.text(has_scores, '+')}.", "bold"))
    elif not result.interrupted:
        say(("No time was left to test the values in games; raise --seconds.", "yellow"))
    pairs = ((name, (new, result.original[name])) for name, new in fitted.items())
    coarse = [name for name, own in pairs if all(type(n) is int and abs(n) <= 1 for n in own)]
    if coarse and result.gain and result.gain.low <= 0:
        say(
            f"Whole numbers may be too coarse for {', '.join(coarse)}. "
            "To allow fractions, write a value with a decimal point, such as 1.0."
        )


def _say_what_was_written(result: "Tuning", out: Path, is_written: bool) -> None:
    unchanged = f"{out} has the old values" if is_written else f"{out} is left as it is"
    if result.too_short:
        say((f"The time was too short to learn anything, so {unchanged}.", "yellow"))
        say("Raise --seconds, add --workers, or give a quicker opponent with --against.")
    elif result.rejected:
        say(f"So {unchanged}. Try another --method, or more --seconds.")
    elif not is_written:
        say(f"It found no new values, so {unchanged}.")
    elif result.interrupted:
        say(f"Stopped early, and wrote the best so far to {out}.")
    else:
        is_doubtful = result.gain and result.gain.low <= 0 and result.values != result.original
        advice = (
            " Without a clear gain, you may as well keep the old values." if is_doubtful else ""
        )
        say(f"Wrote {out}.{advice}")
