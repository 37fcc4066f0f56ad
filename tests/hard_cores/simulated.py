"""Cores whose true ages are known, and dates measured on them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

import agedepth as ad
from agedepth.radiocarbon import get_curve

CORING_YEAR = 2020
SURFACE = 1950 - CORING_YEAR


@dataclass
class Core:
    """A table of dates, and the truth behind it.

    Attributes:
        table: As a user would give it.
        truth: The age at any position, in the unit of the dates, before 1950.
        options: Of `read_dates`.
        section: The settings of the `Section`.
        wrong: The IDs of the dates that are not sound.
        asked: Depths to be dated besides those among the dates.
        refusal: What a refusal must say, if the core may be refused.
    """

    table: pd.DataFrame
    truth: Callable
    options: dict = field(default_factory=dict)
    section: dict = field(default_factory=dict)
    wrong: tuple = ()
    asked: tuple = ()
    refusal: str | None = None

    def fit(self, model, seed):
        return ad.fit(
            ad.read_dates(self.table, **self.options),
            model,
            section=ad.Section(coring_year=CORING_YEAR, **self.section),
            depths=self.asked or None,
            seed=seed,
            threads=1,
            progress=False,
        )


def through(depths, ages):
    """The truth that runs straight between these points."""
    return lambda at: np.interp(at, depths, ages)


def winding(at):
    """An ordinary lake: 20 yr/cm, give or take a fifth."""
    at = np.asarray(at, float)
    return 600 + 20 * at + 120 * np.sin(at / 30)


def measure(rng, truth, depths, errors=30.0, curves="calendar", postbomb=None, **columns):
    """A table of sound dates. None is off by over two errors, so that no seed makes an outlier."""
    table = pd.DataFrame({"depth": depths, "error": errors, "curve": curves, **columns})
    ages = np.array(truth(table["depth"].to_numpy(float)), float)
    for name, rows in table.groupby("curve").indices.items():
        if name != "calendar":
            curve = get_curve(name, postbomb if name == "intcal20" else None)
            ages[rows] = curve.at(ages[rows])[0]
    ages += columns.get("delta_r", 0) + table["error"] * rng.normal(size=len(ages)).clip(-2, 2)
    return table.assign(age=ages, id=[f"d{row}" for row in range(len(table))])
