"""`expert train` and `expert dataset`."""

from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from expert.cli import options
from expert.cli.options import Game, Json, Limit, Plot, Seed, Trust
from expert.cli.output import progress, say, say_json, say_table
from expert.errors import UsageError
from expert.wording import count

if TYPE_CHECKING:
    from expert.lab.teaching import Study
    from expert.lab.training import Trainer

Samples = Annotated[int, Option(min=1, help="Positions to label in a large game.")]
SaveSplit = Annotated[
    Path | None, Option(metavar="FILE", help="Write which positions are held out, as JSON.")
]


def train(
    game: Game,
    learner: Annotated[str, typer.Argument(help="A learner, with options: qlearning:form=table.")],
    out: Annotated[Path, Option(metavar="FILE", help="The model file to write.")],
    games: Annotated[
        int | None, Option(min=1, help="Games to add.  [default: the learner's own]")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="AGENT", help="The opponent.  [default: itself]")
    ] = None,
    behind: Annotated[
        str | None, Option(metavar="RULES", help="Learn only what these rules leave open.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the model in --out.")] = False,
    sweep: Annotated[bool, Option("--sweep", help="network: compare structures first.")] = False,
    samples: Samples = 5000,
    save_split: SaveSplit = None,
    plot: Plot = None,
    seed: Seed = 0,
    json: Json = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Train a learner, and write its model. Ctrl-C keeps what was learned.

    Examples:
      expert train tictactoe menace --out menace.npz --plot curve.png
      expert train quarto qlearning --out q.npz --behind naive --against risky
      expert train tictactoe network --out net.npz --sweep --plot sweep.png
    """
    from expert.files import check_writable
    from expert.games.registry import load_game
    from expert.lab import dataset as data
    from expert.lab.outputs import check_plot
    from expert.lab.teaching import Lesson, Student
    from expert.lab.training import Trainer
    from expert.play.advisors import load_oracle
    from expert.play.finding import load_learner
    from expert.play.stage import Learner

    how, played = options.loading(limit, trust), load_game(game)
    check_writable(out)
    check_writable(save_split)
    check_plot(plot)
    made = load_learner(played, learner, out if resume else None)
    rules = options.open_agent(game, behind, how, seed) if behind else None
    if isinstance(made, Learner):
        if sweep or save_split:
            raise UsageError(
                f"{learner} learns from games; --sweep and --save-split are for network"
            )
        opponent = options.open_agent(game, against, how, seed) if against else None
        trainer = Trainer(played, made, seed, opponent, rules)
        interrupted = _by_games(trainer, games or made.default_games, out, plot, json)
    elif isinstance(made, Student):
        if against or games or (sweep and resume):
            raise UsageError(f"{learner} takes no --against or --games, and cannot resume a sweep")
        with progress("labelling") as bar:
            examples = data.examples(played, load_oracle(played), True, samples, seed, bar)
        split = data.split(data.left_open_by(rules, examples) if rules else examples, seed)
        if save_split:
            data.write_split(save_split, played, split, seed)
        with progress("training") as bar:
            study = made.study(Lesson(split, seed, sweep, bar))
        made.save(out)
        if plot:
            study.write_plot(plot)
        _say_study(study, out, json)
        interrupted = study.interrupted
    else:
        raise UsageError(f"{learner} does not learn")
    if interrupted:
        raise typer.Exit(130)


def _by_games(trainer: "Trainer", games: int, out: Path, plot: Path | None, json: bool) -> bool:
    """Returns whether Ctrl-C ended it."""
    from expert.lab.training import write_curve

    learner, started, interrupted = trainer.learner, perf_counter(), False
    try:
        with progress("training") as bar:
            for number, measured in enumerate(trainer.train(games), 1):
                bar(number, games)
                if measured:
                    learner.save(out)
    except KeyboardInterrupt:
        interrupted = True
        learner.save(out)
    seconds, opponent = (
        perf_counter() - started,
        trainer.against.name if trainer.against else "random",
    )
    if plot:
        write_curve(plot, learner.curve, f"{trainer.game.name}, against {opponent}")
    if json:
        told = {"out": str(out), "games": learner.games, "seconds": seconds, "curve": learner.curve}
        say_json(told | {"interrupted": interrupted})
        return interrupted
    say(f"Wrote {out}, trained on {count(learner.games, 'game')}. This took {seconds:.1f} s.")
    if interrupted:
        say(("Stopped early; --resume goes on from here.", "yellow"))
    else:
        last = learner.curve[-1]
        say(f"In test games against {opponent} it won {last.wins:.0%} and lost {last.losses:.0%}.")
    return interrupted


def _say_study(study: "Study", out: Path, json: bool) -> None:
    if json:
        say_json(study)
        return
    if study.structures:
        rows = [
            [each.hidden, f"{each.parameters:,}"]
            + [
                f"{e:.1%}"
                for e in (each.training_error, each.validation_error, each.bias, each.variance)
            ]
            for each in study.structures
        ]
        say_table(
            ["hidden", "parameters", "training error", "validation error", "bias", "variance"], rows
        )
    say(f"Wrote {out}, with hidden layers {study.hidden}. It plays an optimal move in:")
    shares = (study.training_optimal, study.validation_optimal, study.test_optimal)
    for share, size, part in zip(shares, study.positions, ("training", "validation", "test")):
        say(f"  {share:.1%} of {size:,} {part} positions")
    say(f"A random legal move is optimal in {study.random_optimal:.1%} of the test positions.")


def dataset(
    game: Game,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .csv or .json.  [default: standard output]")
    ] = None,
    extended: Annotated[
        bool, Option("--extended", help="Every position, not one of each symmetry class.")
    ] = False,
    samples: Samples = 5000,
    save_split: SaveSplit = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Write positions with their exact values and optimal moves, as CSV or JSON.

    Examples:
      expert dataset tictactoe --out classes.csv
      expert dataset tictactoe --extended --json --save-split split.json
      expert dataset quarto --samples 1000 --out quarto.json
    """
    import sys

    import msgspec

    from expert.files import check_writable, write_atomically
    from expert.games.registry import load_game
    from expert.lab import dataset as data
    from expert.lab.outputs import as_csv, write_csv
    from expert.play.advisors import load_oracle

    played = load_game(game)
    check_writable(out)
    check_writable(save_split)
    with progress("labelling") as bar:
        examples = data.examples(played, load_oracle(played), extended, samples, seed, bar)
    if save_split:
        data.write_split(save_split, played, data.split(examples, seed), seed)
    records = [data.as_record(played, example) for example in examples]
    whole = {"version": data.DATASET_VERSION, "game": played.name, "positions": records}
    if out and (json or out.suffix.lower() == ".json"):
        write_atomically(out, msgspec.json.encode(whole))
    elif out:
        write_csv(out, *data.as_table(records))
    elif json:
        say_json(whole)
    else:
        sys.stdout.buffer.write(as_csv(*data.as_table(records)))
    if out and json:
        say_json({"out": str(out), "positions": len(records)})
    elif out:
        say(f"Wrote {count(len(records), 'position')} to {out}.")
