import pytest

from mes_pipeline_tests.factory import PLANT
from mes_pipeline_tests.items.office import REFERENCES, Office


@pytest.fixture
def office(factory):
    factory.configure(PLANT + REFERENCES)
    return Office(factory)
