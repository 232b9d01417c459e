"""`expert suggest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from expert.cli import options
from expert.cli.options import Game, Json, Limit, Seed, Trust
from expert.cli.outputs import back_up_after_ctrl_c, open_rule_output, optional_output
from expert.cli.printing.output import progress, say, say_json, warn
from expert.support.errors import UsageError
from expert.support.long_work import deferring_interrupt
from expert.support.text import count, listed

if TYPE_CHECKING:
    from expert.lab.suggest.suggestion import Score, Suggestion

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
    from expert.lab.fitting.budget import Budget

    budget = Budget(seconds)  # Loading counts too.

    from msgspec import structs

    from expert.games.load_game import load_game
    from expert.lab.entrants import load_entrants
    from expert.lab.fitting.trial import Trial
    from expert.lab.match import MatchSettings
    from expert.lab.outputs import check_plot
    from expert.lab.standings import Pairing
    from expert.lab.suggest.base_program import Base
    from expert.lab.suggest.from_labels import MAX_REPAIRS, MAX_RULES, Settings, Suggester
    from expert.lab.suggest.from_self_play import RuleLearner, prefers_labels
    from expert.play.advisors import require_classic
    from expert.play.load_agent import plan_agent
    from expert.process.jobs import open_executor

    load_options, loaded = options.loading(limit, trust), load_game(game)
    require_classic("suggest", loaded)
    check_plot(plot)
    rules_out = open_rule_output(out, "suggestion")
    plot_out = optional_output(plot, "plot from suggest")
    wants_labels = bool(teacher) or verb == "choose" or look_ahead is False
    if method == "self-play" and wants_labels:
        raise UsageError("--teacher, --verb choose and --no-look-ahead need --method labels")
    base = options.open_agent(loaded, agent, load_options, seed) if agent else None
    labeller = plan_agent(loaded, teacher, load_options, seed) if teacher else None
    rival = against or agent or loaded.default_agent
    opponents = load_entrants(loaded, [rival], load_options, False)[:1] if against or plot else []
    # Without an opening, agents that make no random choice would repeat the same two games.
    schedule = MatchSettings(games, seed, 2, memory_mb=load_options.limits.memory_mb)
    match, score = None, None
    with open_executor(workers, scheduler) as executor, progress("seconds") as budget.progress:
        trial = Trial(loaded, opponents, schedule, executor, budget, bool(plot))
        with deferring_interrupt() as is_pressed:
            budget.stopped = is_pressed
            if not method and (wants_labels or prefers_labels(loaded, base, budget.deadline(0.1))):
                method = "labels"
            if method == "labels":
                settings = Settings(seed, samples, max_rules, verb, look_ahead)
                suggestion = Suggester(
                    loaded, labeller, base, out, load_options, settings, budget, executor
                ).suggest()
            else:
                extended = Base(loaded, base, out, load_options, ["turns"])
                most = max_rules or (MAX_REPAIRS if extended.has_choices else MAX_RULES)
                suggestion = RuleLearner(extended, most, trial).suggest()
            is_written = suggestion.has_result or rules_out.is_empty
            if is_written:
                if suggestion.interrupted:
                    back_up_after_ctrl_c(rules_out)
                rules_out.write(suggestion.text)
        out = rules_out.path
        interrupted = suggestion.interrupted
        if games and (suggestion.sampled or against) and not (interrupted or suggestion.too_short):
            (entrant,) = load_entrants(loaded, [str(out)], load_options, False)
            trial.opponents = opponents or load_entrants(loaded, [rival], load_options, False)
            try:
                played = trial.play(entrant, "test", 1, games)
            except KeyboardInterrupt:
                played, interrupted = [], True
            results = [sum(each.score == result for each in played) for result in (1, 0, -1)]
            match, score = Pairing(entrant.name, rival, (0, 1), *results), trial.mean(played)
    if plot_out and (suggestion.has_result or plot_out.is_empty):
        trial.write_plot(plot_out, score)
    if json:
        more = {"out": str(out), "match": match, "score": score, "interrupted": interrupted}
        say_json(structs.asdict(suggestion) | more | {"written": is_written})
    elif not is_written:
        say((f"It had no time to learn anything, so {out} is left as it is.", "yellow"))
        if not interrupted:
            say(_MORE_TIME)
    else:
        _say_suggestion(suggestion, out, "agrees with the teacher" if teacher else "is optimal")
        if match and score:
            say(f"Against {match.b} it {match}, which is a score of {score.text()}.")
        elif match and not interrupted:
            warn(f"no time was left for a test against {match.b}; raise --seconds")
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

    before, is_learned = suggestion.before, suggestion.method == "self-play"
    if suggestion.too_short and not suggestion.interrupted:
        say(("The time was too short to learn anything.", "yellow"))
        say(_MORE_TIME)
        return
    if before and before.optimal == before.positions and not suggestion.rules:
        say(f"There is nothing to repair, so {out} only includes the rule base.")
    else:
        say(f"Wrote {count(len(suggestion.rules), 'rule')} to {out}.")
    for rule in suggestion.rules:
        changes = f"changes {rule.decides / max(1, suggestion.compared):.0%} of the moves"
        say(
            "  ",
            (rule.name, "bold cyan"),
            (f"  {changes}" if is_learned else f"  decides {rule.decides:,}", "dim"),
            f"\n    {rule.comment}",
        )
    if before:
        say_score("Before: it ", before)
    if is_learned:
        say(f"It learned them from {count(suggestion.played, 'game')} against itself.")
    else:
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
