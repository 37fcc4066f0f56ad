"""Writing a chronology as a LiPD 1.3 file: a zipped bag of one JSON file and bare CSV tables."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agedepth.evidence.dates import CALENDAR
from agedepth.formats.output import PathLike, csv_text, new_file
from agedepth.posterior.result import Posterior
from agedepth.posterior.timescale import Timescale

_AGE_UNITS = {"cal BP": "yr BP", "year CE": "yr AD", "b2k": "yr b2k"}
_SUMMARY = {
    "median": ("age", "median"),
    "lo95": ("ageLow95", "2.5% quantile"),
    "hi95": ("ageHigh95", "97.5% quantile"),
    "lo68": ("ageLow68", "16% quantile"),
    "hi68": ("ageHigh68", "84% quantile"),
}

_Column = tuple[dict[str, Any], Any]
"""What the metadata say of a column, and its values."""


def write_lipd(
    posterior: Posterior,
    scale: Timescale,
    ensemble: pd.DataFrame,
    summary: pd.DataFrame,
    methods: str,
    path: PathLike,
    overwrite: bool,
) -> None:
    """Write the dates, and the model with its summary and ensemble, under the file's own name."""
    name, problem = Path(path).stem, posterior.problem
    files: dict[str, bytes] = {}
    units = _AGE_UNITS.get(scale.label, scale.label)
    time = "year" if scale.calendar == "ce" else "age"
    depth = _about(problem.dates.axis, problem.dates.depth_unit)

    def table(title: str, columns: list[dict[str, Any]], contents: bytes) -> list[dict[str, Any]]:
        files[f"{title}.csv"] = contents
        identity = hashlib.sha256(name.encode() + contents).hexdigest()[:16]
        described = [
            {"number": number, "TSid": f"agedepth{identity}c{number}", **about}
            for number, about in enumerate(columns, 1)
        ]
        own = {"tableName": title, "filename": f"{title}.csv", "missingValue": "NaN"}
        return [own | {"columns": described}]

    def plain_table(title: str, columns: list[_Column]) -> list[dict[str, Any]]:
        frame = pd.DataFrame({i: np.asarray(values) for i, (_, values) in enumerate(columns)})
        text = csv_text(frame, header=False, na_rep="NaN")
        return table(title, [about for about, _ in columns], text.encode())

    ranges = [
        (_about(title.replace("age", time), units, meaning), summary[key])
        for key, (title, meaning) in _SUMMARY.items()
    ]
    curves = io.BytesIO()
    np.savetxt(curves, ensemble.to_numpy(), "%.10g", ",")
    draws = _about(f"{time}Ensemble", units) | {"number": list(range(2, ensemble.shape[1] + 1))}
    model = {
        "method": {
            "algorithm": f"agedepth {posterior.model['name']}",
            "version": posterior.version,
            "seed": str(posterior.seed),
            "description": methods,
        },
        "summaryTable": plain_table("chron1model1summary1", [(depth, summary["depth"]), *ranges]),
        "ensembleTable": table("chron1model1ensemble1", [depth, draws], curves.getvalue()),
    }
    chronology: dict[str, Any] = {"model": [model]}
    if len(problem.dates) and not scale.floating:
        chronology["measurementTable"] = plain_table("chron1measurement1", _dates(posterior, depth))
    metadata = {"dataSetName": name, "lipdVersion": 1.3, "createdBy": "agedepth"}
    files["metadata.jsonld"] = json.dumps(metadata | {"chronData": [chronology]}).encode()
    with new_file(path, overwrite) as scratch:
        _write_bag(files, scratch)


def _about(name: str, units: str | None = None, description: str | None = None) -> dict[str, Any]:
    about = {"variableName": name, "units": units, "description": description}
    return {key: value for key, value in about.items() if value}


def _dates(posterior: Posterior, depth: dict[str, Any]) -> list[_Column]:
    """LiPD keeps radiocarbon ages and calendar ages in separate columns."""
    dates = posterior.problem.dates
    table, unit = dates.table, dates.age_unit
    calendar = table["curve"] == CALENDAR
    columns: list[_Column] = [(_about("labID"), table["id"]), (depth, table["depth"])]
    for name, rows, units in (
        ("age14C", ~calendar, f"{unit} 14C BP"),
        ("age", calendar, "yr BP" if unit == "yr" else unit),
    ):
        if rows.any():
            columns.append((_about(name, units), table["age"].where(rows)))
            error = _about(f"{name}Uncertainty", unit, "1 sigma")
            columns.append((error, table["error"].where(rows)))
    if not calendar.all():
        columns.append((_about("calibrationCurve"), table["curve"]))
    for key, about in (
        ("delta_r", _about("deltaR", unit)),
        ("delta_std", _about("deltaRUncertainty", unit, "1 sigma")),
        ("thickness", _about("thickness", dates.depth_unit)),
        ("depth_error", _about("depthUncertainty", dates.depth_unit, "1 sigma")),
        ("limit", _about("limit", None, "whether the level is older or younger than this age")),
        ("reservoir_group", _about("reservoirGroup")),
    ):
        if dates.has(key).any():
            columns.append((about, table[key]))
    return columns


def _write_bag(files: Mapping[str, bytes], path: Path) -> None:
    sums = {name: hashlib.md5(data, usedforsecurity=False) for name, data in files.items()}
    manifest = "".join(f"{digest.hexdigest()}  data/{name}\n" for name, digest in sums.items())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bag:
        bag.writestr("bag/bagit.txt", "BagIt-Version: 0.97\nTag-File-Character-Encoding: UTF-8\n")
        bag.writestr("bag/manifest-md5.txt", manifest)
        for name, data in files.items():
            bag.writestr(f"bag/data/{name}", data)
