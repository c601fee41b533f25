"""What an answer can be asked for. A page's URL, the API's query and a command's options are these fields."""

import re
from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal, TypeVar

import sqlalchemy as sa
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from mes_pipeline.model.bounds import TIME_RANGE
from mes_pipeline.model.columns import PADS, Result
from mes_pipeline.model.plant import Plant
from mes_pipeline.model.problems import MesError, shorten
from mes_pipeline.storage.tables.items import master, programs

Metric = Literal["volume_pct", "height_um", "area_pct", "offset_x_mm", "offset_y_mm", "value"]
Grouping = Literal["day", "line", "station", "side", "program", "product"]
MAX_POINTS = 5000

_NUMBERS = (*(column.name for column in PADS.measured if column.type == "number"), "value")


class BadQuestion(MesError):
    """A filter or a barcode can't mean anything."""


def typed_barcode(text: str) -> str:
    if not (bare := text.strip()) or len(bare) > 128 or shorten(bare, 128) != bare:
        raise BadQuestion("A barcode is 1 to 128 characters of text.")
    return bare


def loosely(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """For comparing in any letter case."""
    return column.collate("utf8mb4_0900_as_ci")


def programs_of(product: str) -> sa.Select[Any]:
    """In lower case."""
    its = sa.select(programs.c.folded).where(programs.c.item_id == master.c.id, loosely(master.c.code) == product)
    return its.correlate(None)


def _moment(text: str) -> date | datetime:
    """Year first only: 01/02/2026 is two different days."""
    spelled = re.sub(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)", lambda m: f"{m[1]}-{m[2]:0>2}-{m[3]:0>2}", text)
    spelled = re.sub(r"(?<=\d[ T])(?=\d:)", "0", spelled)
    try:
        found = date.fromisoformat(spelled) if len(spelled) <= 10 else datetime.fromisoformat(spelled)
    except ValueError:
        raise ValueError(f'"{shorten(text)}" is not a date. Write 2026-12-01, or 2026-12-01 08:30') from None
    if not TIME_RANGE[0].year <= found.year < TIME_RANGE[1].year:
        raise ValueError(f"the year {found.year} is out of range")
    return found


def _listed(value: Any) -> Any:
    parts = value if isinstance(value, list | tuple) else [value]
    return [piece for part in parts for piece in str(part).lower().replace(",", " ").split()]


_Day = Annotated[date, BeforeValidator(lambda value: _moment(str(value)))]
_Moment = Annotated[str, BeforeValidator(str), AfterValidator(lambda text: _moment(text).isoformat())]
_Name = Annotated[str, Field(max_length=500)]
_Lower = BeforeValidator(lambda value: str(value).lower())


class Scope(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, str_strip_whitespace=True)

    line: _Name | None = Field(default=None, description="A line of plant.toml.")
    station: _Name | None = Field(default=None, description="A station of plant.toml, such as spi.")
    source: _Name | None = Field(default=None, description="A source of plant.toml.")
    program: _Name | None = Field(default=None, description="An inspection or test program.")
    product: _Name | None = Field(default=None, description="An item's code, which stands for all its programs.")

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """A form sends its empty fields too."""
        if not isinstance(given, dict):
            return given
        bare = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
        return {name: value for name, value in bare.items() if value not in ("", None)}

    def where(self, table: sa.Table, allowed: Collection[str] | None) -> list[sa.ColumnElement[bool]]:
        asked = {name: getattr(self, name) for name in Scope.model_fields if name != "product"}
        clauses = [loosely(table.c[name]) == value for name, value in asked.items() if value]
        clauses += [sa.func.lower(table.c.program).in_(programs_of(self.product))] if self.product else []
        return clauses if allowed is None else [*clauses, table.c.source.in_(list(allowed))]

    def sources(self, plant: Plant, allowed: Collection[str] | None) -> Collection[str] | None:
        """Those whose missing files would matter."""
        asked = [(n, value.casefold()) for n, value in enumerate((self.line, self.station, self.source)) if value]
        if not asked:
            return allowed
        return [
            name
            for name, source in plant.sources.items()
            if all((source.line, source.station, name)[n].casefold() == value for n, value in asked)
            and (allowed is None or name in allowed)
        ]


class Period(Scope):
    first_day: _Day | None = Field(default=None, description="The first day, in plant time.")
    last_day: _Day | None = Field(default=None, description="The last day, which is included.")

    @model_validator(mode="after")
    def _in_order(self) -> "Period":
        if self.first_day and self.last_day and self.first_day > self.last_day:
            raise ValueError("the first day is after the last")
        return self

    def where(self, table: sa.Table, allowed: Collection[str] | None) -> list[sa.ColumnElement[bool]]:
        days = table.c.day.between(self.first_day or date.min, self.last_day or date.max)
        return [*super().where(table, allowed), days]

    def start(self, plant: Plant) -> datetime | None:
        return datetime.combine(self.first_day, time(), plant.timezone) if self.first_day else None


class YieldFilter(Period):
    by: Annotated[list[Grouping], BeforeValidator(_listed)] = Field(
        default=["line"], description="Any of day, line, program and product. Station and side are always kept apart."
    )


class RankingFilter(Period):
    metric: Annotated[Metric, _Lower] | None = Field(
        default=None, description="A pad's measure, or value for test steps. By default volume_pct, if there are pads."
    )
    order: Annotated[Literal["worse", "cpk", "ppk"], _Lower] = Field(
        default="worse", description="Rank by cpk, by ppk, or by the worse of them. A slow drift shows only in Ppk."
    )


class ChartFilter(RankingFilter):
    characteristic: _Name | None = Field(
        default=None, description="A pad's or step's id from the ranking. With none, each panel's mean is charted."
    )
    rules: Annotated[list[Annotated[int, Field(ge=1, le=8)]], BeforeValidator(_listed)] = Field(
        default=[1, 2, 3], description="The Nelson rules to apply, 1 to 8."
    )
    points: int = Field(default=300, ge=2, le=MAX_POINTS, description="How many of the latest points to chart.")


class ContainmentFilter(Scope):
    lot: _Name | None = Field(default=None, description="A lot or work order.")
    machine: _Name | None = Field(default=None, description="A machine's name, as its files give it.")
    since: _Moment | None = Field(default=None, description="A day or a time; plant time unless it has an offset.")
    until: _Moment | None = Field(default=None, description="A day or a time, which is included.")
    result: Annotated[Result, _Lower] | None = Field(default=None, description="The board's own result.")
    component: _Name | None = Field(default=None, description="A component, such as U7, or a test step's name.")
    metric: Annotated[Literal[_NUMBERS], _Lower] | None = Field(  # type: ignore[valid-type]
        default=None, description="A pad's measure, such as volume_pct, or value for test steps."
    )
    below: float | None = Field(default=None, description="Match values under this.")
    above: float | None = Field(default=None, description="Match values over this. Over `below`, either will do.")
    route: Annotated[Literal["skipped", "failed", "either", "unfinished"], _Lower] | None = Field(
        default=None,
        description="Boards that skipped a station of their product's route, failed one last, did either, "
        "or are unfinished: with no result yet at its end.",
    )

    @model_validator(mode="after")
    def _whole(self) -> "ContainmentFilter":
        has_bound = self.below is not None or self.above is not None
        if has_bound and not self.metric:
            raise ValueError("below and above need a metric, such as volume_pct, or value for a test step")
        if self.component and not has_bound:
            raise ValueError("a component needs a metric, and below or above")
        if has_bound and self.metric == "value" and not self.component:
            raise ValueError("test steps differ in their units, so name one as the component")
        return self

    def window(self, plant: Plant) -> tuple[datetime | None, datetime | None]:
        """The first and the last moment that match."""
        ends = []
        for text, of_day in ((self.since, time.min), (self.until, time.max)):
            at: Any = text and _moment(text)
            if at and not isinstance(at, datetime):
                at = datetime.combine(at, of_day)
            ends.append(at and at.replace(tzinfo=at.tzinfo or plant.timezone))
        if ends[0] and ends[1] and ends[0] - ends[1] > timedelta():
            raise BadQuestion("The window ends before it starts.")
        return ends[0], ends[1]


F = TypeVar("F", bound=Scope)


def asked(filter_: type[F], **given: Any) -> F:
    """Build a filter from what a user typed."""
    try:
        return filter_.model_validate(given)
    except ValidationError as error:
        reasons = (
            f"{''.join(f'{name}: ' for name in each['loc'][:1])}{each['msg'].removeprefix('Value error, ')}."
            for each in error.errors()
        )
        raise BadQuestion("\n".join(reasons)) from None
