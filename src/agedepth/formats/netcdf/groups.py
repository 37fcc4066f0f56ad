"""The groups of a netCDF file as plain arrays.

xarray would do this too, but loading it takes longer than a whole fit where Dask is installed.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import h5netcdf
import h5py
import numpy as np

ROOT = "/"


class Variable(NamedTuple):
    """An array. One that is named after its own dimension is a coordinate."""

    dims: tuple[str, ...]
    values: np.ndarray
    attrs: Mapping[str, Any] = {}


class Group(NamedTuple):
    """Variables and attributes by name."""

    variables: Mapping[str, Variable]
    attrs: Mapping[str, Any] = {}

    @property
    def arrays(self) -> dict[str, Any]:
        """The values of all but the coordinates."""
        return {name: v.values for name, v in self.variables.items() if name not in v.dims}


def write_groups(groups: Mapping[str, Group], path: Path) -> None:
    """Write `ROOT`, and the other groups directly under it."""
    with h5netcdf.File(path, "w") as file:
        for title, group in groups.items():
            stored = file if title == ROOT else file.create_group(title)
            stored.attrs.update(group.attrs)
            stored.dimensions = {
                dim: size
                for dims, values, _ in group.variables.values()
                for dim, size in zip(dims, values.shape, strict=True)
            }
            for name, (dims, values, attrs) in group.variables.items():
                if values.dtype.kind in "OU":
                    values = values.astype(h5py.string_dtype())
                elif values.dtype.kind == "b":  # netCDF has no such type. This is xarray's way.
                    values, attrs = values.astype("i1"), {**attrs, "dtype": "bool"}
                stored.create_variable(name, dims, values.dtype, values).attrs.update(attrs)


def read_groups(path: Path) -> dict[str, Group]:
    """Read `ROOT`, and the groups directly under it."""
    with h5netcdf.File(path, "r", decode_vlen_strings=True, phony_dims="sort") as file:
        return {title: _read(stored) for title, stored in {ROOT: file, **file.groups}.items()}


def _read(stored: Any) -> Group:
    variables = stored.variables.items()
    found = {name: Variable(v.dimensions, v[...], dict(v.attrs)) for name, v in variables}
    return Group(found, dict(stored.attrs))
