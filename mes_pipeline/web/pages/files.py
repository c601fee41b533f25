"""One file: what became of it, its errors among its lines, its raw text, and correcting it."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from mes_pipeline.ingest import correct, status
from mes_pipeline.ingest.contents import Line, raw_lines
from mes_pipeline.model.access import Caller
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import Forbidden, NotFound, Refused
from mes_pipeline.storage.store import Store
from mes_pipeline.web.access import Corrector, Reader, ThePlant, TheStore
from mes_pipeline.web.pages.render import page, see

router = APIRouter(prefix="/files/{file_id}")

_CONTEXT = 2
"""Lines shown on each side of an error."""
_WINDOW = 200
_HEAD = 12
"""A file's first lines name its columns, so they stay above every window."""


def _about(store: Store, plant: Plant, caller: Caller, file_id: str) -> dict[str, Any]:
    file = status.file_status(store, plant, caller, file_id)
    at_path = status.list_files(store, plant, caller, status.Filter(sources=[file.source], path=file.path), limit=20)
    cells = [(decision, cell) for decision in file.decisions for cell in decision.cells or ()]
    return {"file": file, "revisions": at_path, "corrected": cells}


def _lines(
    store: Store, plant: Plant, caller: Caller, file: status.FileStatus, last: int
) -> tuple[list[Line], str | None]:
    """The lines up to `last`, or why there are none. The rest of the page is of use without them."""
    if file.path.lower().endswith(".xlsx"):
        return [], "A workbook has no lines to show. Download it."
    try:
        return raw_lines(store, plant, caller, file.id, 1, last), None
    except Refused as error:
        return [], str(error)


def _outcome(store: Store, plant: Plant, caller: Caller, file_id: str) -> dict[str, Any]:
    about, found = _about(store, plant, caller, file_id), status.file_errors(store, caller, file_id)
    last = max((error.file_line or 0 for error in found.errors), default=0)
    lines = _lines(store, plant, caller, about["file"], last + _CONTEXT)[0] if last else []
    errors = [(e, lines[max(n - _CONTEXT - 1, 0) : n + _CONTEXT] if (n := e.file_line) else []) for e in found.errors]
    return about | {"errors": errors, "error_total": found.error_total, "refusal": None, "typed": {}, "reason": ""}


@router.get("")
def outcome(request: Request, file_id: str, store: TheStore, plant: ThePlant, caller: Reader) -> Response:
    return page(request, "file.html", _outcome(store, plant, caller, file_id))


@router.get("/lines")
def lines(
    request: Request,
    file_id: str,
    store: TheStore,
    plant: ThePlant,
    caller: Reader,
    line: Annotated[int | None, Query(ge=1, le=10**9)] = None,
    first: Annotated[int | None, Query(ge=1, le=10**9)] = None,
) -> Response:
    about = _about(store, plant, caller, file_id)
    first = first or max((line or 1) - _WINDOW // 2, 1)
    found, missing = _lines(store, plant, caller, about["file"], first + _WINDOW)
    shown = {
        "head": found[: min(_HEAD, first - 1)],
        "lines": found[first - 1 : first - 1 + _WINDOW],
        "earlier": max(first - _WINDOW, 1) if first > _HEAD + 1 else None,
        "later": first + _WINDOW if len(found) == first + _WINDOW else None,
    }
    return page(request, "lines.html", about | shown | {"line": line, "missing": missing, "read": len(found)})


@router.post("")
async def corrections(request: Request, file_id: str, store: TheStore, plant: ThePlant, caller: Corrector) -> Response:
    form = await request.form()
    typed = {name.removeprefix("cell:"): str(value) for name, value in form.items() if name.startswith("cell:")}
    reason = str(form.get("reason", ""))

    def work() -> Response:
        try:
            correct.correct(store, plant, caller, file_id, {k: v for k, v in typed.items() if v.strip()}, reason)
        except (Forbidden, NotFound):
            raise
        except Refused as error:
            again = {"refusal": str(error), "typed": typed, "reason": reason}
            return page(request, "file.html", _outcome(store, plant, caller, file_id) | again, 400)
        return see(request.url.path)

    return await run_in_threadpool(work)


@router.post("/{action}")
def decide(file_id: str, action: Literal["retry", "cancel"], store: TheStore, caller: Corrector) -> Response:
    (correct.retry if action == "retry" else correct.cancel)(store, caller, file_id)
    return see(f"/files/{file_id}")
