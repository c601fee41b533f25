"""What became of files: lists, one file's status, its errors and its bytes."""

import math
import time
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from limits import parse
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from pydantic import BaseModel, ConfigDict, Field

from mes_pipeline.ingest import contents, status
from mes_pipeline.ingest.status import Filter
from mes_pipeline.model.files import WAITING, Status
from mes_pipeline.model.spreadsheets import spreadsheet
from mes_pipeline.storage.sources import SourceState, source_states
from mes_pipeline.web.access import Reader, ThePlant, TheStore
from mes_pipeline.web.downloads import BYTES, XLSX, download

PER_URL, PER_TOKEN = parse("100 per 10 seconds"), parse("1000 per 10 seconds")


async def _limit_polling(request: Request, caller: Reader) -> None:
    state = request.app.state
    if not hasattr(state, "polls"):
        state.polls = FixedWindowRateLimiter(MemoryStorage())
    for limit, key in ((PER_URL, (caller.name, request.url.path, request.url.query)), (PER_TOKEN, (caller.name,))):
        if not state.polls.hit(limit, *key):
            wait = max(1, math.ceil(state.polls.get_window_stats(limit, *key).reset_time - time.time()))
            raise HTTPException(429, f"Too many requests: the limit is {limit}s.", {"Retry-After": str(wait)})


router = APIRouter(tags=["files"], dependencies=[Depends(_limit_polling)])


class Match(BaseModel):
    model_config = ConfigDict(extra="forbid")  # A misspelt filter must not match every file.

    status: list[Status] = []
    source: list[str] = []
    station: list[str] = []
    name: str | None = Field(default=None, max_length=1024, description="Any part of the path, in either case.")
    since: datetime | None = Field(default=None, description="Arrived at or after. With no offset: plant time.")
    until: datetime | None = Field(default=None, description="Arrived before.")

    def filter(self) -> Filter:
        return Filter(self.status, self.source, self.station, self.name, None, self.since, self.until)


class Listing(Match):
    cursor: str | None = Field(default=None, max_length=64)
    limit: int = Field(default=100, ge=1, le=1000)


class Sources(BaseModel):
    sources: list[SourceState]


@router.get("/sources")
def sources(store: TheStore, plant: ThePlant, caller: Reader) -> Sources:
    """Each source's last file, last heartbeat and backlog."""
    with store.engine.connect() as connection:
        return Sources(sources=[state for state in source_states(connection, plant) if caller.sees(state.name)])


@router.get("/files")
def files(asked: Annotated[Listing, Query()], store: TheStore, plant: ThePlant, caller: Reader) -> status.FilePage:
    """Newest first. Pass `next_cursor` as `cursor` until it is null."""
    return status.list_files(store, plant, caller, asked.filter(), asked.cursor, asked.limit)


@router.get("/files/{id}")
def file(id: str, response: Response, store: TheStore, plant: ThePlant, caller: Reader) -> status.FileDetail:
    """While the file has no outcome, `Retry-After` says when to ask again."""
    found = status.file_status(store, plant, caller, id)
    if found.status in WAITING:
        response.headers["Retry-After"] = "2"
    return found


@router.get("/files/{id}/errors")
def errors(
    id: str,
    store: TheStore,
    caller: Reader,
    cursor: str | None = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    attempt: int | None = None,
) -> status.ErrorPage:
    """Of the last attempt, unless another is named. An error with a `key` can be corrected."""
    return status.file_errors(store, caller, id, cursor, limit, attempt)


@router.get("/files/{id}/errors.xlsx", response_class=Response, responses={200: {"content": {XLSX: {}}}})
def errors_as_spreadsheet(id: str, store: TheStore, caller: Reader, attempt: int | None = None) -> Response:
    found = status.file_errors(store, caller, id, attempt=attempt)
    header = ("message", "file_line", "column", "value", "code", "key")
    rows = [[getattr(error, name) for name in header] for error in found.errors]
    if (more := found.error_total - len(rows)) > 0:
        rows.append([f"{more:,} more errors are not listed. They show once these are corrected."])
    return download(f"errors-{id}.xlsx", spreadsheet("xlsx", header, rows, "errors"), XLSX)


@router.get("/files/{id}/raw", response_class=Response, responses={200: {"content": {BYTES: {}}}})
def raw(id: str, store: TheStore, caller: Reader) -> Response:
    """The bytes as they were received."""
    found, data = contents.raw_file(store, caller, id)
    return download(found.path.rpartition("/")[2], data)
