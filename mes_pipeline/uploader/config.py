"""The uploader's configuration file."""

import os
import tomllib
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    PositiveFloat,
    ValidationError,
    ValidationInfo,
)


class SetupError(Exception):
    """The uploader can't start. The message says why."""


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    # A service's working directory is not where its configuration lies.
    return Path(info.context or ".", path.expanduser()).absolute()


LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True, hide_input_in_errors=True)


class Watch(Section):
    folder: LocalPath
    include: tuple[str, ...] = ("*",)
    exclude: tuple[str, ...] = ()
    settle_seconds: PositiveFloat = 5
    max_wait_seconds: PositiveFloat = 300
    move_uploaded: bool = False
    copy_refused: bool = False


class Config(Section):
    url: HttpUrl
    token: str = Field(pattern=r"^[!-~]+$", repr=False)
    sources: dict[str, Watch] = Field(min_length=1)
    state: LocalPath = Path("uploader-state")
    ca_file: LocalPath | None = None
    scan_seconds: PositiveFloat = 1
    heartbeat_seconds: PositiveFloat = 60
    max_files_per_second: PositiveFloat = 50
    max_kb_per_second: PositiveFloat = 5000
    max_file_mb: PositiveFloat = 32
    min_free_mb: float = Field(default=500, ge=0)


def load_config(path: Path) -> Config:
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        hint = "" if isinstance(error, OSError) else r" Save it as UTF-8, with Windows paths in single quotes: 'D:\SPI'"
        raise SetupError(f"{path} can't be read: {error}.{hint}") from None
    if token := os.environ.get("MES_UPLOADER_TOKEN"):
        values["token"] = token
    try:
        config = Config.model_validate(values, context=path.parent)
    except ValidationError as error:
        faults = (f"{path}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise SetupError("\n".join(faults)) from None
    for source, watch in config.sources.items():
        # It holds the token, which must not be uploaded as a report.
        if any(ours.resolve().is_relative_to(watch.folder.resolve()) for ours in (path, config.state)):
            raise SetupError(f"{path}: sources.{source}.folder holds this file or the state folder. Keep them apart.")
    return config
