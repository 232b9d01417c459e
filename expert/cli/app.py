"""The command-line application and its list of commands."""

import inspect
from collections.abc import Callable
from itertools import chain
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from expert.cli.commands.arena import arena
from expert.cli.commands.case import case
from expert.cli.commands.check import check
from expert.cli.commands.dataset import dataset
from expert.cli.commands.explain import explain
from expert.cli.commands.export import export
from expert.cli.commands.fmt import fmt
from expert.cli.commands.list_ import list_
from expert.cli.commands.lsp import lsp
from expert.cli.commands.move import move
from expert.cli.commands.new import new
from expert.cli.commands.play import play
from expert.cli.commands.review import review
from expert.cli.commands.run import run
from expert.cli.commands.serve import serve
from expert.cli.commands.solve import solve
from expert.cli.commands.studio import studio
from expert.cli.commands.suggest import suggest
from expert.cli.commands.test import test
from expert.cli.commands.train import train
from expert.cli.commands.tune import tune
from expert.cli.commands.verify import verify

_GROUPS: dict[str, list[Callable[..., None]]] = {
    "1. Edit": [new, fmt, studio, lsp],
    "2. Check": [check],
    "3. Explain": [explain, run, move, play],
    "4. Test": [test, case, verify],
    "5. Arena": [arena],
    "6. Review": [review],
    "7. Tune": [tune, suggest],
    "8. Ship": [serve, export],
    "Other commands": [list_, solve, train, dataset],
}


def _name(command: Callable[..., None]) -> str:
    return command.__name__.rstrip("_")


class _GroupedHelp(TyperGroup):
    """Lists the commands under headings. Typer's own panels need rich, which is slow to import."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, commands in _GROUPS.items():
            rows = [
                (name.ljust(width), self.commands[name].get_short_help_str(limit=200))
                for name in map(_name, commands)
            ]
            with formatter.section(heading):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=_GroupedHelp,
    help="Write a game strategy as rules, see why it plays each move, prove that it is right.\n\n"
    "The commands are listed in the order in which you use them to improve a strategy. "
    "To begin, you need only new, check and explain, and the options --agent and --why-not. "
    "Start with `expert new tictactoe`.",
    epilog="Run `expert COMMAND --help` for a command's options and examples.",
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
        _name(command),
        help=text.replace("Examples:", "\b\nExamples:"),  # \b keeps a paragraph's lines apart
        # A position may begin with a dash.
        context_settings={"ignore_unknown_options": "position" in command.__annotations__},
    )(command)


for _command in chain.from_iterable(_GROUPS.values()):
    _add(_command)
