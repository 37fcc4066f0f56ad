import arviz
import numpy as np
import pytest
from scipy.signal import lfilter

from agedepth.inference.diagnostics import diagnose


def chains(correlation, length, seed=0):
    noise = np.random.default_rng(seed).standard_normal((4, length))
    return lfilter([1], [1, -correlation], noise)


CASES = {
    "independent": chains(0, 1000),
    "slow": chains(0.95, 1000),
    "barely moving": chains(0.9995, 200),
    "antithetic": chains(-0.6, 500),
    "odd length": chains(0.5, 301),
    "ties": chains(0.7, 600).round(0),
    "one chain apart": chains(0.3, 400) + np.array([[0], [0], [0], [3]]),
    "one chain wider": chains(0.3, 400) * np.array([[1], [1], [1], [4]]),
}


@pytest.mark.parametrize("name", CASES)
def test_diagnostics_are_those_of_arviz(name):
    draws = CASES[name]
    found = diagnose(draws[..., None])
    close = 0.02 if name == "odd length" else 1e-6  # ArviZ takes quantiles before dropping a draw.
    assert found.r_hat[0] == pytest.approx(float(arviz.rhat(draws)), rel=1e-4)
    assert found.ess_bulk[0] == pytest.approx(float(arviz.ess(draws, method="bulk")), rel=1e-6)
    tail = arviz.ess(draws, method="tail", prob=(0.05, 0.95))
    assert found.ess_tail[0] == pytest.approx(float(tail), rel=close)


def test_many_quantities_are_judged_each_on_its_own():
    draws = np.stack([chains(0.5, 100, seed) for seed in range(70)], axis=-1)
    assert diagnose(draws).ess_bulk[67] == diagnose(draws[..., [67]]).ess_bulk[0]


def test_a_fixed_quantity_counts_as_converged():
    assert np.ravel(diagnose(np.ones((4, 100, 1)))).tolist() == [1, 400, 400]
