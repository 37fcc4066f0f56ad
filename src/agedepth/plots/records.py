"""Figures of a fit's cyclic records, by depth and after tuning."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import scipy

from agedepth.plots.rates import depth_axis, mark_breaks, rates_by_depth
from agedepth.plots.spectra import draw_evolutive, draw_power, mark_targets
from agedepth.plots.style import BLUE, INK, SKY, figure_of, new_panels, plain
from agedepth.posterior.result import Posterior
from agedepth.posterior.tuned_records import tuned_record
from agedepth.spectra import EvolutiveSpectrum, Record, evolutive_spectrum, periodogram

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WINDOW_MYR = 0.3  # three cycles of short eccentricity
_FEWEST_POINTS = 16
_STEADY_ROWS = 21
_BEYOND_TARGETS = 1.25


def plot_records(posterior: Posterior, ax: Axes | None = None) -> Figure:
    """Each record beside its evolutive spectrum, with where the fitted rates put the targets."""
    problem = posterior.problem
    count = len(problem.cycles)
    rows = new_panels(ax, (9, 5.5 * count), count, 3, width_ratios=[1, 3, 1])
    positions, rates = rates_by_depth(posterior)
    known = np.isfinite(rates).all(axis=0)
    levels = np.quantile(np.where(known, rates, 1), [0.5, 0.025, 0.975], axis=0)
    rate, slow, fast = np.where(known, levels, np.nan)
    # A spectrum's window spans many rows, and shows no one row's gap as a rate.
    steady = np.where(known, scipy.ndimage.median_filter(levels, _STEADY_ROWS, axes=1), np.nan)
    for (trace, image, speed), cycles, record in zip(
        rows, problem.cycles, problem.records, strict=True
    ):
        assert cycles.targets is not None

        def place(metres: np.ndarray, unit: float = cycles.metres) -> np.ndarray:
            return problem.section.downward(problem.section.with_slumps(metres / unit))

        for panel in (image, speed):
            panel.sharey(trace)
            panel.tick_params(labelleft=False)
        speed.fill_betweenx(positions, slow, fast, color=BLUE, alpha=0.3, lw=0)
        speed.plot(rate, positions, color=BLUE, lw=1)
        speed.set(xlabel="Rate (m/Myr)", xlim=(0, min(1.05 * np.nanmax(fast), 2 * np.nanmax(rate))))
        trace.plot(record.values, place(record.positions), color=INK, lw=0.6)
        trace.set_xlabel(plain(f"{cycles.name}, as prepared"))
        tracks = cycles.targets.frequency / steady[0, :, None]
        image.plot(tracks, positions, color="white", lw=0.6, ls=(0, (3, 3)))
        limits = cycles.targets.frequency.max() / steady[1:].T
        image.plot(limits, positions, color=SKY, lw=0.7)
        highest = _BEYOND_TARGETS * np.nanquantile(tracks.max(axis=1), 0.95)
        if spectrum := _evolutive(record, _WINDOW_MYR * np.nanmedian(rate), highest):
            draw_evolutive(image, spectrum, place)
            image.set_xlabel(f"Frequency (cycles/m), in a window of {spectrum.window:.3g} m")
        image.set_title(plain(cycles.label), loc="right", fontsize="small")
        mark_breaks(trace, posterior)
        mark_breaks(image, posterior, on_image=True)
        depth_axis(trace, posterior)
    return figure_of(rows[0, 0])


def plot_tuned(posterior: Posterior, ax: Axes | None = None) -> Figure:
    """Each record on its median ages, with its periodogram and its evolutive spectrum."""
    problem = posterior.problem
    count = len(problem.cycles)
    ratios = {"width_ratios": [1, 3], "height_ratios": [1, 2] * count}
    panels = new_panels(ax, (9, 7 * count), 2 * count, 2, **ratios).reshape(count, 4)
    for index, (panel, cycles) in enumerate(zip(panels, problem.cycles, strict=True)):
        assert cycles.targets is not None
        record = tuned_record(posterior, index)
        highest = min(_BEYOND_TARGETS * cycles.targets.frequency.max(), record.nyquist)
        key, power, trace, image = panel
        draw_power(power, periodogram(record, padding=4), highest)
        mark_targets(power, cycles.targets)
        power.set_ylim(bottom=0)
        power.set_title(plain(cycles.label), loc="right", fontsize="small")
        key.axis("off")
        key.legend(
            *power.get_legend_handles_labels(), frameon=False, fontsize="small", loc="center"
        )
        trace.plot(record.values, record.positions, color=INK, lw=0.6)
        trace.set(xlabel=plain(cycles.name), ylabel="Median age (Ma)")
        trace.ticklabel_format(axis="y", useOffset=False)
        if spectrum := _evolutive(record, 1.5 * _WINDOW_MYR, highest):
            draw_evolutive(image, spectrum)
            image.set_xlabel(f"Frequency (cycles/Myr), in a window of {spectrum.window:.2g} Myr")
        mark_targets(image, cycles.targets, on_image=True)
        image.tick_params(labelleft=False)
        for upright in (trace, image):
            upright.set_ylim(record.positions[[-1, 0]])
        for spectral in (power, image):
            spectral.set_xlim(0, highest)
    return figure_of(panels[0, 0])


def _evolutive(record: Record, window: float, highest: float) -> EvolutiveSpectrum | None:
    """With a window that suits the record, or None if the record is too short for any."""
    length = record.step * (len(record) - 1)
    window = min(max(window, 2 * _FEWEST_POINTS * record.step), record.step * record.measured / 4)
    if window < _FEWEST_POINTS * record.step:
        return None
    step = max(window / 30, length / 600)
    return evolutive_spectrum(record, window=window, step=step, highest_frequency=highest)
