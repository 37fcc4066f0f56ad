from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import agedepth as ad

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout, which cannot be redistributed."""
    if not (SHARED / "reference").is_dir():
        pytest.skip("no reference data beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def calendar_dates():
    """Makes dates that need no calibration."""

    def make(depths, ages, errors=30.0, axis="depth", **options):
        table = pd.DataFrame({axis: depths, "age": ages, "error": errors, "curve": "calendar"})
        return ad.read_dates(table, **options)

    return make


@pytest.fixture(scope="session")
def lake():
    return ad.read_dates(ad.example_file("lake.csv"))


@pytest.fixture(scope="session")
def broken_core(calendar_dates):
    """A fit at 20 yr/cm with a slump from 10 to 20, a boundary at 80 and 3,000 years gone at 50."""
    depths = np.array([0, 8, 25, 35, 48, 52, 65, 78, 90, 100.0])
    ages = 20 * (depths - 10 * (depths > 20)) + 3000 * (depths > 50)
    section = ad.Section(hiatuses=[50], slumps=[(10, 20)], boundaries=[80], coring_year=2000)
    return ad.fit(
        calendar_dates(depths, ages, 10, depth_unit="cm"), ad.Bacon(), section=section, seed=1
    )
