"""Handing a proxy with its ensemble of ages to Pyleoclim."""

import re
from typing import Any

from agedepth.formats.exports.tables import import_extra
from agedepth.posterior.proxies import Proxy
from agedepth.posterior.timescale import Timescale
from agedepth.units import Floats

_DATUMS = {"bp": "BP", "ce": "CE", "b2k": "b2k"}
_NAME_AND_UNIT = re.compile(r"(.+?)\s*[(\[](.+)[)\]]")


def ensemble_series(proxy: Proxy, ages: Floats, scale: Timescale) -> Any:
    """An `EnsembleSeries` with one series for each row of `ages`, which are as the fit has them."""
    pyleoclim = import_extra("pyleoclim", "pyleoclim", "An EnsembleSeries")
    parts = _NAME_AND_UNIT.fullmatch(proxy.name)
    name, unit = parts.groups() if parts else (proxy.name, None)
    time_unit = scale.label if scale.floating else f"{scale.unit} {_DATUMS[scale.calendar]}"
    members = [
        pyleoclim.Series(
            times,
            proxy.values,
            time_name="Time" if scale.calendar == "ce" else "Age",
            time_unit=time_unit,
            value_name=name,
            value_unit=unit,
            auto_time_params=False,
            verbose=False,
        )
        for times in scale.ages(ages)
    ]
    return pyleoclim.EnsembleSeries(members, label=name)
