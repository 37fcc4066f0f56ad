import io
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import agedepth as ad


def line(figure, index=-1):
    """The finite points of a line, by default the last drawn, which is the median."""
    points = figure.axes[0].lines[index].get_xydata()
    return points[np.isfinite(points).all(axis=1)].T


@pytest.mark.parametrize(
    ("scale", "label", "shown"),
    [
        ({}, "Age (cal BP)", lambda bp: bp),
        ({"age_unit": "ka"}, "Age (ka)", lambda bp: bp / 1e3),
        ({"age_unit": "Ma"}, "Age (Ma)", lambda bp: bp / 1e6),
        ({"calendar": "b2k", "age_unit": "ka"}, "Age (ka b2k)", lambda bp: (bp + 50) / 1e3),
        ({"calendar": "ce"}, "Year (BCE/CE)", lambda bp: 1950 - bp),
    ],
)
def test_figures_draw_the_summary_on_any_timescale(broken_core, proxy, scale, label, shown):
    figure = broken_core.plot(**scale)
    ages, depths = line(figure)
    assert figure.axes[0].get_xlabel() == label
    assert_allclose(ages, shown(broken_core.summary(depths)["median"]), atol=1e-9)
    figure = broken_core.plot_proxy(proxy, style="bars", **scale)
    ages, values = line(figure)
    assert figure.axes[0].get_xlabel() == label
    assert_allclose(ages, shown(broken_core.summary(values)["median"]), atol=1e-9)


def test_years_bce_are_round_and_skip_year_zero(broken_core):
    axis = broken_core.plot(calendar="ce").axes[0].xaxis
    ticks = {tick.get_text(): tick.get_position()[0] for tick in axis.get_ticklabels()}
    assert (ticks["1000 BCE"], ticks["1 CE"], ticks["1000 CE"]) == (-999, 1, 1000)


def test_the_legend_lies_clear_of_the_data_and_inside_the_figure(broken_core):
    figure = broken_core.plot()
    figure.draw_without_rendering()
    (ax,) = figure.axes
    legend = ax.get_legend().get_window_extent()
    assert legend.y0 >= ax.get_window_extent().y1
    assert figure.bbox.contains(legend.x1, legend.y1)


def test_rates_and_fluxes_carry_their_units_and_skip_the_hiatus(broken_core, cliff, proxy):
    constant = proxy.assign(**{"Ti (cps)": 2})
    for figure, label, value in (
        (broken_core.plot_rate(window=10), "Deposition time (yr/cm)", 20),
        (broken_core.plot_rate(window=10, age_unit="ka"), "Accumulation rate (cm/kyr)", 50),
        (broken_core.plot_flux(constant, window=10), "Flux\nTi (cps) × cm/yr", 0.1),
        (broken_core.plot_flux(constant, window=10, age_unit="ka"), "Flux\nTi (cps) × cm/kyr", 100),
    ):
        ages, values = line(figure)
        assert figure.axes[0].get_ylabel() == label
        assert np.median(values) == pytest.approx(value, rel=0.15)
        assert np.diff(ages).max() > 0.55 * np.ptp(ages)
    for against in ("age", "depth"):
        figure = cliff.plot_rate(against=against, window=5)
        assert figure.axes[0].get_ylabel() == "Accumulation rate (m/Myr)"
        assert np.median(line(figure)[1]) == pytest.approx(5, rel=0.2)


@pytest.mark.filterwarnings("ignore::agedepth.ConvergenceWarning")
def test_a_limit_points_to_where_its_level_must_lie(calendar_dates):
    evidence = [calendar_dates([0, 100], [1000, 3000]), ad.Level(depth=50, older_than=1500)]
    fit = ad.fit(evidence, ad.Bacon(), sampling=ad.Sampling(draws=50, max_iterations=500), seed=1)
    for calendar, foot, sign in (("bp", 1500, 1), ("ce", 450, -1)):
        (arrow,) = fit.plot(calendar=calendar).axes[0].collections[-1].get_paths()
        assert arrow.vertices[0, 0] == pytest.approx(foot)
        assert np.sign(arrow.vertices[1, 0] - foot) == sign
    assert "2 calendar ages and 1 minimum or maximum age" in fit.methods()


def test_several_panels_take_the_place_of_the_axes_given(broken_core):
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert broken_core.figure("diagnostics", ax=right) is figure
    assert broken_core.figure("hiatuses", ax=left, age_unit="ka") is figure
    assert len(figure.axes) == 4
    assert all(ax.get_position().x0 > 0.5 for ax in figure.axes[1:])
    assert left.get_xlabel() == "Duration (kyr)"
    with pytest.raises(ad.InputError, match="one matplotlib Axes"):
        broken_core.plot(np.array([left]))


def test_saved_text_stays_editable_and_users_text_stays_text(broken_core, proxy, awkward):
    name = " ".join(awkward)
    figure = broken_core.plot_proxy(proxy.rename(columns={"Ti (cps)": name}))
    svg, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(svg, format="svg")
    figure.savefig(pdf, format="pdf")
    texts = ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")
    assert {name, "Age (cal BP)"} <= {text.text for text in texts}
    assert b"/FontFile2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()


def test_jupyter_shows_the_verdict_as_text_beside_the_figure(core):
    page = core._repr_html_()
    assert "Converged" in page
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page
    assert 'src="data:image/png;base64,iVBOR' in page
