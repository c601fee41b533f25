"""Yield, its trend, the defect Pareto and the false-call rate."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response

from mes_pipeline.quality.filters import BadQuestion, YieldFilter, asked
from mes_pipeline.quality.history import step_name
from mes_pipeline.quality.search import choices
from mes_pipeline.quality.yields import Pareto, Yields, pareto, yields
from mes_pipeline.web.access import Reader, ThePlant, TheStore
from mes_pipeline.web.pages import words
from mes_pipeline.web.pages.render import PageNumber, Paging, page, query_of

router = APIRouter()

_TREND_DAYS = 90


def _trend(daily: Yields) -> dict[str, Any]:
    shares: dict[str, dict[Any, float]] = defaultdict(dict)
    for row in daily.rows:
        if row.first_pass.value is not None:
            shares[words.step(step_name(row.station, row.side))][row.day] = row.first_pass.value * 100
    days = sorted({day for by_day in shares.values() for day in by_day})[-_TREND_DAYS:]
    series = [{"name": name, "values": [by_day.get(day) for day in days]} for name, by_day in shares.items()]
    return {"labels": [str(day) for day in days], "series": series, "label": "First-pass yield"}


def _bars(defects: Pareto) -> dict[str, Any]:
    shown = defects.defects[:7]
    return {
        "labels": [[*filter(None, (each.station.upper(), each.name, each.defect))] for each in shown],
        "counts": [each.count for each in shown],
        "cumulative": [round(each.cumulative * 100, 1) for each in shown],
    }


@router.get("/yield")
def overview(request: Request, store: TheStore, plant: ThePlant, caller: Reader, number: PageNumber = 1) -> Response:
    paging = Paging(number, 100)
    context: dict[str, Any] = {"choices": choices(store, plant, caller.sources), "paging": paging}
    try:
        only = asked(YieldFilter, **query_of(request, "page"))
        found = yields(store, plant, only, caller.sources)
    except BadQuestion as error:
        return page(request, "yield.html", context | {"refusal": str(error)}, 400)
    defects = pareto(store, plant, only, caller.sources, limit=15)
    daily = yields(store, plant, only.model_copy(update={"by": ["day"]}), caller.sources)
    rows = found.rows[paging.offset :][: paging.size]
    groups = {(row.day, row.line, row.product, row.program) for row in rows}
    rolled = [each for each in found.rolled if (each.day, each.line, each.product, each.program) in groups]
    context |= {"only": only, "found": found, "rows": rows, "rolled": rolled}
    context |= {"pareto": defects, "trend": _trend(daily), "bars": _bars(defects)}
    return page(request, "yield.html", context | {"refusal": None})
