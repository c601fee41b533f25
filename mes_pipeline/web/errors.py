"""Every failure as `{"error": {"code", "message"}}`, or as a page. Neither holds a trace or a server's address."""

import logging
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from mes_pipeline.model.problems import Conflict, Forbidden, MesError, NotFound, shorten
from mes_pipeline.storage.buckets import Missing
from mes_pipeline.storage.outages import StorageError
from mes_pipeline.web.access import NotSignedIn

HANDLED = (MesError, HTTPException, RequestValidationError, ClientDisconnect)

_STATUS_OF_KIND = {NotSignedIn: 401, Forbidden: 403, NotFound: 404, Conflict: 409}
_STATUS_OF_CODE = {"FILE_TOO_LARGE": 413, "WRONG_EXTENSION": 415}
_CODE_OF_STATUS = {413: "FILE_TOO_LARGE"}
_log = logging.getLogger("mes_pipeline")


@dataclass(frozen=True)
class Error:
    code: str
    message: str


@dataclass(frozen=True)
class ErrorBody:
    error: Error


def respond(request: Request, error: Exception) -> Response:
    status, code, message, headers = _explain(error)
    page = getattr(request.app.state, "error_page", None)
    if page and not request.url.path.startswith(("/api/", "/health/")):
        response: Response = page(request, status, message)
        response.headers.update(headers)
        return response
    return JSONResponse({"error": {"code": code, "message": shorten(message, 2000)}}, status, headers)


def _explain(error: Exception) -> tuple[int, str, str, Mapping[str, str]]:
    match error:
        case StorageError():
            _log.warning("%s", error)
            return (
                503,
                "UNAVAILABLE",
                "The database or the file store is not available. Try again.",
                {"Retry-After": "5"},
            )
        case Missing():
            return 404, "NOT_FOUND", "That is no longer in the file store.", {}
        case MesError():
            code = getattr(error, "code", "BAD_REQUEST")
            kinds = (status for kind, status in _STATUS_OF_KIND.items() if isinstance(error, kind))
            status = next(kinds, _STATUS_OF_CODE.get(code, 400))
            return status, code, str(error), {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        case RequestValidationError():
            wrong = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:10])
            return 400, "BAD_REQUEST", "; ".join(wrong), {}
        case HTTPException(status_code=status):
            return status, _CODE_OF_STATUS.get(status, HTTPStatus(status).name), error.detail, error.headers or {}
        case ClientDisconnect():
            return 400, "BAD_REQUEST", "The request was cut off.", {}
    # An exception's message may quote a file or a secret. Its place in the code can't.
    _log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return 500, "INTERNAL_ERROR", "The server failed on this request. Its log says where.", {}
