"""Small plants and files for whole-stack tests."""

import uuid
from datetime import datetime

import pytest

from mes_pipeline.simulator.testers import Step, ict_file


@pytest.fixture
def deliver():
    """Put a new ICT report in a stack's landing bucket, and wait for what becomes of it."""

    def deliver(stack, source="line1-ict"):
        file = ict_file(datetime(2026, 3, 2, 8), {uuid.uuid4().hex: [Step("r1", 100.2)]})
        path = f"{uuid.uuid4().hex}/{file.path}"
        stack.store.patiently(lambda: stack.store.buckets.deliver(source, path, file.data))
        return stack.store.patiently(lambda: stack.outcome(source, path))

    return deliver
