"""What a line PC calls: deliver a file, ask which ones the server has, and report its backlog."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Depends, Request
from fastapi.encoders import jsonable_encoder
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.datastructures import UploadFile

from mes_pipeline.ingest import accept, tracing
from mes_pipeline.model.files import Status
from mes_pipeline.model.problems import Problem, Refused
from mes_pipeline.storage.sources import record_heartbeat
from mes_pipeline.web.access import ThePlant, TheStore, Uploader
from mes_pipeline.web.turns import in_turn


async def _check_source(source: str, plant: ThePlant, caller: Uploader) -> None:
    accept.check_source(plant, caller, source)


router = APIRouter(prefix="/sources/{source}", tags=["upload"], dependencies=[Depends(_check_source)])


@dataclass(frozen=True)
class Received:
    id: str
    status: Status
    status_url: str
    sha256: str


@dataclass(frozen=True)
class Malformed(Received):
    errors: list[Problem]
    error_total: int


class Pair(BaseModel):
    path: str
    sha256: str = Field(pattern="^[0-9a-fA-F]{64}$")


class Asked(BaseModel):
    files: list[Pair] = Field(max_length=1000)


class Known(BaseModel):
    known: list[Pair]


class Heartbeat(BaseModel):
    backlog: int = Field(ge=0, lt=2**31, description="Files that wait on the line PC.")
    oldest_waiting_seconds: float | None = Field(default=None, allow_inf_nan=False)
    host: str | None = Field(default=None, max_length=255)
    version: str | None = Field(default=None, max_length=64)


# Declared by hand: FastAPI would read a form that it knew of before it checked the token.
_FORM: dict[str, Any] = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": {"type": "string", "format": "binary"},
        "path": {"type": "string", "default": "", "description": "Within the source. If empty, the file's name."},
    },
}


@router.post(
    "/files",
    status_code=202,
    response_model=Received,
    responses={422: {"model": Malformed, "description": "The file is malformed. It is kept, and can be corrected."}},
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}},
)
async def upload(source: str, request: Request, store: TheStore, plant: ThePlant, caller: Uploader) -> JSONResponse:
    """Store one file and check it. 202 means received, not published. A resend gets the same id."""
    async with request.form(max_files=1, max_fields=8) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile):
            raise Refused("BAD_REQUEST", "Send the file, with its name, as the multipart field `file`.")
        path = str(form.get("path") or file.filename or "")

        def work() -> accept.Receipt:
            with tracing.upload(source, request.headers.get("traceparent")) as traceparent:
                return accept.accept(store, plant, caller, source, path, file.file.read(), traceparent)

        receipt = await in_turn(work, file.size)
    body = Received(receipt.id, receipt.status, f"/api/v1/files/{receipt.id}", receipt.sha256)
    if receipt.errors:
        body = Malformed(**vars(body), errors=receipt.errors, error_total=receipt.error_total)
    return JSONResponse(jsonable_encoder(body), 422 if receipt.errors else 202, {"Location": body.status_url})


@router.post("/files/known")
def known(source: str, asked: Asked, store: TheStore) -> Known:
    """Those of the files whose bytes the server holds, whatever their outcome."""
    found = set(accept.known(store, source, [(file.path, file.sha256.lower()) for file in asked.files]))
    return Known(known=[file for file in asked.files if (file.path, file.sha256.lower()) in found])


@router.post("/heartbeat", status_code=204)
def heartbeat(source: str, said: Heartbeat, store: TheStore) -> None:
    """Tell an idle line from a dead uploader."""
    with store.engine.begin() as connection:
        record_heartbeat(connection, source, **said.model_dump())
