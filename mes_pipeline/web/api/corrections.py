"""Correct, retry and cancel."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict, Field

from mes_pipeline.ingest import correct
from mes_pipeline.model.problems import MAX_PROBLEMS, Refused
from mes_pipeline.web.access import Corrector, ThePlant, TheStore
from mes_pipeline.web.api.files import Match

router = APIRouter(prefix="/files", tags=["correct, retry, cancel"])


class Why(BaseModel):
    reason: str | None = Field(default=None, max_length=correct.MAX_REASON)


class Cell(BaseModel):
    key: str = Field(max_length=1000, description="The `key` of one of the file's errors.")
    value: str = Field(max_length=1000, description="As the file should have printed it. Empty means missing.")


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    corrections: list[Cell] = Field(min_length=1, max_length=5 * MAX_PROBLEMS)
    reason: str = Field(min_length=1, max_length=correct.MAX_REASON)


class BulkRetry(Match, Why):
    pass


class Retried(BaseModel):
    retried: int


_REPEATED: dict[int | str, dict[str, Any]] = {
    200: {"model": correct.Reopened, "description": "The same was asked before; nothing changed."}
}


@router.post("/retry", status_code=202)
def retry_all(asked: BulkRetry, store: TheStore, plant: ThePlant, caller: Corrector) -> Retried:
    """Read all the failed and rejected files that match again."""
    return Retried(retried=correct.retry_all(store, plant, caller, asked.filter(), asked.reason))


@router.post("/{id}/retry-errors", status_code=202, responses=_REPEATED)
def retry_errors(
    id: str, asked: Correction, response: Response, store: TheStore, plant: ThePlant, caller: Corrector
) -> correct.Reopened:
    """Correct cells or header fields, and read the whole file again. Its bytes and earlier attempts stay."""
    values = {cell.key: cell.value for cell in asked.corrections}
    if len(values) < len(asked.corrections):
        raise Refused("BAD_REQUEST", "A key is given twice.")
    return _answer(response, correct.correct(store, plant, caller, id, values, asked.reason))


@router.post("/{id}/retry", status_code=202, responses=_REPEATED)
def retry(id: str, response: Response, store: TheStore, caller: Corrector, why: Why | None = None) -> correct.Reopened:
    """Read a failed, rejected or cancelled file again."""
    return _answer(response, correct.retry(store, caller, id, why.reason if why else None))


@router.post("/{id}/cancel")
def cancel(id: str, store: TheStore, caller: Corrector, why: Why | None = None) -> correct.Cancellation:
    """Keep a file from being published. `in_time` is false if it was published first."""
    return correct.cancel(store, caller, id, why.reason if why else None)


def _answer(response: Response, done: correct.Reopened) -> correct.Reopened:
    response.status_code = 202 if done.changed else 200
    return done
