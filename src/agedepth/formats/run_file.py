"""model.toml: every setting of a run, and the files that it reads."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import tomli_w
from pydantic import Field, PositiveFloat, field_validator, model_validator

from agedepth.errors import InputError
from agedepth.evidence.additions import Level, Reservoir, Systematic
from agedepth.evidence.counts import Interval
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.evidence.counts import CountOptions
from agedepth.formats.evidence.cycles import RecordOptions
from agedepth.formats.evidence.density import DensityOptions
from agedepth.formats.evidence.lead210 import LeadOptions
from agedepth.formats.output import PathLike
from agedepth.formats.tables.positions import PositionOptions
from agedepth.formats.tables.reading import read_text
from agedepth.inference.chains import Sampling
from agedepth.section import Section
from agedepth.settings import Settings
from agedepth.units import Calendar

RESULT_FILES = ("ages.csv", "dates.csv", "chronology.nc", "model.toml", "report.html")
INPUT_FOLDER = "inputs"

_HEADER = "# Repeat this run with: agedepth run model.toml --out NEW_FOLDER\n"


class DatesFile(DateOptions):
    """A table of dates, and how to read it."""

    file: Path

    @field_validator("postbomb")
    @classmethod
    def _file_or_zone(cls, given: str | Path | None) -> str | Path | None:
        return Path(given) if given is not None and Path(given).suffix else given


class LeadFile(LeadOptions):
    """A table of lead-210 activities, and how to read it."""

    file: Path


class CountsFile(CountOptions):
    """A table of counted intervals or a floating series, and how to read it."""

    file: Path


class DensityFile(DensityOptions):
    """A table of one level's age against its density, and where that level is."""

    file: Path


class RecordFile(RecordOptions):
    """A cyclic record, how to read and prepare it, and its targets: a table, or an age in Ma."""

    file: Path
    targets: Path | None = None
    age: float | None = None

    @model_validator(mode="after")
    def _check_targets(self) -> Self:
        if self.targets and self.age is not None:
            raise ValueError("give 'targets' or 'age', not both")
        return self


class LayersFile(PositionOptions):
    """A table of layers, and how to read it."""

    file: Path


class Output(Settings):
    """What ages.csv lists.

    Attributes:
        depths: The depths, or a file that lists them.
        step: Their spacing, if none are listed.
        horizons: A table of named horizons, whose ages go to horizon_ages.csv and the report.
        calendar: That of the tables and the report.
    """

    depths: tuple[float, ...] | Path | None = None
    step: PositiveFloat | None = None
    horizons: Path | None = None
    calendar: Calendar = "bp"


class RunFile(Settings):
    """The contents of a model.toml. `model` holds the model's `name` and its settings."""

    seed: int | None = Field(None, ge=0)
    dates: DatesFile | None = None
    lead210: LeadFile | None = None
    counts: tuple[CountsFile, ...] = ()
    intervals: tuple[Interval, ...] = ()
    levels: tuple[Level, ...] = ()
    densities: tuple[DensityFile, ...] = ()
    reservoirs: tuple[Reservoir, ...] = ()
    systematics: tuple[Systematic, ...] = ()
    records: tuple[RecordFile, ...] = ()
    layers: LayersFile | None = None
    model: dict[str, Any] = Field(default_factory=dict)
    section: Section = Field(default_factory=Section)
    sampling: Sampling = Field(default_factory=Sampling)
    output: Output = Field(default_factory=Output)

    @model_validator(mode="after")
    def _check_dated(self) -> Self:
        if not (self.dates or self.lead210 or self.levels or self.densities or self.records):
            raise ValueError(
                "'dates' is needed, unless 'lead210', 'levels' or 'records' give the ages"
            )
        return self

    def with_files(self, change: Callable[[Path], Path]) -> Self:
        """A copy with every path changed."""
        return _with_files(self, change)


class ScriptRun(Settings):
    """The contents of a model.toml that runs an OxCal script.

    Attributes:
        script: Its file.
        seed: As for `fit`.
        curve: The curve in force until the script names one. By default, IntCal20.
        coring_year: No age is later. By default, the current year.
        oxcal_limits: Whether to limit the ages of the outer boundaries as OxCal does.
        check_limits: Whether to fit again without those limits, and note if they matter.
        calendar: That of the tables and the reports.
        sampling: As for `fit`.
    """

    script: Path
    seed: int | None = Field(None, ge=0)
    curve: str | None = None
    coring_year: float | None = Field(None, ge=1500, le=2099)
    oxcal_limits: bool = True
    check_limits: bool = True
    calendar: Calendar = "bp"
    sampling: Sampling = Field(default_factory=Sampling)


def _with_files(value: Any, change: Callable[[Path], Path]) -> Any:
    if isinstance(value, Path):
        return change(value)
    if isinstance(value, Settings):
        return value.model_copy(update={name: _with_files(part, change) for name, part in value})
    if isinstance(value, tuple):
        return tuple(_with_files(part, change) for part in value)
    return value


def read_run_file(path: PathLike) -> RunFile | ScriptRun:
    """Read a model.toml, whose paths are relative to its own folder, or name an OxCal script."""
    source = Path(path)
    if source.suffix.lower() == ".oxcal":
        return ScriptRun(script=source)
    text = read_text(source)
    try:
        contents = tomllib.loads(text)
        run_file = ScriptRun(**contents) if "script" in contents else RunFile(**contents)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{source} is not valid TOML: {error}. A table of dates goes to `agedepth fit`, "
            "and the name of an OxCal script ends in .oxcal."
        ) from None
    except RecursionError:
        raise InputError(f"{source} has brackets nested too deeply for a run file") from None
    except InputError as error:
        raise InputError(f"{source}: {str(error).removeprefix('RunFile: ')}") from None
    return _with_files(run_file, lambda file: source.parent / file)


def write_run_file(run_file: RunFile | ScriptRun, path: Path) -> None:
    """Write a model.toml."""
    contents = _without_empty(run_file.model_dump(mode="json", exclude_none=True))
    path.write_text(_HEADER + tomli_w.dumps(contents), encoding="utf-8")


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_empty(part) for name, part in value.items() if part != []}
    return list(map(_without_empty, value)) if isinstance(value, list) else value
