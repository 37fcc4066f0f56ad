"""A Bacon core folder as a run: its dates, its list of depths and its settings."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from agedepth.errors import InputError
from agedepth.formats.dates.bacon_files import BaconFiles, BaconSettings, find_bacon_files
from agedepth.formats.output import PathLike
from agedepth.formats.run_file import RunFile
from agedepth.formats.tables.faults import listing

_MOST_DEPTHS = 100_000
_RBACON_HIATUS_MAX = 10_000
_USUAL = {"cc1": "intcal20", "cc2": "marine20", "cc3": "shcal20", "prob": "0.95"}
_KNOWN = (
    "d.min d.max d.by depths.file slump acc.mean acc.shape mem.mean mem.strength boundary "
    "hiatus.depths hiatus.max hiatus.mean hiatus.shape bcad cc postbomb cc4 depth.unit normal "
    "t.a t.b delta.r d.std age.unit"
)


class BaconRun(RunFile):
    """The run that a Bacon core folder describes. `notes` says what was taken from the folder."""

    notes: tuple[str, ...] = Field((), exclude=True)


def read_bacon_folder(path: PathLike, given: Mapping[str, Any] | None = None) -> BaconRun:
    """Read a folder with `<core>.csv`, and perhaps `<core>_depths.txt` and `<core>_settings.txt`.

    With a settings file the model is Bacon, with those priors. Without one it is the default.

    Args:
        path: The folder.
        given: Settings that overrule the folder's, laid out as in a run file. With another model,
            the folder still gives the curve, hiatuses, slumps, boundaries and depths.

    Returns:
        A run file for `run`. Its `dates.file` is the table of dates.
    """
    files = find_bacon_files(Path(path))
    settings, own = files.settings, {name: _stated(part) for name, part in (given or {}).items()}
    taken = [files.dates.name, *([settings.source] if settings.source else [])]
    notes = _notes(settings)
    tables: dict[str, dict[str, Any]] = {
        "dates": {"file": files.dates, **files.date_options()},
        "section": _section(settings),
        "output": {"calendar": "ce"} if settings.flag("bcad") else {},
    }
    if not {"depths", "step"} & set(own.get("output", {})):
        tables["output"] |= {"depths": files.depths} if files.depths else _even_depths(settings)
        taken += [files.depths.name] if files.depths else []
    if settings.source and str(own.get("model", {}).get("name", "bacon")).lower() == "bacon":
        tables["model"] = _stated(_model(files))
        if "thick" not in tables["model"] | own.get("model", {}):
            notes.append(f"{settings.source} does not record thick, so it follows from the dates.")
    elif settings.source:
        notes.append(f"Bacon's priors in {settings.source} do not apply to this model.")
    merged = own | {name: table | own.get(name, {}) for name, table in tables.items()}
    try:
        return BaconRun(**merged, notes=(f"Bacon folder: read {listing(taken)}.", *notes))
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix('BaconRun: ')}") from None


def _stated(part: Any) -> Any:
    if not isinstance(part, Mapping):
        return part
    return {name: value for name, value in part.items() if value not in (None, [], ())}


def _model(files: BaconFiles) -> dict[str, Any]:
    settings = files.settings
    model: dict[str, Any] = {"name": "bacon", "thick": files.section_thickness()}
    for name in ("acc.mean", "acc.shape"):
        by_zone = settings.numbers(name)
        model[name.replace(".", "_")] = by_zone[0] if len(set(by_zone)) == 1 else by_zone
    for name in ("mem.mean", "mem.strength", "t.a", "t.b"):
        model[name.replace(".", "_")] = settings.number(name)
    # rbacon's memory is over one unit of depth, however thick the sections are.
    return model | {"mem_depth": 1.0, "normal": settings.flag("normal")}


def _section(settings: BaconSettings) -> dict[str, Any]:
    edges = sorted(settings.numbers("slump"))
    if len(edges) % 2:
        raise settings.error("slump", "a top and a base for each slump")
    boundaries = settings.numbers("boundary")
    # In rbacon, boundaries replace the hiatuses.
    depths = [] if boundaries else settings.numbers("hiatus.depths")
    hiatuses = []
    for i, depth in enumerate(depths):
        longest, mean, shape = (
            values[i % len(values)] if (values := settings.numbers(f"hiatus.{name}")) else None
            for name in ("max", "mean", "shape")
        )
        hiatuses.append(
            {
                "depth": depth,
                # rbacon's default bounds a slope, and lets far longer gaps through.
                "max": None if longest == _RBACON_HIATUS_MAX else longest,
                "mean": mean,
                "sd": mean / math.sqrt(shape) if mean and shape and shape > 0 else None,
            }
        )
    slumps = list(zip(edges[::2], edges[1::2], strict=True))
    return {"hiatuses": hiatuses, "boundaries": boundaries, "slumps": slumps}


def _even_depths(settings: BaconSettings) -> dict[str, Any]:
    top, base, step = (settings.number(name) for name in ("d.min", "d.max", "d.by"))
    if step is not None and step <= 0:
        raise settings.error("d.by", "a number above 0")
    if top is None or base is None or step is None:
        return {"step": step}
    if base < top:
        raise settings.error("d.max", "a depth below d.min")
    if (steps := (base - top) / step) > _MOST_DEPTHS:
        raise settings.error("d.by", f"a step that gives at most {_MOST_DEPTHS:,} depths")
    return {"depths": [round(top + i * step, 10) for i in range(int(steps + 1e-9) + 1)]}


def _notes(settings: BaconSettings) -> list[str]:
    unused = [
        f"{name} = {settings.text(name)}"
        for name, values in settings.values.items()
        if name not in _KNOWN.split() and values[0].lower() != _USUAL.get(name)
    ]
    if not unused:
        return []
    curves = " The codes 1 to 3 mean the curves of 2020." * any(u[:2] == "cc" for u in unused)
    return [f"Not used from {settings.source}: {listing(unused, 10)}.{curves}"]
