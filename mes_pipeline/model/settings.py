"""Where the servers are: `MES_*` environment variables, over what `mes up` wrote in `MES_HOME`."""

import os
from pathlib import Path

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from mes_pipeline.model.problems import ConfigError

SETTINGS_FILE = "settings.env"


def home() -> Path:
    return Path(os.environ.get("MES_HOME") or "~/.local/share/mes-pipeline").expanduser().absolute()


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MES_", env_ignore_empty=True, extra="ignore", frozen=True)

    plant: Path = Path("plant.toml")
    database_url: str = Field(repr=False, pattern=r"^mysql(\+pymysql)?://")
    reader_database_url: str | None = Field(default=None, repr=False)
    s3_url: str = Field(pattern="^https?://")
    s3_access_key: str
    s3_secret_key: str = Field(repr=False)
    s3_region: str = "us-east-1"
    s3_ca_file: Path | None = None
    landing_bucket: str = "landing"
    raw_bucket: str = "raw"
    dagster_url: str | None = Field(default=None, pattern="^https?://")
    dagster_public_url: str | None = Field(default=None, pattern="^https?://")
    app_url: str | None = Field(default=None, pattern="^https?://")
    app_listen: str | None = None
    """The `host:port` that the web app binds, where `app_url` is a proxy's."""
    admin_token: str | None = Field(default=None, repr=False)
    alert_urls: str = Field(default="", repr=False)
    """Apprise URLs, with spaces between them. They hold passwords."""
    verify_minutes: float = 20
    """The nightly check begins no further day after this long."""
    outage_seconds: float = 120
    """How long a run waits for a server to come back before it fails and leaves its files to the next one."""

    @property
    def dagster_link(self) -> str:
        """Where a browser finds the Dagster UI; empty if there is none."""
        return (self.dagster_public_url or self.dagster_url or "").rstrip("/")


class _PlantSetting(BaseSettings):
    model_config = Settings.model_config
    plant: Path = Path("plant.toml")


def plant_path() -> Path:
    """Known even where no server is configured."""
    return _PlantSetting(_env_file=home() / SETTINGS_FILE).plant.absolute()  # type: ignore[call-arg]


def load_settings() -> Settings:
    try:
        return Settings(_env_file=home() / SETTINGS_FILE)  # type: ignore[call-arg]
    except ValidationError as error:
        found = {f"MES_{str(each['loc'][0]).upper()}": each for each in error.errors()}
        if wrong := [f"{name}: {each['msg']}." for name, each in found.items() if each["type"] != "missing"]:
            raise ConfigError(" ".join(wrong)) from None
        raise ConfigError(
            f"Start the servers with `mes up`, or set {', '.join(found)}. The home is {home()}."
        ) from None
