"""`mes yield`: yields, the defect Pareto and the false-call rate."""

from typing import Any, TypeAlias

from mes_pipeline.cli.answers import options, print_gaps, read_options
from mes_pipeline.cli.terminal import Json, print_json, print_table, say
from mes_pipeline.model.plant import load_plant
from mes_pipeline.quality import yields as answers
from mes_pipeline.quality.filters import YieldFilter
from mes_pipeline.quality.yields import Ratio
from mes_pipeline.storage.store import open_store

_Options: TypeAlias = options(YieldFilter)  # type: ignore[valid-type]


def _percent(share: float | None) -> str:
    """Never 100% with a failure in it."""
    return "-" if share is None else f"{min(share, 0.9999) if share < 1 else share:.2%}"


def _ratio(ratio: Ratio) -> str:
    return f"{_percent(ratio.value)} ({ratio.numerator}/{ratio.denominator})"


def yields(*, given: _Options = None, as_json: Json = False) -> None:
    """Show first-pass, last-pass and rolled yield, the commonest defects and the false-call rate."""
    asked = read_options(YieldFilter, given)
    store, plant = open_store(), load_plant()
    found, pareto = answers.yields(store, plant, asked), answers.pareto(store, plant, asked)
    if as_json:
        print_json(vars(pareto) | vars(found))
        return
    shown = {*asked.by, *("product" for row in found.rows if row.product)}
    by = [name for name in ("day", "line", "product", "program") if name in shown]

    def keys(row: Any) -> list[Any]:
        return [getattr(row, name) for name in by]

    tables = {
        (*by, "station", "side", "first pass", "last pass", "retested", "retests"): [
            (*keys(r), r.station, r.side, *map(_ratio, (r.first_pass, r.last_pass, r.retested)), r.retests)
            for r in found.rows
        ],
        (*by, "rolled", "of"): [(*keys(r), _percent(r.value), " x ".join(r.factors)) for r in found.rolled],
        ("station", "component or step", "defect", "count", "share"): [
            (r.station, r.name, r.defect, r.count, _percent(r.share)) for r in pareto.defects[:10]
        ],
        ("line", "station", "false calls"): [(r.line, r.station, _ratio(r.rate)) for r in pareto.false_calls],
    }
    for headings, rows in tables.items():
        if rows:
            print_table(headings, rows)
            say()
    for name, definition in found.definitions.items() if found.rows else ():
        say(f"{name.replace('_', ' ')}: {definition}")
    if not found.rows:
        say("No board matches.")
    print_gaps(found.gaps)
