"""`expert suggest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from expert.cli import options
from expert.cli.options import Game, Json, Limit, Seed, Trust
from expert.cli.printing.output import progress, say, say_json, warn
from expert.support.interrupts import deferring_interrupt
from expert.support.text import count, listed

if TYPE_CHECKING:
    from expert.lab.suggest.suggestion import Score, Suggestion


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
    seconds: Annotated[float, Option(min=1, help="The time limit for finding rules.")] = 150,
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
    """
    from msgspec import structs

    from expert.games.loading import load_game
    from expert.lab.arena import tournament
    from expert.lab.arena.entrants import load_entrants
    from expert.lab.suggest.suggester import Settings, Suggester
    from expert.lab.suggest.writing import check_replaceable
    from expert.play.advisors import load_oracle, require_classic
    from expert.support.saving.writing import back_up, rewrite

    load_options, loaded_game = options.loading(limit, trust), load_game(game)
    require_classic("suggest", loaded_game)
    check_replaceable(out)
    base = options.open_agent(loaded_game, agent, load_options, seed) if agent else None
    labeller = (
        options.open_agent(loaded_game, teacher, load_options, seed)
        if teacher
        else load_oracle(loaded_game)
    )
    opponents = load_entrants(loaded_game, [against] if against else [], load_options, False)
    with deferring_interrupt() as stopped, progress("seconds") as bar:
        settings = Settings(seed, seconds, samples, max_rules, verb, look_ahead)
        suggestion = Suggester(
            loaded_game, labeller, base, out, load_options, settings, bar, stopped
        ).suggest()
        check_replaceable(out)  # It may have been edited in the meantime.
        if suggestion.interrupted and (copy := back_up(out)):
            warn(f"the work was cut short, so the earlier {out} is kept as {copy}")
        rewrite(out, suggestion.text)

    match, interrupted = None, suggestion.interrupted
    if games and (suggestion.sampled or against) and not interrupted:
        entrants = load_entrants(loaded_game, [str(out)], load_options, False)
        opponents = opponents or load_entrants(
            loaded_game, [agent or loaded_game.default_agent], load_options, False
        )
        # Without an opening, agents that make no random choice would repeat the same two games.
        schedule = tournament.Settings(
            games, seed, opening=2, memory_mb=load_options.limits.memory_mb
        )
        with progress("playing") as bar:
            results = tournament.run_arena(loaded_game, entrants, opponents, schedule, bar)
        match, interrupted = results.pairings[0], results.interrupted
    if json:
        more = {"out": str(out), "match": match, "interrupted": interrupted}
        say_json(structs.asdict(suggestion) | more)
    else:
        _say_suggestion(suggestion, out, "agrees with the teacher" if teacher else "is optimal")
        if match:
            say(f"Against {match.b} it {match}.")
    if interrupted:
        raise typer.Exit(130)


def _say_suggestion(suggestion: "Suggestion", out: Path, verb: str) -> None:
    def say_score(label: str, score: "Score") -> None:
        kind = "positions that it did not learn from" if suggestion.sampled else "positions"
        verdict = {True: " It never loses.", False: " It can be beaten.", None: ""}[
            score.never_loses
        ]
        if score.never_loses is False and score.optimal == score.positions:
            verdict = " It loses only where perfect play also loses."
        say((label, "bold"), f"{verb} in {score.optimal:,} of {score.positions:,} {kind}.{verdict}")

    before = suggestion.before
    if before and before.optimal == before.positions and not suggestion.rules:
        say(f"There is nothing to repair, so {out} only includes the rule base.")
    else:
        say(f"Wrote {count(len(suggestion.rules), 'rule')} to {out}.")
    for rule in suggestion.rules:
        say(
            "  ",
            (rule.name, "bold cyan"),
            (f"  decides {rule.decides:,}", "dim"),
            f"\n    {rule.comment}",
        )
    if before:
        say_score("Before: it ", before)
    say_score("After: it " if before else "It ", suggestion.after)
    if before:
        say(("A position counts only if every move that the rules leave tied is good.", "dim"))
    if suggestion.worse is not None:
        say(f"It is worse in {count(suggestion.worse, 'position')}.")
    if not suggestion.exhaustive and not suggestion.sampled:
        warn(
            "it was stopped before every position was labelled"
            if suggestion.interrupted
            else "time ran out before every position was labelled; raise --seconds"
        )
    if suggestion.too_late:
        warn(
            f"the facts from {listed(suggestion.too_late)} are asserted too late; "
            "raise their salience"
        )
    if pair := suggestion.twins:
        say(("\nThe available facts cannot tell every good move from a bad one.", "yellow"))
        say(f"{pair} Both moves have the same facts:", *(f"\n  {fact}" for fact in pair.facts))
        say("Add a rule that derives a fact which tells them apart.")
