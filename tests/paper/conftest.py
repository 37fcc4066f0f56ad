import numpy as np
import pandas as pd
import pytest

import agedepth as ad


@pytest.fixture(scope="session")
def awkward():
    """Labels that a page, a spreadsheet or a figure could take for code."""
    return ["</script><b>x</b>", "=1+1", r"$\x$"]


@pytest.fixture(scope="session")
def core(lake, awkward):
    """The lake with awkward names, one date excluded, and depths below the last date."""
    table = lake.table[["id", "age", "error", "depth", "curve"]]
    table = table.replace(dict(zip(["SIM-09", "SIM-02", "SIM-03"], awkward, strict=True)))
    dates = ad.read_dates(table, depth_unit="cm", exclude="SIM-05")
    return ad.fit(dates, depths=np.arange(0, 441, 5), seed=1)


@pytest.fixture(scope="session")
def cliff():
    """A section in Ma, measured upwards."""
    table = pd.DataFrame({"height_m": [9, 4, 1.0], "age_Ma": [90, 91, 91.6], "error": 0.05})
    return ad.fit(ad.read_dates(table), ad.Bacon(), seed=4)


@pytest.fixture(scope="session")
def proxy():
    """For `broken_core`: a value that equals the depth."""
    depths = np.arange(1, 100, 2.0)
    return pd.DataFrame({"depth": depths, "Ti (cps)": depths})
