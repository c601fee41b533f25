"""What every request passes: a limit on its body, safe headers, the last catch, and one line in the log."""

import logging
import re
import time

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mes_pipeline.model.bounds import MAX_FILE_BYTES
from mes_pipeline.web import errors

MAX_JSON_BYTES = 8 * 1024 * 1024
MAX_JSON_VALUES = 100_000
"""Each wrong one becomes an error of a kilobyte."""
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_FORM_OVERHEAD = 16 * 1024
_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY", "Referrer-Policy": "same-origin"}
_log = logging.getLogger("mes_pipeline.access")


class Gate:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        request, started, status = Request(scope), time.perf_counter(), None

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if scope["path"].startswith("/api/"):
                    headers.setdefault("Cache-Control", "no-store")
            await send(message)

        try:
            await self.app(scope, _limited(request, receive), sending)
        except Exception as error:
            response = errors.respond(request, error)
            if status is None:
                await response(scope, receive, sending)
        # The route's pattern, since a path or a query may hold a barcode, or a token pasted in the wrong place.
        route, who = getattr(scope.get("route"), "path", "-"), getattr(request.state, "caller", None)
        if not route.startswith("/health/"):
            milliseconds = (time.perf_counter() - started) * 1000
            _log.info("%s %s %s %s %.0f ms", who.name if who else "-", scope["method"], route, status, milliseconds)


def _limited(request: Request, receive: Receive) -> Receive:
    """Refuses at the first read where the length is declared, and otherwise as soon as the limit is passed."""
    has_file = request.headers.get("content-type", "").lower().startswith("multipart/")
    limit, allowance = (MAX_FILE_BYTES, _FORM_OVERHEAD) if has_file else (MAX_JSON_BYTES, 0)
    declared, seen = int(request.headers.get("content-length", 0)), 0
    body = bytearray()

    def check(size: int) -> None:
        if size > limit + allowance:
            raise HTTPException(413, f"The request is too large; the limit is {limit:,} bytes.")

    async def limited() -> Message:
        nonlocal seen
        check(declared)
        message = await receive()
        seen += len(message.get("body", b""))
        check(seen)
        if not has_file and message["type"] == "http.request":
            body.extend(message.get("body", b""))
            if not message.get("more_body") and _STRING.sub(b"", body).count(b",") >= MAX_JSON_VALUES:
                raise HTTPException(413, f"The request is too large; the limit is {MAX_JSON_VALUES:,} values.")
        return message

    return limited
