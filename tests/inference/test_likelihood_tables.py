import numpy as np
import pytest

from agedepth.evidence.likelihood import DateLikelihood
from agedepth.inference.tables import look_up, tabulate


@pytest.mark.parametrize(("reach", "tolerance"), [(150, 0.02), (3000, 0.5)])
def test_a_table_follows_the_likelihood_near_its_date_and_far_from_it(lake, reach, tolerance):
    likelihood = DateLikelihood(lake, youngest=-70.0)
    t_a, t_b = np.full(len(lake), 3.0), np.full(len(lake), 4.0)
    tables = tabulate(lambda x: likelihood.log_student(x, t_a, t_b), *likelihood.window(6))
    offsets = np.random.default_rng(0).uniform(0, reach, (len(lake), 200))
    ages = likelihood.rough_ages[0][:, None] + offsets
    exact = likelihood.log_student(ages, t_a, t_b)
    for row in np.flatnonzero(~likelihood.exact):
        found = [look_up.py_func(tables, row, age) for age in ages[row]]
        assert np.quantile(np.abs(found - exact[row]), 0.95) < tolerance
