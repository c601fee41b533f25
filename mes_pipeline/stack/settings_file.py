"""`settings.env`: the user's own lines, and those that `mes up` writes so that every command finds the servers."""

import io
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from dotenv import dotenv_values

from mes_pipeline.model.settings import SETTINGS_FILE
from mes_pipeline.stack.children import MARK
from mes_pipeline.stack.home import write_private

_GENERATED = "  # generated"
_HEADER = "# `mes up` rewrites each line that ends in this word. Add yours at the end; they win."


def _own_lines(home: Path) -> list[str]:
    file = home / SETTINGS_FILE
    lines = file.read_text(encoding="utf-8-sig").splitlines() if file.exists() else []
    return [line for line in lines if not line.endswith(_GENERATED)]


def chosen_settings(home: Path) -> dict[str, str]:
    """What the user has set, in the file or in the environment."""
    found = [*dotenv_values(stream=io.StringIO("\n".join(_own_lines(home)))).items(), *os.environ.items()]
    # A shell that took the mark from the file would have its processes ended by `mes down`.
    chosen = {name: v for name, v in found if v and name.startswith("MES_") and name not in ("MES_HOME", MARK)}
    if url := chosen.get("MES_DAGSTER_DATABASE_URL"):  # SQLAlchemy's default driver is not the one Dagster installs.
        chosen["MES_DAGSTER_DATABASE_URL"] = re.sub("^postgres(ql)?://", "postgresql+psycopg2://", url)
    # The children work in another folder.
    paths = {name: Path(chosen[name]) for name in chosen if name.endswith(("_PLANT", "_FILE", "_FOLDER"))}
    return chosen | {name: str(path.expanduser().absolute()) for name, path in paths.items()}


def last_settings(home: Path) -> dict[str, str | None]:
    return dotenv_values(home / SETTINGS_FILE)


def write_settings(home: Path, settings: Mapping[str, str], keep: Collection[str] = ()) -> None:
    """The settings named in `keep` become the user's own lines."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n"})
    lines = {name: f'{name}="{value.translate(escapes)}"' for name, value in sorted(settings.items())}
    generated = [line + _GENERATED for line in (_HEADER, *(lines[name] for name in lines if name not in keep))]
    own = [line for line in _own_lines(home) if line.partition("=")[0].strip() not in keep]
    write_private(home / SETTINGS_FILE, "\n".join([*generated, *own, *(lines[name] for name in keep), ""]))
