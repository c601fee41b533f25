"""The stated limits on what one file may be."""

from datetime import UTC, datetime

MAX_FILE_BYTES = 32 * 1024 * 1024
MAX_ROWS = 200_000
"""Detail rows of one kind in one inspection. Their values must fit one MySQL packet, 64 MB on a stock server."""
MAX_INSPECTIONS = 20_000
MAX_DEPTH = 100
"""Nesting of XML, JSON and tester records."""
MAX_PATH_BYTES = 1024
"""S3's own limit on a key."""
TIME_RANGE = (datetime(1970, 1, 1, tzinfo=UTC), datetime(2200, 1, 1, tzinfo=UTC))
MAX_PACKED_BYTES = 60_000_000
"""One inspection's values of one kind, at their widest, as they are sent to MySQL."""
MAX_LINES = 2_000_000
"""Of a delimited file, empty ones included. A sheet saved down to its last row has half as many."""
MAX_COLUMNS = 2_000
MAX_HEADER_ROWS = 500
"""Rows above the table of a declared format."""
MAX_MENTIONS = 50_000
"""Possible barcodes kept of a file that could not be read: enough for the most inspections that a file may hold."""
MAX_ITEM_ROWS = 101_000
"""The first line of an item workbook that must be empty."""
MAX_ITEM_CELLS = 4_000_000
"""A workbook's rows times its columns."""
MAX_ITEM_LISTED = 500_000
"""Attributes and programs in a whole workbook."""
MAX_UNPACKED_BYTES = 256 * 1024 * 1024
"""Of an xlsx file, which is a zip archive."""
