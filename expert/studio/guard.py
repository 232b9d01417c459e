"""Keeps every other page and program on the machine away from the studio."""

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose


class Guard:
    """The token comes once in the address, and from then on in a cookie."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app = app
        self.token = token
        self.hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        self.cookie = f"expert-studio-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if refusal := self._refusal(HTTPConnection(scope)):
            answer = (
                PlainTextResponse(refusal, 403) if scope["type"] == "http" else WebSocketClose()
            )
            return await answer(scope, receive, send)

        async def send_with_cookie(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append(
                    "set-cookie", f"{self.cookie}={self.token}; HttpOnly; SameSite=Strict; Path=/"
                )
                headers["x-frame-options"] = "DENY"
                headers["referrer-policy"] = "same-origin"
            await send(message)

        return await self.app(scope, receive, send_with_cookie)

    def _refusal(self, request: HTTPConnection) -> str:
        host = request.headers.get("host")
        if host not in self.hosts:
            return "The studio answers only as 127.0.0.1 or localhost."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The studio answers only its own page."
        given = request.query_params.get("token") or request.cookies.get(self.cookie, "")
        if not compare_digest(given.encode(errors="replace"), self.token.encode()):
            return "Open the address that expert studio printed, with its token."
        return ""
