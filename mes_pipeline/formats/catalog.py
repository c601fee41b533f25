"""Find a format by name: the plant's own, a built-in declaration or a vendor module. Give it its version."""

import hashlib
import importlib
import json
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType

from mes_pipeline.formats.format import Format
from mes_pipeline.model.problems import ConfigError

_HERE = Path(__file__).parent
_RULES = [_HERE.parent / "model" / name for name in ("bounds.py", "columns.py", "schemas.py")]
_IMPORT = re.compile(r"^from mes_pipeline\.formats([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

_Files = tuple[tuple[Path, bytes], ...]


def load_format(name: str, plant_folder: Path | None = None) -> Format:
    """A process that runs for weeks sees an edit to the plant's formats at its next call."""
    return _load(name, _plant_files(plant_folder))


def list_formats(plant_folder: Path | None = None) -> list[Format]:
    own = _plant_files(plant_folder)
    return [_load(name, own) for name in sorted(_built_in() | _by_name(path for path, _ in own))]


def _candidates(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in paths if path.suffix in (".toml", ".py") and not path.name.startswith((".", "_"))]


def _plant_files(plant_folder: Path | None) -> _Files:
    try:
        return (
            tuple((path, path.read_bytes()) for path in _candidates(plant_folder / "formats")) if plant_folder else ()
        )
    except OSError as error:
        raise ConfigError(f"The plant's formats can't be read: {error}") from None


def _by_name(paths: Iterable[Path]) -> dict[str, Path]:
    named: dict[str, Path] = {}
    for path in paths:
        name = path.stem.replace("_", "-") if path.suffix == ".py" else path.stem
        if named.setdefault(name, path) != path:
            raise ConfigError(f'{named[name]} and {path} both define the format "{name}". Remove or rename one.')
    return named


@cache
def _built_in() -> dict[str, Path]:
    vendors = [path for path in _candidates(_HERE / "vendors") if b"\nFORMAT" in path.read_bytes()]
    return _by_name(_candidates(_HERE / "declarations") + vendors)


@lru_cache(maxsize=256)
def _load(name: str, own: _Files) -> Format:
    plants = _by_name(path for path, _ in own)
    paths = _built_in() | plants
    if (path := paths.get(name)) is None:
        raise ConfigError(f'There is no format "{name}". The formats are: {", ".join(sorted(paths))}.')
    if path.suffix == ".toml":
        from mes_pipeline.formats.declared.declaration import load_declaration
        from mes_pipeline.formats.declared.engine import format_of

        declaration = load_declaration(path, plants, _built_in())
        rules = json.dumps(declaration.model_dump(mode="json", exclude={"description", "checked_against"}))
        return replace(format_of(name, declaration), version=_version(rules, _HERE / "declared" / "engine.py"))
    if name in plants:
        source = dict(own)[path]
        return replace(_run(path, source), name=name, version=_version(source.decode(errors="replace")))
    module = importlib.import_module(f"mes_pipeline.formats.vendors.{path.stem}")
    return replace(module.FORMAT, version=_version("", path))


def _run(path: Path, source: bytes) -> Format:
    """From the very bytes that the version is taken of, not from bytecode that may be older."""
    module = ModuleType(f"mes_plant_format_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except Exception as error:
        raise ConfigError(f"{path} can't be loaded: {type(error).__name__}: {error}") from error
    if isinstance(found := getattr(module, "FORMAT", None), Format):
        return found
    if not callable(read := getattr(module, "read", None)):
        raise ConfigError(f"{path} must define a function `read(reading)`, or `FORMAT = Format(...)`.")
    return Format(path.stem, (module.__doc__ or "").strip().partition("\n")[0], read, checked_against="")


def _imports(source: str) -> list[Path]:
    """The modules of this package that a source imports."""
    paths = []
    for module, names in _IMPORT.findall(source):
        base = _HERE.joinpath(*module.split("."))
        paths += [base / f"{name}.py" for name in re.findall(r"\w+", names)] if base.is_dir() else [Path(f"{base}.py")]
    return [path for path in paths if path.is_file()]


@cache
def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _version(text: str, *modules: Path) -> str:
    """Of the text and all the code that reads with it, so that a change to one vendor leaves the others current."""
    seen: set[Path] = set()
    waiting = [_HERE / "read.py", *_RULES, *modules, *_imports(text)]
    while waiting:
        if (path := waiting.pop()) not in seen:
            seen.add(path)
            waiting += _imports(_source(path))
    sources = sorted(_source(path) for path in seen)
    return hashlib.sha256("\0".join([text.replace("\r\n", "\n"), *sources]).encode()).hexdigest()[:12]
