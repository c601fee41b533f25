"""Layouts are read back whole and in order, in however many parts."""

from datetime import datetime

import pytest

from mes_pipeline.model.columns import PADS
from mes_pipeline.simulator.spi import spi_file
from mes_pipeline.storage import cells


@pytest.mark.parametrize("at_once", [1, 4, 100])
def test_layouts_of_different_lengths_are_read_in_parts(factory, monkeypatch, at_once):
    monkeypatch.setattr(cells, "_AT_ONCE", at_once)
    parts = [[f"U{n}" for n in range(count, 0, -1)] for count in (3, 4, 11)]
    factory.publish(*(spi_file(datetime(2025, 3, 1), [its[0]], dict.fromkeys(its, 100)) for its in parts))
    with factory.store.engine.connect() as connection:
        found = cells.layout_columns(connection, PADS, factory.column("SELECT id FROM layouts"), ["component"])
    assert sorted((each["component"] for each in found.values()), key=len) == parts
