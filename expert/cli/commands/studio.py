"""`expert studio`."""

from pathlib import Path
from typing import Annotated

import typer

from expert.cli import options
from expert.cli.options import Limit, Trust
from expert.cli.printing.output import print_line
from expert.support.errors import UsageError


def studio(
    place: Annotated[
        Path, typer.Argument(help="A rule file, a game, a folder of them, or a Bridge's log.")
    ] = Path(),
    game: Annotated[
        str | None, options.game_option("The game.  [default: guessed from the file]")
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on. 0 picks a free one.")
    ] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    bridge: options.BridgeName = None,
    trust: Trust = False,
    limit: Limit = None,
) -> None:
    """Edit rules, play games and see explanations in the browser.

    The server listens on this machine only.

    Examples:
      expert studio
      expert studio connect4
      expert studio mine.clp --game quarto
      expert studio gomoku/game.yaml
      expert studio openspiel:othello
      expert studio bot.jsonl
    """
    from expert.support.extras import require

    require("nicegui", "studio")
    import webbrowser
    from threading import Timer

    from expert.studio.server import serve, serve_log

    def ready(address: str) -> None:
        print_line(f"The studio is at {address}")
        print_line(("Ctrl-C stops it.", "dim"), stderr=True)
        if browser:
            Timer(0.3, webbrowser.open, [address]).start()

    load_options = options.loading(limit, trust)
    if place.suffix.lower() not in (".jsonl", ".log") or place.is_dir():
        if bridge:
            raise UsageError("--bridge goes with the log of a Bridge")
        serve(place, game, port, load_options, ready)
    elif game:
        raise UsageError("a log contains its own templates, so leave out --game")
    else:
        serve_log(place, options.callables_of(bridge), port, load_options, ready)
