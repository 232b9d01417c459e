"""The line protocol, which lets a program in any language drive `move` and `solve`."""

import sys
from collections.abc import Callable

import typer

from expert.cli.output import say, say_json
from expert.support.errors import ExpertError


def answer_lines(answer: Callable[[str], object]) -> None:
    """Print one JSON object for each line of standard input, even if the line is invalid."""
    from expert.support.files import decode

    if sys.stdin.isatty():
        say(("Reading positions, one a line. Ctrl-D ends.", "dim"), stderr=True)
    failed = False
    for line in sys.stdin.buffer:
        try:
            say_json(answer(decode(line).strip()))
        except ExpertError as error:
            say_json({"error": str(error)})
            failed = True
    if failed:
        raise typer.Exit(2)
