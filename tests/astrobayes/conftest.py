from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import agedepth as ad

TARGETS = ad.orbital_targets(50)


def true_age(depth):
    """8 m/Myr down to a hiatus of 0.2 Myr at 4 m, and 12 m/Myr below."""
    depth = np.asarray(depth, dtype=float)
    return 50 + np.minimum(depth, 4) / 8 + np.maximum(depth - 4, 0) / 12 + 0.2 * (depth > 4)


def record(noise=2.0, seed=0, step=0.025, age=true_age, length=10):
    rng = np.random.default_rng(seed)
    position = np.arange(0, length + step / 2, step).round(6)
    phases = np.outer(age(position), TARGETS.frequency) + rng.random(len(TARGETS))
    value = np.cos(2 * np.pi * phases).sum(axis=1) + noise * rng.normal(size=position.size)
    return pd.DataFrame({"position": position, "value": value})


def dates(position=(1, 3, 5, 9), error=0.02, thickness=0.0, shift=0.0, age=true_age):
    columns = {"age": age(position) + shift, "age_sd": error, "position": position}
    ids = [f"ash{number}" for number in range(len(position))]
    return pd.DataFrame({"id": ids, **columns, "thickness": thickness})


def layers(position=(0, 4, 10), thickness=0.0, hiatus=(4,), limits=(5, 16)):
    flags = np.isin(position, hiatus)
    columns = {"position": position, "thickness": thickness, "hiatus_boundary": flags}
    return pd.DataFrame(columns).assign(sed_min=limits[0], sed_max=limits[1])


def fit(dates=None, record=None, layers=None, *, section=None, draws=1000, depths=None, **model):
    dates = SITE.dates() if dates is None else dates
    records = record if isinstance(record, list) else [SITE.record() if record is None else record]
    evidence = [dates if isinstance(dates, ad.Dates) else ad.read_dates(dates)]
    evidence += [r if isinstance(r, ad.Cycles) else ad.read_cycles(r, TARGETS) for r in records]
    model = ad.AstroBayes(ad.read_layers(SITE.layers() if layers is None else layers), **model)
    sampling = ad.Sampling(draws=draws)
    return ad.fit(
        evidence, model, section=section, depths=depths, seed=1, sampling=sampling, progress=False
    )


SITE = SimpleNamespace(
    targets=TARGETS, true_age=true_age, record=record, dates=dates, layers=layers, fit=fit
)


@pytest.fixture(scope="session")
def site():
    """Makers of a simulated section's tables, and a fit that defaults to them."""
    return SITE


@pytest.fixture(scope="session")
def usual(site):
    return site.fit()
