"""`expert dataset`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from expert.cli.options import Game, Json, Samples, SaveSplit, Seed
from expert.cli.outputs import optional_output
from expert.cli.printing.output import print_json, print_line, progress
from expert.support.text import count


def dataset(
    game: Game,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The .csv or .json file to write.  [default: standard output]"),
    ] = None,
    extended: Annotated[
        bool, Option("--extended", help="Write every position, not one per symmetry class.")
    ] = False,
    samples: Samples = 5000,
    save_split: SaveSplit = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Export solved positions as CSV or JSON.

    Each position comes with its exact value and its optimal moves.

    Examples:
      expert dataset tictactoe --out classes.csv
      expert dataset tictactoe --extended --json --save-split split.json
      expert dataset quarto --samples 1000 --out quarto.json
    """
    from expert.games.load_game import load_game
    from expert.tools.dataset import SPLIT, as_document, as_table, run, write_split
    from expert.tools.fit.examples import split
    from expert.tools.outputs import as_csv, write_csv, write_json

    loaded_game = load_game(game)
    dataset_out = optional_output(out, "dataset")
    split_out = optional_output(save_split, SPLIT)
    with progress("labelling") as bar:
        labelled = run(loaded_game, extended=extended, samples=samples, seed=seed, progress=bar)
    if split_out:
        write_split(split_out, loaded_game, split(labelled, seed), seed)
    if not dataset_out:
        if json:
            print_json(as_document(loaded_game, labelled))
        else:
            sys.stdout.buffer.write(as_csv(*as_table(loaded_game, labelled)))
        return
    suffix = dataset_out.path.suffix.lower()
    if suffix == ".json" or (json and suffix != ".csv"):
        write_json(dataset_out, as_document(loaded_game, labelled))
    else:
        write_csv(dataset_out, *as_table(loaded_game, labelled))
    if json:
        print_json({"out": str(dataset_out.path), "positions": len(labelled)})
    else:
        print_line(f"Wrote {count(len(labelled), 'position')} to {dataset_out.path}.")
