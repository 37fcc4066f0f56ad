import numpy as np
import pandas as pd
import pytest
import scipy

from agedepth.spectra import Record, Targets


@pytest.fixture(scope="session")
def td1(shared):
    return Record(pd.read_csv(shared / "data/astro/TD1/cyclostratigraphic_record.csv").value, 0.05)


@pytest.fixture(scope="session")
def example_targets(shared):
    return Targets.from_frame(pd.read_csv(shared / "data/astro/TD1/target_frequency.csv"))


@pytest.fixture
def red_noise():
    rng = np.random.default_rng(1)
    return lambda points, rho=0.7: scipy.signal.lfilter([1], [1, -rho], rng.normal(size=points))
