"""`expert suggest`."""

from pathlib import Path
from time import time
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from expert.cli import options
from expert.cli.fitting import NO_LEEWAY, FitOutputs, print_match
from expert.cli.options import Game, Json, Limit, Seed, Trust
from expert.cli.printing.output import print_json, print_line, progress, warn
from expert.support.text import count, listed

if TYPE_CHECKING:
    from expert.tools.suggest import Accuracy, Suggestion

_MORE_TIME = "Raise --seconds, add --workers, or give a quicker --teacher."


def suggest(
    game: Game,
    out: Annotated[Path, Option(metavar="FILE.clp", help="The rule file to write.")],
    agent: Annotated[
        str | None, options.agent_option("A rule base to repair, or whose derived facts to use.")
    ] = None,
    teacher: Annotated[
        str | None,
        options.other_agent("The agent whose moves count as correct.  [default: the solver]"),
    ] = None,
    method: Annotated[
        Literal["labels", "self-play"] | None,
        Option(help="What to learn from.  [default: labels, if there is a teacher or a solver]"),
    ] = None,
    max_rules: Annotated[
        int | None,
        Option(min=1, max=50, help="Write at most this many rules.  [default: 8; for a repair, 4]"),
    ] = None,
    verb: Annotated[
        Literal["choose", "prefer"] | None,
        Option(
            help="The verb that the new rules use."
            "  [default: choose, or prefer in a large game if --agent uses priorities]"
        ),
    ] = None,
    look_ahead: Annotated[
        bool | None,
        Option(
            help="Use the facts after each move."
            "  [default: on in a large game with few legal moves]"
        ),
    ] = None,
    seconds: Annotated[float, Option(min=1, help="The time budget for all of the work.")] = 150,
    samples: Annotated[
        int, Option(min=10, help="The number of positions to sample in a large game.")
    ] = 6000,
    against: Annotated[
        str | None,
        options.other_agent(
            "The opponent in the test match.  [default: --agent, or the game's default agent]"
        ),
    ] = None,
    games: Annotated[
        int, Option(min=0, help="The number of games in the test match for a large game.")
    ] = 200,
    plot: options.Plot = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    seed: Seed = 0,
    json: Json = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Find rules that repair a strategy, or write one from scratch.

    Examples:
      expert suggest tictactoe --out s.clp
      expert suggest tictactoe --agent classic --out repaired.clp
      expert suggest quarto --out q.clp --against block-risky
      expert suggest openspiel:othello --out o.clp --seconds 420 --max-rules 14
    """
    started = time()  # Loading counts too.

    from expert.games.load_game import load_game
    from expert.tools.suggest import SuggestOptions, run

    load_options = options.loading(limit, trust)
    loaded = load_game(game)
    outputs = FitOutputs("suggest", out, "suggestion", plot)
    base = options.open_agent(loaded, agent, load_options, seed) if agent else None
    if base and base.has_leeway:
        warn(NO_LEEWAY)
    suggest_options = SuggestOptions(
        seconds=seconds,
        started=started,
        method=method,
        teacher=teacher,
        samples=samples,
        max_rules=max_rules,
        verb=verb,
        look_ahead=look_ahead,
        against=against,
        games=games,
        plot=bool(plot),
        workers=workers,
        scheduler=scheduler,
        seed=seed,
    )
    with progress("seconds spent") as bar:
        result = run(
            loaded,
            base,
            out,
            load_options,
            suggest_options,
            bar,
            on_found=lambda found: outputs.write_rules(found, found.text),
        )
    outputs.write_plot(result)
    if json:
        score = result.match.after if result.match else None
        print_json(outputs.as_json(result) | {"score": score})
    elif not outputs.is_written:
        print_line(
            (f"It had no time to learn anything, so {outputs.path} is left as it is.", "yellow")
        )
        if not result.interrupted:
            print_line(_MORE_TIME)
    else:
        _print_suggestion(
            result, outputs.path, "agrees with the teacher" if teacher else "is optimal"
        )
        print_match(result)
        for sentence in result.search_sentences():
            print_line(sentence)
    if result.interrupted:
        raise typer.Exit(130)


def _print_suggestion(suggestion: "Suggestion", out: Path, verb: str) -> None:
    def print_score(label: str, score: "Accuracy") -> None:
        kind = "positions that it did not learn from" if suggestion.sampled else "positions"
        if score.never_loses is None:
            verdict = ""
        elif score.never_loses:
            verdict = " It never loses."
        elif score.optimal == score.positions:
            verdict = " It loses only where perfect play also loses."
        else:
            verdict = " It can be beaten."
        print_line(
            (label, "bold"), f"{verb} in {score.optimal:,} of {score.positions:,} {kind}.{verdict}"
        )

    before = suggestion.before
    is_learned = suggestion.method == "self-play"
    if suggestion.too_short and not suggestion.interrupted:
        print_line(("The time was too short to learn anything.", "yellow"))
        print_line(_MORE_TIME)
        return
    if before and before.optimal == before.positions and not suggestion.rules:
        print_line(f"There is nothing to repair, so {out} only includes the rule base.")
    else:
        print_line(f"Wrote {count(len(suggestion.rules), 'rule')} to {out}.")
    for rule in suggestion.rules:
        changes = f"matters in {rule.decides / max(1, suggestion.compared):.0%} of the positions"
        print_line(
            "  ",
            (rule.name, "bold cyan"),
            (f"  {changes}" if is_learned else f"  decides {rule.decides:,}", "dim"),
            f"\n    {rule.comment}",
        )
    if before:
        print_score("Before: it ", before)
    if is_learned:
        print_line(f"It learned them from {count(suggestion.played, 'game')} against itself.")
    else:
        print_score("After: it " if before else "It ", suggestion.after)
    if before:
        print_line(
            ("A position counts only if every move that the rules leave tied is good.", "dim")
        )
    if suggestion.worse is not None:
        print_line(f"It is worse in {count(suggestion.worse, 'position')}.")
    if not suggestion.exhaustive and not suggestion.sampled:
        warn(
            "it was stopped before every position was labelled"
            if suggestion.is_partial
            else "time ran out before every position was labelled; raise --seconds"
        )
    if suggestion.too_late:
        warn(
            f"the facts from {listed(suggestion.too_late)} are asserted too late; "
            "raise their salience"
        )
    if pair := suggestion.twins:
        print_line(("\nThe available facts cannot tell every good move from a bad one.", "yellow"))
        print_line(
            f"{pair} Both moves have the same facts:", *(f"\n  {fact}" for fact in pair.facts)
        )
        print_line("Add a rule that derives a fact which tells them apart.")
