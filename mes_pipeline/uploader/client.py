"""The upload API over HTTP: one request per call, and what its answer means. Callers decide when to try again."""

import hashlib
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

import httpx

from . import __version__

MAX_KNOWN = 1000
"""The most pairs that the server takes in one question."""


class ServerError(Exception):
    """The request had no usable answer, through no fault of the file. Repeating it is safe."""


class Unavailable(ServerError):
    """The server is down or busy. `retry_after` is how many seconds it asked for, or 0."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Misconfigured(ServerError):
    """The URL, the token or the source is wrong."""


@dataclass(frozen=True)
class Receipt:
    outcome: Literal["accepted", "rejected", "refused"]
    """The server holds an accepted or a rejected (malformed) file, with the right hash. It holds no refused one."""
    body: dict[str, Any]
    """The server's answer: `id`, `status`, `status_url` and `sha256`, unless refused."""
    reason: str = ""


class Client:
    def __init__(self, url: str, token: str, ca_file: Path | None = None, timeout: float = 120) -> None:
        self.url = url.rstrip("/")
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {token}", "User-Agent": f"mes-uploader/{__version__}"},
            timeout=httpx.Timeout(timeout, connect=10),
            # The system's store, where a plant's own authority is installed.
            verify=ssl.create_default_context(cafile=ca_file),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def upload(self, source: str, path: str, data: bytes) -> Receipt:
        """`path` is relative to the source, with forward slashes."""
        parts = {"file": (path.rpartition("/")[2], data, "application/octet-stream")}
        response = self._request("POST", _at(source, "files"), files=parts, data={"path": path})
        status, body = response.status_code, _body(response)
        if status in (202, 422) and "sha256" in body:
            if body["sha256"] != hashlib.sha256(data).hexdigest():
                raise Unavailable(f"{path} arrived with another hash than it was sent with.")
            return Receipt("accepted", body) if status == 202 else Receipt("rejected", body, _errors(path, body))
        # A proxy's 413 is about the file too. Any other answer that isn't the API's own says nothing about it.
        if status == 413 or (status in (400, 415, 422) and "error" in body):
            return Receipt("refused", body, f"{path}: {_message(response)}")
        raise self._unexpected(response)

    def known(self, source: str, files: Sequence[tuple[str, str]]) -> set[tuple[str, str]]:
        """Those (path, SHA-256) pairs that the server already has."""
        known: set[tuple[str, str]] = set()
        for start in range(0, len(files), MAX_KNOWN):
            asked = [{"path": path, "sha256": sha256} for path, sha256 in files[start : start + MAX_KNOWN]]
            response = self._request("POST", _at(source, "files/known"), json={"files": asked})
            # One unacceptable path spoils the question. Sending the files sorts them out one by one.
            if response.status_code not in (400, 413, 422):
                known.update((file["path"], file["sha256"]) for file in self._expect(response, "known")["known"])
        return known

    def heartbeat(self, source: str, backlog: int, oldest_waiting_seconds: float | None, host: str) -> None:
        beat = {"backlog": backlog, "oldest_waiting_seconds": oldest_waiting_seconds, "host": host}
        response = self._request("POST", _at(source, "heartbeat"), json=beat | {"version": __version__})
        if response.status_code != 204:
            raise self._unexpected(response)

    def file(self, file_id: int | str) -> dict[str, Any]:
        """A file's status."""
        return self._expect(self._request("GET", f"files/{file_id}"), "status")

    def _request(self, method: str, route: str, **content: Any) -> httpx.Response:
        try:
            response = self._http.request(method, route, **content)
        except httpx.RequestError as error:
            raise Unavailable(f"{self.url} can't be reached: {error or type(error).__name__}") from None
        if response.status_code in (408, 429) or response.is_server_error:
            wait = response.headers.get("Retry-After", "")
            raise Unavailable(f"{self.url} answered: {_message(response)}", int(wait) if wait.isdecimal() else 0)
        if response.status_code in (401, 403, 404):
            raise Misconfigured(f"{self.url} answered: {_message(response)}")
        return response

    def _expect(self, response: httpx.Response, key: str) -> dict[str, Any]:
        body = _body(response)
        if not response.is_success or key not in body:
            raise self._unexpected(response)
        return body

    def _unexpected(self, response: httpx.Response) -> Misconfigured:
        return Misconfigured(f"{self.url} did not answer as the upload API does: {_message(response)}")


def _at(source: str, route: str) -> str:
    return f"sources/{quote(source, safe='')}/{route}"


def _body(response: httpx.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _message(response: httpx.Response) -> str:
    match _body(response):
        case {"error": {"message": message}}:
            return f"{message} (HTTP {response.status_code})"
    return f"HTTP {response.status_code} {response.reason_phrase}"


def _errors(path: str, body: dict[str, Any]) -> str:
    lines = []
    for error in body.get("errors", []):
        line = f" line {error['file_line']}" if error.get("file_line") else ""
        column = f", {error['column']}" if error.get("column") else ""
        lines.append(f"{path}{line}{column}: {error['message']}")
    if (more := body.get("error_total", 0) - len(lines)) > 0:
        lines.append(f"... and {more} more")
    return "\n".join(lines) or f"{path} was rejected."
