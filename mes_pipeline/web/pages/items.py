"""The item master, and a workbook's preview and outcome. The page's script applies a preview through the API."""

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from mes_pipeline.items import export, imports
from mes_pipeline.model.access import Action
from mes_pipeline.model.files import ITEMS
from mes_pipeline.model.problems import Refused
from mes_pipeline.web.access import Reader, ThePlant, TheStore, Uploader
from mes_pipeline.web.pages.render import page


async def _may_read(caller: Reader) -> None:
    caller.require(Action.READ, ITEMS)


router = APIRouter(prefix="/items", dependencies=[Depends(_may_read)])


@router.get("")
def master(request: Request, store: TheStore, text: str = "", after: str | None = None) -> Response:
    return page(request, "items.html", {"listed": export.list_items(store, text.strip(), after, 50)})


@router.post("/preview")
async def preview(request: Request, store: TheStore, plant: ThePlant, _: Uploader) -> Response:
    async with request.form(max_files=1, max_fields=8) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise Refused("BAD_REQUEST", "Choose a workbook.")
        name, data = file.filename or "", await file.read()
        by_name = form.get("match") == "name"

    def work() -> Response:
        report = imports.dry_run(store, plant, name, data, "name" if by_name else "code")
        return page(request, "import.html", {"report": report, "name": name})

    return await run_in_threadpool(work)


@router.get("/imports/{file_id}")
def outcome(request: Request, file_id: str, store: TheStore) -> Response:
    return page(request, "import.html", {"report": imports.report(store, file_id)})
