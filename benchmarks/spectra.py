"""Speed, memory and agreement of the spectral tools, beside astrochron.

    python benchmarks/spectra.py

Needs `Rscript` on PATH, with astrochron installed. Times are CPU seconds on one thread, the least
of three runs, without start-up. Exits with status 1 if a target is missed.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import resource
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import scipy
from peers import rscript

from agedepth import spectra

STEP, RATE = 0.02, 10.0  # m and m/Myr
TARGETS = spectra.orbital_targets(0)


def synthetic(points: int) -> spectra.Record:
    """The orbital cycles at a constant rate, in red noise."""
    rng = np.random.default_rng(1)
    time_myr = STEP * np.arange(points)[:, None] / RATE
    cycles = np.cos(2 * np.pi * (time_myr * TARGETS.frequency + rng.random(len(TARGETS))))
    noise = scipy.signal.lfilter([1], [1, -0.7], rng.normal(size=points))
    return spectra.Record(cycles.sum(axis=1) + noise, STEP)


def cpu_seconds(run: Callable[[], object]) -> float:
    return min(timeit.repeat(run, timer=time.process_time, number=1, repeat=3))


def beside_astrochron() -> bool:
    record = synthetic(15_000)
    with tempfile.TemporaryDirectory() as name:
        record.to_frame().to_csv(Path(name, "record.csv"), index=False)
        print(rscript("spectra.R", name), end="")
        theirs = {path.stem: np.fromfile(path) for path in Path(name).glob("*.bin")}

    met = True
    tools = (spectra.evolutive_spectrum, spectra.time_opt)
    for tool, peer in zip(tools, theirs["seconds"], strict=True):
        ours = cpu_seconds(lambda tool=tool: tool(record))
        print(f"{tool.__name__}: {ours:.3f} s, astrochron {peer:.3f} s, {peer / ours:.1f} times")
        met &= peer >= 2 * ours

    band = spectra.band_pass(record, 3.5, 6.5)
    results = {
        "evolutive power": spectra.evolutive_spectrum(record).power.ravel(),
        "timeOpt": spectra.time_opt(record).r2,
        "timeOpt, eccentricity": spectra.time_opt(record, carrier="eccentricity").r2,
        "multitaper power": spectra.multitaper(record).power,
        "band-pass": band.values,
        "envelope": spectra.envelope(band).amplitude,
    }
    for name, result in results.items():
        difference = np.abs(result - theirs[name]).max() / np.abs(theirs[name]).max()
        print(f"{name}: differs by {difference:.1e} of the largest value")
        met &= difference < 1e-6
    return met


def score_layers() -> None:
    record, rates = synthetic(525), np.linspace(5, 20, 400)
    limits = np.random.default_rng(1).uniform(-0.25, 0.25, (2, 300)) + np.array([[3], [7]])
    seconds = cpu_seconds(lambda: spectra.layer_scores(record, TARGETS, *limits, rates))
    print(f"layer_scores, 300 layers of about 200 points, 400 rates: {1000 * seconds:.1f} ms")


def long_record(gappy: bool) -> tuple[float, float]:
    """CPU seconds and peak MB of a process that puts 150,000 points through every tool."""
    source = synthetic(150_000)
    positions, values = source.positions, source.values.copy()
    if gappy:
        positions += np.random.default_rng(2).uniform(-0.3, 0.3, positions.size) * STEP
        values[positions % 30 < 3] = np.nan
    record = spectra.prepare_record(positions, values)
    tools = (spectra.periodogram, spectra.multitaper, spectra.evolutive_spectrum, spectra.time_opt)
    results = [tool(record) for tool in tools]
    results.append(spectra.envelope(spectra.band_pass(record, 3.5, 6.5)))
    results.append(spectra.layer_scores(record, TARGETS, 0, 3000, np.linspace(5, 20, 400)))
    for result in results:
        result.to_frame()
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return time.process_time(), usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> int:
    met = True
    for gappy in (False, True):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, megabytes = fresh.submit(long_record, gappy).result()
        kind = "uneven, 10% gaps" if gappy else "even"
        print(f"150,000 points ({kind}), every tool: {seconds:.1f} s, {megabytes:.0f} MB")
        met &= megabytes < 1000
    score_layers()
    return 0 if beside_astrochron() and met else 1


if __name__ == "__main__":
    sys.exit(main())
