from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import agedepth as ad

TARGETS = ad.orbital_targets(50)


def true_age(depth):
    """About 10 m/Myr, wandering by a fifth."""
    depth = np.asarray(depth, dtype=float)
    return 50 + depth / 10 + 0.04 * np.sin(depth / 2)


def red_noise(size, seed=0, memory=0.7):
    white = np.random.default_rng([seed, 1]).normal(size=size)
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], white)


def record(length=16, noise=0.7, seed=0, age=true_age, where=lambda depth: 1, targets=TARGETS):
    position = np.arange(0, length, 0.04)
    phases = np.random.default_rng(seed).random(len(targets))
    waves = np.cos(2 * np.pi * (np.outer(age(position), targets.frequency) + phases)).sum(axis=1)
    value = where(position) * waves / waves.std() + noise * red_noise(position.size, seed)
    return pd.DataFrame({"position": position, "value": value})


def dates(position=(1, 6, 11, 15), error=0.02, shift=0.0, age=true_age):
    ids = [f"ash{number}" for number in range(len(position))]
    columns = {"age": age(position) + shift, "age_sd": error, "position": position}
    return pd.DataFrame({"id": ids, **columns, "thickness": 0.0})


def fit(dates=None, records=None, *, section=None, depths=None, targets=TARGETS, **model):
    evidence = [ad.read_dates(SITE.dates() if dates is None else dates)]
    records = [record()] if records is None else records
    evidence += [ad.read_cycles(one, targets) for one in records]
    return ad.fit(
        evidence, ad.Auto(**model), section=section, depths=depths, seed=1, progress=False
    )


def holds(draws, truth):
    """Whether the 99% ranges hold the truth."""
    low, high = np.quantile(draws, [0.005, 0.995], axis=(0, 1))
    return bool(np.all((low <= truth) & (truth <= high)))


SITE = SimpleNamespace(
    targets=TARGETS,
    true_age=true_age,
    red_noise=red_noise,
    record=record,
    dates=dates,
    fit=fit,
    holds=holds,
)


@pytest.fixture(scope="session")
def rock():
    """Makers of a simulated section's tables, and a fit that defaults to them."""
    return SITE


@pytest.fixture(scope="session")
def tuned(rock):
    return rock.fit()
