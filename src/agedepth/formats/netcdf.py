"""A whole fit in one netCDF file, with groups laid out as ArviZ expects."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from agedepth.errors import InputError
from agedepth.evidence.catalogue import STORED_KINDS
from agedepth.evidence.dates import COLUMNS, Dates
from agedepth.evidence.factors import Evidence
from agedepth.formats.netcdf_checks import DamageError, check_contents, check_file, seal
from agedepth.formats.output import PathLike, new_file
from agedepth.inference.chains import Sampling
from agedepth.inference.diagnostics import Diagnostics
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.extrapolation import Continuation
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws, Parameter, Posterior
from agedepth.radiocarbon import Curve
from agedepth.section import Section
from agedepth.units import age_label

FORMAT_VERSION = 1

_DRAW = ("chain", "draw")


def write_posterior(posterior: Posterior, path: PathLike, overwrite: bool = False) -> None:
    """Save a fit."""
    problem, draws = posterior.problem, posterior.draws
    groups = {
        "/": xr.Dataset(
            {} if problem.depths is None else {"asked_depths": ("asked", problem.depths)},
            attrs={
                "agedepth_format": FORMAT_VERSION,
                "agedepth_version": posterior.version,
                "model": json.dumps(posterior.model),
                "section": problem.section.model_dump_json(),
                "sampling": posterior.sampling.model_dump_json(),
                "seed": posterior.seed,
                "iterations": draws.iterations,
                "notes": json.dumps(draws.notes),
                "tables": json.dumps({k: v.to_dict("list") for k, v in draws.tables.items()}),
                "other_evidence": len(problem.evidence) - 1,
                "results": json.dumps({name: float(v) for name, v in draws.results.items()}),
            },
        ),
        **_draw_groups(posterior),
        **_date_groups(problem.dates),
        **{f"evidence_{i}": _evidence_group(part) for i, part in enumerate(problem.evidence[1:])},
    }
    with new_file(path, overwrite) as scratch:
        xr.DataTree.from_dict(groups).to_netcdf(scratch, engine="h5netcdf")
        seal(scratch)


def read_posterior(path: PathLike) -> Posterior:
    """Load a fit."""
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}. A fit's folder holds it as chronology.nc.")
    try:
        check_file(Path(path))
        with xr.open_datatree(path, engine="h5netcdf", decode_cf=False, phony_dims="sort") as tree:
            version = tree.attrs["agedepth_format"]
            posterior = _posterior(tree) if version <= FORMAT_VERSION else None
        if posterior is not None:
            check_contents(posterior)
            return posterior
    except PermissionError:
        raise InputError(f"{path} cannot be read: permission is denied.") from None
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Fit again with fewer draws.") from None
    # h5py, h5netcdf and xarray each fail in ways of their own on a file that they did not write.
    except Exception as error:
        how = f": {error}" if isinstance(error, DamageError) else ""
        how = ": it is cut short" if "truncated file" in str(error) else how
        raise InputError(
            f"{path} is not a chronology saved by agedepth, or it is damaged{how}. "
            "`agedepth run model.toml` makes it again."
        ) from error
    raise InputError(
        f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade agedepth."
    )


def _draw_groups(posterior: Posterior) -> dict[str, xr.Dataset]:
    problem, draws = posterior.problem, posterior.draws
    ensemble = draws.ensemble
    coords = {name: np.arange(size) for name, size in zip(_DRAW, ensemble.age.shape, strict=False)}
    positions = problem.section.downward(ensemble.depth)
    depth = xr.Variable("depth", positions, {"long_name": problem.section.axis})
    age = ((*_DRAW, "depth"), ensemble.age, {"units": age_label("bp", problem.dates.age_unit)})
    named, prior = (
        {
            name: (_DRAW, getattr(value, part), {"long_name": value.label, "units": value.unit})
            for name, value in draws.parameters.items()
        }
        for part in ("draws", "prior")
    )
    jumps = {
        "depth": ((*_DRAW, "jump"), problem.section.downward(ensemble.jump_depth)),
        "duration": ((*_DRAW, "jump"), ensemble.jump_duration),
    }
    checks = {name: ("place", values) for name, values in draws.diagnostics._asdict().items()}
    checks["outlier_probability"] = ("date", draws.outlier_probability)
    return {
        "posterior": xr.Dataset({"age": age, **named}, {**coords, "depth": depth}),
        "prior": xr.Dataset(prior, coords),
        "jumps": xr.Dataset(jumps, coords),
        "above": _fields_to_group(draws.above, _DRAW),
        "below": _fields_to_group(draws.below, _DRAW),
        "diagnostics": xr.Dataset(checks),
        "date_columns": xr.Dataset({name: ("date", v) for name, v in draws.date_columns.items()}),
    }


def _date_groups(dates: Dates) -> dict[str, xr.Dataset]:
    own = [name for name in dates.table if name not in COLUMNS]
    # The user's column names need not be legal in netCDF, so they are kept as an attribute.
    stored_names = [*COLUMNS, *(f"own_{index}" for index in range(len(own)))]
    variables = {
        stored: ("date", column.to_numpy(dtype=float if column.dtype.kind in "fi" else object))
        for stored, (_, column) in zip(stored_names, dates.table.items(), strict=True)
    }
    about = {name: getattr(dates, name) for name in _plain_fields(Dates, "table", "curves")}
    attrs = {"about": about, "own_columns": own, "curves": list(dates.curves)}
    return {
        "observed_data": xr.Dataset(variables, attrs={k: json.dumps(v) for k, v in attrs.items()}),
        **{
            f"curve_{index}": _fields_to_group(curve, ("node",))
            for index, curve in enumerate(dates.curves.values())
        },
    }


def _evidence_group(evidence: Any) -> xr.Dataset:
    kind = next(name for name, stored in STORED_KINDS.items() if isinstance(evidence, stored))
    columns, about = evidence.to_stored()
    variables = {name: ("row", column) for name, column in columns.items()}
    return xr.Dataset(variables, attrs={"kind": kind, "about": json.dumps(about)})


def _evidence(group: Any) -> Evidence:
    columns = {name: array.values for name, array in group.data_vars.items()}
    return STORED_KINDS[group.attrs["kind"]].from_stored(columns, json.loads(group.attrs["about"]))


def _plain_fields(kind: Any, *left_out: str) -> list[str]:
    return [field.name for field in fields(kind) if field.name not in left_out]


def _fields_to_group(record: Any, dims: tuple[str, ...]) -> xr.Dataset:
    """A dataclass as a group: its arrays as variables, and the rest as attributes."""
    values = {name: getattr(record, name) for name in _plain_fields(record)}
    arrays = {name: (dims, v) for name, v in values.items() if isinstance(v, np.ndarray)}
    return xr.Dataset(arrays, attrs={name: v for name, v in values.items() if name not in arrays})


def _group_to_fields(group: Any) -> dict[str, Any]:
    return {**group.attrs, **{name: array.values for name, array in group.data_vars.items()}}


def _posterior(tree: Any) -> Posterior:
    attrs = tree.attrs
    section = Section(**json.loads(attrs["section"]))
    asked = tree["asked_depths"].values if "asked_depths" in tree.data_vars else None
    posterior, jumps, checks = tree["posterior"], tree["jumps"], tree["diagnostics"]
    ensemble = Ensemble(
        section.downward(posterior["depth"].values),
        posterior["age"].values,
        section.downward(jumps["depth"].values),
        jumps["duration"].values,
    )
    parameters = {
        str(name): Parameter(prior.long_name, prior.units, posterior[name].values, prior.values)
        for name, prior in tree["prior"].data_vars.items()
    }
    draws = Draws(
        ensemble,
        Continuation(**_group_to_fields(tree["above"])),
        Continuation(**_group_to_fields(tree["below"])),
        Diagnostics(*(checks[name].values for name in Diagnostics._fields)),
        int(attrs["iterations"]),
        checks["outlier_probability"].values,
        parameters,
        tuple(json.loads(attrs["notes"])),
        _group_to_fields(tree["date_columns"]),
        json.loads(attrs["results"]),
        {name: pd.DataFrame(columns) for name, columns in json.loads(attrs["tables"]).items()},
    )
    others = (_evidence(tree[f"evidence_{index}"]) for index in range(attrs["other_evidence"]))
    return Posterior(
        Problem((_dates(tree), *others), section, asked),
        json.loads(attrs["model"]),
        Sampling(**json.loads(attrs["sampling"])),
        int(attrs["seed"]),
        attrs["agedepth_version"],
        draws,
    )


def _dates(tree: Any) -> Dates:
    group = tree["observed_data"]
    attrs = {name: json.loads(text) for name, text in group.attrs.items()}
    # An earlier release stored fewer of our columns, and a user's own may bear a new one's name.
    names = {name: name for name in COLUMNS if name in group.data_vars}
    for index, name in enumerate(attrs["own_columns"]):
        names[f"{name}_original" if name in COLUMNS else name] = f"own_{index}"
    table = pd.DataFrame({name: group[stored].values for name, stored in names.items()})
    curves = {
        name: Curve(**_group_to_fields(tree[f"curve_{index}"]))
        for index, name in enumerate(attrs["curves"])
    }
    return Dates(table, curves, **{**attrs["about"], "notes": tuple(attrs["about"]["notes"])})
