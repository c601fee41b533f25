"""Trace, containment, yield and process control."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field

from mes_pipeline.model.access import Action
from mes_pipeline.model.plain import plain
from mes_pipeline.model.spreadsheets import MEDIA_TYPES, Kind
from mes_pipeline.quality import capability, charts, containment, search, trace, yields
from mes_pipeline.quality.filters import ChartFilter, ContainmentFilter, Period, RankingFilter, YieldFilter
from mes_pipeline.web.access import Corrector, Reader, ThePlant, TheStore
from mes_pipeline.web.downloads import download

router = APIRouter(tags=["quality"])

_Limit = Annotated[int, Field(ge=1, le=100_000)]


class ContainmentPage(ContainmentFilter):
    limit: _Limit = 1000
    offset: int = Field(default=0, ge=0)


class ParetoPage(Period):
    limit: _Limit = 20


class RankingPage(RankingFilter):
    limit: _Limit = 50


def _json(answer: Any) -> Response:
    """As the commands print it. FastAPI would walk through every pad's every cell first."""
    return Response(json.dumps(answer, default=plain, separators=(",", ":")), media_type="application/json")


@router.get("/boards", response_model=search.Matches)
def find_barcodes(q: str, store: TheStore, caller: Reader) -> Response:
    """Barcodes that hold this text, in any letter case."""
    return _json(search.search(store, q, caller.sources))


@router.get("/boards/{barcode:path}", response_model=trace.Trace)
def trace_barcode(barcode: str, store: TheStore, plant: ThePlant, caller: Reader) -> Response:
    """What `mes trace --json` prints. An unknown barcode has no inspections, but it may have gaps."""
    return _json(trace.trace(store, plant, barcode, caller.sources))


@router.get("/containment", response_model=containment.Containment)
def contain(page: Annotated[ContainmentPage, Query()], store: TheStore, plant: ThePlant, caller: Reader) -> Response:
    """A page of the boards that match, with their last result at each station."""
    return _json(containment.contain(store, plant, page, caller.sources, limit=page.limit, offset=page.offset))


@router.get(
    "/containment.{kind}", response_class=Response, responses={200: {"content": {t: {} for t in MEDIA_TYPES.values()}}}
)
def containment_sheet(
    kind: Kind, asked: Annotated[ContainmentFilter, Query()], store: TheStore, plant: ThePlant, caller: Reader
) -> Response:
    """All boards that match."""
    data = containment.as_spreadsheet(containment.contain(store, plant, asked, caller.sources), kind)
    return download(f"containment.{kind}", data, MEDIA_TYPES[kind])


@router.get("/yield", response_model=yields.Yields)
def get_yield(asked: Annotated[YieldFilter, Query()], store: TheStore, plant: ThePlant, caller: Reader) -> Response:
    """First-pass, last-pass and rolled yield, with their definitions."""
    return _json(yields.yields(store, plant, asked, caller.sources))


@router.get("/defects", response_model=yields.Pareto)
def get_defects(page: Annotated[ParetoPage, Query()], store: TheStore, plant: ThePlant, caller: Reader) -> Response:
    """The commonest defects, and the false-call rate."""
    return _json(yields.pareto(store, plant, page, caller.sources, page.limit))


@router.get("/spc/programs")
def list_programs(store: TheStore, plant: ThePlant, caller: Reader) -> list[capability.Program]:
    """The programs with pads or test steps, the latest first."""
    return capability.programs(store, plant, caller.sources)


@router.get("/spc/ranking", response_model=capability.Ranking)
def get_ranking(page: Annotated[RankingPage, Query()], store: TheStore, plant: ThePlant, caller: Reader) -> Response:
    """A program's pads or steps, worst first."""
    return _json(capability.ranking(store, plant, page, caller.sources, page.limit))


@router.get("/spc/chart", response_model=charts.Chart)
def get_chart(asked: Annotated[ChartFilter, Query()], store: TheStore, plant: ThePlant, caller: Reader) -> Response:
    """A control chart and a histogram."""
    return _json(charts.chart(store, plant, asked, caller.sources))


@router.put("/spc/baseline", response_model=charts.Chart)
def freeze(asked: Annotated[ChartFilter, Query()], store: TheStore, plant: ThePlant, caller: Corrector) -> Response:
    """Fix the chart's control limits at those of these points."""
    caller.require(Action.READ)
    charts.freeze(store, plant, asked, caller.sources, actor=caller.name)
    return _json(charts.chart(store, plant, asked, caller.sources))


@router.delete("/spc/baseline", status_code=204)
def unfreeze(asked: Annotated[ChartFilter, Query()], store: TheStore, plant: ThePlant, caller: Corrector) -> None:
    """Let the control limits follow the points again."""
    charts.unfreeze(store, plant, asked, caller.sources)
