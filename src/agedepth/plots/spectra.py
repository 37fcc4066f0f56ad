"""Figures of spectra, which need no fit."""

from __future__ import annotations

from collections.abc import Callable
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from agedepth.plots.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PURPLE,
    VERMILION,
    new_figure,
    plain,
    tidy,
)
from agedepth.spectra import Envelope, EvolutiveSpectrum, RateScores, Record, Targets, TimeOpt
from agedepth.spectra.power import Multitaper, Spectrum
from agedepth.units import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CYCLE_COLOURS = (BLUE, GREEN, ORANGE, PURPLE)
_MOST_ROWS = 1000

Placing = Callable[[Floats], Floats]
"""Turns a record's own positions into those that an axis shows."""


def draw_power(ax: Axes, spectrum: Spectrum, highest: float | None = None) -> None:
    """Power, with its red-noise background and its 95 and 99% levels."""
    shown = spectrum.frequency <= (highest or np.inf)
    frequency = spectrum.frequency[shown]
    ax.plot(frequency, spectrum.power[shown], color=INK, lw=0.8, zorder=3)
    ax.plot(frequency, spectrum.background[shown], color=VERMILION, lw=1, label="AR(1)")
    for level, style in ((0.95, "--"), (0.99, ":")):
        limit = spectrum.level(level)[shown]
        ax.plot(frequency, limit, color=VERMILION, lw=0.8, ls=style, label=f"{level:.0%}")
    ax.set(xlim=(0, frequency[-1]), ylabel="Power")


def draw_evolutive(ax: Axes, spectrum: EvolutiveSpectrum, place: Placing = np.asarray) -> None:
    """Amplitude by frequency and position. Brighter is stronger, and gaps are blank."""
    rows = slice(None, None, 1 + len(spectrum.position) // _MOST_ROWS)
    amplitude = spectrum.amplitude[rows]
    known = amplitude[np.isfinite(amplitude)]
    ax.pcolormesh(
        spectrum.frequency,
        place(spectrum.position[rows]),
        amplitude,
        cmap="magma",
        shading="nearest",
        vmin=0,
        vmax=np.quantile(known, 0.995) if known.size else 1,
        rasterized=True,
    )
    ax.set_xlim(0, spectrum.frequency[-1])


def mark_targets(ax: Axes, targets: Targets, on_image: bool = False) -> None:
    """A line at each target's frequency, coloured and labelled by its cycle."""
    for name, colour in zip(dict.fromkeys(targets.cycle), cycle(_CYCLE_COLOURS)):
        ax.vlines(
            targets.frequency[[own == name for own in targets.cycle]],
            0,
            1,
            transform=ax.get_xaxis_transform(),
            colors="white" if on_image else colour,
            lw=0.6 if on_image else 0.9,
            linestyles="dashed",
            label=plain(name.capitalize()),
        )


def plot_spectra(periodogram: Spectrum, multitaper: Multitaper, highest: float | None) -> Figure:
    """The periodogram, the multitaper power and the harmonic F-test, in cycles per metre."""
    figure = new_figure((8, 7))
    raw, tapered, test = map(tidy, figure.subplots(3, sharex=True, height_ratios=[3, 3, 1.6]))
    for ax, spectrum, title in (
        (raw, periodogram, "Periodogram"),
        (tapered, multitaper, "Multitaper"),
    ):
        draw_power(ax, spectrum, highest)
        ax.set_title(title, loc="left", fontsize="medium")
    raw.legend(frameon=False, fontsize="small", ncols=3)
    tapered.set_yscale("log")
    tapered.set_ylim(bottom=max(tapered.get_ylim()[0], multitaper.background.min() / 100))
    test.plot(multitaper.frequency, 100 * multitaper.harmonic_confidence, color=BLUE, lw=0.7)
    test.set(ylim=(90, 100.2), ylabel="F-test (%)", xlabel="Frequency (cycles/m)")
    return figure


def plot_evolutive(record: Record, spectrum: EvolutiveSpectrum, name: str, axis: str) -> Figure:
    """A record in metres beside its evolutive spectrum."""
    figure = new_figure((8, 6))
    trace, image = figure.subplots(1, 2, sharey=True, width_ratios=[1, 3])
    tidy(trace).plot(record.values, record.positions, color=INK, lw=0.6)
    trace.set(xlabel=plain(name), ylabel=f"{axis.capitalize()} (m)")
    draw_evolutive(image, spectrum)
    image.set_xlabel(f"Frequency (cycles/m), in a window of {spectrum.window:.3g} m")
    trace.set_ylim(record.positions[[0, -1] if axis == "height" else [-1, 0]])
    return figure


def plot_band(record: Record, band: Record, envelope: Envelope, name: str) -> Figure:
    """A record in metres, one band of it, and that band's envelope."""
    figure = new_figure((9, 3.2))
    ax, mean = tidy(figure.add_subplot()), np.nanmean(band.values)
    ax.plot(record.positions, record.values, color="0.75", lw=0.6, label="Record")
    ax.plot(band.positions, band.values, color=BLUE, lw=0.9, label="Band")
    ax.plot(band.positions, mean + envelope.amplitude, color=VERMILION, lw=1, label="Envelope")
    ax.set(xlabel="Position (m)", ylabel=plain(name))
    figure.legend(frameon=False, fontsize="small", ncols=3, loc="outside upper right")
    return figure


def plot_time_opt(search: TimeOpt) -> Figure:
    """timeOpt's two fits and their product, by rate."""
    figure = new_figure((7, 4.5))
    parts, product = map(tidy, figure.subplots(2, sharex=True))
    parts.plot(search.rate, search.r2_envelope, color=VERMILION, lw=0.9, label="Envelope")
    parts.plot(search.rate, search.r2_power, color=GREY, lw=0.9, label="Power")
    parts.legend(frameon=False, fontsize="small", ncols=2)
    parts.set_ylabel("r²")
    product.plot(search.rate, search.r2, color=INK, lw=1)
    product.axvline(search.best_rate, color=BLUE, lw=0.8, ls="--")
    product.set(xlabel="Rate (m/Myr)", ylabel="Product")
    return figure


def plot_rate_scores(layers: list[tuple[str, RateScores]]) -> Figure:
    """The likelihood of each rate, a panel for each named layer."""
    figure = new_figure((7, 0.6 + 1.3 * len(layers)))
    axes = figure.subplots(len(layers), sharex=True, squeeze=False)[:, 0]
    for ax, (name, scores) in zip(axes, layers, strict=True):
        tidy(ax).fill_between(scores.rate, scores.probability[0], color=BLUE, alpha=0.6, lw=0.6)
        ax.set(yticks=[], ylim=(0, None))
        ax.set_title(name, loc="left", fontsize="medium")
    axes[-1].set_xlabel("Rate (m/Myr)")
    figure.supylabel("Likelihood", fontsize="medium")
    return figure
