"""A script's dates and outlier models, as the models take them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from agedepth.errors import InputError
from agedepth.evidence.analyses import Analyses
from agedepth.evidence.dates import CALENDAR, Dates
from agedepth.formats.oxcal import carbon, records
from agedepth.formats.oxcal.records import Combined, Event, Normal, Pooled, Radiocarbon, Uniform
from agedepth.formats.oxcal.remarks import Remarks
from agedepth.models.oxcal.outlier_models import OutlierModel
from agedepth.radiocarbon import Curve

SCALE_BINS = 32

_SKEWED_ERROR = 400.0  # 14C years: 5% of F14C
_SCALE_SIGMAS = np.linspace(-4, 4, SCALE_BINS + 1)


class Dated(NamedTuple):
    """One likelihood of the script, with an ID that no other in its table has."""

    id: str
    position: float
    event: Event
    likelihood: Radiocarbon | Normal | Uniform


def dated(placed: list[tuple[float, Event]], remarks: Remarks) -> list[Dated]:
    """The likelihoods of events at these positions. A `Combine` gives one for each member."""
    found = [
        Dated(member.name, position, member, likelihood)
        for position, event in placed
        for member, likelihood in _measurements(event, remarks)
    ]
    counts = Counter(date.id for date in found)
    return [
        date if date.id and counts[date.id] == 1 else date._replace(id=f"{date.id}#{number}")
        for number, date in enumerate(found, 1)
    ]


def _measurements(
    event: Event, remarks: Remarks
) -> Iterator[tuple[Event, Radiocarbon | Normal | Uniform]]:
    given = event.likelihood
    if isinstance(given, Combined):
        if event.outlier:
            remarks.fault(event.line, "Outlier on a Combine is not supported; put it on its dates")
        for member in given.members:
            yield from _measurements(replace(member, z=event.z), remarks)
    elif isinstance(given, Pooled):
        for member in given.members:
            if member.outlier:
                remarks.fault(
                    member.line,
                    "Outlier within R_Combine is not supported; keep only that of the R_Combine, "
                    "or list its dates singly at one z",
                )
        yield event, given.mean
    elif given is not None:
        yield event, given


def table_of_dates(
    dates: list[Dated], axis: Literal["depth", "height"], youngest: float, remarks: Remarks
) -> Dates:
    """The dates as evidence. `youngest` is the latest possible age, in cal BP."""
    curves: dict[str, Curve] = {}
    sources = {d.likelihood.source for d in dates if isinstance(d.likelihood, Radiocarbon)}
    alone = {source: carbon.on_its_own(source) for source in sources}
    rows = []
    for name, position, event, given in dates:
        row: dict[str, Any] = {"id": name, "depth": position, "curve": CALENDAR, "analyses": ""}
        row |= {"delta_r": 0.0, "delta_std": 0.0, "line": str(event.line)}
        row["outlier_prior"] = event.outlier.probability if event.outlier else np.nan
        if isinstance(given, Radiocarbon):
            curve, offset, error = alone[given.source]
            curves |= {**carbon.plain_curves(given.source), curve.name: curve}
            row |= {"age": given.age, "error": given.error, "curve": curve.name}
            row |= {"delta_r": offset, "delta_std": error}
            with remarks.at(event.line):
                curve.check(given.age - offset, np.hypot(given.error, error), youngest=youngest)
            if given.error > _SKEWED_ERROR:
                remarks.note(
                    event.line,
                    "the error is taken as normal in 14C years; OxCal by default takes it as "
                    "normal in F14C, which for so large an error allows older ages",
                )
        elif isinstance(given, Uniform):
            half = (given.high - given.low) / 2
            flat = Analyses(np.array([given.low + half]), np.array([half]), np.array([True]))
            row |= {"age": flat.moments[0], "error": flat.moments[1], "analyses": str(flat)}
        else:
            row |= {"age": given.mean, "error": given.sd}
            if event.outlier and not given.sd:
                remarks.note(event.line, "a date with no error is never an outlier")
        rows.append(row)
    return Dates(pd.DataFrame(rows), curves, axis=axis)


def outlier_models(
    dates: list[Dated], remarks: Remarks
) -> dict[records.OutlierModel, OutlierModel]:
    """Each outlier model that the dates use, with their IDs."""
    members: dict[records.OutlierModel, list[str]] = {}
    for date in dates:
        if outlier := date.event.outlier:
            members.setdefault(outlier.model, []).append(date.id)
            if outlier.model.type != "t" and isinstance(date.likelihood, Uniform):
                remarks.fault(date.event.line, 'Outlier on a uniform date must be of type "t"')
    found = {}
    for model, ids in members.items():
        with remarks.at(model.line):
            settings = _shift(model.distribution) | _scale(model.scale)
            found[model] = OutlierModel(**settings, type=model.type, dates=tuple(ids))
    return found


def _shift(law: records.Distribution) -> dict[str, Any]:
    if isinstance(law, records.StudentT):
        return {"distribution": "student", "degrees": law.degrees, "spread": law.scale}
    if isinstance(law, Normal) and law.mean == 0 and law.sd:
        return {"distribution": "normal", "spread": law.sd}
    if isinstance(law, records.Exponential) and (law.high if law.tau > 0 else law.low) == 0:
        side, size = "older" if law.tau > 0 else "younger", abs(law.tau)
        return {"distribution": side, "spread": size, "longest": (law.high - law.low) / size}
    raise InputError(
        "Outlier_Model is not supported with this distribution; use T, N about 0, or an Exp that "
        "falls away from 0"
    )


def _scale(prior: float | Normal | Uniform) -> dict[str, Any]:
    if isinstance(prior, Uniform):
        return {"scale": (prior.low, prior.high)}
    if isinstance(prior, Normal) and prior.sd:
        middles = (_SCALE_SIGMAS[1:] + _SCALE_SIGMAS[:-1]) / 2
        limits = prior.mean + prior.sd * _SCALE_SIGMAS[[0, -1]]
        return {"scale": limits.tolist(), "scale_weights": np.exp(-(middles**2) / 2).tolist()}
    return {"scale": prior.mean if isinstance(prior, Normal) else prior}
