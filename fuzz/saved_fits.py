"""Fuzz `load`, with damaged bytes and with valid files of the wrong contents."""

import shutil
import tempfile
import warnings
from pathlib import Path
from random import Random

import h5py
import numpy as np
from harness import main, mutated_bytes, mutated_text

import agedepth as ad

RELEASED = Path(__file__).parents[1] / "tests/formats/first_release/chronology.nc"
VALUES = ["", "null", "[]", "{}", "[" * 5000, "NaN", '"', -1, 0, 10**12, np.nan, [1, 2], "ka"]


def with_other_contents(path: Path, rng: Random) -> None:
    with h5py.File(path, "r+") as file:
        names: list[str] = []
        file.visit(names.append)
        if rng.random() < 0.5:
            item = file[rng.choice(["/", "/", "observed_data", "above", "curve_0", *names[:3]])]
            key = rng.choice([*item.attrs, "other"])
            words = [value for value in VALUES if isinstance(value, str)]
            edited = mutated_text(str(item.attrs.get(key)), words, rng)
            item.attrs[key] = rng.choice([edited, rng.choice(VALUES)])
            return
        item = file[name := rng.choice(names)]
        if isinstance(item, h5py.Dataset) and item.dtype.kind == "f" and rng.random() < 0.5:
            item[...] = rng.choice([np.nan, np.inf, -1, 0])
            return
        del file[name]
        if rng.random() < 0.7:
            file[name] = rng.choice([np.ones(3), np.ones((2, 100)), np.ones(0), 1.0, "text"])


def case(rng: Random, folder: Path) -> None:
    path, form = folder / "fit.nc", rng.random()
    if form < 0.4:
        with_other_contents(Path(shutil.copy(RELEASED, path)), rng)
    else:
        # The first release wrote no checksum, so damage there reaches the HDF5 library.
        path.write_bytes(mutated_bytes(SEALED if form < 0.6 else RELEASED.read_bytes(), rng))
    fit = ad.load(path)
    # Without a checksum, a changed number can overflow.
    warnings.simplefilter("ignore")
    summary = fit.summary()
    fit.dates()
    assert not 0.4 <= form < 0.6 or summary.equals(ORIGINAL.summary())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    ORIGINAL = ad.load(RELEASED)
    ORIGINAL.dates()
    with tempfile.TemporaryDirectory() as scratch:
        ORIGINAL.save(Path(scratch, "fit.nc"))
        SEALED = Path(scratch, "fit.nc").read_bytes()
    main(case)
