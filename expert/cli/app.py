"""The list of commands. Each imports what it needs when it runs, so that all start quickly."""

import inspect
from collections.abc import Callable
from typing import Annotated

import typer

from expert.cli import (
    competing,
    deciding,
    editing,
    learning,
    listing,
    playing,
    serving,
    solving,
    suggesting,
    verifying,
)

app = typer.Typer(
    help="Write a game strategy as rules, see why it plays each move, prove that it is right.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("expert", version("expert-games"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Holds the options that belong to no command."""


def _add(command: Callable[..., None]) -> None:
    text = inspect.cleandoc(command.__doc__ or "")
    app.command(
        command.__name__.rstrip("_"),
        help=text.replace("Examples:", "\b\nExamples:"),  # \b keeps a paragraph's lines apart
        # A position may begin with a dash.
        context_settings={"ignore_unknown_options": "position" in command.__annotations__},
    )(command)


for _command in (
    editing.new,
    editing.check,
    deciding.move,
    deciding.explain,
    playing.play,
    editing.test,
    verifying.verify,
    suggesting.suggest,
    competing.arena,
    solving.solve,
    learning.train,
    learning.dataset,
    serving.studio,
    listing.list_,
):
    _add(_command)
