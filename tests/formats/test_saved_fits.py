"""Saved fits: those of the first release, and damaged or foreign files."""

import shutil
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import agedepth as ad

# A simulated core, as the first release's command wrote it. Never write these files again.
RELEASED = Path(__file__).parent / "first_release"

pytestmark = pytest.mark.filterwarnings("ignore::agedepth.errors.ConvergenceWarning")


def assert_holds(found, name):
    expected = pd.read_csv(RELEASED / name)
    pd.testing.assert_frame_equal(found[list(expected)], expected, check_dtype=False, rtol=1e-6)


@pytest.fixture
def copy(tmp_path):
    return Path(shutil.copy(RELEASED / "chronology.nc", tmp_path))


def test_a_released_fit_opens_whole(tmp_path):
    ad.load(RELEASED / "chronology.nc").save(tmp_path / "again.nc")
    for path in (RELEASED / "chronology.nc", tmp_path / "again.nc"):
        fit = ad.load(path)
        assert_holds(fit.summary(), "ages.csv")
        assert_holds(fit.dates(), "dates.csv")
        settings = tomllib.loads((RELEASED / "model.toml").read_text())
        assert fit.section == ad.Section(**settings["section"])
        assert (fit.seed, fit.posterior.model["thick"]) == (5, 15)
        assert set(fit.posterior.draws.parameters) == set(xr.open_dataset(path, group="prior"))


def test_a_released_run_file_repeats_its_run(tmp_path):
    ad.run(RELEASED / "model.toml", tmp_path, progress=False)
    old, new = (
        tomllib.loads((folder / "model.toml").read_text()) for folder in (RELEASED, tmp_path)
    )
    for title in ("dates", "model", "section", "sampling", "output"):
        assert {name: new[title][name] for name in old[title]} == old[title]
    before, after = (pd.read_csv(folder / "ages.csv") for folder in (RELEASED, tmp_path))
    assert (abs(after["mean"] - before["mean"]) < 0.5 * before.sd).all()


def test_one_changed_age_is_noticed(tmp_path):
    fit = ad.load(RELEASED / "chronology.nc")
    fit.save(tmp_path / "fit.nc")
    data = bytearray((tmp_path / "fit.nc").read_bytes())
    data[data.index(fit.posterior.draws.ensemble.age[0, 0].tobytes()) + 5] ^= 1
    (tmp_path / "fit.nc").write_bytes(data)
    with pytest.raises(ad.InputError, match="checksum"):
        ad.load(tmp_path / "fit.nc")


def test_a_fit_that_another_program_annotates_still_loads(tmp_path):
    ad.load(RELEASED / "chronology.nc").save(tmp_path / "fit.nc")
    with h5py.File(tmp_path / "fit.nc", "r+") as file:
        file.attrs["seed"] = 6
    assert ad.load(tmp_path / "fit.nc").seed == 6


def test_a_truncated_file(copy):
    copy.write_bytes(copy.read_bytes()[:50_000])
    with pytest.raises(ad.InputError, match="cut short"):
        ad.load(copy)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.attrs.__delitem__("agedepth_format"), "another kind"),
        (lambda file: file.attrs.modify("agedepth_format", 99), "Upgrade"),
        (lambda file: file.create_dataset("x", (10**6, 10**6), "f8", chunks=True), "claim"),
        (lambda file: file.__setitem__("x", h5py.ExternalLink("other.nc", "/")), "other files"),
        (lambda file: file.__setitem__("prior/x", file["/"]), "nested"),
        (lambda file: file["posterior/age"].__setitem__((0, 0, 0), np.nan), "not valid"),
        (lambda file: file["above"].attrs.__setitem__("step", "x"), "fit together"),
        (lambda file: file.attrs.__setitem__("section", "__import__('os')"), "damaged"),
    ],
)
def test_foreign_contents(copy, change, cause):
    with h5py.File(copy, "r+") as file:
        change(file)
    with pytest.raises(ad.InputError, match=cause):
        ad.load(copy)


def test_damage_on_which_the_hdf5_library_loops_is_refused(copy):
    data = bytearray(copy.read_bytes())
    data[5250:5314] = bytes(64)  # In the store of text.
    copy.write_bytes(data)
    with pytest.raises(ad.InputError, match="damaged"):
        ad.load(copy)
