"""A script's curves, offsets and mixtures, as the models take them."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from agedepth.formats.oxcal.records import DeltaR, Mixture, Normal, Reservoir, Uniform
from agedepth.models.reservoirs import CarbonSource, Quantity
from agedepth.radiocarbon import Curve, mix_curves
from agedepth.radiocarbon.curve import citation_of, curve_from_table

Source = Reservoir | Mixture
Unknown = DeltaR | Mixture

_PRIOR_SIGMAS = 5.0


def unknowns(sources: Iterable[Source]) -> dict[Unknown, str]:
    """What must be inferred along with the ages of dates from these sources, and a name for each.

    A normal offset that only one date uses just adds to that date's error.
    """
    uses: Counter[Unknown] = Counter()
    for source in sources:
        uses.update({part.delta_r for part in _reservoirs(source) if part.delta_r})
        uses.update([source] if isinstance(source, Mixture) else [])
    found = [
        part
        for part, count in uses.items()
        if isinstance(prior := _prior(part), Uniform)
        or (prior.sd and (count > 1 or isinstance(part, Mixture)))
    ]
    return {
        part: f"{'delta_r' if isinstance(part, DeltaR) else 'percent'}_{number}"
        for number, part in enumerate(found, 1)
    }


def command(part: Unknown) -> str:
    """As messages call it."""
    return f'{"Delta_R" if isinstance(part, DeltaR) else "Mix_Curves"} "{part.name}"'


def carbon_source(source: Source, ids: Iterable[str], names: dict[Unknown, str]) -> CarbonSource:
    """The source of these dates, in which those in `names` are unknown."""
    parts = _reservoirs(source)
    return CarbonSource(
        dates=tuple(ids),
        curves=tuple(part.curve.name for part in parts),
        offsets=tuple(_quantity(part.delta_r, names) for part in parts),
        percent=_quantity(source if isinstance(source, Mixture) else None, names),
    )


def plain_curves(source: Source) -> dict[str, Curve]:
    """The curves that a source draws on, by name."""
    return {part.curve.name: part.curve for part in _reservoirs(source)}


def on_its_own(source: Source) -> tuple[Curve, float, float]:
    """The curve, offset and offset's error for a date's unmodelled age.

    Uncertain offsets and percentages enter by their mean and variance.
    """
    _, offset, error = carbon_source(source, (), {}).given({})
    if isinstance(source, Reservoir):
        return source.curve, offset, error
    first, second = source.first, source.second
    percent = _quantity(source, {})
    mixed = mix_curves(first.curve, second.curve, 1 - percent.mean / 100)
    if percent.sd:
        one, other = (
            part.curve.at(mixed.cal_bp)[0] + _quantity(part.delta_r, {}).mean
            for part in (first, second)
        )
        errors = np.hypot(mixed.error, (other - one) * percent.sd / 100)
        mixed = curve_from_table(
            f"{mixed.name} ({percent.sd:.3g}%, line {source.line})",
            citation_of(mixed),
            np.column_stack([mixed.cal_bp, mixed.c14_age, errors]),
            mixed.measured,
            mixed.projected_after,
        )
    return mixed, offset, error


def _reservoirs(source: Source) -> list[Reservoir]:
    return [source] if isinstance(source, Reservoir) else [source.first, source.second]


def _prior(part: Unknown) -> Normal | Uniform:
    return part.offset if isinstance(part, DeltaR) else part.percent


def _quantity(part: Unknown | None, names: dict[Unknown, str]) -> Quantity:
    if part is None:
        return Quantity()
    prior, name = _prior(part), names.get(part)
    if isinstance(prior, Uniform):
        if name:
            return Quantity(name=name, limits=(prior.low, prior.high))
        return Quantity(mean=(prior.low + prior.high) / 2, sd=(prior.high - prior.low) / 12**0.5)
    low, high = prior.mean - _PRIOR_SIGMAS * prior.sd, prior.mean + _PRIOR_SIGMAS * prior.sd
    limits = (max(low, 0), min(high, 100)) if isinstance(part, Mixture) else (low, high)
    return Quantity(mean=prior.mean, sd=prior.sd, name=name, limits=limits if name else None)
