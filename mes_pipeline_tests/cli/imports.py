"""The packages that take long to import, and which of them a process did."""

HEAVY = {
    *("alembic", "apprise", "dagster", "fastapi", "httpx", "jinja2", "lxml", "minio", "numpy", "opentelemetry"),
    *("pandas", "pandera", "pyarrow", "pydantic", "python_calamine", "rattler", "rich", "sqlalchemy", "xlsxwriter"),
}


def heavy_imports(log):
    """`log` is the standard error of a process run with PYTHONPROFILEIMPORTTIME=1."""
    return HEAVY & {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
