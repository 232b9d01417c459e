"""The arguments and options that several commands share."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from expert.cli.printing.output import print_faults
from expert.support.errors import UsageError
from expert.support.text import unknown

if TYPE_CHECKING:
    from expert.engine.callables import Callables
    from expert.games.game import Game as LoadedGame
    from expert.language.options import LoadOptions
    from expert.play.agent import Agent
    from expert.support.limits import Limits


def _complete_game(incomplete: str) -> list[str]:
    from expert.games.load_game import shipped_games

    return [name for name in shipped_games() if name.startswith(incomplete)]


def _complete_agent(context: typer.Context, incomplete: str) -> list[str]:
    from glob import glob

    from expert.games.load_game import load_game, shipped_games
    from expert.play.advisors import advisors
    from expert.play.load_agent import rule_bases

    game = context.params.get("game")
    games = [game] if game in shipped_games() else shipped_games()
    before, plus, word = incomplete.rpartition("+")
    names = [*(name for each in games for name in rule_bases(load_game(each))), *advisors()]
    names = list(dict.fromkeys(names + glob(f"{word}*.clp")))
    return [before + plus + name for name in names if name.startswith(word)]


def _not_an_option(context: typer.Context, position: str | None) -> str | None:
    """Reject a misspelt option, which arrives here because a position may begin with dashes."""
    if position and re.fullmatch(r"--[a-z-]*[g-np-wyz][a-z-]*(=.*)?", position):
        known = [name for each in context.command.params for name in each.opts if name[:2] == "--"]
        raise UsageError(unknown("option", position, known))
    return position


def position_argument(help: str) -> Any:
    return Argument(help=help, callback=_not_an_option)


def agent_option(help: str) -> Any:
    return Option("--agent", "-a", metavar="AGENT", help=help, autocompletion=_complete_agent)


def other_agent(help: str) -> Any:
    """Declare an option that names a second agent, such as --against."""
    return Option(metavar="AGENT", help=help, autocompletion=_complete_agent)


def game_option(help: str) -> Any:
    return Option("--game", metavar="GAME", help=help, autocompletion=_complete_game)


def game_argument(help: str) -> Any:
    return Argument(help=help, autocompletion=_complete_game)


Game = Annotated[str, game_argument("A name such as tictactoe, a game.yaml, or mygame.py:MyGame.")]
Position = Annotated[
    str | None, position_argument("A position, or start for the opening position.")
]
AgentWords = Annotated[
    str | None,
    agent_option(
        "The agent: a name from `expert list`, a .clp or .yaml file, or several joined by +."
        "  [default: the game's default agent]"
    ),
]
ToMove = Annotated[
    str | None, Option(help="The side to move, x or o, if the position does not say.")
]
Workers = Annotated[
    int | None, Option(min=1, help="The number of local worker processes.  [default: one per core]")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Play the games on this Dask cluster.")
]
Seed = Annotated[int, Option(help="The seed for every random choice.")]
Json = Annotated[bool, Option("--json", help="Print JSON and nothing else.")]
Trust = Annotated[
    bool,
    Option("--trust", help="Let the files run any code, and reach files and the shell."),
]
BridgeName = Annotated[
    str | None,
    Option(
        metavar="FILE.py:NAME",
        help="Run this file, and let its Bridge answer the calls that were not recorded.",
    ),
]
Watch = Annotated[bool, Option("--watch", help="Run again whenever a file is saved.")]
Csv = Annotated[
    Path | None, Option(metavar="FILE", help="Write a CSV file with one row for each agent.")
]
Plot = Annotated[
    Path | None,
    Option(metavar="FILE", help="Save a .png, .svg or .pdf plot. This needs the learn extra."),
]
Samples = Annotated[int, Option(min=1, help="The number of positions to sample in a large game.")]
SaveSplit = Annotated[
    Path | None,
    Option(metavar="FILE", help="Write the training, validation and test split as JSON."),
]
Limit = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=VALUE",
        help="Change a limit: seconds, firings, memory_mb, stack_kb, file_kb or nesting.",
    ),
]


def names_a_log(word: str) -> bool:
    """Whether a command's first argument is a JSON Lines file, and not a game."""
    path = Path(word)
    is_game = word.lower().endswith((".yaml", ".yml", ".yaml.txt", ".py"))
    return word.lower().endswith((".jsonl", ".log")) or (os.path.isfile(path) and not is_game)


def loading(
    limit: list[str] | None, trust: bool, defaults: "Limits | None" = None
) -> "LoadOptions":
    """Build the load options from --limit and --trust. Rules run in a supervised process."""
    import msgspec

    from expert.language.options import LoadOptions
    from expert.support.limits import Limits

    values = msgspec.structs.asdict(defaults or Limits())
    for name, _, value in (pair.partition("=") for each in limit or () for pair in each.split(",")):
        if name not in Limits.__struct_fields__:
            raise UsageError(unknown("limit", name, Limits.__struct_fields__))
        try:
            values[name] = getattr(msgspec.convert({name: value}, Limits, strict=False), name)
        except (msgspec.ValidationError, UnicodeError):
            raise UsageError(f"the limit {name} must be a positive number, not {value!r}") from None
    return LoadOptions(Limits(**values), trust, isolated=True)


def callables_of(bridge: str | None) -> "Callables | None":
    if not bridge:
        return None
    from expert.tools.bridge_hosts import host_in_python

    return host_in_python(bridge).callables


def open_agent(
    game: "str | LoadedGame[Any]", spec: str | None, options: "LoadOptions", seed: int = 0
) -> "Agent":
    return checked_agent(game, spec, options, seed).open()


def checked_agent(
    game: "str | LoadedGame[Any]", spec: str | None, options: "LoadOptions", seed: int
) -> "Agent":
    """Load an agent without starting it, and print its warnings."""
    from expert.games.load_game import load_game
    from expert.play.load_agent import plan_agent

    agent = plan_agent(load_game(game), spec, options, seed)
    print_faults(agent.warnings)
    return agent
