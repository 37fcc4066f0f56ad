"""Figures of where a record holds cycles, and of those cycles."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from agedepth.plots.chart import depth_label
from agedepth.plots.style import (
    BLUE,
    GREY,
    INK,
    VERMILION,
    figure_of,
    key_above,
    new_panels,
    plain,
)
from agedepth.posterior.result import Posterior
from agedepth.posterior.tuned_records import fitted_cycles

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CHANCES = {"cycle_probability": ("Cycles", BLUE), "gap_probability": ("A gap", VERMILION)}


def plot_evidence(table: pd.DataFrame, label: str, ax: Axes | None = None) -> Figure:
    """From the top down, what each block adds to the evidence, and its chance of cycles."""
    added, chance = new_panels(ax, (7, 5.5), 1, 2)[0]
    chance.sharey(added)
    chance.tick_params(labelleft=False)
    # Each block is drawn to its own two ends, so that nothing is drawn where there is no record.
    places = table[["top", "base", "base"]].to_numpy().ravel()

    def steps(name: str) -> np.ndarray:
        joined = np.isclose(table["base"], table["top"].shift(-1), rtol=1e-6)
        return np.transpose([table[name], table[name], table[name].where(joined)]).ravel()

    evidence = steps("log_evidence")
    added.fill_betweenx(places, evidence.clip(min=0), color=BLUE, lw=0, label="For cycles")
    added.fill_betweenx(places, evidence.clip(max=0), color=GREY, lw=0, label="For noise")
    added.axvline(0, color=INK, lw=0.6)
    added.set(xlabel="Log evidence of each block", ylabel=plain(label), ylim=places[[-1, 0]])
    for name, (words, colour) in _CHANCES.items():
        if name in table:
            chance.plot(steps(name), places, color=colour, lw=1.2, label=words)
    chance.set(xlabel="Probability", xlim=(-0.03, 1.03))
    for panel in (added, chance):
        key_above(panel)
    return figure_of(added)


def plot_fitted_cycles(posterior: Posterior, ax: Axes | None = None) -> Figure:
    """Each record, with the targets fitted to it along its median ages."""
    problem, section = posterior.problem, posterior.problem.section
    count = len(problem.cycles)
    panels = new_panels(ax, (9, 0.5 + 2.6 * count), count, 1)[:, 0]
    for index, (panel, cycles) in enumerate(zip(panels, problem.cycles, strict=True)):
        record = problem.records[index]
        places = section.downward(section.with_slumps(record.positions / cycles.metres))
        panel.plot(places, record.values, color="0.65", lw=0.7, label="Record, as prepared")
        fitted = np.where(_cyclic(posterior, places), fitted_cycles(posterior, index), np.nan)
        panel.plot(places, fitted, color=BLUE, lw=1, label="Fitted cycles")
        for level in section.breaks:
            style = "-" if level.hiatus else ":"
            panel.axvline(float(section.downward(level.depth)), color=INK, lw=0.8, ls=style)
        panel.set(ylabel=plain(cycles.name), xlim=places[[0, -1]])
    panels[-1].set_xlabel(plain(depth_label(posterior)))
    key_above(panels[0])
    return figure_of(panels[0])


def _cyclic(posterior: Posterior, places: np.ndarray) -> np.ndarray | bool:
    table, downward = (
        posterior.draws.tables.get("cycle_evidence"),
        posterior.problem.section.downward,
    )
    if table is None:
        return True
    block = downward(table["base"]).searchsorted(downward(places)).clip(max=len(table) - 1)
    return table["cycle_probability"].to_numpy()[block] > 0.5
