"""`plant.toml`: the plant's time zone and its sources."""

import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError, field_validator

from mes_pipeline.model.files import ITEMS
from mes_pipeline.model.problems import ConfigError
from mes_pipeline.model.settings import plant_path

SourceName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=64)]
StationName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$", max_length=32)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Source(Section):
    line: str = Field(min_length=1, max_length=64)
    station: StationName
    format: str = Field(max_length=64)
    silent_after_minutes: int = Field(default=240, gt=0)
    """With neither a file nor a heartbeat for this long, the source counts as silent."""


Reference = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64)]


class References(Section):
    """What the item workbook may name."""

    warehouses: tuple[Reference, ...] = ()
    currencies: tuple[Reference, ...] = ()
    tax_types: tuple[Reference, ...] = ()
    tax_units: tuple[Reference, ...] = ()


class Retention(Section):
    detail_days: int | None = Field(default=None, gt=0, le=36_500)
    """Pads, components and measurements older than this leave MySQL. By default they stay."""
    restored_days: int = Field(default=7, ge=0, le=36_500)
    """How long the details of an old file stay after a run has written them."""
    run_days: int = Field(default=7, gt=0, le=36_500)
    """How long Dagster keeps a successful sensor run."""


class Plant(Section):
    timezone: ZoneInfo
    first_day: date = date(2020, 1, 1)
    """The first partition. A file whose name is stamped earlier belongs to the day it arrived."""
    golden_boards: frozenset[str] = frozenset()
    """Barcodes of reference boards, which yield and process control leave out."""
    sources: dict[SourceName, Source] = {}
    items: References = References()
    retention: Retention = Retention()
    folder: Path = Path()
    """Where the file lies, and so the plant's own formats."""

    @field_validator("sources")
    @classmethod
    def _leave_items_free(cls, sources: dict[str, Source]) -> dict[str, Source]:
        if ITEMS in sources:
            raise ValueError(f'the name "{ITEMS}" is reserved for the item workbook')
        return sources

    @property
    def stations(self) -> list[str]:
        return list(dict.fromkeys(source.station for source in self.sources.values()))

    def receives(self, source: str) -> bool:
        return source in self.sources or source == ITEMS

    def sources_at(self, *stations: str) -> list[str]:
        """With no station, all sources."""
        if unknown := [station for station in stations if station not in self.stations]:
            raise ConfigError(f'There is no station "{unknown[0]}". plant.toml has: {", ".join(self.stations)}.')
        return [name for name, source in self.sources.items() if not stations or source.station in stations]


def explain(path: Path, error: ValidationError) -> ConfigError:
    """One line per wrong key of a TOML file."""
    return ConfigError("\n".join(f"{path}: {'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()))


def read_toml(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigError(f"{path} can't be read: {error}") from None


def load_plant(path: Path | None = None) -> Plant:
    path = path or plant_path()
    if not path.exists():
        raise ConfigError(f"{path} does not exist. Set MES_PLANT, or write one with `mes init`.")
    try:
        return Plant.model_validate(read_toml(path) | {"folder": path.absolute().parent})
    except ValidationError as error:
        raise explain(path, error) from None
