"""A whole fit in one netCDF file, with groups laid out as ArviZ expects."""

import json
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agedepth.errors import InputError
from agedepth.evidence.catalogue import STORED_KINDS
from agedepth.evidence.dates import COLUMNS, Dates
from agedepth.evidence.factors import Evidence
from agedepth.formats.netcdf.checks import DamageError, check_contents, check_file, seal
from agedepth.formats.netcdf.groups import ROOT, Group, Variable, read_groups, write_groups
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
_INTERNAL = "internal"


def write_posterior(posterior: Posterior, path: PathLike, overwrite: bool = False) -> None:
    """Save a fit."""
    problem = posterior.problem
    groups = {
        ROOT: Group(
            {}
            if problem.depths is None
            else {"asked_depths": Variable(("asked",), problem.depths)},
            attrs={
                "agedepth_format": FORMAT_VERSION,
                "agedepth_version": posterior.version,
                "model": json.dumps(posterior.model),
                "section": problem.section.model_dump_json(),
                "sampling": posterior.sampling.model_dump_json(),
                "seed": posterior.seed,
                "other_evidence": len(problem.evidence) - 1,
                **_draw_attributes(posterior.draws),
            },
        ),
        **_draw_groups(posterior),
        **_date_groups(problem.dates),
        **{f"evidence_{i}": _evidence_group(part) for i, part in enumerate(problem.evidence[1:])},
    }
    if internal := posterior.internal:
        groups[_INTERNAL] = Group({}, _draw_attributes(internal.draws))
        groups |= {f"{_INTERNAL}_{name}": group for name, group in _draw_groups(internal).items()}
    with new_file(path, overwrite) as scratch:
        write_groups(groups, scratch)
        seal(scratch)


def read_posterior(path: PathLike) -> Posterior:
    """Load a fit."""
    if not Path(path).is_file():
        raise InputError(f"There is no file {path}. A fit's folder holds it as chronology.nc.")
    try:
        check_file(Path(path))
        tree = read_groups(Path(path))
        version = tree[ROOT].attrs["agedepth_format"]
        if version <= FORMAT_VERSION:
            posterior = _posterior(tree)
            for each in filter(None, [posterior, posterior.internal]):
                check_contents(each)
            return posterior
    except PermissionError:
        raise InputError(f"{path} cannot be read: permission is denied.") from None
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Fit again with fewer draws.") from None
    # h5py and h5netcdf each fail in ways of their own on a file that they did not write.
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


def _draw_attributes(draws: Draws) -> dict[str, Any]:
    return {
        "iterations": draws.iterations,
        "notes": json.dumps(draws.notes),
        "tables": json.dumps({k: v.to_dict("list") for k, v in draws.tables.items()}),
        "results": json.dumps({name: float(v) for name, v in draws.results.items()}),
    }


def _draw_groups(posterior: Posterior) -> dict[str, Group]:
    problem, draws = posterior.problem, posterior.draws
    ensemble = draws.ensemble
    sizes = zip(_DRAW, ensemble.age.shape, strict=False)
    coords = {name: Variable((name,), np.arange(size)) for name, size in sizes}
    positions = problem.section.downward(ensemble.depth)
    depth = Variable(("depth",), positions, {"long_name": problem.section.axis})
    age = Variable(
        (*_DRAW, "depth"), ensemble.age, {"units": age_label("bp", problem.dates.age_unit)}
    )
    named, prior = (
        {
            name: Variable(
                _DRAW, getattr(value, part), {"long_name": value.label, "units": value.unit}
            )
            for name, value in draws.parameters.items()
        }
        for part in ("draws", "prior")
    )
    jumps = {
        "depth": Variable((*_DRAW, "jump"), problem.section.downward(ensemble.jump_depth)),
        "duration": Variable((*_DRAW, "jump"), ensemble.jump_duration),
    }
    checks = _along("place", draws.diagnostics._asdict())
    checks["outlier_probability"] = Variable(("date",), draws.outlier_probability)
    return {
        "posterior": Group({**coords, "depth": depth, "age": age, **named}),
        "prior": Group(coords | prior),
        "jumps": Group(coords | jumps),
        "above": _fields_to_group(draws.above, _DRAW),
        "below": _fields_to_group(draws.below, _DRAW),
        "diagnostics": Group(checks),
        "date_columns": Group(_along("date", draws.date_columns)),
    }


def _date_groups(dates: Dates) -> dict[str, Group]:
    own = [name for name in dates.table if name not in COLUMNS]
    # The user's column names need not be legal in netCDF, so they are kept as an attribute.
    stored_names = [*COLUMNS, *(f"own_{index}" for index in range(len(own)))]
    variables = {
        stored: column.to_numpy(dtype=float if column.dtype.kind in "fi" else object)
        for stored, (_, column) in zip(stored_names, dates.table.items(), strict=True)
    }
    about = {name: getattr(dates, name) for name in _plain_fields(Dates, "table", "curves")}
    attrs = {"about": about, "own_columns": own, "curves": list(dates.curves)}
    return {
        "observed_data": Group(
            _along("date", variables), attrs={k: json.dumps(v) for k, v in attrs.items()}
        ),
        **{
            f"curve_{index}": _fields_to_group(curve, ("node",))
            for index, curve in enumerate(dates.curves.values())
        },
    }


def _evidence_group(evidence: Any) -> Group:
    kind = next(name for name, stored in STORED_KINDS.items() if isinstance(evidence, stored))
    columns, about = evidence.to_stored()
    return Group(_along("row", columns), attrs={"kind": kind, "about": json.dumps(about)})


def _along(dim: str, columns: Mapping[str, Any]) -> dict[str, Variable]:
    return {name: Variable((dim,), np.asarray(column)) for name, column in columns.items()}


def _evidence(group: Group) -> Evidence:
    columns = group.arrays
    return STORED_KINDS[group.attrs["kind"]].from_stored(columns, json.loads(group.attrs["about"]))


def _plain_fields(kind: Any, *left_out: str) -> list[str]:
    return [field.name for field in fields(kind) if field.name not in left_out]


def _fields_to_group(record: Any, dims: tuple[str, ...]) -> Group:
    """A dataclass as a group: its arrays as variables, and the rest as attributes."""
    values = {name: getattr(record, name) for name in _plain_fields(record)}
    arrays = {name: Variable(dims, v) for name, v in values.items() if isinstance(v, np.ndarray)}
    return Group(arrays, attrs={name: v for name, v in values.items() if name not in arrays})


def _group_to_fields(group: Group) -> dict[str, Any]:
    return {**group.attrs, **group.arrays}


def _posterior(tree: Mapping[str, Group]) -> Posterior:
    attrs = tree[ROOT].attrs
    section = Section(**json.loads(attrs["section"]))
    others = (_evidence(tree[f"evidence_{index}"]) for index in range(attrs["other_evidence"]))
    whole = Posterior(
        Problem((_dates(tree), *others), section, tree[ROOT].arrays.get("asked_depths")),
        json.loads(attrs["model"]),
        Sampling(**json.loads(attrs["sampling"])),
        int(attrs["seed"]),
        attrs["agedepth_version"],
        _draws(tree, attrs, section),
    )
    if _INTERNAL not in tree:
        return whole
    own = {name: tree[f"{_INTERNAL}_{name}"] for name in tree if f"{_INTERNAL}_{name}" in tree}
    problem, draws = whole.problem.without_systematic(), _draws(own, tree[_INTERNAL].attrs, section)
    return replace(whole, internal=replace(whole, problem=problem, draws=draws))


def _draws(tree: Mapping[str, Group], attrs: Mapping[str, Any], section: Section) -> Draws:
    posterior, jumps, checks = (tree[name].arrays for name in ("posterior", "jumps", "diagnostics"))
    ensemble = Ensemble(
        section.downward(tree["posterior"].variables["depth"].values),
        posterior["age"],
        section.downward(jumps["depth"]),
        jumps["duration"],
    )
    parameters = {
        name: Parameter(about["long_name"], about["units"], posterior[name], prior)
        for name, (dims, prior, about) in tree["prior"].variables.items()
        if name not in dims
    }
    return Draws(
        ensemble,
        Continuation(**_group_to_fields(tree["above"])),
        Continuation(**_group_to_fields(tree["below"])),
        Diagnostics(*(checks[name] for name in Diagnostics._fields)),
        int(attrs["iterations"]),
        checks["outlier_probability"],
        parameters,
        tuple(json.loads(attrs["notes"])),
        _group_to_fields(tree["date_columns"]),
        json.loads(attrs["results"]),
        {name: pd.DataFrame(columns) for name, columns in json.loads(attrs["tables"]).items()},
    )


def _dates(tree: Mapping[str, Group]) -> Dates:
    group = tree["observed_data"]
    attrs = {name: json.loads(text) for name, text in group.attrs.items()}
    # An earlier release stored fewer of our columns, and a user's own may bear a new one's name.
    names = {name: name for name in COLUMNS if name in group.variables}
    for index, name in enumerate(attrs["own_columns"]):
        names[f"{name}_original" if name in COLUMNS else name] = f"own_{index}"
    table = pd.DataFrame({name: group.variables[stored].values for name, stored in names.items()})
    curves = {
        name: Curve(**_group_to_fields(tree[f"curve_{index}"]))
        for index, name in enumerate(attrs["curves"])
    }
    return Dates(table, curves, **{**attrs["about"], "notes": tuple(attrs["about"]["notes"])})
