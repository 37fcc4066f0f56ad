import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import agedepth as ad


@given(st.lists(st.integers(-50, 50), min_size=4, max_size=4, unique=True), st.floats(-60, 60))
def test_slumps_come_out_and_go_back_in(edges, level):
    section = ad.Section(slumps=np.reshape(sorted(edges), (2, 2)).tolist())
    assert section.without_slumps(section.with_slumps(level)) == pytest.approx(level, abs=1e-9)


def test_breaks_are_listed_from_the_top_for_heights_too():
    section = ad.Section(hiatuses=np.array([2.0, 9.0]), boundaries=5, axis="height")
    assert [(level.depth, bool(level.hiatus)) for level in section.breaks] == [
        (-9, True),
        (-5, False),
        (-2, True),
    ]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hiatuses": [5], "boundaries": [5]}, "given twice"),
        ({"slumps": [(1, 5), (4, 8)]}, "overlap"),
        ({"slumps": (3, 3)}, "two different depths"),
        ({"hiatuses": [float("nan")]}, "finite"),
        ({"hiatuses": [{"depth": 4, "sd": 3}]}, "needs a 'mean'"),
        ({"hiatus": [4]}, "did you mean 'hiatuses'"),
        ({"coring_year": -60}, "1500"),
    ],
)
def test_a_faulty_section_is_refused(settings, message):
    with pytest.raises(ad.InputError, match=message):
        ad.Section(**settings)
