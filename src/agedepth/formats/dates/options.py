"""What a user can tell the reader of dates."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, field_validator

from agedepth.formats.tables.cells import DecimalMark
from agedepth.formats.tables.headings import parse_heading
from agedepth.settings import Settings
from agedepth.units import AgeUnit, Calendar


def _one_or_many(value: Any) -> Any:
    return (value,) if isinstance(value, str | int) else value


Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]


class DateOptions(Settings):
    """How to read a table of dates. Each option supplies what the table itself does not say."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    curve: str | None = Field(
        None, description="Curve for rows without one: intcal20, marine20, calendar, custom, ..."
    )
    postbomb: str | Path | None = Field(
        None, description="Post-bomb zone (nh1, nh2, nh3, sh1-2, sh3, or 1 to 5) or a curve's file."
    )
    custom_curve: Path | None = Field(
        None, description="File of the curve for rows whose curve is 'custom' or 4."
    )
    delta_r: float | None = Field(
        None, description="Reservoir offset for radiocarbon dates without one, in 14C years."
    )
    delta_std: float | None = Field(
        None, ge=0, description="Error of the reservoir offset (1 sigma), in 14C years."
    )
    age_unit: AgeUnit | None = Field(None, description="Unit of the ages and their errors.")
    depth_unit: str | None = Field(None, description="Unit of the depths, such as cm or m.")
    sigma: int | None = Field(None, ge=1, le=2, description="Whether errors are 1 or 2 sigma.")
    calendar: Calendar | None = Field(None, description="Calendar of the table's calendar ages.")
    axis: Literal["depth", "height"] | None = Field(
        None, description="Whether positions grow downwards (depth) or upwards (height)."
    )
    exclude: Names = Field((), description="IDs of dates to leave out.")
    flagged: Literal["exclude", "keep"] | None = Field(
        None, description="What to do with dates that a column marks as outliers or rejected."
    )
    core: str | None = Field(None, description="The core to read from a table that holds several.")
    sheet: str | None = Field(None, description="Name or number of a workbook's sheet.")
    decimal: DecimalMark | None = Field(
        None, description="Decimal mark, for numbers such as 1,234 that read both ways."
    )
    id_column: str | None = Field(None, description="Heading or number of the column of IDs.")
    age_column: str | None = Field(None, description="Heading or number of the column of ages.")
    error_column: str | None = Field(None, description="Heading or number of the column of errors.")
    depth_column: str | None = Field(None, description="Heading or number of the column of depths.")
    curve_column: str | None = Field(None, description="Heading or number of the column of curves.")
    ignore_columns: Names = Field((), description="Columns to carry through without using them.")

    @field_validator("age_unit", "depth_unit", mode="before")
    @classmethod
    def _usual_spelling(cls, unit: Any) -> Any:
        if not isinstance(unit, str):
            return unit
        heading = parse_heading(unit)
        return (not heading.key and (heading.age_unit or heading.length_unit)) or unit
