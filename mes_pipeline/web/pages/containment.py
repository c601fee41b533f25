"""Which boards match, and the export of a pasted list."""

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from mes_pipeline.model.columns import RESULTS
from mes_pipeline.model.problems import MesError
from mes_pipeline.quality import exports
from mes_pipeline.quality.containment import contain
from mes_pipeline.quality.filters import BadQuestion, ContainmentFilter, asked
from mes_pipeline.quality.search import choices
from mes_pipeline.storage.outages import StorageError
from mes_pipeline.web.access import Reader, ThePlant, TheStore
from mes_pipeline.web.api import quality_exports
from mes_pipeline.web.gate import MAX_JSON_BYTES
from mes_pipeline.web.pages.render import PageNumber, Paging, page, query_of, see

router = APIRouter(prefix="/containment")


@router.get("")
def boards(request: Request, store: TheStore, plant: ThePlant, caller: Reader, number: PageNumber = 1) -> Response:
    paging, given = Paging(number, 100), query_of(request, "page")
    found, refusal = None, None
    try:
        if any(given.values()):
            only = asked(ContainmentFilter, **given)
            found = contain(store, plant, only, caller.sources, limit=paging.size, offset=paging.offset)
    except BadQuestion as error:
        refusal = str(error)
    offers = {"choices": choices(store, plant, caller.sources), "results": RESULTS}
    context = offers | {"found": found, "refusal": refusal, "paging": paging}
    return page(request, "containment.html", context, 400 if refusal else 200)


def _list_form(request: Request, pasted: str = "", refusal: str | None = None) -> Response:
    limits = {"most": exports.MAX_BARCODES, "lifetime": exports.LIFETIME.total_seconds()}
    return page(request, "list.html", limits | {"pasted": pasted, "refusal": refusal}, 400 if refusal else 200)


@router.get("/list")
def list_form(request: Request, _: Reader) -> Response:
    return _list_form(request)


@router.post("/list")
async def start_export(request: Request, store: TheStore, caller: Reader) -> Response:
    pasted = str((await request.form(max_files=0, max_part_size=MAX_JSON_BYTES)).get("barcodes", ""))
    try:
        export = await run_in_threadpool(quality_exports.start, store, pasted, caller)
    except MesError as error:  # Whatever the cause, the list stays in its field.
        away = isinstance(error, StorageError)
        return _list_form(request, pasted, "A server is not available. Try again." if away else str(error))
    return see(f"/containment/list/{export.id}")


@router.get("/list/{export_id}")
def export(request: Request, export_id: str, store: TheStore, caller: Reader) -> Response:
    return page(request, "export.html", {"export": quality_exports.describe(store, export_id, caller)})
