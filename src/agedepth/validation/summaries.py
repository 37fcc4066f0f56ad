"""Tables that sum up the runs of a study. Unconverged fits are scored; failed ones are counted."""

import numpy as np
import pandas as pd

from agedepth.errors import InputError
from agedepth.formats.tables.faults import listing
from agedepth.validation.scores import MEASURES, NOMINAL_COVERAGE

CASE = ["truth", "design", "dates", "replicate"]
SCORES = [f"{quantity}_{measure}" for quantity in ("age", "rate") for measure in MEASURES]
COVERAGES = [name for name in SCORES if name.endswith(tuple(NOMINAL_COVERAGE))]
ERRORS = [name for name in SCORES if name not in COVERAGES]

_SETTING = ["truth", "design", "dates", "model"]
_HEADINGS = {"rmse": "RMSE", "crps": "CRPS", "cover67": "67%", "cover95": "95%"}


def count_fits(runs: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """How many fits there are in each group, and how many did not converge or failed."""
    flags = {status: runs["status"] == status for status in ("unconverged", "failed")}
    return runs[keys].assign(fits=1, **flags).groupby(keys, sort=False).sum()


def _tested(table: pd.DataFrame) -> list[str]:
    """The column of the test for cycles, which only a study with records has."""
    return ["detected"] if "detected" in table else []


def by_setting(runs: pd.DataFrame) -> pd.DataFrame:
    """Means over the replicates, with their standard errors."""
    scores = runs.groupby(_SETTING, sort=False)[SCORES + _tested(runs)]
    parts = [count_fits(runs, _SETTING), scores.mean(), scores.sem().add_suffix("_se")]
    return pd.concat(parts, axis=1).reset_index()


def by_model(runs: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
    """Errors as geometric-mean ratios to the baseline's on the same cases, and mean coverages.

    Pairing keeps a model that fails on the hard cases from looking better for it. The baseline is
    by default the first model that was scored at all.
    """
    scored = runs[runs["status"] != "failed"]
    models = runs["model"].unique().tolist()
    if baseline is None:
        baseline = next((model for model in models if (scored["model"] == model).any()), models[0])
    if baseline not in models:
        raise InputError(f"There is no model {baseline!r}: {listing(map(repr, models))}.")
    base = scored[CASE].merge(scored[scored["model"] == baseline], how="left", on=CASE)
    log_ratios = np.log(scored[ERRORS].astype(float) / base[ERRORS].to_numpy(dtype=float))
    paired = pd.DataFrame(log_ratios).groupby(scored["model"])
    table = count_fits(runs, ["model"]).join(
        [paired.mean().apply(np.exp), scored.groupby("model")[COVERAGES].mean()]
    )
    table = table[["fits", "unconverged", "failed", *SCORES]]
    table = table.join(runs.groupby("model")[_tested(runs)].mean())
    table = table.rename(columns={name: f"{name}_ratio" for name in ERRORS})
    return table.assign(baseline=baseline).reset_index()


def as_text(overall: pd.DataFrame) -> str:
    """The table of `by_model`, for a terminal."""
    shown = {("", "fits"): overall["fits"], ("not", "conv."): overall["unconverged"]}
    shown["", "failed"] = overall["failed"]
    for name in SCORES + _tested(overall):
        quantity, measure = name.split("_") if name in SCORES else ("cycle", name)
        column, style = (f"{name}_ratio", "{:.2f}") if name in ERRORS else (name, "{:.0%}")
        values = overall[column].map(style.format, na_action="ignore").astype(object)
        shown[f"{quantity}s", _HEADINGS.get(measure, measure)] = values
    table = pd.DataFrame(shown).set_axis(overall["model"].tolist()).to_string(na_rep="-")
    table = "\n".join(line.rstrip() for line in table.splitlines())
    return (
        f"{table}\nRMSE and CRPS are ratios to {overall['baseline'].iloc[0]} on the same cases; "
        "lower is better.\nAn honest model has 67% and 95% of the true values in its ranges."
    )


def troubles(runs: pd.DataFrame) -> list[str]:
    """What went wrong for each model, in sentences."""
    found = []
    for model, own in runs.groupby("model", sort=False):
        reasons = own["message"][own["status"] == "failed"]
        if len(reasons):
            found.append(
                f"{model} failed on {len(reasons)} of {len(own)} cases, which have no scores. "
                f"For example: {reasons.iloc[0]}"
            )
        if unconverged := (own["status"] == "unconverged").sum():
            found.append(
                f"{model} did not converge on {unconverged} of {len(own)} cases, which are scored "
                "as they stand."
            )
    return found
