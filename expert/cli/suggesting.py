"""`expert suggest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from expert.cli import options
from expert.cli.options import Game, Json, Limit, Seed, Trust
from expert.cli.output import progress, say, say_json, warn
from expert.errors import UsageError
from expert.wording import count, listed

if TYPE_CHECKING:
    from expert.lab.suggest.suggesting import Score, Suggestion


def suggest(
    game: Game,
    out: Annotated[Path, Option(metavar="FILE.clp", help="The rule file to write.")],
    agent: Annotated[
        str | None, Option("--agent", "-a", help="A rule base to repair, or to take concepts from.")
    ] = None,
    teacher: Annotated[
        str | None, Option(metavar="AGENT", help="Whose moves are right.  [default: the solver]")
    ] = None,
    rules: Annotated[
        int | None, Option(min=1, max=50, help="At most so many.  [default: 8; for a repair, 4]")
    ] = None,
    seconds: Annotated[float, Option(min=1, help="Write the best found by then.")] = 150,
    samples: Annotated[int, Option(min=10, help="Positions to label in a large game.")] = 6000,
    against: Annotated[
        str | None,
        Option(
            metavar="AGENT",
            help="In a large game, whom to play.  [default: --agent, or the game's]",
        ),
    ] = None,
    games: Annotated[int, Option(min=0, help="The length of that match.")] = 200,
    seed: Seed = 0,
    json: Json = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Write the rules that a strategy lacks, or a whole strategy from nothing.

    Examples:
      expert suggest tictactoe --out s.clp
      expert suggest tictactoe --agent classic --out repaired.clp
      expert suggest quarto --out q.clp --against block-risky
    """
    from msgspec import structs

    from expert.files import check_new, check_writable, exists, read_text, write_atomically
    from expert.games.registry import load_game
    from expert.lab import arena
    from expert.lab.entrants import gather
    from expert.lab.suggest.suggesting import Settings, Suggester
    from expert.lab.suggest.writing import FIRST_LINE
    from expert.play.advisors import load_oracle
    from expert.play.finding import is_rule_file

    how, played = options.loading(limit, trust), load_game(game)
    if not is_rule_file(out):
        raise UsageError(f"--out is a .clp file, and {out} is not")
    check_writable(out)
    if exists(out) and (old := read_text(out)) and not old.startswith(FIRST_LINE):
        check_new(out)
    base = options.open_agent(game, agent, how, seed) if agent else None
    judge = options.open_agent(game, teacher, how, seed) if teacher else load_oracle(played)
    opponents = gather(played, [against] if against else [], how, False)
    with progress("seconds") as bar:
        settings = Settings(seed, seconds, samples, rules)
        suggestion = Suggester(played, judge, base, out, how, settings, bar).suggest()
    write_atomically(out, suggestion.text)

    match = None
    if games and (suggestion.sampled or against):
        with progress("playing") as bar:
            entrants = gather(played, [str(out)], how, False)
            opponents = opponents or gather(played, [agent or played.default_agent], how, False)
            match = arena.run_arena(
                played, entrants, opponents, arena.Settings(games, seed), bar
            ).pairings[0]
    if json:
        say_json(structs.asdict(suggestion) | {"out": str(out), "match": match})
        return
    _say_suggestion(suggestion, out, "agrees with the teacher" if teacher else "is optimal")
    if match:
        say(f"Against {match.b} it won {match.wins}, drew {match.draws} and lost {match.losses}.")


def _say_suggestion(suggestion: "Suggestion", out: Path, right: str) -> None:
    def say_score(label: str, score: "Score") -> None:
        kind = "positions that it did not learn from" if suggestion.sampled else "positions"
        fate = {True: " It never loses.", False: " It can be beaten.", None: ""}[score.never_loses]
        if score.never_loses is False and score.optimal == score.positions:
            fate = " It loses only where anyone would."
        say((label, "bold"), f"{right} in {score.optimal:,} of {score.positions:,} {kind}.{fate}")

    say(f"Wrote {count(len(suggestion.rules), 'rule')} to {out}.")
    for rule in suggestion.rules:
        say(
            "  ",
            (rule.name, "bold cyan"),
            (f"  decides {rule.decides:,}", "dim"),
            f"\n    {rule.comment}",
        )
    if suggestion.before:
        say_score("Before: it ", suggestion.before)
    say_score("After: it " if suggestion.before else "It ", suggestion.after)
    if suggestion.worse is not None:
        say(f"It is worse in {count(suggestion.worse, 'position')}. Every tied move counts here.")
    if not suggestion.exhaustive and not suggestion.sampled:
        warn("time ran out before every position was labelled; raise --seconds")
    if suggestion.too_late:
        warn(f"the facts from {listed(suggestion.too_late)} come too late; raise their salience")
    if twins := suggestion.twins:
        say(("\nThe vocabulary cannot tell every good move from a bad one.", "yellow"))
        say(f"{twins} All that is known of either:", *(f"\n  {fact}" for fact in twins.facts))
        say("A concept that tells them apart is missing.")
