"""Figures of a fit's cyclic records, by depth and after tuning."""

import numpy as np
from matplotlib.figure import Figure

from agedepth.plots.rates import depth_axis, mark_breaks, rates_by_depth
from agedepth.plots.spectra import draw_evolutive, draw_power, mark_targets
from agedepth.plots.style import INK, new_figure, plain, tidy
from agedepth.posterior.result import Posterior
from agedepth.posterior.tuning import tuned_record
from agedepth.spectra import EvolutiveSpectrum, Record, evolutive_spectrum, periodogram

_WINDOW_MYR = 0.3  # three cycles of short eccentricity
_FEWEST_POINTS = 16
_BEYOND_TARGETS = 1.25


def plot_records(posterior: Posterior) -> Figure:
    """Each record beside its evolutive spectrum, with where the fitted rates put the targets."""
    problem = posterior.problem
    figure = new_figure((9, 5.5 * len(problem.cycles)))
    rows = figure.subplots(len(problem.cycles), 2, sharey=True, width_ratios=[1, 3], squeeze=False)
    positions, rates = rates_by_depth(posterior)
    known = np.isfinite(rates).all(axis=0)
    rate = np.where(known, np.median(np.where(known, rates, 1), axis=0), np.nan)
    for (trace, image), cycles, record in zip(rows, problem.cycles, problem.records, strict=True):
        assert cycles.targets is not None

        def place(metres: np.ndarray, unit: float = cycles.metres) -> np.ndarray:
            return problem.section.downward(problem.section.with_slumps(metres / unit))

        tidy(trace).plot(record.values, place(record.positions), color=INK, lw=0.6)
        trace.set_xlabel(plain(f"{cycles.name}, as prepared"))
        tracks = cycles.targets.frequency / rate[:, None]
        image.plot(tracks, positions, color="white", lw=0.6, ls=(0, (3, 3)))
        highest = _BEYOND_TARGETS * np.nanmax(tracks)
        if spectrum := _evolutive(record, _WINDOW_MYR * np.nanmedian(rate), highest):
            draw_evolutive(image, spectrum, place)
            image.set_xlabel(f"Frequency (cycles/m), in a window of {spectrum.window:.3g} m")
        image.set_title(plain(cycles.label), loc="right", fontsize="small")
        mark_breaks(trace, posterior)
        mark_breaks(image, posterior, on_image=True)
        depth_axis(trace, posterior)
    return figure


def plot_tuned(posterior: Posterior) -> Figure:
    """Each record on its median ages, with its periodogram and its evolutive spectrum."""
    problem = posterior.problem
    figure = new_figure((9, 7 * len(problem.cycles)))
    panels = figure.subfigures(len(problem.cycles), squeeze=False)[:, 0]
    for index, (panel, cycles) in enumerate(zip(panels, problem.cycles, strict=True)):
        assert cycles.targets is not None
        record = tuned_record(posterior, index)
        highest = min(_BEYOND_TARGETS * cycles.targets.frequency.max(), record.nyquist)
        (key, power), (trace, image) = panel.subplots(
            2, 2, width_ratios=[1, 3], height_ratios=[1, 2]
        )
        draw_power(tidy(power), periodogram(record, padding=4), highest)
        mark_targets(power, cycles.targets)
        power.set_ylim(bottom=0)
        power.set_title(plain(cycles.label), loc="right", fontsize="small")
        key.axis("off")
        key.legend(
            *power.get_legend_handles_labels(), frameon=False, fontsize="small", loc="center"
        )
        tidy(trace).plot(record.values, record.positions, color=INK, lw=0.6)
        trace.set(xlabel=plain(cycles.name), ylabel="Median age (Ma)")
        trace.ticklabel_format(axis="y", useOffset=False)
        if spectrum := _evolutive(record, 1.5 * _WINDOW_MYR, highest):
            draw_evolutive(image, spectrum)
            image.set_xlabel(f"Frequency (cycles/Myr), in a window of {spectrum.window:.2g} Myr")
        mark_targets(image, cycles.targets, on_image=True)
        image.tick_params(labelleft=False)
        for ax in (trace, image):
            ax.set_ylim(record.positions[[-1, 0]])
        for ax in (power, image):
            ax.set_xlim(0, highest)
    return figure


def _evolutive(record: Record, window: float, highest: float) -> EvolutiveSpectrum | None:
    """With a window that suits the record, or None if the record is too short for any."""
    length = record.step * (len(record) - 1)
    window = min(max(window, 2 * _FEWEST_POINTS * record.step), record.step * record.measured / 4)
    if window < _FEWEST_POINTS * record.step:
        return None
    step = max(window / 30, length / 600)
    return evolutive_spectrum(record, window=window, step=step, highest_frequency=highest)
