"""`expert list`."""

import inspect
from pathlib import Path
from typing import Annotated

import typer
from msgspec import Struct

from expert.cli.options import Json
from expert.cli.printing.output import print_json, print_line
from expert.support.errors import AdvisorError


class _RuleBase(Struct):
    name: str
    file: str
    about: str
    default: bool


def list_(
    game: Annotated[str | None, typer.Argument(help="List only this game.")] = None,
    json: Json = False,
) -> None:
    """List the games, their rule bases, and the advisors.

    Examples:
      expert list
      expert list quarto --json
    """
    from expert.games.load_game import game_plugins, load_game, shipped_games
    from expert.play.advisors import advisors
    from expert.play.load_agent import rule_bases

    games = {
        each.name: [
            _RuleBase(name, str(path), _about(path), name == each.default_agent)
            for name, path in rule_bases(each).items()
        ]
        for each in map(load_game, [game] if game else shipped_games())
    }
    summaries = {name: _summary(name) for name in advisors()}
    others = [] if game else list(game_plugins())
    if json:
        listed = [{"name": name, "agents": agents} for name, agents in games.items()]
        advisor_rows = [{"name": name, "about": about} for name, about in summaries.items()]
        print_json({"games": listed, "other_games": others, "advisors": advisor_rows})
        return
    for name, bases in games.items():
        print_line((name, "bold"))
        for base in bases:
            print_line(
                (f"  {base.name:<15} ", "cyan"),
                base.about,
                ((" (default)" if base.default else ""), "dim"),
            )
    print_line(("advisors", "bold"))
    for name, about in summaries.items():
        print_line((f"  {name:<15} ", "cyan"), about)
    if others:
        print_line(("more games, from packages: ", "bold"), ", ".join(others))


def _about(path: Path) -> str:
    from expert.support.files import read_text

    first = read_text(path).partition("\n")[0]
    return first.lstrip("; ") if first.startswith(";") else ""


def _summary(advisor: str) -> str:
    from expert.play.advisors import load_advisor

    try:
        return (inspect.getdoc(load_advisor(advisor)) or "").partition("\n")[0]
    except AdvisorError as error:  # One broken package must not hide the others.
        return str(error)
