"""The settings that all cores of a batch start from."""

from pathlib import Path
from typing import Any

from pydantic import Field, PositiveFloat

from agedepth.api.fit import MAX_SEED
from agedepth.formats.dates.options import DateOptions
from agedepth.inference.chains import Sampling
from agedepth.parallel.executor import MAX_JOBS
from agedepth.section import Section
from agedepth.settings import Settings
from agedepth.units import Calendar

DEFAULT_SEED = 1
DEFAULT_MEMBERS = 500
DEFAULT_TIME_LIMIT = 300.0

Parts = dict[str, dict[str, Any]]
"""Some settings of a core, laid out as the tables of a run file."""


class BatchOptions(Settings):
    """The plain settings of `fit_batch`, which describes them."""

    seed: int = Field(ge=0, le=MAX_SEED)
    calendar: Calendar
    step: PositiveFloat | None
    members: int = Field(ge=1)
    time_limit: float = Field(gt=0, le=1e6)
    jobs: int = Field(ge=1, le=MAX_JOBS, exclude=True)
    model: dict[str, Any]
    dates: DateOptions
    section: Section
    sampling: Sampling

    @property
    def parts(self) -> Parts:
        """What the user stated, so that a core's own files can supply the rest."""
        stated = {
            name: getattr(self, name).model_dump(exclude_defaults=True)
            for name in ("dates", "section", "sampling")
        }
        step = {} if self.step is None else {"step": self.step}
        return stated | {"model": self.model, "output": {"calendar": self.calendar, **step}}


def overlaid(parts: Parts, own: Parts) -> Parts:
    """The batch's settings, with one core's own in their place."""
    merged = {title: table | own.get(title, {}) for title, table in parts.items()}
    if own.get("model", {}).get("name", "") not in ("", parts["model"].get("name")):
        merged["model"] = own["model"]
    if own.get("output"):
        merged["output"] = {"calendar": parts["output"]["calendar"], **own["output"]}
    return merged


def files_named(*settings: Parts) -> list[Path]:
    """The files of curves and depths that some settings name."""
    values = (value for parts in settings for table in parts.values() for value in table.values())
    return [value for value in values if isinstance(value, Path)]
