"""The line protocol, which lets a program in any language drive `move`, `solve` and `serve`."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import typer

from expert.cli.printing.output import print_json, print_line
from expert.support.errors import ExpertError
from expert.support.text import end_of_input


def typed_lines() -> Iterator[str]:
    """The lines of standard input. A terminal knows its encoding, and a pipe is read as a file."""
    from expert.support.files import decode_lines

    stream: Any = sys.stdin
    if not stream:
        return iter(())
    if stream.isatty():
        return decode_lines(stream.buffer, lambda _: stream.encoding)
    return decode_lines(stream.buffer)


def input_lines() -> Iterator[str]:
    return map(str.strip, typed_lines())


def answer_lines(
    answer: Callable[[str], object], what: str = "positions", lines: Iterator[str] | None = None
) -> None:
    """Print one JSON object for each line of standard input that is not blank, even a bad one."""
    if sys.stdin and sys.stdin.isatty():
        print_line((f"Reading {what}, one a line. {end_of_input()} ends.", "dim"), stderr=True)
    failed = False
    for line in filter(None, lines or input_lines()):
        try:
            print_json(answer(line))
        except ExpertError as error:
            print_json({"error": str(error)})
            failed = True
    if failed:
        raise typer.Exit(2)
