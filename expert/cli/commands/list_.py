"""`expert list`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from expert.cli.options import Json
from expert.cli.output import say, say_json


def list_(
    game: Annotated[str | None, typer.Argument(help="Only this game.")] = None, json: Json = False
) -> None:
    """List the games, their rule bases, and the advisors.

    Examples:
      expert list
      expert list quarto --json
    """
    from expert.games.registry import game_plugins, load_game, shipped_games
    from expert.play.advisors import advisors
    from expert.play.finding import rule_bases

    games: dict[str, list[dict[str, object]]] = {
        each.name: [
            {"name": name, "file": str(path), "about": _about(path), "default": is_default}
            for name, path in rule_bases(each).items()
            for is_default in [name == each.default_agent]
        ]
        for each in map(load_game, [game] if game else shipped_games())
    }
    helpers: list[dict[str, object]] = [
        {"name": name, "about": _summary(point.load)} for name, point in advisors().items()
    ]
    others = [] if game else list(game_plugins())
    if json:
        listed = [{"name": name, "agents": agents} for name, agents in games.items()]
        say_json({"games": listed, "other_games": others, "advisors": helpers})
        return
    for heading, rows in (*games.items(), ("advisors, for any game", helpers)):
        say((heading, "bold"))
        for row in rows:
            default = " (default)" if row.get("default") else ""
            say((f"  {row['name']:<14}", "cyan"), str(row["about"]), (default, "dim"))
    if others:
        say(("games from packages: ", "bold"), ", ".join(others))


def _about(path: Path) -> str:
    from expert.files import read_text

    first = read_text(path).partition("\n")[0]
    return first.lstrip("; ") if first.startswith(";") else ""


def _summary(load: Callable[[], object]) -> str:
    try:
        return (inspect.getdoc(load()) or "").partition("\n")[0]
    except Exception as error:  # One broken package must not hide the others.
        return f"cannot be loaded: {error!r}"
