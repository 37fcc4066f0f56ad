"""What keeps a damaged or foreign file from loading as a chronology."""

import re
import subprocess
import sys
import zlib
from numbers import Real
from pathlib import Path

import h5py
import numpy as np

from agedepth.evidence.dates import CALENDAR
from agedepth.posterior.result import Posterior
from agedepth.units import YEARS_PER_UNIT

MAX_EXPANSION = 50
"""A file's arrays may take this many times its size, which allows for any real compression."""

_SEAL = b"\nagedepth crc32 %08x\n"
_SEAL_BYTES = len(_SEAL % 0)
_MEASURED = ("depth", "age", "error", "delta_r", "delta_std", "thickness")
_PROBE_SECONDS = 60
_BLOCK = 1 << 22


class DamageError(ValueError):
    """The file is not as agedepth writes them. The message says how."""


def seal(path: Path) -> None:
    """Append a checksum. HDF5 ignores what follows its data, and has none over its arrays."""
    checksum = _checksum(path, path.stat().st_size)
    with path.open("ab") as file:
        file.write(_SEAL % checksum)


def check_file(path: Path) -> None:
    """Refuse a file that has changed, that points to other files, or that claims huge arrays."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - _SEAL_BYTES))
        sealed = re.fullmatch(rb"\nagedepth crc32 (\w{8})\n", file.read())
    if sealed and sealed[1] != b"%08x" % _checksum(path, size - _SEAL_BYTES):
        raise DamageError("its checksum does not match")
    with h5py.File(path, "r") as root:
        if "agedepth_format" not in root.attrs:
            raise DamageError("it is a netCDF or HDF5 file of another kind")
        if _declared_bytes(root, depth=0) > MAX_EXPANSION * size:
            raise DamageError(f"its arrays claim over {MAX_EXPANSION} times its size")
    if not sealed:
        _probe(path)


def check_contents(posterior: Posterior) -> None:
    """Refuse a fit whose parts do not belong together."""
    draws, dates = posterior.draws, posterior.problem.dates
    curves = draws.ensemble
    per_draw = [
        *(part for value in draws.parameters.values() for part in (value.draws, value.prior)),
        *(part for end in (draws.above, draws.below) for part in (end.mean, end.memory, end.slope)),
    ]
    per_date = [draws.outlier_probability, *draws.date_columns.values()]
    asked = np.empty(0) if posterior.problem.depths is None else posterior.problem.depths
    measured = [dates.column(name) for name in _MEASURED]
    finite = [curves.depth, curves.jump_depth, curves.jump_duration, *curves.age, asked, *measured]
    single = [
        draws.above.step,
        draws.below.step,
        *(c.projected_after for c in dates.curves.values()),
    ]
    places = len(draws.diagnostics[0])
    if not (
        curves.age.size
        and curves.age.shape[2:] == curves.depth.shape
        and curves.jump_depth.shape == curves.jump_duration.shape
        and curves.jump_depth.shape[:-1] == curves.age.shape[:2]
        and all(np.shape(part) == curves.age.shape[:2] for part in per_draw)
        and all(np.shape(part) == (len(dates),) for part in per_date)
        and all(part.shape == (places,) for part in draws.diagnostics)
        and all(part.dtype.kind in "fiub" for part in [*per_draw, *draws.diagnostics])
        and set(dates.table["curve"]) <= {CALENDAR, *dates.curves}
        and set(dates.analyses) <= set(range(len(dates)))
        and asked.ndim == 1
        and all(isinstance(value, Real) for value in single)
        and all(len(curve.measured) == 2 for curve in dates.curves.values())
        and dates.age_unit in YEARS_PER_UNIT
    ):
        raise DamageError("its parts do not fit together")
    if not all(np.isfinite(part).all() for part in finite) or (np.diff(curves.depth) < 0).any():
        raise DamageError("its ages or depths are not valid")


def _probe(path: Path) -> None:
    command = [sys.executable, "-P", str(Path(__file__).with_name("probe.py")), str(path)]
    if subprocess.run(command, capture_output=True, timeout=_PROBE_SECONDS).returncode not in (
        0,
        1,
    ):
        raise DamageError("the HDF5 library cannot read it")


def _checksum(path: Path, length: int) -> int:
    checksum = 0
    with path.open("rb") as file:
        for start in range(0, length, _BLOCK):
            checksum = zlib.crc32(file.read(min(_BLOCK, length - start)), checksum)
    return checksum


def _declared_bytes(group: h5py.Group, depth: int) -> int:
    total = 0
    for name in group:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            raise DamageError("it links to other files")
        item = group[name]
        if isinstance(item, h5py.Group):
            if depth == 2:
                raise DamageError("its groups are nested too deeply")
            total += _declared_bytes(item, depth + 1)
        elif item.is_virtual or item.external:
            raise DamageError("it links to other files")
        else:
            total += item.nbytes
    return total
