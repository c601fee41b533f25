"""`mes spc`: the capability ranking, and one chart's limits and signals."""

import getpass
from typing import Annotated, TypeAlias

from cyclopts import Parameter, validators

from mes_pipeline.cli.answers import options, print_gaps, read_options
from mes_pipeline.cli.terminal import Json, print_json, print_table, say
from mes_pipeline.model.plant import load_plant
from mes_pipeline.model.problems import MesError
from mes_pipeline.quality import capability, charts
from mes_pipeline.quality.filters import ChartFilter
from mes_pipeline.quality.gaps import counted
from mes_pipeline.storage.store import open_store

_Options: TypeAlias = options(ChartFilter)  # type: ignore[valid-type]
_Flag = Annotated[bool, Parameter(negative="")]
_SIGNALS = 20


def spc(
    *,
    given: _Options = None,
    limit: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 20,
    chart: _Flag = False,
    freeze: _Flag = False,
    unfreeze: _Flag = False,
    as_json: Json = False,
) -> None:
    """Rank a program's pads or test steps by Cpk and Ppk, worst first, or show a control chart's limits and signals.

    Parameters
    ----------
    limit
        How many to rank.
    chart
        Show the chart of each panel's mean, or of --characteristic.
    freeze
        Fix the chart's control limits at those of the points asked for.
    unfreeze
        Let them follow the points again.
    """
    asked = read_options(ChartFilter, given)
    if freeze and unfreeze:
        raise MesError("Give --freeze or --unfreeze, not both.")
    store, plant = open_store(), load_plant()
    if freeze:
        charts.freeze(store, plant, asked, actor=getpass.getuser())
    if unfreeze:
        charts.unfreeze(store, plant, asked)
    found: charts.Chart | capability.Ranking
    if chart or freeze or unfreeze or asked.characteristic:
        found = charts.chart(store, plant, asked)
    else:
        found = capability.ranking(store, plant, asked, limit=limit)
    if as_json:
        print_json(found)
        return
    if isinstance(found, charts.Chart):
        _print_chart(found)
    elif found.rows:
        _print_ranking(found)
    else:
        say(f"No inspection with a {found.metric} matches.")
    others = {each.program for each in capability.programs(store, plant)} - {found.program, ""}
    if others and found.program != asked.program:
        say()
        say(f"Other programs: {', '.join(sorted(others))}")
    print_gaps(found.gaps)


def _figure(value: float | None, spec: str = ".5g") -> str:
    return "-" if value is None else format(value, spec)


def _print_ranking(found: capability.Ranking) -> None:
    say(f"{found.program}, {found.metric}: the worst {len(found.rows):,} of {found.total:,}")
    rows = (
        (
            *(r.name, r.station, r.position, _figure(r.cpk, ".2f"), _figure(r.ppk, ".2f"), r.n, _figure(r.mean)),
            *(r.low, r.high, r.unit, r.id),
        )
        for r in found.rows
    )
    print_table(("name", "station", "board", "Cpk", "Ppk", "n", "mean", "low", "high", "unit", "characteristic"), rows)


def _print_chart(found: charts.Chart) -> None:
    say(f"{found.program or 'No program'}, {found.metric}: {found.name}, {counted(len(found.points), 'point')}")
    frozen = found.baseline and f", frozen by {found.baseline.frozen_by} on {found.baseline.frozen_at:%Y-%m-%d}"
    say(
        f"centre {_figure(found.center)}, control limits {_figure(found.lower)} to {_figure(found.upper)}{frozen or ''}"
    )
    signals = [point for point in found.points if point.rules]
    say(f"{counted(len(signals), 'signal')}{f', the last {_SIGNALS} shown' * (len(signals) > _SIGNALS)}")
    if signals:
        rows = ((p.inspected_at, p.barcode, _figure(p.value), ",".join(map(str, p.rules))) for p in signals[-_SIGNALS:])
        print_table(("time", "barcode", "value", "rules"), rows)
    for rule, description in found.rules.items():
        say(f"rule {rule}: {description}")
