"""The item master: list and export it, and preview and import a workbook."""

import time
from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import UploadFile

from mes_pipeline.items import export, imports
from mes_pipeline.items.matching import Match
from mes_pipeline.items.read import Rejected
from mes_pipeline.items.report import ImportReport
from mes_pipeline.model.access import Action
from mes_pipeline.model.files import ITEMS, UNPUBLISHED, WAITING
from mes_pipeline.model.problems import NotFound, Refused
from mes_pipeline.model.spreadsheets import MEDIA_TYPES, Kind
from mes_pipeline.web.access import Reader, ThePlant, TheStore, Uploader
from mes_pipeline.web.downloads import download
from mes_pipeline.web.errors import Error
from mes_pipeline.web.turns import in_turn


async def _may_read(caller: Reader) -> None:
    caller.require(Action.READ, ITEMS)


router = APIRouter(prefix="/items", tags=["items"], dependencies=[Depends(_may_read)])


class Asked(BaseModel):
    match: Match = "code"
    dry_run: bool = False
    plan: str | None = Field(default=None, description="From a dry run: apply that very plan, or answer 409.")
    wait: float = Field(default=60, ge=0, le=600, description="Seconds to wait for the outcome before answering 202.")


class Unapplied(ImportReport):
    error: Error


_ANSWERS: dict[int | str, dict[str, Any]] = {
    202: {"model": ImportReport, "description": "Not finished yet. Ask at `Location`."},
    409: {"model": Unapplied, "description": "`IMPORT_WRITE_CONFLICT`: nothing was applied. Preview it again."},
    422: {"model": Unapplied, "description": "The workbook was rejected, or its import failed. Nothing was applied."},
}
# Declared by hand: FastAPI would read a form that it knew of before it checked the token.
_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {"file": {"type": "string", "format": "binary"}} | Asked.model_json_schema()["properties"],
}


def _answer(report: ImportReport) -> JSONResponse:
    body, status = report.model_dump(mode="json"), 202 if report.status in WAITING else 200
    if report.status in UNPUBLISHED:
        first, status = report.errors[0], 409 if report.in_conflict else 422
        body["error"] = {"code": first.code, "message": first.describe("The workbook")}
    return JSONResponse(body, status, {"Location": f"/api/v1/items/imports/{report.id}"} if report.id else None)


@router.get("")
def list_items(
    store: TheStore, text: str = "", after: str | None = None, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> dict[str, Any]:
    """By code. `text` is part of a code, name, category or barcode. The answer's `next` is the next page's `after`."""
    return export.list_items(store, text, after, limit)


@router.get("/export", response_class=Response)
async def export_items(store: TheStore, format: Kind = "xlsx", template: bool = False) -> Response:
    """The workbook of all items, which imports back unchanged, or an empty one."""
    data = export.template(format) if template else await in_turn(lambda: export.export(store, format))
    return download(f"items{'-template' * template}.{format}", data, MEDIA_TYPES[format])


@router.post(
    "/imports",
    response_model=ImportReport,
    responses=_ANSWERS,
    openapi_extra={"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}},
)
async def import_items(request: Request, store: TheStore, plant: ThePlant, _: Uploader) -> JSONResponse:
    """Preview or import a workbook, as xlsx or CSV. Rows with errors are left out; the others apply together."""
    async with request.form(max_files=1, max_fields=8) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise Refused("BAD_REQUEST", "Send the workbook, with its name, as the multipart field `file`.")
        # A dry run that was asked for in the wrong place, or misspelt, must not turn into an import.
        given = {name: value for name, value in (*request.query_params.items(), *form.items()) if name != "file"}
        try:
            asked = Asked.model_validate(given, extra="forbid")
        except ValidationError as error:
            raise RequestValidationError(error.errors()) from None

        def work() -> ImportReport:
            name, data = file.filename or "", file.file.read()
            if asked.dry_run:
                return imports.dry_run(store, plant, name, data, asked.match)
            try:
                return imports.report(store, imports.submit(store, plant, name, data, asked.match, asked.plan))
            except Rejected as error:
                return imports.refusal(error.problem, asked.match)

        report = await in_turn(work)
    end = time.monotonic() + asked.wait
    while report.status in WAITING and time.monotonic() < end:
        await anyio.sleep(0.2)
        report = await anyio.to_thread.run_sync(imports.report, store, str(report.id))
    return _answer(report)


@router.get("/imports/{file_id}", response_model=ImportReport, responses=_ANSWERS)
def import_report(file_id: str, store: TheStore) -> JSONResponse:
    """What the import did, or its last retry or correction."""
    return _answer(imports.report(store, file_id))


@router.get("/imports/{file_id}/errors.xlsx", response_class=Response)
async def failed_rows(file_id: str, store: TheStore, plant: ThePlant) -> Response:
    """The rows that are not applied, each beside its errors. Mend them and import this file."""
    if data := await in_turn(lambda: export.failed_rows(store, plant, file_id)):
        return download("items-errors.xlsx", data, MEDIA_TYPES["xlsx"])
    raise NotFound("NO_FAILED_ROWS", "There is no such import, or none of its rows has an error.")
