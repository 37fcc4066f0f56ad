"""Options that several commands share, and the small languages of their values."""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from agedepth.errors import InputError

# As in agedepth.units, which would load NumPy for --help.
CalendarChoice = Literal["bp", "ce", "b2k"]
AgeUnitChoice = Literal["yr", "ka", "Ma"]

Calendar = Annotated[CalendarChoice, Option(help="Calendar of the results.")]
Curve = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="A name from 'agedepth curves', or a file.",
        show_default="intcal20",
    ),
]
Postbomb = Annotated[
    str | None,
    Option(
        metavar="NAME|FILE",
        help="nh1, nh2, nh3, sh1-2, sh3, or a file.",
        show_default="zones pooled",
    ),
]
DeltaR = Annotated[float | None, Option(help="Reservoir offset, in 14C years.")]
DeltaStd = Annotated[float | None, Option(help="Error of the reservoir offset.")]
Read = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=VALUE",
        help="How to read the table, such as sigma=2, age_unit=ka or exclude=ID. May repeat.",
    ),
]
Hiatuses = Annotated[
    list[str] | None,
    Option(
        metavar="DEPTH",
        help="A gap in time. With a prior: 50:max=2000 or 50:mean=500,sd=100. May repeat.",
    ),
]
Slumps = Annotated[
    list[str] | None, Option(metavar="TOP:BASE", help="An instant deposit. May repeat.")
]
Boundaries = Annotated[
    list[float] | None, Option(metavar="DEPTH", help="An abrupt change of rate. May repeat.")
]
Height = Annotated[bool, Option("--height", help="Positions grow upwards.")]
CoringYear = Annotated[
    float | None, Option(metavar="YEAR", help="Year CE; no age is later.", show_default="this year")
]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="The same seed repeats a run.")]
MaxIterations = Annotated[int | None, Option(metavar="N", help="The bound on each chain's sweeps.")]
Targets = Annotated[
    Path | None, Option(metavar="FILE", help="A table of target cycles, in cycles/Myr.")
]
Layers = Annotated[
    Path | None, Option(metavar="FILE", help="A table of layer boundaries and their rates.")
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing results.")]
Threads = Annotated[
    int | None, Option(min=1, metavar="N", help="Chains to run at once.", show_default="all")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Or use the workers of this Dask scheduler.")
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only what goes wrong.")]


def record_reading(flag: str) -> Any:
    """The option that says how to read and prepare a record."""
    return Option(
        flag,
        metavar="NAME=VALUE",
        help="How to read a record, such as value_column=CaCO3, depth_unit=cm, step=0.02 or "
        "detrend=false. May repeat.",
    )


def limits(option: str, text: str, example: str) -> list[str]:
    """The two ends of a range written as LOW:HIGH."""
    if text.count(":") != 1:
        raise InputError(f"{option} takes its two ends, such as {example}, not {text!r}.")
    return text.split(":")


def assignments(option: str, given: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs. A name that repeats gets the list of its values."""
    values: dict[str, list[str]] = {}
    for assignment in given or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"{option} takes NAME=VALUE, not {assignment!r}.")
        values.setdefault(re.sub("[-.]", "_", name.strip()), []).append(value.strip(" '\""))
    return {name: many[0] if len(many) == 1 else many for name, many in values.items()}


def with_settings(key: str, text: str) -> dict[str, Any]:
    """NAME:A=1,B=2,3 as a record. A comma that no name follows goes on with a list."""
    name, _, rest = text.partition(":")
    settings = assignments(repr(name), re.split(r",(?=[^,]*=)", rest) if rest else [])
    return {setting: listed(value) for setting, value in settings.items()} | {key: name}


def listed(value: Any) -> Any:
    """A value with commas as a list."""
    return value.strip("[]()").split(",") if isinstance(value, str) and "," in value else value


def without_none(**values: Any) -> dict[str, Any]:
    """The options that were given."""
    return {name: value for name, value in values.items() if value is not None}


def refuse_jobs_with_scheduler(jobs: int | None, scheduler: str | None) -> None:
    """Raise if both are given."""
    if jobs is not None and scheduler is not None:
        raise InputError("Give either --jobs or --scheduler: a cluster has its own workers.")


def name_or_file(text: str | None) -> str | Path | None:
    """A curve's name, or the path of its file."""
    if text is None or text.lower().startswith("mix:"):
        return text
    return Path(text) if Path(text).suffix or Path(text).name != text else text


def section(
    hiatuses: list[str] | None,
    slumps: list[str] | None,
    boundaries: list[float] | None,
    height: bool,
    coring_year: float | None,
) -> dict[str, Any]:
    """The settings of a `Section`, from its flags."""
    return {
        "hiatuses": [_hiatus(text) for text in hiatuses or []],
        "slumps": [limits("--slump", text, "40:55") for text in slumps or []],
        "boundaries": boundaries or [],
        "axis": "height" if height else None,
        "coring_year": coring_year,
    }


def _hiatus(text: str) -> dict[str, Any]:
    depth, _, prior = text.partition(":")
    return {"depth": depth, **assignments("A hiatus's prior", prior.split(",") if prior else [])}


def curve_options(
    curve: str | None, postbomb: str | None, delta_r: float | None, delta_std: float | None
) -> dict[str, Any]:
    """Those of the flags for calibration that were given."""
    return without_none(
        curve=name_or_file(curve),
        postbomb=name_or_file(postbomb),
        delta_r=delta_r,
        delta_std=delta_std,
    )


def date_options(given: dict[str, Any], read: list[str] | None) -> dict[str, Any]:
    """The options of `read_dates`, from the named flags and from --read."""
    if isinstance(given.get("curve"), Path):
        given = given | {"curve": "custom", "custom_curve": given["curve"]}
    return given | assignments("--read", read)


@contextmanager
def option_hint(
    readers: Mapping[str, Any], of_file: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Where a message names an option of a reader, add how to give it to the command.

    Args:
        readers: Each flag, with the class of the options that it takes.
        of_file: The flag for each file's name, where it is not the first of `readers`.
    """
    try:
        yield
    except InputError as error:
        message = str(error)
        named = [flag for name, flag in (of_file or {}).items() if message.startswith(name)]
        flag = [*named, *readers][0]
        names = "|".join(readers[flag].model_fields)
        found = re.search(rf"\b({names})=(?:'([^']*)'|([-\w]*))|\b(\w+_column)$", message)
        if found is None:
            raise
        example = f"{found[1] or found[4]}={found[2] or found[3] or 'VALUE'}"
        raise InputError(f"{error}\nThe command takes such options as: {flag} {example}") from None


def reading_hint() -> AbstractContextManager[None]:
    """`option_hint` for a command that reads only dates."""
    from agedepth.formats.dates.options import DateOptions

    return option_hint({"--read": DateOptions})
