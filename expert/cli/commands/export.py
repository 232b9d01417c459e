"""`expert export`."""

from pathlib import Path
from typing import Annotated

import typer

from expert.cli import options
from expert.cli.options import Limit, Trust
from expert.cli.outputs import open_output
from expert.cli.printing.output import print_faults, print_line
from expert.support.errors import UsageError
from expert.support.text import listed


def export(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="Rule files. Each may set tunable values, as in a.clp:w=3."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.clp", help="The file to write.")],
    game: Annotated[
        str | None, options.game_option("Add this game's templates and fixed facts.")
    ] = None,
    log: Annotated[
        Path | None, typer.Option(help="Add the templates of the bridge that wrote this log.")
    ] = None,
    bridge: Annotated[
        str | None,
        typer.Option(metavar="FILE.py:NAME", help="Run this file, and add its Bridge's templates."),
    ] = None,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Write rules as one plain CLIPS file, for a game in any language.

    The file holds the includes, the templates and the verbs. Its first lines say how to use it.

    Examples:
      expert export bot.clp --out shipped.clp
      expert export perfect --game tictactoe --out shipped.clp
      expert export bot.clp --bridge game.py:bot --out shipped.clp
    """
    from expert.engine.checking import load
    from expert.games.load_game import load_game
    from expert.play.load_agent import find_rules
    from expert.play.rule_stage import host_of
    from expert.tools import bridge_hosts
    from expert.tools.export import exported, for_bridge, for_game, likely_host

    if sum(map(bool, (game, log, bridge))) > 1:
        raise UsageError("give only one of --game, --log and --bridge")
    load_options = options.loading(limit, trust)
    loaded = load_game(game) if game else None
    paths, values = find_rules(files, loaded)
    user_sources = list(map(load_options.read, paths))
    host = host_of(loaded) if loaded else bridge_hosts.named_host(bridge, log, load_options).host
    host = host or likely_host(user_sources, load_options)
    program = load(user_sources, host.replace(values=host.values | values), load_options)
    target = for_game(program, loaded) if loaded else for_bridge(program)
    print_faults(target.program.warnings)
    open_output(out, "export").write(exported(target))
    print_line(f"Wrote {out}. Its host must assert {listed([*target.facts, 'candidate'])} facts.")
    if target.functions:
        print_line(f"It must also define {listed(target.functions)}.")
