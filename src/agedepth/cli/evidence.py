"""The options that add further kinds of evidence to a fit, as the parts of a run file."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from agedepth.cli.options import assignments
from agedepth.errors import InputError

Lead210 = Annotated[
    Path | None, Option(metavar="FILE", help="A table of lead-210 activities, such as Plum's.")
]
ReadLead210 = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=VALUE",
        help="How to read it, such as background=3, radium=constant or activity_unit=dpm/g. "
        "May repeat.",
    ),
]
Counts = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Counted intervals, or a floating series of counts. May repeat."),
]
ReadCounts = Annotated[
    list[str] | None,
    Option(metavar="NAME=VALUE", help="How to read them, such as sigma=2. May repeat."),
]
Intervals = Annotated[
    list[str] | None,
    Option(metavar="TOP:BASE:TIME:ERROR", help="One counted interval. May repeat."),
]
Levels = Annotated[
    list[str] | None,
    Option(
        metavar="DEPTH:NAME=VALUE,...",
        help="One level's calendar age: 70:older_than=500, 70:between=900:1200, "
        "70:age=480,minus=10,plus=30 or 70:file=density.csv. May repeat.",
    ),
]
Reservoirs = Annotated[
    list[str] | None,
    Option(
        metavar="GROUP:NAME=VALUE,...",
        help="An offset that dates share, such as shells:mean=300,sd=100. Add dates=ID+ID unless "
        "it is for a reservoir_group of the table, or for all radiocarbon dates. May repeat.",
    ),
]
Systematics = Annotated[
    list[str] | None,
    Option(
        metavar="GROUP:NAME=VALUE,...",
        help="A 1-sigma error that dates share, such as tracer:percent=0.015,dates=ID+ID. "
        "May repeat.",
    ),
]

_INTERVAL = ("top", "base", "duration", "error")
_BETWEEN_NUMBERS = r":|(?<![eE])\+"
_LISTS = {"dates": r"\+"} | dict.fromkeys(
    ["between", "ages", "density", "changes"], _BETWEEN_NUMBERS
)


def files(
    lead210: Path | None,
    read_lead210: list[str] | None,
    counts: list[Path] | None,
    read_counts: list[str] | None,
) -> dict[str, Any]:
    """The tables of lead-210 and of counts."""
    for name, given, read in (("lead210", lead210, read_lead210), ("counts", counts, read_counts)):
        if read and not given:
            raise InputError(f"--read-{name} needs a table. Add --{name} FILE.")
    return {
        "lead210": lead210 and assignments("--read-lead210", read_lead210) | {"file": lead210},
        "counts": [assignments("--read-counts", read_counts) | {"file": f} for f in counts or []],
    }


def stated(
    intervals: list[str] | None,
    levels: list[str] | None,
    reservoirs: list[str] | None,
    systematics: list[str] | None,
) -> dict[str, Any]:
    """The evidence that is written out in the options."""
    each_level = [_settings("--level", "depth", text) for text in levels or []]
    return {
        "intervals": [_interval(text) for text in intervals or []],
        "levels": [level for level in each_level if "file" not in level],
        "densities": [level for level in each_level if "file" in level],
        "reservoirs": [_settings("--reservoir", "name", text) for text in reservoirs or []],
        "systematics": [_settings("--systematic", "name", text) for text in systematics or []],
    }


def _interval(text: str) -> dict[str, str]:
    if text.count(":") != len(_INTERVAL) - 1:
        raise InputError(f"--interval takes TOP:BASE:TIME:ERROR, as in 40:50:80:4, not {text!r}.")
    return dict(zip(_INTERVAL, text.split(":"), strict=True))


def _settings(option: str, first: str, text: str) -> dict[str, Any]:
    """From FIRST:NAME=VALUE,NAME=VALUE."""
    head, _, rest = text.partition(":")
    if "=" in head:
        raise InputError(f"{option} begins with a {first} and a colon, unlike {text!r}.")
    given = assignments(option, rest.split(",") if rest else [])
    lists = {
        name: re.split(_LISTS[name], value)
        for name, value in given.items()
        if name in _LISTS and isinstance(value, str)
    }
    return {first: head, **given, **lists}
