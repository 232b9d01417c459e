"""`expert train`."""

from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any

import typer
from msgspec import structs
from typer import Option

from expert.cli import options
from expert.cli.options import Game, Json, Limit, Plot, Samples, SaveSplit, Seed, Trust
from expert.cli.outputs import open_output, optional_output
from expert.cli.printing.output import progress, say, say_json, say_table, warn
from expert.support.errors import UsageError
from expert.support.files import same_file
from expert.support.text import count

if TYPE_CHECKING:
    from expert.games.game import Game as AnyGame
    from expert.lab.labels.examples import Split
    from expert.lab.train.reinforcement import Trainer
    from expert.lab.train.supervised import TrainingReport
    from expert.play.agent import Agent
    from expert.support.writing import Output

_SAMPLES_PER_OPENING = 4


def train(
    game: Game,
    learner: Annotated[
        str, typer.Argument(help="A learner and its options, such as qlearning:form=table.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The model file to write.")],
    games: Annotated[
        int | None,
        Option(min=1, help="The number of games to train on.  [default: set by the learner]"),
    ] = None,
    against: Annotated[
        str | None, options.other_agent("The opponent.  [default: itself, or set by the learner]")
    ] = None,
    behind: Annotated[
        str | None,
        options.other_agent("Run these rules first, and learn only to break their ties."),
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Continue training the model in --out.")
    ] = False,
    sweep: Annotated[
        bool, Option("--sweep", help="For network, compare layer sizes before training.")
    ] = False,
    samples: Samples = 5000,
    save_split: SaveSplit = None,
    plot: Plot = None,
    seed: Seed = 0,
    json: Json = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Train a learning agent, and save its model. Ctrl-C keeps what was learned.

    Examples:
      expert train tictactoe menace --out menace.npz --plot curve.png
      expert train quarto qlearning --out q.npz --behind naive --against risky
      expert train tictactoe network --out net.npz --sweep --plot sweep.png
    """
    from expert.games.load_game import load_game
    from expert.lab.outputs import check_plot
    from expert.lab.train.dataset import SPLIT, write_split
    from expert.lab.train.reinforcement import MODEL, Trainer, save_model
    from expert.lab.train.supervised import SupervisedLearner, TrainingTask
    from expert.play.advisors import load_learner
    from expert.play.stage import Learner

    load_options, loaded_game = options.loading(limit, trust), load_game(game)
    check_plot(plot)
    advisor = load_learner(loaded_game, learner, out if resume else None)
    rules = options.open_agent(loaded_game, behind, load_options, seed) if behind else None
    loaded_model = getattr(advisor, "model", None)
    resumes = bool(loaded_model and same_file(loaded_model, out))
    model_out = open_output(out, MODEL, is_edit=resumes)
    split_out = optional_output(save_split, SPLIT)
    plot_out = optional_output(plot, "training plot")
    if isinstance(advisor, Learner):
        if sweep or save_split:
            raise UsageError(
                f"{learner} learns from games; --sweep and --save-split are for network"
            )
        against = against or getattr(advisor, "default_opponent", None)
        opponent = options.open_agent(loaded_game, against, load_options, seed) if against else None
        if not resumes:
            _back_up_model(model_out)
        trainer = Trainer(loaded_game, advisor, seed, opponent, rules)
        interrupted = _train_by_games(
            trainer, games or advisor.default_games, model_out, plot_out, json
        )
    elif isinstance(advisor, SupervisedLearner):
        if against or games or (sweep and resume):
            raise UsageError(f"{learner} takes no --against or --games, and cannot resume a sweep")
        parts = _labelled(loaded_game, rules, samples, seed)
        if split_out:
            write_split(split_out, loaded_game, parts, seed)
        with progress("training") as bar:
            report = advisor.fit(TrainingTask(parts, seed, sweep, bar))
        if not resumes:
            _back_up_model(model_out)
        save_model(advisor, model_out)
        if plot_out:
            report.write_plot(plot_out)
        _say_report(report, model_out.path, json)
        interrupted = report.interrupted
    else:
        raise UsageError(f"{learner} does not learn")
    if interrupted:
        raise typer.Exit(130)


def _labelled(game: "AnyGame[Any]", rules: "Agent | None", samples: int, seed: int) -> "Split":
    """Split the solver's labels, and add a search's labels for the opening to the training part."""
    from expert.lab.labels.examples import examples, opening_examples, split, undecided_by
    from expert.play.advisors import load_oracle, make_advisor

    with progress("labelling") as bar:
        solved = examples(game, load_oracle(game), True, samples, seed, bar)
    parts = split(undecided_by(rules, solved) if rules else solved, seed)
    with progress("labelling openings") as bar:
        search = make_advisor(game, "alphabeta")
        early = opening_examples(game, search, samples // _SAMPLES_PER_OPENING, seed, bar)
    parts.training.extend(undecided_by(rules, early) if rules else early)
    return parts


def _back_up_model(out: "Output") -> None:
    """Training adds up over many runs, and forgetting --resume must not lose it."""
    if copy := out.back_up():
        warn(f"without --resume this replaces {out.path}, which is kept as {copy}")


def _train_by_games(
    trainer: "Trainer", games: int, out: "Output", plot: "Output | None", json: bool
) -> bool:
    """Train, save and report. Return whether Ctrl-C stopped the training."""
    from expert.lab.train.reinforcement import save_model, write_curve

    learner, started, interrupted = trainer.learner, perf_counter(), False
    try:
        with progress("training") as bar:
            for number, measured in enumerate(trainer.train(games), 1):
                bar(number, games)
                if measured:
                    save_model(learner, out)
    except KeyboardInterrupt:
        interrupted = True
        save_model(learner, out)
    seconds = perf_counter() - started
    opponent = trainer.against.name if trainer.against else "random"
    if plot:
        write_curve(plot, learner.curve, f"{trainer.game.name}, against {opponent}")
    if json:
        summary = {
            "out": str(out.path),
            "games": learner.games,
            "seconds": seconds,
            "curve": learner.curve,
        }
        say_json(summary | {"interrupted": interrupted})
        return interrupted
    trained_on = count(learner.games, "game")
    say(f"Wrote {out.path}, trained on {trained_on}. This took {seconds:.1f} s.")
    if interrupted:
        say(("Stopped early; --resume continues from here.", "yellow"))
    else:
        last = learner.curve[-1]
        say(f"In test games against {opponent} it won {last.wins:.0%} and lost {last.losses:.0%}.")
    return interrupted


def _say_report(report: "TrainingReport", out: Path, json: bool) -> None:
    if json:
        say_json(report)
        return
    rows = [
        [hidden, f"{parameters:,}", *(f"{error:.1%}" for error in errors)]
        for hidden, parameters, *errors in map(structs.astuple, report.structures)
    ]
    if rows:
        header = ["hidden", "parameters", "training error", "validation error", "bias", "variance"]
        say_table(header, rows)
    say(f"Wrote {out}, with hidden layers {report.hidden}. It plays an optimal move in:")
    shares = (report.training_optimal, report.validation_optimal, report.test_optimal)
    for share, size, part in zip(shares, report.positions, ("training", "validation", "test")):
        say(f"  {share:.1%} of {size:,} {part} positions")
    say(f"A random legal move is optimal in {report.random_optimal:.1%} of the test positions.")
