"""`expert train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec import structs
from typer import Option

from expert.cli import options
from expert.cli.options import Game, Json, Limit, Plot, Samples, SaveSplit, Seed, Trust
from expert.cli.outputs import open_output, optional_output
from expert.cli.printing.output import print_json, print_line, print_table, progress, warn
from expert.support.errors import UsageError
from expert.support.files import same_file
from expert.support.text import count

if TYPE_CHECKING:
    from expert.tools.train import GamesReport, TrainingReport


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
    from expert.play.advisors import load_learner
    from expert.play.stage import Learner
    from expert.tools.dataset import SPLIT, write_split
    from expert.tools.outputs import check_plot
    from expert.tools.train import (
        MODEL,
        GamesReport,
        SupervisedLearner,
        TrainOptions,
        run,
        save_model,
    )

    load_options = options.loading(limit, trust)
    loaded = load_game(game)
    check_plot(plot)
    advisor = load_learner(loaded, learner, out if resume else None)
    if not isinstance(advisor, Learner | SupervisedLearner):
        raise UsageError(f"{learner} does not learn")
    plays_games = isinstance(advisor, Learner)
    if plays_games and (sweep or save_split):
        raise UsageError(f"{learner} learns from games; --sweep and --save-split are for network")
    if not plays_games and (against or games or (sweep and resume)):
        raise UsageError(f"{learner} takes no --against or --games, and cannot resume a sweep")
    rules = options.open_agent(loaded, behind, load_options, seed) if behind else None
    loaded_model = getattr(advisor, "model", None)
    resumes = bool(loaded_model and same_file(loaded_model, out))
    model_out = open_output(out, MODEL, is_edit=resumes)
    split_out = optional_output(save_split, SPLIT)
    plot_out = optional_output(plot, "training plot")
    against = against or getattr(advisor, "default_opponent", None)
    opponent = options.open_agent(loaded, against, load_options, seed) if against else None
    needs_backup = not resumes

    def save() -> None:
        nonlocal needs_backup
        # Training adds up over many runs, and forgetting --resume must not lose it.
        if needs_backup and (copy := model_out.back_up()):
            warn(f"without --resume this replaces {model_out.path}, which is kept as {copy}")
        needs_backup = False
        save_model(advisor, model_out)

    train_options = TrainOptions(
        seed=seed, behind=rules, games=games, against=opponent, samples=samples, sweep=sweep
    )
    with progress("training") as bar:
        report = run(loaded, advisor, train_options, bar, checkpoint=save)
    if plot_out:
        report.write_plot(plot_out)
    if isinstance(report, GamesReport):
        _print_games_report(report, model_out.path, json)
    else:
        if split_out:
            write_split(split_out, loaded, report.split, seed)
        _print_labels_report(report.fit, model_out.path, json)
    if report.interrupted:
        raise typer.Exit(130)


def _print_games_report(report: "GamesReport", out: Path, json: bool) -> None:
    if json:
        print_json({"out": str(out)} | structs.asdict(report))
        return
    trained_on = count(report.games, "game")
    print_line(f"Wrote {out}, trained on {trained_on}. This took {report.seconds:.1f} s.")
    if report.interrupted:
        print_line(("Stopped early; --resume continues from here.", "yellow"))
    else:
        last = report.curve[-1]
        results = f"won {last.wins:.0%} and lost {last.losses:.0%}"
        print_line(f"In test games against {report.against} it {results}.")


def _print_labels_report(report: "TrainingReport", out: Path, json: bool) -> None:
    if json:
        print_json(report)
        return
    rows = [
        [hidden, f"{parameters:,}", *(f"{error:.1%}" for error in errors)]
        for hidden, parameters, *errors in map(structs.astuple, report.structures)
    ]
    if rows:
        header = ["hidden", "parameters", "training error", "validation error", "bias", "variance"]
        print_table(header, rows)
    print_line(f"Wrote {out}, with hidden layers {report.hidden}. It plays an optimal move in:")
    shares = (report.training_optimal, report.validation_optimal, report.test_optimal)
    for share, size, part in zip(shares, report.positions, ("training", "validation", "test")):
        print_line(f"  {share:.1%} of {size:,} {part} positions")
    print_line(
        f"A random legal move is optimal in {report.random_optimal:.1%} of the test positions."
    )
