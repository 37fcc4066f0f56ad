"""Options that several commands share, and the small languages of their values."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from agedepth.errors import InputError


class CalendarChoice(StrEnum):
    bp = "bp"
    ce = "ce"
    b2k = "b2k"


Calendar = Annotated[CalendarChoice, Option(help="Calendar of the results.")]
Curve = Annotated[
    str | None, Option(help="A name from 'agedepth curves', or a file.", show_default="intcal20")
]
Postbomb = Annotated[
    str | None, Option(help="nh1, nh2, nh3, sh1-2, sh3, or a file.", show_default="zones pooled")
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
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing results.")]
Threads = Annotated[int | None, Option(min=1, help="Chains to run at once.", show_default="all")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only what goes wrong.")]


def assignments(option: str, given: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs. A name that repeats gets the list of its values."""
    values: dict[str, list[str]] = {}
    for assignment in given or []:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"{option} takes NAME=VALUE, not {assignment!r}.")
        values.setdefault(re.sub("[-.]", "_", name.strip()), []).append(value.strip(" '\""))
    return {name: many[0] if len(many) == 1 else many for name, many in values.items()}


def without_none(**values: Any) -> dict[str, Any]:
    """The options that were given."""
    return {name: value for name, value in values.items() if value is not None}


def name_or_file(text: str | None) -> str | Path | None:
    """A curve's name, or the path of its file."""
    if text is None or text.lower().startswith("mix:"):
        return text
    return Path(text) if Path(text).suffix or Path(text).name != text else text


def date_options(given: dict[str, Any], read: list[str] | None) -> dict[str, Any]:
    """The options of `read_dates`, from the named flags and from --read."""
    if isinstance(given.get("curve"), Path):
        given = given | {"curve": "custom", "custom_curve": given["curve"]}
    return given | assignments("--read", read)


@contextmanager
def reading_hint() -> Iterator[None]:
    """Where a message names an option of the reader, add how to give it to the command."""
    from agedepth.formats.date_options import DateOptions

    try:
        yield
    except InputError as error:
        found = re.search(
            rf"\b({'|'.join(DateOptions.model_fields)})=(?:'([^']*)'|(\w*))", str(error)
        )
        if found is None:
            raise
        example = f"{found[1]}={found[2] or found[3] or 'VALUE'}"
        raise InputError(f"{error}\nThe command takes such options as: --read {example}") from None
