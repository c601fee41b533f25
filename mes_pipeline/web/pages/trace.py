"""A board's trace, and one inspection with all its rows."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse

from mes_pipeline.quality import inspection
from mes_pipeline.quality.search import search
from mes_pipeline.quality.trace import trace
from mes_pipeline.web.access import Reader, ThePlant, TheStore
from mes_pipeline.web.pages.render import PageNumber, Paging, page

router = APIRouter()


@router.get("/")
@router.get("/trace")
def board(request: Request, store: TheStore, plant: ThePlant, caller: Reader, barcode: str = "") -> Response:
    if not barcode.strip():
        failed, latest = (inspection.latest_boards(store, caller.sources, failed=only) for only in (True, False))
        return page(request, "scan.html", {"failed": failed, "latest": latest})
    found = trace(store, plant, barcode, caller.sources, every_pad=False)
    if not found.inspections:
        return page(request, "matches.html", {"trace": found, "matches": search(store, barcode, caller.sources)})
    last = {(each.station, each.side): each for each in found.inspections if each.via != "member"}
    return page(request, "trace.html", {"trace": found, "last": list(last.values())})


@router.get("/files/{file_id}/inspections/{ordinal}")
def rows(
    request: Request,
    file_id: str,
    ordinal: int,
    store: TheStore,
    caller: Reader,
    number: PageNumber = 1,
    kind: str | None = None,
    name: Annotated[str, Query(max_length=500)] = "",
    position: int | None = None,
) -> Response:
    paging = Paging(number, 100)
    found = inspection.open_inspection(
        store,
        file_id,
        ordinal,
        caller.sources,
        kind=kind,
        position=position,
        name=name,
        offset=paging.offset,
        limit=paging.size,
    )
    return page(request, "inspection.html", {"opened": found, "paging": paging, "position": position})


@router.get("/files/{file_id}/inspections/{ordinal}/map")
def pad_map(file_id: str, ordinal: int, store: TheStore, caller: Reader) -> Response:
    return JSONResponse(
        inspection.pad_map(store, file_id, ordinal, caller.sources), headers={"Cache-Control": "no-store"}
    )
