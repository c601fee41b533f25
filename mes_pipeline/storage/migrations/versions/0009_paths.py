"""Find the files at a path by an index."""

from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_index("file_ledger_by_path", "file_ledger", ["path"], mysql_length=255)
