"""`--watch`: run again whenever a file is saved."""

import time
from collections.abc import Callable

import typer

from expert.cli.printing.output import console, print_line, report
from expert.support.errors import ExpertError
from expert.support.file_changes import FileWatch

_POLL_SECONDS = 0.15


def run_or_watch(job: Callable[[], bool], watch: bool) -> None:
    """Run `job`, which returns whether it passed. With `watch`, rerun it when its files change."""
    if not watch:
        raise typer.Exit(0 if job() else 1)
    while True:
        if console().is_terminal:
            console().clear()
        with FileWatch() as reads:
            try:
                job()
            except ExpertError as error:
                report(error)
        print_line(("\nWatching for changes. Ctrl-C stops.", "dim"), stderr=True)
        while not reads.changed():
            time.sleep(_POLL_SECONDS)
        time.sleep(_POLL_SECONDS)  # Let the editor finish saving.
