"""`expert run`."""

from pathlib import Path
from typing import Annotated

import typer

from expert.cli import options
from expert.cli.options import Json, Limit, Seed, Trust


def run(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="CLIPS files, or a batch file.")
    ],
    why: Annotated[
        str | None, typer.Option(metavar="FACT", help="Show the rules and facts behind this fact.")
    ] = None,
    why_not: Annotated[
        str | None, typer.Option(metavar="FACT", help="Say why this fact does not hold.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Show the whole answer, and not only one screen.")
    ] = False,
    log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Add the run, with its answers, to this log."),
    ] = None,
    seed: Seed = 0,
    json: Json = False,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Run any CLIPS program, and ask why it concluded what it did.

    It loads the files, resets and runs. Answers come from the terminal or from a pipe. At any
    question, type :why to see which rule is asking.

    Examples:
      expert run repair.clp
      expert run repair.clp --why "(fix battery)" --why-not "(fix fuse)"
      expert run project.bat --log visit.jsonl
    """
    from expert.cli.running import run_files
    from expert.support.limits import PROGRAM_LIMITS

    run_files(
        files=files,
        options=options.loading(limit, trust, PROGRAM_LIMITS),
        why=why,
        why_not=why_not,
        log=log,
        seed=seed,
        everything=everything,
        json=json,
    )
