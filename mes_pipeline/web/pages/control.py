"""Process control: a program's ranking, and the chart and histogram of one pad or step, or of each panel's mean."""

from typing import Any, Literal

from fastapi import APIRouter, Request, Response

from mes_pipeline.model.access import Action
from mes_pipeline.model.problems import NotFound
from mes_pipeline.quality import capability, charts
from mes_pipeline.quality.filters import BadQuestion, ChartFilter, asked
from mes_pipeline.quality.statistics import RULES
from mes_pipeline.web.access import Corrector, Reader, ThePlant, TheStore
from mes_pipeline.web.pages import words
from mes_pipeline.web.pages.render import PageNumber, Paging, link, page, query_of, see

router = APIRouter(prefix="/control")


def _marks(*marks: tuple[str, float | None, str, bool]) -> list[dict[str, Any]]:
    fields = ("label", "value", "tone", "dashed")
    return [dict(zip(fields, mark, strict=True)) for mark in marks if mark[1] is not None]


def _drawings(chart: charts.Chart) -> dict[str, Any]:
    label = words.metric(chart.metric) if chart.metric != "value" else chart.unit
    limits = _marks(("LSL", chart.low, "fail", False), ("USL", chart.high, "fail", False))
    control = _marks(
        ("LCL", chart.lower, "warn", True), ("UCL", chart.upper, "warn", True), ("Centre", chart.center, "muted", False)
    )
    points = [
        {
            "time": f"{point.inspected_at:%Y-%m-%d %H:%M}",
            "value": point.value,
            "name": point.barcode,
            "signal": f"Rule {', '.join(map(str, point.rules))}" if point.rules else None,
            "url": link(f"/files/{point.file_id}/lines", line=point.file_line),
        }
        for point in chart.points
    ]
    edges = [*(each.low for each in chart.histogram), *(each.high for each in chart.histogram[-1:])]
    return {
        "control": {"points": points, "marks": control, "limits": limits, "label": label},
        "histogram": {
            "edges": edges,
            "counts": [each.count for each in chart.histogram],
            "marks": limits,
            "label": label,
        },
    }


@router.get("")
def study(request: Request, store: TheStore, plant: ThePlant, caller: Reader, number: PageNumber = 1) -> Response:
    paging = Paging(number, 25)
    context: dict[str, Any] = {
        "programs": capability.programs(store, plant, caller.sources),
        "lines": sorted({source.line for name, source in plant.sources.items() if caller.sees(name)}),
        "paging": paging,
    }
    try:
        only = asked(ChartFilter, **query_of(request, "page"))
        ranking = capability.ranking(store, plant, only, caller.sources, limit=paging.offset + paging.size)
        chart = charts.chart(store, plant, only, caller.sources)
    except (BadQuestion, NotFound) as error:
        return page(request, "control.html", context | {"refusal": str(error), "ranking": None}, 400)
    context |= {"only": only, "ranking": ranking, "chart": chart, "drawings": _drawings(chart), "all_rules": RULES}
    return page(request, "control.html", context | {"refusal": None})


@router.post("/{action}")
def baseline(
    request: Request, action: Literal["freeze", "unfreeze"], store: TheStore, plant: ThePlant, caller: Corrector
) -> Response:
    caller.require(Action.READ)
    only = asked(ChartFilter, **query_of(request))
    if action == "freeze":
        charts.freeze(store, plant, only, caller.sources, actor=caller.name)
    else:
        charts.unfreeze(store, plant, only, caller.sources)
    return see(link("/control", **query_of(request)))
