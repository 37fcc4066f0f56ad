"""What `agedepth spectrum` does: every spectral tool on one record, into a folder."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from pydantic import PositiveFloat, field_validator

from agedepth import spectra
from agedepth.api.detection import detect_cycles
from agedepth.errors import InputError
from agedepth.evidence.cycles import Cycles
from agedepth.formats.output import new_folder, refuse_replacing, write_csv
from agedepth.models.astrobayes.layers import Layers
from agedepth.models.astrobayes.results import list_modes
from agedepth.models.astrobayes.strata import Strata, stack_layers
from agedepth.plots import spectra as plots
from agedepth.plots.cycles import plot_evidence
from agedepth.plots.style import save_figure
from agedepth.posterior.modes import find_modes
from agedepth.section import Section
from agedepth.settings import Settings
from agedepth.spectra.layers import ScoreForm

_RATES_SCORED = 1000
_MOST_PEAKS = 6
_MOST_WINDOWS = 400
_BEYOND_TARGETS = 1.25

Results = Iterator[tuple[str, pd.DataFrame | Figure] | str]
"""Tables and figures with the names of their files, and sentences."""


class Analysis(Settings):
    """What to compute. Lengths are in metres, frequencies in cycles/m and rates in m/Myr."""

    rates: tuple[PositiveFloat, PositiveFloat] | None = None
    band: tuple[float, PositiveFloat] | None = None
    window: PositiveFloat | None = None
    max_frequency: PositiveFloat | None = None
    carrier: Literal["precession", "eccentricity"] = "precession"
    likelihood: ScoreForm = "package"

    @field_validator("rates", "band")
    @classmethod
    def _ascending(cls, limits: tuple[float, float] | None) -> tuple[float, float] | None:
        if limits and limits[0] >= limits[1]:
            raise ValueError(f"give the lower limit first, not {limits[0]:g}:{limits[1]:g}")
        return limits


def write_spectra(
    cycles: Cycles,
    layers: Layers | None,
    analysis: Analysis,
    out: Path,
    inputs: list[Path],
    overwrite: bool,
    say: Callable[[str], None],
) -> None:
    """Write every table and figure, or none. The `inputs` are never replaced."""
    with new_folder(out, overwrite) as scratch:
        for result in _analyse(cycles, layers, analysis):
            if isinstance(result, str):
                say(result)
            elif isinstance(result[1], Figure):
                save_figure(result[1], scratch / f"{result[0]}.png")
            else:
                write_csv(result[1], scratch / f"{result[0]}.csv")
        refuse_replacing(inputs, [out / file.name for file in scratch.iterdir()])


def _analyse(cycles: Cycles, layers: Layers | None, analysis: Analysis) -> Results:
    notes = list(cycles.notes)
    if cycles.depth_unit is None:
        cycles = cycles.in_unit((layers and layers.depth_unit) or "m")
        notes += [f"The positions have no stated unit, and are taken to be in {cycles.depth_unit}."]
    axis = cycles.axis or (layers and layers.axis) or "depth"
    strata = stack_layers(layers, Section(axis=axis), str(cycles.depth_unit)) if layers else None
    rates = analysis.rates or (strata and (strata.limits.min(), strata.limits.max()))
    highest = analysis.max_frequency
    if rates:
        if cycles.targets is None:
            raise InputError(
                "A search over rates needs target cycles. Give the record's rough age with "
                "--age MA, or a table with --targets FILE."
            )
        highest = highest or _BEYOND_TARGETS * cycles.targets.frequency.max() / rates[0]
        yield from _test(cycles, rates, axis)
    yield from notes
    if highest and not (cycles.preparation.step or cycles.preparation.highest_frequency):
        needed = max(highest, analysis.band[1] if analysis.band else 0) * cycles.metres
        thinned = cycles.preparation.model_copy(update={"highest_frequency": needed})
        cycles = replace(cycles, preparation=thinned)
    record = cycles.prepared()
    yield record.description
    yield "prepared", record.to_frame()
    yield from _spectra(record, highest)
    yield from _evolutive(record, analysis.window, highest, cycles.name, axis)
    if analysis.band:
        band = spectra.band_pass(record, *analysis.band)
        envelope = spectra.envelope(band)
        yield "band", band.to_frame().assign(envelope=envelope.amplitude, phase=envelope.phase)
        yield "band", plots.plot_band(record, band, envelope, cycles.name)
    if rates and cycles.targets:
        yield "targets_used", cycles.targets.to_frame()
        yield from _time_opt(record, cycles.targets, rates, analysis)
        yield from _rate_scores(record, cycles.targets, _spans(record, strata, rates), analysis)
    else:
        yield (
            "To test for cycles and search for the rate, add --rates LOW:HIGH or --layers, with "
            "--age or --targets."
        )


def _test(cycles: Cycles, rates: tuple[float, float], axis: str) -> Results:
    try:
        detection = detect_cycles(cycles, rates)
    except InputError as error:  # The other results still stand.
        yield f"The test for cycles was left out. {error}"
        return
    yield detection.verdict
    table = detection.by_depth()
    yield "cycle_evidence", table
    figure = plot_evidence(table, f"{axis.capitalize()} (m)")
    if axis == "height":
        figure.axes[0].invert_yaxis()
    yield "cycle_evidence", figure


def _spectra(record: spectra.Record, highest: float | None) -> Results:
    raw, tapered = spectra.periodogram(record), spectra.multitaper(record)
    yield "periodogram", raw.to_frame()
    yield "multitaper", tapered.to_frame()
    yield "spectra", plots.plot_spectra(raw, tapered, highest)
    peaks = tapered.peaks(0.95).nlargest(_MOST_PEAKS, "amplitude")["frequency"]
    listed = ", ".join(f"{frequency:.3g} ({1 / frequency:.3g} m)" for frequency in sorted(peaks))
    yield (
        f"The strongest peaks that pass both the F-test and red noise at 95%, in cycles/m: "
        f"{listed or 'none'}. Noise passes at some frequencies too."
    )


def _evolutive(
    record: spectra.Record, window: float | None, highest: float | None, name: str, axis: str
) -> Results:
    length = record.step * (len(record) - 1)
    window = window or min(max(100 * record.step, length / 20), length / 2)
    step = max(window / 20, length / _MOST_WINDOWS)
    found = spectra.evolutive_spectrum(record, window=window, step=step, highest_frequency=highest)
    yield "evolutive", found.to_frame()
    yield "evolutive", plots.plot_evolutive(record, found, name, axis)


def _time_opt(
    record: spectra.Record, targets: spectra.Targets, rates: tuple[float, float], analysis: Analysis
) -> Results:
    try:
        search = spectra.time_opt(record, rates, targets=targets, carrier=analysis.carrier)
    except InputError as error:  # The other results still stand.
        yield f"timeOpt was left out. {error}"
        return
    yield f"timeOpt, for one rate throughout: {search.description}"
    yield "timeopt", search.to_frame()
    yield "timeopt", plots.plot_time_opt(search)


def _spans(
    record: spectra.Record, strata: Strata | None, rates: tuple[float, float]
) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Each layer's name, its limits in metres and its range of rates."""
    if strata is None:
        ends = record.positions[[0, -1]] + [-record.step, record.step]
        return [("The whole record", ends, np.array(rates))]
    positions = strata.section.downward(strata.depth) * strata.metres
    return [
        (strata.describe(layer), np.sort(positions[layer : layer + 2]), limits)
        for layer, limits in enumerate(strata.limits)
    ]


def _rate_scores(
    record: spectra.Record,
    targets: spectra.Targets,
    spans: list[tuple[str, np.ndarray, np.ndarray]],
    analysis: Analysis,
) -> Results:
    layers = []
    for name, (top, base), limits in spans:
        low, high = analysis.rates or limits
        rates = np.linspace(low, high, _RATES_SCORED)
        scores = spectra.layer_scores(
            record, targets, top, base, rates, form=analysis.likelihood, above_nyquist="noise"
        )
        layers.append((name, scores))
        best = float(rates[scores.log_likelihood[0].argmax()])
        unresolved = spectra.unresolved_targets(record, targets, top, base, best)
        if not scores.informed[0]:
            yield f"{name} holds too little of the record to score."
        else:
            limit = f" It is {unresolved.description}." if unresolved else ""
            yield f"{name} scores best at {best:.4g} m/Myr.{_rivals(scores)}{limit}"
    yield "rate_likelihood", pd.concat([scores.to_frame() for _, scores in layers])
    yield "rate_likelihood", plots.plot_rate_scores(layers)


def _rivals(scores: spectra.RateScores) -> str:
    """The highest peak can be narrow, and hold less of the likelihood than another."""
    shares = (np.arange(_RATES_SCORED) + 0.5) / _RATES_SCORED
    modes = find_modes(np.interp(shares, scores.probability[0].cumsum(), scores.rate))
    return f" The likelihood is shared by {list_modes(modes)}." if len(modes) > 1 else ""
