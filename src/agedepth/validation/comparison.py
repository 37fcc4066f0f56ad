"""`compare`: several models on one core, judged by the dates that they did not see."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import tomli_w

from agedepth.api.arguments import check_choice
from agedepth.evidence.dates import Dates
from agedepth.formats.output import PathLike, new_folder, refuse_existing, write_csv
from agedepth.inference.chains import Progress, Sampling
from agedepth.section import Section
from agedepth.units import Calendar, Floats
from agedepth.validation import comparison_wording as wording
from agedepth.validation import contrasts
from agedepth.validation.leave_one_out import Assessment, Plan, assess, compared_positions
from agedepth.validation.refits import pooled_ages
from agedepth.validation.study import ModelLike, as_model, named_models

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_MODELS = ("auto", "bacon", "bchron", "psequence", "clam")

_TABLES = ("scores", "dates", "curves", "disagreements", "next_dates")
_FIGURE, _SETTINGS = "comparison.png", "settings.toml"
_FIGURES_OF_MERIT = ["log_score", "log_score_se", "difference", "difference_se", "width95"]


def compare(
    dates: Dates,
    models: ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike] | None = None,
    *,
    section: Section | None = None,
    seed: int | None = None,
    folds: int | None = None,
    sampling: Sampling | None = None,
    calendar: Calendar = "bp",
    jobs: int = 1,
    executor: Executor | None = None,
    progress: bool | Progress = True,
) -> Comparison:
    """Fit several models to one core, and score each by how well it predicts left-out dates.

    Args:
        dates: What `read_dates` returns.
        models: Models or their names; a dict gives them labels. The figure shows departures from
            the first. By default auto, bacon, bchron, psequence and clam.
        section: As for `fit`.
        seed: The same seed gives the same results. By default one is drawn, and recorded.
        folds: With 6, say, every sixth date is left out together, which takes six refits a model
            and gives no influences. By default the dates are left out one at a time.
        sampling: As for `fit`. A refit keeps at most 250 draws a chain.
        calendar: That of `curves` and of the figure: "bp", "ce" or "b2k".
        jobs: How many refits run at once, each in a process. It does not change the results.
        executor: Workers to use instead of those processes. `jobs` then says how many it has.
        progress: As for `fit`.

    Raises:
        InputError: The dates or settings cannot be used, or every model refuses them.
    """
    check_choice("calendar", calendar, Calendar)
    plan = Plan.of(seed, folds, sampling, jobs)
    labelled = named_models("models", DEFAULT_MODELS if models is None else models, as_model)
    assessed, refusals = assess(dates, labelled, section, plan, executor, progress)
    settings = plan.model_dump(mode="json", exclude_none=True) | {
        "calendar": calendar,
        "models": {label: model.record() for label, model in labelled.items()},
    }
    return Comparison(assessed, refusals, settings)


def result_files(folder: PathLike) -> list[Path]:
    """What `Comparison.save` writes."""
    return [Path(folder, name) for name in (*(f"{t}.csv" for t in _TABLES), _FIGURE, _SETTINGS)]


class Comparison:
    """Several models' fits to one core. Ages and depths are in the units of the dates.

    Attributes:
        chronologies: Each model's fit to all the dates, by its label.
        refusals: The message of each model that could not be fitted.
        seed: The seed that repeats the comparison.
        calendar: That of `curves` and of the figure. Differences are always in the dates' unit.
    """

    def __init__(
        self, assessed: dict[str, Assessment], refusals: dict[str, str], settings: dict[str, Any]
    ) -> None:
        self._assessed, self._settings = assessed, settings
        self.chronologies = {label: one.chronology for label, one in assessed.items()}
        self.refusals = refusals
        self.seed: int = settings["seed"]
        self.calendar: Calendar = settings["calendar"]
        self._first = next(iter(self.chronologies.values()))
        self._problem = self._first.posterior.problem

    def __repr__(self) -> str:
        return "\n".join([self.text, *self.troubles])

    @property
    def text(self) -> str:
        """The table of scores, and the findings in a few sentences."""
        return "\n".join(
            [
                wording.table(self.scores, self._problem),
                *wording.ranking(self.scores),
                *wording.unscored(self._problem),
                *wording.disagreements(self.disagreements, len(self.chronologies), self._problem),
                *wording.advice(self.dates, self.next_dates, self._problem),
            ]
        )

    @property
    def troubles(self) -> list[str]:
        """The models that refused or did not converge, and the refits that went wrong."""
        messages = self.scores.query("message != ''")[["model", "message"]].to_numpy()
        return [*map(": ".join, messages), *wording.refit_troubles(self.dates)]

    @property
    def converged(self) -> bool:
        """Whether every fit to all the dates converged."""
        return all(chronology.converged for chronology in self.chronologies.values())

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row a model, the best first.

        `log_score` sums over the `dates` that every model could predict, and higher is better.
        `difference` is from the best, and its standard error pairs the models date by date.
        `width95` is the mean width of the 95% range over the dated depths.
        """
        by_date = self._log_scores[self._scored]
        best = by_date.sum().idxmax()
        rows = []
        for label, (chronology, _, refits) in self._assessed.items():
            curve = self._curves[self._curves["model"] == label]
            own = by_date[label].to_numpy()
            figures = [*_total(own), *_total(own - by_date[best].to_numpy())]
            figures.append((curve["hi95"] - curve["lo95"]).mean())
            message = "" if chronology.converged else chronology.verdict[0]
            rows.append((label, *figures, len(own), chronology.converged, refits, message))
        blank = [np.nan] * len(_FIGURES_OF_MERIT)
        rows += [(label, *blank, 0, False, 0, message) for label, message in self.refusals.items()]
        columns = ["model", *_FIGURES_OF_MERIT, "dates", "converged", "refits", "message"]
        table = pd.DataFrame(rows, columns=columns)
        return table.sort_values("log_score", ascending=False, kind="stable", ignore_index=True)

    @cached_property
    def dates(self) -> pd.DataFrame:
        """The rows of `leave_one_out` for each model; `scored` marks those that count."""
        return _stacked(
            {label: one.table.assign(scored=self._scored) for label, one in self._assessed.items()}
        )

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each model's `summary` at the same depths, with the `narrowing` by a new date there.

        That is the expected share of the variance over all depths that a typical date removes.
        """
        return self._curves if self.calendar == "bp" else self._curves_in(self.calendar)

    @cached_property
    def _curves(self) -> pd.DataFrame:
        return self._curves_in("bp")

    def _curves_in(self, calendar: Calendar) -> pd.DataFrame:
        at, error = compared_positions(self._first), contrasts.typical_error(self._problem)
        return _stacked(
            {
                label: chronology.summary(at, calendar=calendar).assign(
                    narrowing=contrasts.narrowing(pooled_ages(chronology.posterior, at), error)
                )
                for label, chronology in self.chronologies.items()
            }
        )

    @cached_property
    def disagreements(self) -> pd.DataFrame:
        """The stretches, `top` to `base`, where a median lies outside another model's 95% range.

        The medians are furthest apart at `depth`, by `difference`, from `younger` to `older`.
        """
        return contrasts.disagreements(self._curves, contrasts.typical_error(self._problem))

    @cached_property
    def next_dates(self) -> pd.DataFrame:
        """For each model, the three best depths for one more date, and their `narrowing`."""
        return contrasts.best_depths(self._problem, self._curves)

    def plot(self) -> Figure:
        """The curves, their departures from the first, the influences, and where to date next."""
        from agedepth.validation.comparison_figure import plot_comparison

        return plot_comparison(self, self._problem, self._curves)

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write the tables as CSV, the figure and the settings: all of them or none."""
        from agedepth.plots.style import save_figure

        refuse_existing(result_files(folder), overwrite)
        section = self._problem.section.model_dump(mode="json", exclude_none=True)
        dates = {"source": self._problem.dates.source, "notes": list(self._problem.dates.notes)}
        settings = self._settings | {"section": section, "dates": dates}
        with new_folder(folder, overwrite) as scratch:
            for name in _TABLES:
                write_csv(getattr(self, name), scratch / f"{name}.csv")
            (scratch / _SETTINGS).write_text(tomli_w.dumps(settings), "utf-8")
            save_figure(self.plot(), scratch / _FIGURE)

    @cached_property
    def _log_scores(self) -> pd.DataFrame:
        return pd.DataFrame({name: one.table["log_score"] for name, one in self._assessed.items()})

    @cached_property
    def _scored(self) -> pd.Series:
        return self._log_scores.notna().all(axis=1)


def _total(values: Floats) -> tuple[float, float]:
    """A sum over dates, and its standard error."""
    error = np.sqrt(len(values) * values.var(ddof=1)) if len(values) > 1 else np.nan
    return (values.sum() if len(values) else np.nan), error


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["model"]).reset_index("model").reset_index(drop=True)
