"""The default model on records built from La2004, and false alarms of the test for cycles.

    python benchmarks/cycles.py scores DATA [--sets NAME ...] [--cases 24] [--out FOLDER]
    python benchmarks/cycles.py alarms [--kinds NAME ...] [--records 80]
    python benchmarks/cycles.py peer CASES

DATA holds La2004_0-51Ma.csv and TD1/target_frequency.csv. The targets apply to the set `usual`; the
others each change one thing in its cases, to find where the ranges stop being honest. AstroBayes,
without its test for cycles, stands in for the R package. `peer` checks that it can: CASES holds
folders of dates, record, targets, layers and truth, and the package's scores on them in peers.csv.
Exits with status 1 if a target is missed.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import argparse
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cycles_noise import KINDS, noise_record
from scipy.stats import gmean

import agedepth as ad
from agedepth.formats.output import write_csv
from agedepth.models.astrobayes.layers import Boundary
from agedepth.validation import summaries
from agedepth.validation.orbits import BANDS

LENGTH = 18.0  # m
WINDOW = 0.12 * LENGTH  # of a duration
RATES = 5.0, 20.0  # m/Myr
LAYERS, THINNEST, KNOWN_TO, GUESSED_TO = 4, 1.0, 0.1, 0.5  # the last three in m
SETS: dict[str, dict[str, Any]] = {
    "usual": {},
    "weak": {"noise": 2.0},
    "obliquity": {"eccentricity": 0, "precession": 0},
    "eccentricity": {"obliquity": 0, "precession": 0},
    "short-eccentricity": {"obliquity": 0, "precession": 0},
    "half-noise": {"barren": 0.5},
    "all-noise": {"barren": 1.0},
    "rough": {"variation": 0.3, "exponent": 1.3},
    "steps": {"steps": 3, "largest_step": 2.5},
    "targets-off": {"target_error": 0.01},
    "clean-targets-off": {"target_error": 0.01, "noise": 0.2, "variation": 0.03},
    "eocene": {"top_age": 45.0, "targets": None},
}
LONG_ECCENTRICITY_MYR = 0.4057


class FourLayers(ad.TrueLayers):
    """As the R package was given them: cut at the true step and hiatus, and then halved."""

    def on(self, truth: ad.Truth, hiatuses: bool) -> ad.AstroBayes:
        gaps, ends = truth.hiatuses.tolist(), truth.depth[[0, -1]].tolist()
        widths = dict.fromkeys(ends, 0.0) | dict.fromkeys(gaps, KNOWN_TO)
        for step in truth.steps:
            if min(abs(step - edge) for edge in widths) > THINNEST:
                widths[step] = KNOWN_TO
        pieces = sorted(pairwise(sorted(widths)), key=np.ptp, reverse=True)
        for top, base in pieces[: max(LAYERS - len(pieces), 0)]:
            widths[(top + base) / 2] = min(GUESSED_TO, (base - top) / 4)
        limits = dict(zip(("sed_min", "sed_max"), RATES, strict=True))
        rows = [
            Boundary(position=edge, thickness=width, hiatus_boundary=edge in gaps, **limits)
            for edge, width in sorted(widths.items())
        ]
        return ad.AstroBayes(ad.Layers(boundaries=tuple(rows)), **self.settings)


UNTESTED = {"check_signal": False}
MODELS = {
    "astrobayes": FourLayers(UNTESTED),
    "auto": ad.Auto(),
    "true layers": ad.TrueLayers(UNTESTED),
}


def without_long_eccentricity(orbit: Any) -> Any:
    """Its eccentricity, with only the cycles that are under half as long as the long one."""
    values = orbit.bands["eccentricity"]
    frequency = np.fft.rfftfreq(values.size, np.diff(orbit.age).mean())
    short = np.fft.irfft(np.fft.rfft(values) * (frequency > 2 / LONG_ECCENTRICITY_MYR), values.size)
    return type(orbit)(orbit.age, {"eccentricity": short}, orbit.name)


def sections(name: str, data: Path, count: int, seed: int) -> list[ad.CyclicSediment]:
    """Half have a nonlinear response, and a third a hiatus."""
    orbit = ad.read_orbit(data / "La2004_0-51Ma.csv")
    orbit = without_long_eccentricity(orbit) if name == "short-eccentricity" else orbit
    targets, made = ad.read_targets(data / "TD1" / "target_frequency.csv"), []
    for case in range(count):
        rng = np.random.default_rng([seed, case])
        usual = {
            "length": LENGTH,
            "duration": rng.uniform(1.6, 2.2),
            "top_age": rng.uniform(1, 9),
            "variation": rng.uniform(0.08, 0.2),
            "largest_step": rng.uniform(1.1, 1.5),
            "hiatuses": int(case % 3 == 2),
            "response": 0.5 * (case % 2),
            "noise": rng.uniform(0.5, 1.1),
            "memory": rng.uniform(0.5, 0.9),
            "trend": rng.normal(0, 0.7),
            "targets": targets,
        }
        weights = dict(zip(BANDS, rng.uniform(0.6, 1.4, len(BANDS)), strict=True))
        made.append(ad.CyclicSediment(orbit=orbit, **usual | weights | SETS[name]))
    return made


def study(case: int, section: ad.CyclicSediment, seed: int) -> ad.Validation:
    """The models on one case, with 3 to 6 dates. `refit(1)` repeats the default model's fit."""
    return ad.validate(
        {f"case{case}": section},
        MODELS,
        ad.Dating(count=3 + case // 2 % 4, spacing="random", margin=0.1),
        replicates=1,
        seed=seed,
        declare_hiatuses=True,
        window=WINDOW,
        progress=False,
    )


def scores(given: argparse.Namespace) -> bool:
    met = True
    for name in given.sets:
        made = sections(name, given.data, given.cases, given.seed)
        studies = [study(case, section, given.seed) for case, section in enumerate(made)]
        runs = pd.concat([one.runs for one in studies], ignore_index=True)
        if given.out:
            write_csv(runs, given.out / f"{name}.csv", overwrite=True)
        ours = summaries.by_model(runs).set_index("model").loc["auto"]
        stricter = summaries.by_model(runs, "true layers").set_index("model").loc["auto"]
        own, theirs = (runs[runs["model"] == model] for model in ("auto", "astrobayes"))
        covered = [
            f"{what} {own[column].mean():.1%} ± {own[column].sem():.1%} (least "
            f"{own[column].min():.0%}; AstroBayes {theirs[column].mean():.0%})"
            for what, column in (("ages", "age_cover95"), ("durations", "rate_cover95"))
        ]
        print(
            f"{name}: CRPS ratios {ours['age_crps_ratio']:.2f} (ages) and "
            f"{ours['rate_crps_ratio']:.2f} (durations), or {stricter['age_crps_ratio']:.2f} and "
            f"{stricter['rate_crps_ratio']:.2f} to AstroBayes on `true_layers`; "
            f"in the 95% range, {', '.join(covered)}; "
            f"detected {own['detected'].sum():.0f} of {len(own)}; "
            f"{own['cpu_seconds'].median():.2f} s a fit",
            *summaries.troubles(runs),
            sep="\n",
            flush=True,
        )
        if name == "usual":
            met &= ours["age_crps_ratio"] <= 0.7 and ours["rate_crps_ratio"] <= 0.5
            met &= ours[["age_cover95", "rate_cover95", "detected"]].min() >= 0.9
            met &= not ours["failed"]
    return met


def alarms(given: argparse.Namespace) -> bool:
    met = True
    for kind in given.kinds:
        records = (noise_record(kind, number, given.seed) for number in range(given.records))
        found = [ad.detect_cycles(record, RATES) for record in records]
        false = [number for number, one in enumerate(found) if one.detected]
        middle, most = np.quantile([one.log_bayes_factor for one in found], [0.5, 1])
        print(
            f"{kind}: {len(false)} false alarms in {len(found)} {false or ''}; log Bayes factor "
            f"{middle:.1f} (median), {most:.1f} (greatest)",
            flush=True,
        )
        met &= len(false) <= 0.05 * len(found)
    return met


def stand_in(case: Path) -> dict[str, float]:
    true = pd.read_csv(case / "truth.csv")
    dates = ad.read_dates(case / "dates.csv")
    cycles = ad.read_cycles(case / "record.csv", case / "targets.csv")
    model = ad.AstroBayes(ad.read_layers(case / "layers.csv"), check_signal=False)
    chron = ad.fit([dates, cycles], model, seed=1, progress=False)
    return ad.score(chron.ages(true["depth"]), true["age"])


def peer(given: argparse.Namespace) -> bool:
    theirs = pd.read_csv(given.cases / "peers.csv").query("method == 'astroBayes'")
    ours = pd.DataFrame([stand_in(given.cases / case) for case in theirs["case"]], theirs.index)
    both, met = ours.join(theirs.add_suffix("_r")), True
    for name, own in (("all", both), ("built", both[both["case_r"].str.startswith("orbit")])):
        ratios = [gmean(own[score] / own[f"{score}_r"]) for score in ("crps", "duration_crps")]
        covered = own[["cover95", "duration_cover95", "cover95_r", "duration_cover95_r"]].mean()
        print(
            "{}, {} cases: CRPS ratios to the package {:.2f} (ages) and {:.2f} (durations); in the "
            "95% range {:.0%} and {:.0%}, against its {:.0%} and {:.0%}".format(
                name, len(own), *ratios, *covered
            )
        )
        met &= max(ratios) < 1.1  # A weaker stand-in would flatter the default model.
    return met


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    tasks = parser.add_subparsers(required=True)
    scoring, alarming = tasks.add_parser("scores"), tasks.add_parser("alarms")
    scoring.add_argument("data", type=Path)
    scoring.add_argument("--sets", nargs="+", choices=SETS, default=["usual"])
    scoring.add_argument("--cases", type=int, default=24)
    scoring.add_argument("--out", type=Path, help="a folder for each set's table of fits")
    alarming.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    alarming.add_argument("--records", type=int, default=80)
    for task, work in ((scoring, scores), (alarming, alarms)):
        task.add_argument("--seed", type=int, default=1)
        task.set_defaults(work=work)
    checking = tasks.add_parser("peer")
    checking.add_argument("cases", type=Path)
    checking.set_defaults(work=peer)
    given = parser.parse_args()
    return bool(given.work(given))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
