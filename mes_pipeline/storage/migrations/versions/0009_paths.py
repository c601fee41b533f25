"""Find the files at a path by an index."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    # An upgrade that was cut short may have made it.
    if not sa.inspect(op.get_bind()).has_index("file_ledger", "file_ledger_by_path"):
        op.create_index("file_ledger_by_path", "file_ledger", ["path"], mysql_length=255)
