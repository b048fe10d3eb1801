"""Who may speak to the server: whoever has the token, under a host's name that is ours, from our own page."""

import ipaddress
import secrets
import socket
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    # The address holds the token.
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


class Guard:
    """`host` is where the server listens."""

    def __init__(self, app: ASGIApp, token: str, host: str) -> None:
        self._app = app
        self._token = token.encode()
        self._host = host.lower()
        machine = socket.gethostname()
        names = [] if is_loopback(host) else [host, machine, f"{machine}.local", socket.getfqdn()]
        self._names = {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = self._refusal(HTTPConnection(scope))
        await (PlainTextResponse(refusal, 403) if refusal else self._app)(scope, receive, with_headers)

    def _refusal(self, request: HTTPConnection) -> str | None:
        host = request.headers.get("host", "").lower()
        if not self._is_ours(host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]):
            return "This server does not answer to that name."
        if request.headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return "Requests from other sites are refused."
        given = request.query_params.get("token") or request.headers.get("authorization", "").removeprefix("token ")
        if request.scope["path"].startswith("/static/"):
            given = request.scope["path"].split("/")[2]
        if not secrets.compare_digest(given.encode(errors="replace"), self._token):
            return "Open the whole address that rankone printed, with its token."
        return None

    def _is_ours(self, name: str) -> bool:
        """Another site can point its own name at this machine, but cannot make a browser send a bare address."""
        if is_loopback(name) or is_loopback(self._host):
            return is_loopback(name)
        with suppress(ValueError):
            return bool(ipaddress.ip_address(name))
        return name in self._names
