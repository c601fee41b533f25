"""`mes trace`: one barcode's history."""

import re
import textwrap
from collections.abc import Iterator

from mes_pipeline.cli.answers import print_gaps
from mes_pipeline.cli.terminal import Json, aligned, cell, print_json, say
from mes_pipeline.model.columns import KINDS
from mes_pipeline.model.plant import load_plant
from mes_pipeline.quality import trace as tracing
from mes_pipeline.quality.gaps import counted
from mes_pipeline.quality.products import route_note
from mes_pipeline.quality.search import search
from mes_pipeline.quality.trace import Row, Trace, TracedInspection
from mes_pipeline.storage.store import open_store

_SHOWN = 10
_TEXT_WIDTH = 240
_LIMITED = [name for name in KINDS["pads"].by_name if f"{name}_warn_low" in KINDS["pads"].by_name]


def trace(barcode: str, /, *, as_json: Json = False) -> None:
    """Show every inspection of a board, a panel or a unit, with what failed and what may be missing.

    Parameters
    ----------
    barcode
        The whole barcode. A part of one, or another letter case, lists those that match.
    """
    store, plant = open_store(), load_plant()
    found = tracing.trace(store, plant, barcode, every_pad=as_json)
    if as_json:
        print_json(found)
        return
    if found.inspections:
        say(f"{found.barcode}: {counted(len(found.inspections), 'inspection')}, in {plant.timezone.key} time")
        kin = {"panel": found.panels, "siblings": found.siblings, "built into": found.parents, "boards": found.members}
        kin["product"] = [f"{each.code} {each.name}" for each in found.products]
        kin["route"] = [f"{' > '.join(each.route)}: {route_note(each)}" for each in found.products if each.route]
        for line in aligned((label, ", ".join(codes)) for label, codes in kin.items() if codes):
            say(f"  {line}")
        say()
        for line in _timeline(found):
            say(line)
    else:
        say(f"No published inspection names {found.barcode}.")
        if (matches := search(store, barcode)).barcodes:
            say(f"Barcodes like it: {', '.join(matches.barcodes)}{'' if matches.complete else ', and more'}")
    print_gaps(found.gaps)


def _timeline(found: Trace) -> Iterator[str]:
    headings = ("time", "station", "side", "attempt", "result", "line", "program", "lot", "file")
    rows = [
        (
            *(each.inspected_at, each.station, each.side, each.attempt, _result(each), each.line, each.program),
            *(each.lot, f"{each.source}/{each.path}"),
        )
        for each in found.inspections
    ]
    heading, *lines = aligned([headings, *rows])
    yield heading
    for each, line in zip(found.inspections, lines, strict=True):
        yield line
        notes = [f"replaces {old.path}, which said {old.verdict or old.result}" for old in each.replaced]
        notes += [f'corrected: {key} was read as "{text}"' for key, text in each.corrections.items()]
        flagged = [(kind, row) for kind in KINDS for row in each.flagged(kind)]
        notes += [_flagged(found, each, kind, row) for kind, row in flagged[:_SHOWN]]
        if len(flagged) > _SHOWN:
            notes.append(f"and {len(flagged) - _SHOWN:,} more; see --json")
        yield from (f"    {note}" for note in notes)


def _result(each: TracedInspection) -> str:
    held = ", ".join(board.barcode for board in each.boards if board.barcode) if len(each.boards) == 1 else ""
    whose = {"board": "", "panel": " (panel)", "parent": " (unit)", "member": f" ({held})" if held else ""}
    return f"{each.board_result or 'not examined'}{whose[each.via]}"


def _limits(low: float | None, high: float | None) -> str:
    if low is None:
        return "" if high is None else f" (upper limit {cell(high)})"
    return f" (lower limit {cell(low)})" if high is None else f" (limits {cell(low)} to {cell(high)})"


def _beyond(pad: Row, name: str, level: str = "") -> bool:
    value, low, high = pad[name], pad[f"{name}{level}_low"], pad[f"{name}{level}_high"]
    return value is not None and ((low is not None and value < low) or (high is not None and value > high))


def _flagged(found: Trace, inspection: TracedInspection, kind: str, row: Row) -> str:
    place = next((f"{part} {row[part]}" for part in ("pad", "pin") if row.get(part)), None)
    name = row.get("name") or " ".join(filter(None, (row["component"] or row.get("package"), place)))
    if kind == "pads":
        odd = [each for each in _LIMITED if _beyond(row, each) or _beyond(row, each, "_warn")] or ["volume_pct"]
        what = ", ".join(f"{n} {cell(row[n])}{_limits(row[f'{n}_low'], row[f'{n}_high'])}" for n in odd)
    elif kind == "measurements":
        value = row["text"] if row["value"] is None else f"{cell(row['value'])} {row['unit'] or ''}".strip()
        # A repair ticket has many lines, and rules of dashes between them.
        brief = textwrap.shorten(re.sub(r"-{4,}", " ", value or ""), _TEXT_WIDTH, placeholder=" …")
        what = f"{brief}{_limits(row['low'], row['high'])}"
    else:
        what = f"{row['defect'] or ''}{', a false call' * (row['verdict'] == 'pass')}"
        paste = found.paste_under(inspection, row)
        if volumes := [pad["volume_pct"] for pad in (paste[1] if paste else ()) if pad["volume_pct"] is not None]:
            what += f"; its paste volume was {' to '.join(map(cell, sorted({min(volumes), max(volumes)})))}%"
    whose = "" if row["own"] else ", board unknown"
    return "  ".join(
        filter(None, (row["result"] or row.get("verdict"), name, what, f"[line {row['file_line']}{whose}]"))
    )
