"""Ask for a zip of listed boards' results and raw files, follow it, and download it."""

from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Any, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from mes_pipeline.ingest.backfills import run_status, start_job
from mes_pipeline.model.access import Caller
from mes_pipeline.model.problems import Conflict, NotFound
from mes_pipeline.quality import exports
from mes_pipeline.storage.store import Store
from mes_pipeline.web.access import Reader, TheStore

router = APIRouter(tags=["quality"])

State = Literal["queued", "running", "done", "failed", "expired"]
_UNDER_WAY: dict[str | None, State] = {
    "QUEUED": "queued",
    "NOT_STARTED": "queued",
    "STARTING": "queued",
    "STARTED": "running",
}


class Barcodes(BaseModel):
    model_config = ConfigDict(extra="forbid")

    barcodes: list[str] | str = Field(description=f"Up to {exports.MAX_BARCODES:,}: a list, or text with one a line.")


@dataclass(frozen=True)
class Export:
    id: str
    state: State
    barcodes: int
    done: int
    total: int | None
    """Raw files; None until they have been looked up."""
    size: int | None
    error: str | None
    run_id: str | None
    expires_at: datetime
    status_url: str
    download_url: str | None


def start(store: Store, pasted: list[str] | str, caller: Caller) -> Export:
    def launch(id_: str) -> str:
        return start_job(store.settings, "export_boards", {"ops": {"zip_boards": {"config": {"export_id": id_}}}})

    id_ = exports.request(store, exports.parse_barcodes(pasted), caller, launch)
    return _export(exports.find(store, id_, caller), "queued")


def describe(store: Store, id_: str, caller: Caller) -> Export:
    row = exports.find(store, id_, caller)
    if row.size is None and not row.expired and row.run_id:
        if state := _UNDER_WAY.get(run_status(store.settings, row.run_id)):
            return _export(row, state)
        row = exports.find(store, id_, caller)  # The run may have ended well since the first look.
    return _export(row, "expired" if row.expired else "failed" if row.size is None else "done")


def _export(row: sa.Row[Any], state: State) -> Export:
    url = f"/api/v1/exports/{row.id}"
    error = (row.error or "Its Dagster run ended before the zip was whole. Ask again.") if state == "failed" else None
    progress = (row.barcode_count, row.done, row.total, row.size, error, row.run_id, row.expires_at)
    return Export(row.id, state, *progress, url, f"{url}/download" if state == "done" else None)


@router.post("/exports", status_code=202)
def request_export(body: Barcodes, response: Response, store: TheStore, caller: Reader) -> Export:
    """Start a Dagster run that zips these boards' results and raw files."""
    export = start(store, body.barcodes, caller)
    response.headers["Location"] = export.status_url
    return export


@router.get("/exports/{id}")
def get_export(id: str, store: TheStore, caller: Reader) -> Export:
    """Its progress. Only the token that asked for it, or an admin, finds it."""
    return describe(store, id, caller)


@router.get("/exports/{id}/download", response_class=Response, responses={200: {"content": {"application/zip": {}}}})
def download_export(id: str, store: TheStore, caller: Reader) -> Response:
    """The zip, until it expires."""
    row = exports.find(store, id, caller)
    if row.expired:
        raise NotFound("EXPIRED", "This export has expired. Ask for it again.")
    if row.size is None:
        raise Conflict("NOT_READY", "This export is not finished.")
    chunks = exports.content(store, row.id)
    headers = {"Content-Disposition": f"attachment; filename=boards-{row.id[:8]}.zip", "Content-Length": str(row.size)}
    # The first chunk is fetched now, while a failure can still be answered as one.
    return StreamingResponse(chain([next(chunks)], chunks), media_type="application/zip", headers=headers)
