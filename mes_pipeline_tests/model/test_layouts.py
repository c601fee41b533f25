"""A layout is named by its content."""

import pyarrow as pa

from mes_pipeline.model import layouts
from mes_pipeline.model.columns import PADS


def digest(*parts, column="x_mm"):
    layouts._recent.cache_clear()
    cells = pa.chunked_array([pa.array([9.0, *part])[1:] for part in parts], pa.float64())
    return layouts.split(PADS, pa.table({column: cells})).layout.digest


def test_equal_values_have_one_digest_however_they_lie_in_memory():
    assert digest([1.5, None, 0.0]) == digest([1.5], [None, -0.0])


def test_another_value_a_null_for_a_zero_or_another_column_has_another_digest():
    others = [digest([1.5, 0.0]), digest([1.5, None]), digest([1.6, 0.0]), digest([1.5, 0.0], column="y_mm")]
    assert len(set(others)) == 4
