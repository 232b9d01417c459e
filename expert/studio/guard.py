"""Keeps every other page and program on the machine away from the studio."""

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose


class Guard:
    """Serves the app under /TOKEN/. A cookie would go to every other port of the same host."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app = app
        self.token = token
        self.hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["x-frame-options"] = "DENY"
                headers["referrer-policy"] = "same-origin"
            await send(message)

        answer = self._answer(HTTPConnection(scope))
        return await answer({**scope, "root_path": f"/{self.token}"}, receive, send_with_headers)

    def _answer(self, request: HTTPConnection) -> ASGIApp:
        host = request.headers.get("host")
        is_http = request.scope["type"] == "http"
        if host not in self.hosts:
            refusal = "The studio answers only as 127.0.0.1 or localhost."
        elif request.headers.get("origin", f"http://{host}") != f"http://{host}":
            refusal = "The studio answers only its own page."
        elif self._is_token(request.scope["path"][1:].partition("/")[0]):
            return self.app
        elif is_http and self._is_token(request.query_params.get("token", "")):
            return RedirectResponse(f"/{self.token}/")
        else:
            refusal = "Open the address that expert studio printed, with its token."
        return PlainTextResponse(refusal, 403) if is_http else WebSocketClose()

    def _is_token(self, given: str) -> bool:
        return compare_digest(given.encode(errors="replace"), self.token.encode())
