"""Starts the studio on loopback."""

import asyncio
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nicegui import app, ui

from expert.games.loading import shipped_games
from expert.lab.checking import check_files
from expert.language.options import LoadOptions
from expert.studio.guard import Guard
from expert.studio.page import Page
from expert.studio.session import Session
from expert.studio.workspace import Workspace
from expert.support.errors import FileError, UsageError
from expert.support.files import exists, shown

_HOST = "127.0.0.1"


def serve(
    place: Path, game: str | None, port: int, options: LoadOptions, on_ready: Callable[[str], None]
) -> None:
    if not exists(place):
        raise FileError("there is no such file or folder; expert new starts one", file=str(place))
    workspace = Workspace(place if place.is_dir() else place.parent, options.limits)
    file = next(iter(workspace.rule_files()), None) if place.is_dir() else place.resolve()
    session = Session(workspace, options, game or _likeliest_game(workspace, file, options), file)
    token, port = secrets.token_urlsafe(24), _free_port(port)
    app.add_middleware(Guard, token=token, port=port)

    async def announce() -> None:
        """Startup hooks run before the port is open."""
        while True:
            with suppress(OSError), socket.create_connection((_HOST, port)):
                return on_ready(f"http://{_HOST}:{port}/?token={token}")
            await asyncio.sleep(0.05)

    app.on_startup(announce)

    def root() -> None:
        Page(session)

    with suppress(KeyboardInterrupt):
        ui.run(
            root,
            host=_HOST,
            port=port,
            title="expert studio",
            reload=False,
            show=False,
            show_welcome_message=False,
        )


def _likeliest_game(workspace: Workspace, file: Path | None, options: LoadOptions) -> str:
    """The first in which the file has fewest faults."""
    games = [*map(shown, workspace.game_files()), *reversed(shipped_games())]
    return (
        min(games, key=lambda game: len(check_files([file], game, False, options)[1]))
        if file
        else games[0]
    )


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server((_HOST, wanted)) as trial:
            return int(trial.getsockname()[1])
    except OSError as error:
        raise UsageError(f"cannot listen on port {wanted}: {error.strerror}") from None
