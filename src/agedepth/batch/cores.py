"""Preparing a core: its dates and settings, in a form that needs no disk."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import agedepth
from agedepth.batch.depths import as_depths
from agedepth.batch.exceptions import Exceptions
from agedepth.batch.options import BatchOptions, Parts, overlaid
from agedepth.batch.sources import Origin, Rows, depths_beside
from agedepth.errors import InputError
from agedepth.evidence.dates import CALENDAR, Dates
from agedepth.formats.bacon_folder import read_bacon_folder
from agedepth.formats.dates.columns import find_layout
from agedepth.formats.dates.curves import name_curves
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.dates.reader import dates_from_table, read_date_table
from agedepth.formats.run_file import RunFile
from agedepth.formats.tables.faults import Faults
from agedepth.formats.tables.table import Table
from agedepth.inference.chains import Sampling
from agedepth.models.base import Model
from agedepth.models.catalogue import make_model
from agedepth.section import Section
from agedepth.units import Calendar, Floats

_LAYOUT = 1  # of a core's file; a change has every core fitted again


@dataclass(frozen=True, eq=False)
class Core:
    """All that a worker needs to fit one core."""

    name: str
    seed: int
    dates: Dates
    model: Model
    section: Section
    sampling: Sampling
    depths: Floats | None
    step: float | None
    calendar: Calendar
    members: int
    notes: tuple[str, ...]

    @cached_property
    def fingerprint(self) -> str:
        """A digest of all that bears on the results, and not of where the dates were found."""
        dates = self.dates
        facts = [
            [_LAYOUT, agedepth.__version__, self.name, self.seed, self.calendar, self.members],
            [self.step, None if self.depths is None else self.depths.tolist()],
            [self.model.record(), self.section.model_dump(), self.sampling.model_dump()],
            [dates.age_unit, dates.depth_unit, dates.axis, dates.table.to_dict("list")],
            {name: curve.version for name, curve in dates.curves.items()},
        ]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def seed_of(name: str, batch_seed: int) -> int:
    """A core's seed, which depends on nothing else."""
    return int.from_bytes(hashlib.sha256(f"{batch_seed}/{name}".encode()).digest()[:4], "big")


def prepare(
    name: str,
    origin: Origin,
    options: BatchOptions,
    exceptions: Exceptions | None,
    depths: Any,
) -> Core:
    """Read one core, under the batch's settings and its own.

    Args:
        name: What the batch calls it.
        origin: Where its dates are.
        options: The batch's settings.
        exceptions: Its row of the table of exceptions.
        depths: The depths that the batch lists for it, as `as_depths` takes them.
    """
    own = exceptions.parts if exceptions else {}
    where = f" See {exceptions.row}." if exceptions else ""
    parts = overlaid(options.parts, own)
    if own.get("output"):
        depths = None
    try:
        run = _run_file(origin, parts)
        model = make_model(run.model)
    except InputError as error:
        raise InputError(f"{str(error).removeprefix('RunFile: ').rstrip('.')}.{where}") from None
    if len(own.get("output", {})) > 1:
        raise InputError(f"Give either depths or a step, not both.{where}")

    assert run.dates is not None
    stated = run.dates.model_dump(exclude={"file"}, exclude_none=True)
    reading = DateOptions(**{"axis": run.section.axis, **stated})
    if isinstance(origin, Rows):
        table = replace(origin.take(), notes=())  # They are about the whole table, and said once.
        if len(table.rows) > len(origin.indices):
            reading = reading.model_copy(update={"core": name})
    else:
        table = read_date_table(run.dates.file, reading)
    dates = dates_from_table(_yielding(table, reading, own.get("dates", {})), reading)
    return Core(
        name,
        seed_of(name, options.seed),
        dates,
        model,
        run.section,
        run.sampling,
        as_depths(run.output.depths if depths is None else depths, dates.depth_unit),
        run.output.step if depths is None else None,
        options.calendar,
        options.members,
        getattr(run, "notes", ()),
    )


def _run_file(origin: Origin, parts: Parts) -> RunFile:
    if isinstance(origin, Rows):
        return RunFile(**parts | {"dates": parts["dates"] | {"file": origin.table.name}})
    if origin.is_dir():
        return read_bacon_folder(origin, parts)
    if not {"depths", "step"} & set(parts["output"]) and depths_beside(origin).is_file():
        parts["output"]["depths"] = depths_beside(origin)
    return RunFile(**parts | {"dates": parts["dates"] | {"file": origin}})


def _yielding(table: Table, options: DateOptions, own: dict[str, Any]) -> Table:
    """The table without the curves and offsets that a core's exceptions replace.

    An option of the reader only fills empty cells, but an exception is meant to overrule them.
    """
    if not {"curve", "delta_r", "delta_std"} & set(own):
        return table
    layout = find_layout(table, options)
    emptied = {
        layout.roles[role]: [True] * len(table.rows)
        for role in ("delta_r", "delta_std")
        if role in own and role in layout.roles
    }
    if "curve" in own and "curve" in layout.roles:
        usual = options.model_copy(update={"curve": "intcal20"})
        curves = name_curves(table, layout, "yr", usual, Faults(table.name), [])
        emptied[layout.roles["curve"]] = [curve != CALENDAR for curve in curves]
    columns = [
        replace(
            column, cells=["" if gone else c for c, gone in zip(column.cells, rows, strict=True)]
        )
        if (rows := emptied.get(column))
        else column
        for column in table.columns
    ]
    return replace(table, columns=columns)
