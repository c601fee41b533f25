"""Find a table's heading row, and work out which of its columns holds what."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mes_pipeline.formats.declared.declaration import Declaration, Place
from mes_pipeline.formats.grid import Types
from mes_pipeline.formats.sheet import plain
from mes_pipeline.model.columns import KINDS

STEP_PARTS = ("value", "low", "high", "result")

Target = tuple[str, str]
"""What a column is for: (`column`, a model column), (`inspection`, a field), (`extra`, a name), (step part, step)."""


@dataclass(frozen=True)
class Found:
    index: int
    heading: str
    place: Place


@dataclass
class Plan:
    """The same for all files with the same headings, so worked out once."""

    it: Declaration
    width: int
    found: dict[Target, Found] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    repeated: list[str] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)
    """Limits with no measurement on their left. The columns were moved, so the other limits can't be trusted."""

    def section(self, name: str) -> dict[str, Found]:
        return {key: found for (section, key), found in self.found.items() if section == name}

    @cached_property
    def columns(self) -> dict[str, Found]:
        return self.section("column")

    @cached_property
    def headings(self) -> dict[str, str]:
        return {name: found.heading for name, found in (self.section("inspection") | self.columns).items()}

    @cached_property
    def types(self) -> Types:
        model = KINDS[self.it.table.kind].by_name
        types: list[str | None] = [None] * self.width
        for (section, name), found in self.found.items():
            type_ = model[name].type if section == "column" and name in model else "text"
            type_ = "number" if section in STEP_PARTS[:3] else type_
            worded = self.it.table.text_values and "value" in (section, name)
            types[found.index] = "text" if worded or types[found.index] not in (None, type_) else type_
        return tuple(types)


def places(it: Declaration) -> Iterator[tuple[Target, Place]]:
    table = it.table
    yield from ((("column", name), place) for name, place in table.columns.items())
    yield from ((("inspection", name), place) for name, place in table.inspection.items())
    yield from ((("extra", name), Place.model_validate({"name": name, "optional": True})) for name in table.extra)
    for name, step in table.steps.items():
        yield from (((part, name), place) for part in STEP_PARTS if (place := getattr(step, part)))


def numbered_plan(it: Declaration) -> Plan:
    found = {target: Found(place.cell - 1, target[1], place) for target, place in places(it) if place.cell}
    return Plan(it, max(each.index for each in found.values()) + 1, found)


def plan_of(it: Declaration, headings: Sequence[str]) -> Plan:
    plan = Plan(it, len(headings))
    wanted: dict[str, list[tuple[Target, Place]]] = {}
    for target, place in places(it):
        for name in {plain(name) for name in place.name}:
            wanted.setdefault(name, []).append((target, place))
    limits = {plain(name): end for end, names in it.table.limits.items() for name in names}
    ignored = {"", *map(plain, it.table.ignore)}
    left = ""
    for index, heading in enumerate(headings):
        name = plain(heading)
        if name in limits:
            claims = [claim for owner in wanted.get(plain(left), ()) if (claim := _limit(it, *owner, limits[name]))]
            owners = [target for target, _ in wanted.get(plain(left), ())]
            if not left or (owners and not any(_is_measured(it, target) for target in owners)):
                plan.strays.append(heading)
            elif owners and not claims:
                plan.unknown.append(f"{left} {heading}")
            heading = f"{left} {heading}"
        else:
            left, claims = heading or left, wanted.get(name, [])
            if not claims and name not in ignored:
                plan.unknown.append(heading)
        for target, place in claims:
            if plan.found.setdefault(target, Found(index, heading, place)).index != index:
                plan.repeated.append(heading)
    plan.absent = [place.name[0] for target, place in places(it) if target not in plan.found and not place.optional]
    return plan


def _is_measured(it: Declaration, target: Target) -> bool:
    column = KINDS[it.table.kind].by_name.get(target[1]) if target[0] == "column" else None
    return column.type == "number" and not column.shared if column else target[0] in ("value", "extra")


def _limit(it: Declaration, owner: Target, place: Place, end: str) -> tuple[Target, Place] | None:
    """A limit is in the unit of its measurement."""
    section, name = owner
    if section == "value":
        return ((end, name), place) if end in STEP_PARTS else None
    column = end if name == "value" else f"{name}_{end}"
    return (("column", column), place) if section == "column" and column in KINDS[it.table.kind].by_name else None
