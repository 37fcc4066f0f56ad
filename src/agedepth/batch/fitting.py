"""What a worker does: fit one core, and pack all its results into the bytes of one file."""

import time
import warnings
from typing import Any

import numpy as np
import scipy.special  # noqa: F401  Every fit needs it, and it should load before the clock starts.

from agedepth.api.chronology import Chronology
from agedepth.api.fit import fit
from agedepth.batch import figure, records, trouble
from agedepth.batch.cores import Core
from agedepth.errors import ConvergenceWarning, InputError
from agedepth.posterior import verdict
from agedepth.posterior.tables import STATISTICS
from agedepth.units import age_label


def fit_core(core: Core) -> bytes:
    """The core's file. Whatever goes wrong is recorded there, and nothing is raised."""
    started = time.process_time()
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            chronology = fit(
                core.dates,
                core.model,
                section=core.section,
                depths=core.depths,
                seed=core.seed,
                sampling=core.sampling,
                threads=1,
                progress=False,
            )
        record, texts = _describe(core, chronology)
        arrays = records.compact(chronology.posterior, core.members)
    except Exception as error:
        return failure(core, records.explain(error), retry=not isinstance(error, InputError))
    record["cpu_seconds"] = round(time.process_time() - started, 3)
    return records.pack(record, texts, arrays)


def failure(core: Core, message: str, **more: Any) -> bytes:
    """The file of a core that was read, but could not be fitted."""
    return records.pack(_known(core) | {"status": "failed", "message": message, **more})


def _known(core: Core) -> records.Record:
    return {
        "core": core.name,
        "fingerprint": core.fingerprint,
        "seed": core.seed,
        "model": core.model.name,
        "dates": len(core.dates),
        "notes": [*core.notes, *core.dates.notes],
    }


def _describe(core: Core, chronology: Chronology) -> tuple[records.Record, dict[str, str]]:
    posterior = chronology.posterior
    problem, diagnostics = posterior.problem, posterior.draws.diagnostics
    ages = chronology.summary(step=core.step, calendar=core.calendar)
    if not np.isfinite(ages[list(STATISTICS)].to_numpy()).all():
        raise FloatingPointError("the model gave ages that are not finite")
    ages["extrapolated"] = problem.extrapolated(ages["depth"].to_numpy())
    dates = chronology.dates(core.calendar)
    outline = figure.outline(posterior, core.calendar)
    findings = trouble.assess(posterior, ages, dates, outline)
    status = "ok" if chronology.converged else "unconverged"
    shared = {
        "core": core.name,
        "status": status,
        "age_unit": age_label(core.calendar, problem.dates.age_unit),
    }
    record = _known(core) | shared | findings
    record |= {
        "message": "" if chronology.converged else verdict.convergence(posterior),
        "depth_unit": problem.dates.depth_unit or "",
        "calendar": [core.calendar, problem.dates.age_unit],
        "axis": problem.section.axis,
        "curves": "; ".join(sorted(set(problem.dates.table["curve"]))),
        "r_hat": round(float(diagnostics.r_hat.max()), 4),
        "ess": round(float(min(diagnostics.ess_bulk.min(), diagnostics.ess_tail.min()))),
        "notes": [*core.notes, *chronology.notes],
        "settings": {"model": posterior.model, "section": problem.section.model_dump(mode="json")},
    }
    offsets = {"delta_r": 0.0, "delta_std": 0.0}
    texts = {
        records.AGES: records.csv_text(dict(ages.items()) | shared, records.AGE_COLUMNS),
        records.DATES: records.csv_text(
            offsets | dict(dates.items()) | shared, records.DATE_COLUMNS
        ),
        records.FIGURE: figure.draw(core.name, posterior, outline, dates, core.calendar),
    }
    return record, texts
