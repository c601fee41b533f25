"""Import ahead of time what every run needs. A module that is missing here only costs each run its import."""

import gc
import importlib
import pkgutil
from contextlib import suppress

from mes_pipeline import formats, ingest, items
from mes_pipeline.model.bounds import TIME_RANGE
from mes_pipeline.model.checks import check_reports
from mes_pipeline.model.reports import Inspection, Report

_MODULES = [
    "dagster._grpc.impl",
    "dagster_postgres",
    "sqlalchemy.dialects.mysql.pymysql",
    "mes_pipeline.storage.buckets",
    "mes_pipeline.defs.definitions",
    *(
        module.name
        for package in (formats, ingest, items)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    ),
]

for _module in _MODULES:
    with suppress(Exception):  # The run that needs it meets the same error, and reports it.
        importlib.import_module(_module)

# Pandera loads its engine at its first validation.
check_reports([Report((Inspection(TIME_RANGE[0], "pass"),))])

# Otherwise each worker's first collection walks, and so copies, all that it inherited.
gc.freeze()
