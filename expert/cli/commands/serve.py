"""`expert serve`."""

from pathlib import Path
from typing import Annotated

import typer

from expert.cli import options
from expert.cli.options import Limit, Trust


def serve(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="Rule files. Each may set tunable values, as in a.clp:w=3."
        ),
    ],
    log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Add each decision to this log.")
    ] = None,
    results: Annotated[
        list[str] | None,
        typer.Option(metavar="RELATION", help="Put the facts of this relation in each answer."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            help="The seed for every random choice.  "
            "[default: 0, or a fresh one each time if the rules have a margin or a temperature]"
        ),
    ] = None,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Decide for a program in any language, through a pipe.

    Each line is a JSON object with "facts" and "moves", and is answered at once by one with
    "move", "best" and "chosen", or with "error". The rules are read again when they are saved.

    Examples:
      expert serve bot.clp --log bot.jsonl
      echo '{"facts": {"health": 12}, "moves": ["fight", "flee"]}' | expert serve bot.clp
    """
    from expert.cli.serving import serve_lines

    serve_lines(files, log, results or [], seed, options.loading(limit, trust))
