"""`mes contain`: the boards that match, or a zip of listed boards' results and raw files."""

from pathlib import Path
from typing import Any, TypeAlias

import webencodings

from mes_pipeline.cli.answers import options, print_gaps, read_options
from mes_pipeline.cli.terminal import Json, print_json, print_table, say
from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.problems import MesError
from mes_pipeline.quality import containment, exports
from mes_pipeline.quality.filters import ContainmentFilter
from mes_pipeline.quality.gaps import counted
from mes_pipeline.storage.store import open_store

_Options: TypeAlias = options(ContainmentFilter)  # type: ignore[valid-type]


def contain(
    *, given: _Options = None, barcodes: Path | None = None, output: Path | None = None, as_json: Json = False
) -> None:
    """List the boards that match a lot, time window or measurement, with their last result at each station.

    Parameters
    ----------
    barcodes
        In place of filters, a text file of barcodes. Their results and raw files go to the zip named by --output.
    output
        Write to a .csv or .xlsx file.
    """
    asked = read_options(ContainmentFilter, given)
    kind: Any = output and output.suffix.lower().lstrip(".")
    if barcodes and (given or kind != "zip"):
        raise MesError("--barcodes takes no filters, and needs --output NAME.zip.")
    if output and not barcodes and kind not in ("csv", "xlsx"):
        raise MesError("--output must end in .csv or .xlsx.")
    store, plant = open_store(), load_plant()
    try:
        if barcodes and output:
            listed = exports.parse_barcodes(webencodings.decode(barcodes.read_bytes(), "utf-8", "strict")[0])
            with output.open("wb") as file:
                gaps = exports.write_zip(store, plant, listed, None, file)
            summary, answer = f"Wrote {output} for {counted(len(listed), 'barcode')}.", {"gaps": gaps}
        else:
            found = containment.contain(store, plant, asked)
            gaps, answer = found.gaps, vars(found)
            summary = f"Matching: {counted(found.total, 'board')}{f', written to {output}' if output else ''}."
            if output:
                output.write_bytes(containment.as_spreadsheet(found, kind))
    except OSError as error:
        raise MesError(f"{error.filename or output} can't be used: {error.strerror}.") from None
    except UnicodeError:
        raise MesError(f"{barcodes} is not UTF-8 text.") from None
    if as_json:
        print_json(answer)
    else:
        if not output and found.boards:
            _print_boards(found, asked)
        say(summary)
        print_gaps(gaps)


def _print_boards(found: containment.Containment, asked: ContainmentFilter) -> None:
    measured = [asked.metric] if asked.metric else []
    tied = [name for name in ("product", "route") if any(getattr(each, name) for each in found.boards)]
    rows = (
        (
            f"{each.barcode or '(unread)'}{' (by its panel)' * (each.via == 'panel')}",
            *(each.matched_at, each.station, each.lot, *(each.value for _ in measured)),
            *(containment.shown(each.last.get(step)) for step in found.stations),
            *(getattr(each, name) for name in tied),
        )
        for each in found.boards
    )
    print_table(("barcode", "matched", "at", "lot", *measured, *found.stations, *tied), rows)
    say()
