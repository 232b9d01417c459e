"""`expert new`."""

from pathlib import Path
from typing import Annotated

import typer

from expert.cli.options import Game
from expert.cli.printing.output import print_line
from expert.support.text import command_line


def new(
    game: Game,
    file: Annotated[Path, typer.Argument(help="The rule file to write.")] = Path("mine.clp"),
    copy_from: Annotated[
        str | None, typer.Option("--from", metavar="NAME", help="Copy this shipped rule base.")
    ] = None,
) -> None:
    """Create a rule file and a file of test cases. Your own files are never replaced.

    Examples:
      expert new quarto mine.clp
      expert new tictactoe mine.clp --from classic
    """
    from expert.games.load_game import GameSpec
    from expert.tools.cases.files import start_rule_base

    rules, cases = start_rule_base(game, file, copy_from)
    print_line(f"Wrote {rules} and {cases}. Next:")
    print_line(
        "  ", command_line(["expert", "explain", game, "start", "--agent", str(rules), "--watch"])
    )
    trust = ["--trust"] if GameSpec.parse(game).python else []
    print_line("  ", command_line(["expert", "test", str(cases), *trust]))
