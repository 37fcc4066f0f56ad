"""Writing an ensemble as CSV or Parquet, and the ages as Bacon's table."""

import importlib
import json
from collections.abc import Mapping
from types import ModuleType

import numpy as np
import pandas as pd

from agedepth.errors import InputError
from agedepth.formats.output import PathLike, new_file
from agedepth.posterior.timescale import decimals_for
from agedepth.units import AgeUnit

_BACON_COLUMNS = {"lo95": "min.95", "hi95": "max.95", "median": "median", "mean": "mean"}


class MissingExtraError(InputError, ImportError):
    """A feature needs a package that agedepth does not install by default."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{purpose} needs {module.partition('.')[0]}, which cannot be imported ({error}). "
            f'Install it with: pip install "agedepth[{extra}]"'
        ) from error


def write_ensemble_csv(ensemble: pd.DataFrame, path: PathLike, overwrite: bool) -> None:
    """Write a table that holds only numbers, several times as fast as pandas would."""
    with new_file(path, overwrite) as scratch:
        header = ",".join(ensemble.columns)
        np.savetxt(scratch, ensemble.to_numpy(), "%.10g", ",", header=header, comments="")


def write_ensemble_parquet(
    ensemble: pd.DataFrame, path: PathLike, overwrite: bool, about: Mapping[str, object]
) -> None:
    """Write a table, with `about` as JSON under the metadata key "agedepth"."""
    arrow, parquet = (
        import_extra(name, "parquet", "Writing Parquet") for name in ("pyarrow", "pyarrow.parquet")
    )
    columns = list(np.asfortranarray(ensemble.to_numpy()).T)
    table = arrow.table(columns, list(ensemble.columns), metadata={"agedepth": json.dumps(about)})
    with new_file(path, overwrite) as scratch:
        parquet.write_table(table, scratch, use_dictionary=False)


def write_bacon_ages(ages: pd.DataFrame, unit: AgeUnit, path: PathLike, overwrite: bool) -> None:
    """Write a summary as rbacon's `_ages.txt`: in whole years, or with decimals in ka or Ma."""
    table = ages[list(_BACON_COLUMNS)].rename(columns=_BACON_COLUMNS)
    decimals = 0 if unit == "yr" else decimals_for(float((ages["hi95"] - ages["lo95"]).median()), 4)
    table = table.round(decimals) + 0.0  # Adding 0 rids a zero of its sign.
    table.insert(0, "depth", ages["depth"])
    with new_file(path, overwrite) as scratch:
        table.to_csv(scratch, sep="\t", index=False, float_format="%.12g", lineterminator="\n")
