"""The command-line application and its list of commands."""

import inspect
from collections.abc import Callable
from typing import Annotated

import typer

from expert.cli.commands.lab.arena import arena
from expert.cli.commands.lab.dataset import dataset
from expert.cli.commands.lab.review import review
from expert.cli.commands.lab.suggest import suggest
from expert.cli.commands.lab.train import train
from expert.cli.commands.lab.tune import tune
from expert.cli.commands.lab.verify import verify
from expert.cli.commands.play.list_ import list_
from expert.cli.commands.play.move import move
from expert.cli.commands.play.play import play
from expert.cli.commands.play.solve import solve
from expert.cli.commands.rules.case import case
from expert.cli.commands.rules.check import check
from expert.cli.commands.rules.explain import explain
from expert.cli.commands.rules.fmt import fmt
from expert.cli.commands.rules.lsp import lsp
from expert.cli.commands.rules.new import new
from expert.cli.commands.rules.studio import studio
from expert.cli.commands.rules.test import test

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
    new,
    check,
    fmt,
    move,
    explain,
    play,
    test,
    case,
    verify,
    review,
    tune,
    suggest,
    arena,
    solve,
    train,
    dataset,
    studio,
    lsp,
    list_,
):
    _add(_command)
