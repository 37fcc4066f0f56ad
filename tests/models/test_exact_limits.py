"""The exact models at their limits: uneven grids, dates they cannot follow, and exact ages."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import agedepth as ad
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.inference import cells, refinement
from agedepth.models.common.overruled import note_overruled, refuse_overruled_end
from agedepth.plots.style import GREY


def calendar(depth, age, error):
    return ad.read_dates(
        pd.DataFrame({"depth": depth, "age": age, "error": error}), curve="calendar"
    )


def fit(dates, model):
    return ad.fit(dates, model, seed=1, progress=False)


def test_refining_some_levels_gives_what_refining_all_does(monkeypatch):
    depths = np.arange(8.0) * 10
    dates = calendar(depths, 500 + 20 * depths + [0, 25, -30, 10, 40, -20, 0, 15], 30)
    solve, grids = refinement.solve, []

    def further(*arguments):
        solution = solve(*arguments, tolerance=0.002)
        grids.append(solution.chain.grid)
        return solution

    monkeypatch.setattr(refinement, "solve", further)
    found = []
    for held in (set(), {0, 3, 4, 7}):
        monkeypatch.setattr(refinement, "_fine_enough", lambda *_, held=held: held)
        found.append(fit(dates, ad.PSequence()).summary(depths))
    assert [len(set(grid.used)) for grid in grids] == [1, 2]
    for name in ("lo95", "median", "hi95"):
        assert abs((found[0][name] - found[1][name]) / found[0]["sd"]).max() < 0.2


def test_a_peak_out_of_reach_is_kept_apart_from_its_neighbour():
    old, new = np.array([0, 1, 2, 3.0]), np.array([0, 1.5, 3])
    mass = np.array([[1e-6, 1e-3, 0.999]])
    assert list(cells.keep_apart(new, old, mass, np.array([[1, 1e-3, 1e-3]]))) == [0, 1, 3]
    assert list(cells.keep_apart(new, old, mass, np.ones((1, 3)))) == list(new)


def test_a_straight_model_of_crooked_dates_is_refused():
    ages = 500 + np.random.default_rng(1).gamma(1, 300, 40).cumsum()
    with pytest.raises(ad.InputError, match="too stiff"):
        fit(calendar(np.arange(40) * 25.0, ages, 20), ad.USequence())


@pytest.mark.parametrize("end", [1, -1])
def test_a_curve_may_not_abandon_an_orderly_end(end):
    problem = fit(calendar(np.arange(7), 200 * np.arange(7), 20), ad.Clam()).posterior.problem
    refuse_overruled_end(problem, np.array([1, 1, 0, 1, 1, 1, 0.0])[::end])
    with pytest.raises(ad.InputError, match="3 dates in a row"):
        refuse_overruled_end(problem, np.array([1, 1, 1, 0, 0, 1, 0.0])[::end])


def test_only_outliers_that_are_in_order_are_noted():
    dates = calendar([0, 10, 20, 30, 40], [100, 900, 1000, 5000, 2000], 20)
    problem = fit(dates, ad.Clam()).posterior.problem
    (note,) = note_overruled(problem, np.array([0, 0.9, 0, 0.9, 0]))
    assert "the rest: date2." in note


def test_an_exact_top_stays_exact_beside_vague_dates():
    dates = calendar([0, 100], [-60, 90_000], [0, 5000])
    assert DateLikelihood(dates, -70.0).error[0] < 0.1


def test_dates_that_clam_left_out_are_drawn_as_such():
    dates = calendar([0, 10, 20, 30], [100, 900, 500, 700], 20)
    (ax,) = fit(dates, ad.Clam(outliers=[2])).plot().axes
    assert "Date left out" in [text.get_text() for text in ax.get_legend().get_texts()]
    colours = [to_hex(shape.get_edgecolor()[0]) for shape in ax.collections[1:]]
    assert [colour == to_hex(GREY) for colour in colours] == [False, False, False, True]
