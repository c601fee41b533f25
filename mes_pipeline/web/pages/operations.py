"""The sources, and their files by status."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query, Request, Response

from mes_pipeline.ingest import correct, inbox
from mes_pipeline.ingest.status import Filter, count_files, list_files
from mes_pipeline.model.files import Status
from mes_pipeline.storage.outages import StorageError
from mes_pipeline.storage.sources import source_states
from mes_pipeline.web.access import Corrector, Reader, ThePlant, TheStore
from mes_pipeline.web.pages.render import link, page, query_of, see

router = APIRouter(prefix="/operations")


def _filter(
    status: Status | Literal[""] = "", source: str = "", name: Annotated[str, Query(max_length=1024)] = ""
) -> Filter:
    return Filter([status] if status else [], [source] if source else [], name=name.strip())


_Asked = Annotated[Filter, Depends(_filter)]


@router.get("")
def overview(
    request: Request, store: TheStore, plant: ThePlant, caller: Reader, only: _Asked, cursor: str | None = None
) -> Response:
    with store.engine.connect() as connection:
        sources = [state for state in source_states(connection, plant) if caller.sees(state.name)]
    try:
        landed, strays = inbox.survey(store.buckets, plant)
        strays = inbox.undeleted(store.buckets, strays)
    except StorageError:  # This is the page that people open when something is wrong.
        landed, strays = None, []
    context = {
        "sources": sources,
        "landed": landed,
        "strays": strays if caller.sources is None else [],
        "counts": count_files(store, plant, caller, replace(only, statuses=())),
        "listed": list_files(store, plant, caller, only, cursor, limit=25),
    }
    return page(request, "operations.html", context)


@router.post("/retry")
def retry(request: Request, store: TheStore, plant: ThePlant, caller: Corrector, only: _Asked) -> Response:
    correct.retry_all(store, plant, caller, only)
    return see(link("/operations", **query_of(request, "status")))
