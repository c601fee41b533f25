"""Packed values read back exactly, in Python and through the SQL view."""

import pyarrow as pa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mes_pipeline.model.columns import MEASUREMENTS
from mes_pipeline.model.layouts import split
from mes_pipeline.storage.details import insert_values, layout_ids, read_details
from mes_pipeline.storage.packing import pack

NUMBERS = st.none() | st.floats(allow_nan=False, allow_infinity=False)
AWKWARD = st.sampled_from(["null", "NULL", "", " a ", "\\", '"', "'),(", "%s", "测试", "😀"])
TEXTS = st.none() | st.text(max_size=20) | AWKWARD
ROWS = st.lists(st.tuples(st.text(min_size=1, max_size=8) | AWKWARD, NUMBERS, NUMBERS, TEXTS), min_size=1, max_size=12)
SCHEMA = pa.schema({"name": pa.string(), "value": pa.float64(), "low": pa.float64(), "text": pa.string()})
HEADER = (
    "INSERT INTO inspection_headers (id, file_id, ordinal, identity, twin, source, line, station, inspected_at, result,"
    " file_line) VALUES (1, '', 1, '', '', '', '', '', NOW(), 'pass', 1)"
)


@settings(derandomize=True, max_examples=80, deadline=None, suppress_health_check=list(HealthCheck))
@given(ROWS)
def test_any_number_and_text_reads_back(factory, rows):
    table = pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)
    details = split(MEASUREMENTS, table)
    with factory.store.engine.connect() as connection:
        layout = layout_ids(connection, [details.layout])[details.layout.digest]
        insert_values(connection, [(MEASUREMENTS, pack(details) | {"inspection_id": 1, "layout_id": layout})])
        connection.exec_driver_sql(HEADER)
        assert connection.exec_driver_sql("SELECT name, value, low, text FROM measurements ORDER BY n").all() == rows
        assert read_details(connection, MEASUREMENTS, [1])[1].select(SCHEMA.names).to_pydict() == table.to_pydict()
