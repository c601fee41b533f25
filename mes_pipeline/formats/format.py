"""What every format is: a name, a version, the files it takes and a function that reads them."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

from mes_pipeline.formats.reading import Reading
from mes_pipeline.model.reports import Inspection


@dataclass(frozen=True)
class Format:
    name: str
    description: str
    read: Callable[[Reading], Iterable[Inspection]]
    extensions: tuple[str, ...] = ()
    """Lower case, with the dot. Empty takes any name."""
    name_stamp: re.Pattern[str] | None = None
    """Finds `YYYYMMDDhhmmss` in a file's name, as its group `inspected_at` or else its first."""
    checked_against: str = "a description"
    version: str = ""
    """Set by the catalogue, from the declaration or the source that does the reading."""

    def takes(self, file_name: str) -> bool:
        return not self.extensions or file_name.lower().endswith(self.extensions)

    def stamp(self, file_name: str) -> datetime | None:
        """The local time in a file's name, if the format declares one and this name has it."""
        found = self.name_stamp and self.name_stamp.search(file_name)
        if not found:
            return None
        digits = re.sub(r"\D", "", found.groupdict().get("inspected_at") or found[1] or "")
        try:
            return datetime.strptime(digits, "%Y%m%d%H%M%S") if len(digits) == 14 else None
        except ValueError:
            return None
