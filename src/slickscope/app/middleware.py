"""Access control for every request: authentication, origin checks and the route allowlist."""

import re
import secrets
from base64 import b64decode
from dataclasses import dataclass
from http import HTTPStatus

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slickscope.app.settings import is_loopback

BROWSER_ID_COOKIE = "slickscope-client"
# Gradio's file routes are excluded: they serve any client's files to all, and fetch URLs.
ALLOWED_ROUTES = re.compile(
    r"/(|config|theme\.css|favicon\.ico|manifest\.json|(assets|static|files|uploads)/.+)"
    r"|/gradio_api/(app_id|info|cancel|reset|(heartbeat|queue|run)/.+)"
)
# Blocks resources from other hosts. Gradio's templates require the two `unsafe` sources.
CONTENT_SECURITY_POLICY = (
    "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "form-action 'self'; frame-ancestors 'self'"
)


@dataclass(frozen=True)
class AccessControlMiddleware:
    """Rejects unauthorized requests, and adds the security policy and the browser ID cookie."""

    app: ASGIApp
    password: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request = Request(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_response_headers(MutableHeaders(scope=message), request)
            await send(message)

        handler = self._get_rejection(request) or self.app
        await handler(scope, receive, send_with_headers)

    def _get_rejection(self, request: Request) -> Response | None:
        """Return the error response for `request`, or None if it is allowed."""
        if self.password:
            if not secrets.compare_digest(_parse_password(request), self.password.encode()):
                return PlainTextResponse(
                    "Enter the app's password, with any user name.",
                    HTTPStatus.UNAUTHORIZED,
                    {"WWW-Authenticate": 'Basic realm="Slickscope", charset="UTF-8"'},
                )
        elif not is_loopback(request.url.hostname or ""):
            # Prevents DNS rebinding: any website can resolve one of its names to this machine.
            return PlainTextResponse(
                "Without a password, the Host header must be localhost or a loopback address.",
                HTTPStatus.FORBIDDEN,
            )
        is_cross_origin = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if is_cross_origin and request.method != "GET":
            return PlainTextResponse("Cross-origin requests are not allowed.", HTTPStatus.FORBIDDEN)
        if not ALLOWED_ROUTES.fullmatch(request.scope["path"]):
            return PlainTextResponse("Not found.", HTTPStatus.NOT_FOUND)
        return None


def _add_response_headers(headers: MutableHeaders, request: Request) -> None:
    headers.append("Content-Security-Policy", CONTENT_SECURITY_POLICY)
    if request.scope["path"] == "/" and BROWSER_ID_COOKIE not in request.cookies:
        cookie = f"{BROWSER_ID_COOKIE}={secrets.token_urlsafe()}; HttpOnly; SameSite=Lax; Path=/"
        headers.append("Set-Cookie", cookie)


def _parse_password(request: Request) -> bytes:
    """Return the password of the Basic credentials, or b"" if they are missing or malformed."""
    _, _, encoded_credentials = request.headers.get("Authorization", "").partition(" ")
    try:
        credentials = b64decode(encoded_credentials)
    except ValueError:
        return b""
    _, _, password = credentials.partition(b":")
    return password
