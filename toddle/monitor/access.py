"""Who may use the page: whoever has its token, and no other site in their browser."""

import hmac
import secrets
from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from protocols.errors import ToddleError
from toddle.monitor.settings import SETTINGS

ALIVE_PATH = "/healthz"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
        "media-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Access:
    """The token travels in each request. A cookie would also go to every other port of this host."""

    def __init__(self, token: str | None = None, host_names: Collection[str] = ()) -> None:
        if token is not None and not (len(token) >= SETTINGS.shortest_token and token.isascii()):
            raise ToddleError(
                f"the monitor's token needs at least {SETTINGS.shortest_token} ASCII characters"
            )
        self.token = token or secrets.token_urlsafe(24)
        self._host_names = {"localhost", *(name.lower() for name in host_names)}

    def guard(self, app: web.Application) -> None:
        @web.middleware
        async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
            if request.path != ALIVE_PATH:
                self._check(request)
            return await handler(request)

        async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
            response.headers.update(_HEADERS)

        app.middlewares.append(check)
        app.on_response_prepare.append(add_headers)

    def _check(self, request: web.Request) -> None:
        host = request.headers.get("Host", "")
        if not self._is_ours(host):
            raise web.HTTPForbidden(text="The monitor does not go by this name. See --allow-host.")
        origin = request.headers.get("Origin")
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        followed_link = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
        if origin not in (None, f"http://{host}", f"https://{host}") or (foreign and not followed_link):
            raise web.HTTPForbidden(text="Other sites may not use the monitor.")
        given = (
            request.match_info.get("token")
            or request.query.get("token")
            or request.headers.get("Authorization", "").removeprefix("Bearer ")
        )
        if not (given.isascii() and hmac.compare_digest(given, self.token)):
            raise web.HTTPUnauthorized(
                text="The monitor needs its token. Open the whole address that Toddle printed.",
                headers={"WWW-Authenticate": "Bearer"},
            )

    def _is_ours(self, host: str) -> bool:
        """Any port, as a container's is mapped. Any number too: only a name can be rebound to us by DNS."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._host_names or ip_address(name) is not None
        except ValueError:
            return False
