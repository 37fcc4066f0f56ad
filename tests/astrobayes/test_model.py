import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import agedepth as ad

DEPTHS = np.array([0, 2, 4, 4.5, 7, 10])


def assert_alike(first, second):
    """Two sets of draws at the same depths agree within their Monte Carlo error."""
    limits = [np.quantile(draws, [0.1, 0.5, 0.9], axis=(0, 1)) for draws in (first, second)]
    assert (np.abs(limits[0] - limits[1]) < 0.2 * np.std(np.asarray(first), axis=(0, 1))).all()


def has_note(chron, *words):
    return any(all(word in note for word in words) for note in chron.notes)


def test_the_truth_is_recovered(site, usual):
    table = usual.summary(DEPTHS)
    assert usual.converged
    assert (np.abs(table["median"] - site.true_age(DEPTHS)) < table["sd"]).all()
    assert_allclose(usual.tables["layer_rates"]["median"], [8, 12], rtol=0.02)
    assert_allclose(usual.ages(4, side="older") - usual.ages(4), usual.hiatuses()[..., 0])
    assert_allclose(
        usual.rates(7, unit="depth/time"), usual.posterior.draws.parameters["rate_2"].draws
    )


def test_heights_give_the_same_ages(site, usual):
    def flipped(table):
        return table.assign(position=20 - table["position"]).rename(columns={"position": "height"})

    dates = ad.read_dates(flipped(site.dates()), age_unit="Ma")
    upwards = flipped(site.layers())[::-1].assign(sed_min=[5, 5, None], sed_max=[16, 16, None])
    chron = site.fit(dates, flipped(site.record()), upwards)
    assert_alike(chron.ages(20 - DEPTHS), usual.ages(DEPTHS))
    assert_allclose(chron.record_ages()["value"], usual.record_ages()["value"])
    assert_allclose(chron.tuned_record().step, usual.tuned_record().step, rtol=0.01)


def test_units_change_nothing(site, usual):
    table = site.dates()
    dates = pd.DataFrame(
        {"depth (cm)": table.position * 100, "age (ka)": table.age * 1e3, "error": 20, "cc": 0}
    )
    record = site.record().eval("position = position * 1000")
    record.columns = ["Depth (mm)", "Fe"]
    layers = site.layers(limits=(0.5, 1.6))
    layers.columns = ["depth (m)", "thickness", "hiatus", "sed_min (cm/kyr)", "sed_max (cm/kyr)"]
    chron = site.fit(dates, record, layers)
    assert_alike(chron.ages(100 * DEPTHS) / 1000, usual.ages(DEPTHS))
    assert_allclose(chron.tables["layer_rates"]["median"], [8, 12], rtol=0.02)


def test_a_slump_takes_no_time_and_its_samples_are_cut_out(site, usual):
    def lowered(table):
        return table.assign(position=table["position"] + 1.5 * (table["position"] > 6))

    debris = pd.DataFrame({"position": np.arange(6.01, 7.5, 0.02), "value": 40.0})
    chron = site.fit(
        lowered(site.dates()),
        pd.concat([lowered(site.record()), debris]),
        lowered(site.layers()),
        section=ad.Section(slumps=[(6, 7.5)]),
    )
    assert_alike(chron.ages(DEPTHS + 1.5 * (DEPTHS > 6)), usual.ages(DEPTHS))
    assert_allclose(chron.duration(6, 7.5), 0, atol=1e-12)
    assert all(chron.figure(name).axes for name in ("record", "rates"))


def test_a_declared_hiatus_divides_its_layer_or_joins_a_boundary(site, usual):
    section = ad.Section(hiatuses=[4])
    for layers in (site.layers([0, 10]), site.layers(hiatus=())):
        assert_array_equal(site.fit(layers=layers, section=section).ages(), usual.ages())
    assert len(site.fit(section=ad.Section(boundaries=[7])).tables["layer_rates"]) == 3


def test_only_the_sum_of_hiatuses_round_an_undated_layer_is_measured(site):
    chron = site.fit(site.dates([1, 3, 8, 9]), layers=site.layers([0, 4, 7, 10], hiatus=(4, 7)))
    total = chron.parameters().loc["hiatus_1_2"]
    assert chron.converged and total["lo95"] < 0.2 < total["hi95"]
    assert "hiatus_1" not in chron.parameters().index
    assert not chron.hiatuses()["measured"].any()
    assert has_note(chron, "only the sum")


@pytest.mark.parametrize("factor", [100, 1000, 1 / 0.3048])
def test_a_record_that_seems_to_be_in_another_unit_is_refused(site, factor):
    record = site.record().assign(position=lambda table: table["position"] * factor)
    with pytest.raises(ad.InputError, match="no stated unit"):
        site.fit(record=record)


def test_a_record_with_a_unit_may_run_far_beyond_the_layers(site):
    cycles = ad.read_cycles(site.record(length=30), site.targets, depth_unit="m")
    assert has_note(site.fit(record=cycles), "left out 800 samples")


def test_records_with_the_same_name_are_told_apart(site):
    chron = site.fit(record=[site.record(), site.record(seed=1)])
    assert chron.record_ages()["record"].nunique() == 2


def test_bacon_reports_that_sum_in_the_same_way(site):
    dates, section = ad.read_dates(site.dates([1, 3, 8, 9])), ad.Section(hiatuses=[4, 7])
    chron = ad.fit(dates, ad.Bacon(thick=1), section=section, seed=1, progress=False)
    parameters = chron.posterior.draws.parameters
    assert [name for name in parameters if name.startswith("hiatus")] == ["hiatus_1_2"]
    assert_array_equal(parameters["hiatus_1_2"].draws, chron.hiatuses().to_numpy().sum(axis=-1))


def test_a_hiatus_beyond_the_dates_follows_its_prior(site):
    section = ad.Section(hiatuses=[ad.Hiatus(4, max=0.5)])
    gap = site.fit(site.dates([1, 3]), section=section).hiatuses()
    assert_allclose(np.quantile(gap, [0.1, 0.5, 1]), [0.05, 0.25, 0.5], atol=0.02)


def test_an_outlier_is_found_and_moves_nothing(site):
    dates = site.dates([0.5, 1, 2, 3, 5, 9], shift=[0, 0, 1.5, 0, 0, 0])
    chron = site.fit(dates, outliers=True)
    assert chron.dates()["doubtful"].tolist() == [False, False, True, False, False, False]
    assert_allclose(chron.summary(DEPTHS)["median"], site.true_age(DEPTHS), atol=0.015)
    assert has_note(site.fit(dates), "outliers=true")


def test_a_second_record_narrows_the_rates(site, usual):
    both = site.fit(record=[site.record(), site.record(seed=1, step=0.02)])
    assert (both.parameters()["sd"][:2] < 0.85 * usual.parameters()["sd"][:2]).all()
    assert len(both.record_ages()) == 401 + 501


def test_coarse_samples_do_not_rule_out_the_true_rate(site):
    chron = site.fit(record=site.record(noise=1, step=0.1))
    assert_allclose(chron.tables["layer_rates"]["median"], [8, 12], rtol=0.03)
    assert has_note(chron, "Layer 1", "too coarsely sampled for precession")


def test_what_qualifies_a_result_is_said(site):
    record = ad.read_cycles(site.record(length=6))
    layers = site.layers([0, 2, 4, 7, 10]).assign(sed_max=[7.9, 16, 16, 16, None])
    chron = site.fit(record=record, layers=layers, likelihood="paper")
    assert has_note(chron, "orbital frequencies for 50.")
    assert has_note(chron, "Layer 2", "too thin for eccentricity (405")
    assert has_note(chron, "Layer 4", "holds no record")
    assert has_note(chron, "Layer 1", "pressed against sed_max")


def test_ages_beyond_the_layers_are_flagged_as_extrapolated(site):
    chron = site.fit(record=site.record(length=14), depths=[9, 12])
    assert chron.summary()["extrapolated"].tolist() == [False, True]
    assert has_note(chron, "left out 160 samples")


def test_the_coring_year_bounds_the_ages(site):
    dates, layers = site.dates([0.1, 3], shift=-50), site.layers([0, 4], hiatus=())
    free, bound = (site.fit(dates, layers=layers, bound_anchor=flag) for flag in (False, True))
    youngest = free.posterior.problem.youngest
    assert free.ages(0).min() == youngest and has_note(free, "after the coring year")
    assert bound.ages(0).min() > youngest and not has_note(bound, "after the coring year")


def test_many_layers_and_precise_dates_converge(site):
    def age(depth):
        return 50 + np.asarray(depth) / 10

    dates = site.dates(np.linspace(1, 23, 4), error=0.001, thickness=0.2, age=age)
    layers = site.layers(np.linspace(0, 24, 7), thickness=0.2, hiatus=())
    chron = site.fit(dates, site.record(noise=3, age=age, length=24, step=0.05), layers)
    table = chron.summary()
    assert chron.converged and chron.model.date_positions == "inferred"
    assert (np.abs(table["median"] - age(table["depth"])) < 3 * table["sd"]).all()


def test_the_record_is_put_on_the_time_axis(site, usual):
    table = usual.record_ages()
    assert_allclose(table["median"], usual.summary(table["depth"])["median"])
    spectrum = ad.spectra.periodogram(usual.tuned_record())
    strongest = spectrum.frequency[spectrum.power.argmax()]
    assert np.abs(site.targets.frequency - strongest).min() < 0.6
    assert usual.tuned_record().gaps.sum() * usual.tuned_record().step == pytest.approx(
        0.2, abs=0.03
    )


def test_a_long_record_s_ages_are_not_blurred_across_a_hiatus(site):
    chron = site.fit(record=site.record(step=0.001), layers=site.layers(thickness=[0, 0.05, 0]))
    table = chron.record_ages().iloc[3900:4100]
    for name in ("lo95", "median", "hi95"):
        assert_allclose(table[name], chron.summary(table["depth"])[name], atol=1e-4)


def test_saving_keeps_the_record_and_the_layers(usual, tmp_path):
    usual.save(tmp_path / "fit.nc")
    loaded = ad.load(tmp_path / "fit.nc")
    assert loaded.model == usual.model and loaded.notes == usual.notes
    for name in ("record_ages", "dates", "parameters"):
        pd.testing.assert_frame_equal(getattr(loaded, name)(), getattr(usual, name)())
    pd.testing.assert_frame_equal(loaded.tables["layer_rates"], usual.tables["layer_rates"])
    again = ad.fit(loaded.posterior.problem.evidence, loaded.model, section=loaded.section, seed=1)
    assert_array_equal(again.ages(), usual.ages())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: {"dates": s.dates([1, 3])}, "no date below it"),
        (lambda s: {"dates": s.dates([1, 4.1], thickness=0.5)}, "could lie on one side"),
        (lambda s: {"dates": s.dates([1, 5, 12])}, "ash2, at 12 m, lies beyond the layers"),
        (lambda s: {"layers": s.layers(limits=(50, 160))}, "They suggest 12 m/Myr"),
        (lambda s: {"section": ad.Section(hiatuses=[11])}, "not inside the layers"),
        (lambda s: {"section": ad.Section(slumps=[(-1, 4)])}, "wholly in a slump"),
        (lambda s: {"dates": s.dates(error=0), "layers": s.layers(thickness=0.2)}, "no error"),
        (lambda s: {"record": []}, "needs a cyclic record"),
        (lambda s: {"record": [s.record(), s.record()]}, "given twice"),
        (lambda s: {"record": s.record().eval("position = position + 50")}, "wholly outside"),
        (lambda s: {"record": s.record().set_axis(["height", "Fe"], axis=1)}, "one scale"),
        (lambda s: {"layers": s.layers(limits=(1e-4, 16))}, "Raise sed_min"),
        (lambda s: {"layers": s.layers()[::-1].assign(sed_min=[5, 6, 7])}, "from the top down"),
        (lambda s: {"likelihood": "exact"}, "'package' or 'paper'"),
    ],
)
def test_what_has_no_meaning_is_refused(site, change, message):
    with pytest.raises(ad.InputError, match=message):
        site.fit(**change(site))


def test_other_models_refuse_a_record(site):
    with pytest.raises(ad.InputError, match="cannot use a cyclic record"):
        ad.fit([ad.read_dates(site.dates()), ad.read_cycles(site.record())], ad.Bacon())
