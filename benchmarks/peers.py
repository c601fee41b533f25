"""The usual ways to load the same files into the same MySQL, each as a competent user would write it.

Every function takes good simulated files and a database URL, works in a scratch database that it drops afterwards,
checks the row count and a sum, and returns the seconds from bytes in memory to committed rows. None archives a file,
keeps a ledger or validates, so the comparison favours them.
"""

import csv
import io
import math
import os
import re
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
import pydantic
import sqlalchemy as sa

from mes_pipeline.simulator.paste import MEASURES
from mes_pipeline.simulator.written import SimulatedFile

_LIMITS = ("", "_high", "_low", "_warn_high", "_warn_low")
_FILE_COLUMNS: dict[str, Any] = {
    "result": sa.String(8),
    "program_block": sa.Integer(),
    "position": sa.Integer(),
    "pad": sa.Integer(),
    "component": sa.String(32),
    "x_mm": sa.Double(),
    "y_mm": sa.Double(),
    **{measure.column + limit: sa.Double() for measure in MEASURES for limit in _LIMITS},
}
_FILES_PER_LOAD = 20

_TABLES = sa.MetaData()


def _table(name: str, columns: dict[str, Any]) -> sa.Table:
    """A row per pad or step, with the one index that a trace needs."""
    return sa.Table(
        name,
        _TABLES,
        sa.Column("id", sa.BigInteger, primary_key=True),
        *(sa.Column(*column) for column in columns.items()),
        sa.Column("barcode", sa.String(64), index=True),
        sa.Column("inspected_at", sa.DateTime),
    )


_PADS = _table("pads", _FILE_COLUMNS)
_STEPS = _table(
    "steps",
    {"name": sa.String(128), "unit": sa.String(16), "result": sa.String(8)}
    | dict.fromkeys(("value", "low", "high"), sa.Double()),
)


def row_models(files: Sequence[SimulatedFile], url: str) -> float:
    """A Pydantic model per row and an INSERT per row, ten to a transaction."""
    fields: dict[str, Any] = {name: (kind.python_type | None, ...) for name, kind in _FILE_COLUMNS.items()}
    model = pydantic.create_model("Pad", **fields)

    def load(engine: sa.Engine) -> None:
        insert = _PADS.insert()
        with engine.connect() as connection:
            for file in files:
                barcodes, at = _header(file)
                for n, cells in enumerate(csv.reader(file.data.decode("gbk").splitlines()[11:]), 1):
                    row = model(**{k: None if v == "-" else v for k, v in zip(_FILE_COLUMNS, cells, strict=True)})
                    values = row.model_dump()
                    connection.execute(insert, values | {"barcode": barcodes[values["position"]], "inspected_at": at})
                    if n % 10 == 0:
                        connection.commit()
                connection.commit()

    return _timed(load, files, url)


def pandas_to_sql(files: Sequence[SimulatedFile], url: str) -> float:
    return _timed(lambda engine: _to_sql(files, engine), files, url)


def _to_sql(files: Sequence[SimulatedFile], engine: sa.Engine) -> None:
    # The default method is PyMySQL's executemany, which sends multi-row INSERTs and beats method="multi".
    for frame in _frames(files):
        frame.to_sql("pads", engine, if_exists="append", index=False)


def dlt_frames(files: Sequence[SimulatedFile], url: str) -> float:
    """Data frames into dlt's SQLAlchemy destination, which makes its own table, with no index."""
    os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
    import dlt

    def load(engine: sa.Engine) -> None:
        destination = dlt.destinations.sqlalchemy(engine.url.render_as_string(hide_password=False))
        with tempfile.TemporaryDirectory() as work:
            pipeline = dlt.pipeline("peer", work, destination=destination, dataset_name=str(engine.url.database))
            pipeline.run(_frames(files), table_name="dlt_pads", loader_file_format="parquet")

    return _timed(load, files, url, table="dlt_pads")


def bare_load_data(files: Sequence[SimulatedFile], url: str, connections: int = 1) -> float:
    """LOAD DATA of wide rows that were cleaned before the clock started: what the server itself can take."""
    with tempfile.TemporaryDirectory() as work:
        paths = []
        for n, frame in enumerate(_frames(files)):
            paths.append(str(Path(work, f"{n}.tsv")))
            frame.to_csv(paths[-1], sep="\t", na_rep=r"\N", header=False, index=False)
        sql = f"LOAD DATA LOCAL INFILE %s INTO TABLE pads ({', '.join(_FILE_COLUMNS)}, barcode, inspected_at)"

        def load(engine: sa.Engine) -> None:
            def one(path: str) -> None:
                with engine.begin() as connection:
                    connection.exec_driver_sql(sql, (path,))

            with ThreadPoolExecutor(connections) as pool:
                list(pool.map(one, paths))

        return _timed(load, files, url, local_infile=True)


def pandas_per_file(files: Sequence[SimulatedFile], url: str) -> float:
    """Test reports of `days.TEST_FORMATS`: a data frame and a transaction for each."""

    def load(engine: sa.Engine) -> None:
        for file in files:
            frame = _STEP_READERS[file.format](file.data.decode("cp1252"))
            with engine.begin() as connection:
                frame.to_sql("steps", connection, if_exists="append", index=False)

    return _timed(load, files, url, table="steps", column="value")


def wide_bytes_per_row(files: Sequence[SimulatedFile], url: str) -> float:
    """Data and index of the wide table. InnoDB grows by megabytes, so give it 200,000 rows or more."""
    with _scratch(url) as engine:
        _to_sql(files, engine)
        _verify(engine, files, "pads", "volume_pct")
        with engine.connect() as connection:
            connection.exec_driver_sql("ANALYZE TABLE pads")
            size = connection.exec_driver_sql(
                "SELECT data_length + index_length FROM information_schema.tables"
                " WHERE table_schema = DATABASE() AND table_name = 'pads'"
            ).scalar_one()
    return size / sum(file.rows for file in files)


def _header(file: SimulatedFile) -> tuple[dict[int, str], datetime]:
    blocks, barcodes = (line.decode("gbk").split(",")[1:-1] for line in file.data[:4096].splitlines()[5:7])
    return dict(zip(map(int, blocks), barcodes, strict=True)), datetime.strptime(
        file.path.split("_")[-2], "%Y%m%d%H%M%S"
    )


def _frames(files: Sequence[SimulatedFile]) -> Iterator[pd.DataFrame]:
    for start in range(0, len(files), _FILES_PER_LOAD):
        yield pd.concat(map(_pads, files[start : start + _FILES_PER_LOAD]), ignore_index=True)


def _pads(file: SimulatedFile) -> pd.DataFrame:
    barcodes, at = _header(file)
    frame = pd.read_csv(io.BytesIO(file.data), encoding="gbk", skiprows=11, names=list(_FILE_COLUMNS), na_values="-")
    return frame.assign(barcode=frame["position"].map(barcodes), inspected_at=at)


def _i3070(text: str) -> pd.DataFrame:
    barcode, start = re.findall(r"\{@BTEST\|([^|]*)\|\d+\|(\d+)", text)[0]
    steps = re.findall(r"\{@BLOCK\|([^|]*)\|\d+\s*\{@A-\w+\|(\d+)\|([^{]*)\{@LIM2\|([^|]*)\|([^}]*)", text)
    frame = pd.DataFrame(steps, columns=["name", "result", "value", "high", "low"])
    frame = frame.astype(dict.fromkeys(("value", "high", "low"), float))
    return frame.assign(barcode=barcode, inspected_at=datetime.strptime(start, "%y%m%d%H%M%S"))


def _fct(text: str) -> pd.DataFrame:
    header = dict(line.split(";") for line in text.splitlines()[:10])
    names = ["name", "low", "value", "high", "unit", "result"]
    frame = pd.read_csv(io.StringIO(text), sep=";", skiprows=11, names=names)
    at = datetime.strptime(header["Start Time"], "%Y.%m.%d. %H:%M")
    return frame.assign(barcode=header["SerialNumber"], inspected_at=at)


def _spea(text: str) -> pd.DataFrame:
    lines = text.splitlines()
    steps = io.StringIO("\n".join(line for line in lines if line.startswith("ANL;")))
    frame = pd.read_csv(steps, sep=";", header=None, usecols=[5, 7, 8, 9, 10, 11])
    frame.columns = ["name", "result", "value", "low", "high", "unit"]
    at = datetime.strptime(lines[1][-19:], "%m/%d/%Y;%H:%M:%S")
    return frame.assign(barcode=lines[-3].removeprefix("SN;"), inspected_at=at)


_STEP_READERS = {"keysight-i3070": _i3070, "fct-table": _fct, "spea-ict": _spea}


@contextmanager
def _scratch(url: str, **options: bool) -> Iterator[sa.Engine]:
    """The pipeline's own account may make databases whose names start with `mes_`."""
    name, server = f"mes_peer_{secrets.token_hex(4)}", sa.create_engine(url, poolclass=sa.NullPool)
    with server.begin() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
    engine = sa.create_engine(server.url.set(database=name), connect_args=options)
    try:
        _TABLES.create_all(engine)
        yield engine
    finally:
        engine.dispose()
        with server.begin() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name}")


def _timed(
    load: Callable[[sa.Engine], None],
    files: Sequence[SimulatedFile],
    url: str,
    table: str = "pads",
    column: str = "volume_pct",
    **options: bool,
) -> float:
    with _scratch(url, **options) as engine:
        started = time.perf_counter()
        load(engine)
        seconds = time.perf_counter() - started
        _verify(engine, files, table, column)
    return seconds


def _verify(engine: sa.Engine, files: Sequence[SimulatedFile], table: str, column: str) -> None:
    with engine.connect() as connection:
        sql = f"SELECT COUNT(*), COUNT(DISTINCT barcode), SUM({column}) FROM {table}"
        rows, barcodes, total = connection.exec_driver_sql(sql).one()
    written = sum(file.rows for file in files), len({barcode for file in files for barcode in file.barcodes})
    if (rows, barcodes) != written or not math.isclose(total, sum(file.total(column) for file in files), rel_tol=1e-9):
        raise AssertionError(
            f"{table} holds {rows} rows, {barcodes} barcodes and a sum of {total}: not what was written"
        )
