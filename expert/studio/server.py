"""Starts the studio on loopback."""

import asyncio
import math
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from nicegui import app, binding, core, ui

from expert.engine.callables import Callables
from expert.language.options import LoadOptions
from expert.log.reader import DecisionLog
from expert.studio.guard import Guard
from expert.studio.model.game.game_session import GameSession
from expert.studio.model.log_session import LogSession, open_log_project
from expert.studio.model.project import open_project
from expert.studio.page.game.game_page import GamePage
from expert.studio.page.log_page import LogPage
from expert.studio.page.page import STYLE, Shown
from expert.support.errors import UsageError
from expert.support.limits import Limits

_HOST = "127.0.0.1"
_LEAST_MESSAGE = 1_000_000


def serve(
    place: Path, game: str | None, port: int, options: LoadOptions, on_ready: Callable[[str], None]
) -> None:
    project, first_game, first_file = open_project(place, game, options)
    _serve(
        lambda: GameSession(project, first_game, first_file),
        GamePage,
        options.limits,
        port,
        on_ready,
    )


def serve_log(
    place: Path,
    host: Callables | None,
    port: int,
    options: LoadOptions,
    on_ready: Callable[[str], None],
) -> None:
    log = DecisionLog(place, options, host)
    log.decision(1)  # A log without decisions is reported now, and not in the page.
    project, paths = open_log_project(log, place, options)
    _serve(lambda: LogSession(project, log, paths), LogPage, options.limits, port, on_ready)


def _serve(
    new_session: Callable[[], Shown],
    new_page: Callable[[Shown], object],
    limits: Limits,
    port: int,
    on_ready: Callable[[str], None],
) -> None:
    sessions: dict[str | None, Shown] = {}
    token = secrets.token_urlsafe(24)
    port = _free_port(port)
    app.add_middleware(Guard, token=token, port=port)

    async def announce() -> None:
        """Startup hooks run before the port is open."""
        while True:
            with suppress(OSError), socket.create_connection((_HOST, port)):
                return on_ready(f"http://{_HOST}:{port}/?token={token}")
            await asyncio.sleep(0.05)

    def stop_jobs() -> None:
        for session in sessions.values():
            session.close()

    # Each edit sends the whole text, and JSON may double it.
    core.sio.eio.max_http_buffer_size = max(_LEAST_MESSAGE, 3 * 1024 * limits.file_kb)
    binding.MAX_PROPAGATION_TIME = math.inf  # On a busy machine, NiceGUI would print a warning.
    app.config.quasar_config["ripple"] = False
    app.on_startup(announce)
    app.on_shutdown(stop_jobs)

    async def root() -> None:
        """Each browser tab has a session of its own, which it finds again after a reload."""
        ui.add_css(STYLE)
        client = ui.context.client
        await client.connected()
        if not client.has_socket_connection:
            return
        if client.tab_id not in sessions:
            sessions[client.tab_id] = new_session()
        await sessions[client.tab_id].look_at_disk()
        new_page(sessions[client.tab_id])

    with suppress(KeyboardInterrupt):
        ui.run(
            root,
            host=_HOST,
            port=port,
            title="expert studio",
            dark=None,
            reconnect_timeout=30,
            tailwind=False,
            gzip_middleware_factory=None,  # On loopback it only costs time.
            ws_max_size=core.sio.eio.max_http_buffer_size,
            reload=False,
            show=False,
            show_welcome_message=False,
        )


def _free_port(wanted: int) -> int:
    try:
        with socket.create_server((_HOST, wanted)) as trial:
            return int(trial.getsockname()[1])
    except OSError as error:
        raise UsageError(f"cannot listen on port {wanted}: {error.strerror}") from None
