"""`Validation`, the result of `validate`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import pandas as pd
import tomli_w

import agedepth
from agedepth.api.arguments import check_choice
from agedepth.api.chronology import Chronology
from agedepth.errors import InputError
from agedepth.formats.output import PathLike, new_folder, refuse_existing, write_csv
from agedepth.formats.tables.faults import listing
from agedepth.validation import summaries
from agedepth.validation.summaries import CASE, SCORES
from agedepth.validation.trials import Outcome, Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FigureName = Literal["scores", "ages", "rates"]

_TABLES = ("overall", "summary", "runs", "parameters", "profiles", "dates")
_SETTINGS_FILE = "settings.toml"
_LONGEST_STEM = 60


def result_files(folder: PathLike) -> list[Path]:
    """The files that every saved validation has."""
    return [Path(folder, name) for name in (*(f"{t}.csv" for t in _TABLES), _SETTINGS_FILE)]


class Validation:
    """The scores of every fit of a study.

    Attributes:
        runs: A row a fit: its case, model, `status` ("ok", "unconverged" or "failed"), scores and
            `message`. Errors are in the truth's unit of age, and for rates in that per depth.
            If any fit tested a record for cycles, `detected` is 1 or 0 for each that did.
        parameters: A row for each parameter or single result of each fit. `value` is the median.
        profiles: For the first replicate, the true and modelled `age` and `rate` by depth.
        settings: All that went in, with the seed.
    """

    def __init__(
        self, trials: Sequence[Trial], outcomes: Sequence[Outcome], settings: Mapping[str, Any]
    ) -> None:
        self._trials = trials
        self.settings = {"version": agedepth.__version__, **settings}
        tested = ["detected"] * any("detected" in outcome.row for outcome in outcomes)
        self.runs = pd.DataFrame(
            [outcome.row for outcome in outcomes],
            columns=[*CASE, "model", "status", *SCORES, *tested, "seed", "cpu_seconds", "message"],
        )
        self.parameters = pd.DataFrame(
            [row for outcome in outcomes for row in outcome.parameters],
            columns=[*CASE, "model", "name", "value", "lo95", "hi95"],
        )
        profiles = [outcome.profile for outcome in outcomes if outcome.profile is not None]
        empty = pd.DataFrame(columns=[*CASE, "model", "quantity"])
        self.profiles = pd.concat(profiles or [empty], ignore_index=True)

    def __repr__(self) -> str:
        return "\n".join([self.table, *self.troubles])

    @property
    def table(self) -> str:
        """`overall()` as text."""
        return summaries.as_text(self.overall())

    @property
    def seed(self) -> int:
        """The seed that repeats this study."""
        return int(self.settings["seed"])

    @property
    def troubles(self) -> list[str]:
        """A sentence for each model that failed or did not converge on some cases."""
        return summaries.troubles(self.runs)

    def summary(self) -> pd.DataFrame:
        """A row for each truth, dating and model: counts, mean scores and their standard errors."""
        return summaries.by_setting(self.runs)

    def overall(self, baseline: str | None = None) -> pd.DataFrame:
        """A row a model: counts, errors as ratios to the baseline's, and mean coverages."""
        return summaries.by_model(self.runs, baseline)

    def dates(self) -> pd.DataFrame:
        """The dates of every case, as one long table that `read_dates` takes with `core`."""
        cases = dict.fromkeys(trial.case for trial in self._trials)
        tables = []
        for case in cases:
            truth, dates = case.draw()
            units = {"depth": truth.depth_unit, "age": truth.age_unit, "error": truth.age_unit}
            table = dates.table[["id", *units, "curve", "true_age", "true_shift"]]
            units_row = {name: f"{name} ({unit})" for name, unit in units.items() if unit}
            tables.append(table.rename(columns=units_row).assign(core=case.core))
        return pd.concat(tables, ignore_index=True)

    def records(self) -> pd.DataFrame:
        """The cyclic record of every case that has one, as a long table for `read_cycles`."""
        tables = []
        for case in dict.fromkeys(trial.case for trial in self._trials):
            truth, _ = case.draw()
            if cycles := truth.cycles:
                depth = f"depth ({cycles.depth_unit})" if cycles.depth_unit else "depth"
                table = {depth: cycles.positions, "value": cycles.values, "core": case.core}
                tables.append(pd.DataFrame(table))
        return pd.concat(tables or [pd.DataFrame()], ignore_index=True)

    def refit(self, run: int) -> Chronology:
        """Repeat the fit in one row of `runs`, to look at it closely."""
        if run not in range(len(self._trials)):
            raise InputError(f"The runs are numbered 0 to {len(self._trials) - 1}, not {run!r}.")
        trial = self._trials[run]
        return trial.fit(*trial.case.draw())

    def figure(
        self, name: FigureName = "scores", truth: str | None = None, design: str | None = None
    ) -> Figure:
        """A figure of one truth.

        Args:
            name: "scores" against the number of dates, or the first replicate's "ages" or "rates".
            truth: Its name in `runs`. By default, the first.
            design: Likewise, if the datings differ in more than the number of dates.
        """
        from agedepth.validation import figures

        check_choice("name", name, FigureName)
        shown = {}
        for column, choice in {"truth": truth, "design": design}.items():
            known = self.runs[column].unique().tolist()
            if choice is not None and choice not in known:
                raise InputError(f"There is no {column} {choice!r}: {listing(map(repr, known))}.")
            shown[column] = known[0] if choice is None else choice
        runs, profiles = (
            table[(table[list(shown)] == pd.Series(shown)).all(axis=1)]
            for table in (self.runs, self.profiles)
        )
        firsts = runs[runs["replicate"] == 1]
        cases = {self._trials[row].case for row in firsts.index}
        dates = {case.dating.count: case.draw()[1] for case in cases}
        if name == "scores":
            return figures.plot_scores(runs, next(iter(dates.values())))
        return figures.plot_profiles(name.removesuffix("s"), firsts, profiles, dates)

    def save(self, folder: PathLike, overwrite: bool = False) -> None:
        """Write the tables as CSV, the settings, and three figures of each truth and design."""
        from agedepth.plots.style import save_figure

        refuse_existing(result_files(folder), overwrite)
        with new_folder(folder, overwrite) as scratch:
            for name in _TABLES:
                table = getattr(self, name)
                write_csv(table() if callable(table) else table, scratch / f"{name}.csv")
            if len(records := self.records()):
                write_csv(records, scratch / "records.csv")
            (scratch / _SETTINGS_FILE).write_text(tomli_w.dumps(self.settings), "utf-8")
            pairs = self.runs[["truth", "design"]].drop_duplicates().to_numpy()
            for number, (truth, design) in enumerate(pairs, start=1):
                stem = "-".join(re.findall(r"\w+", f"{number} {truth} {design}"))[:_LONGEST_STEM]
                for kind in get_args(FigureName):
                    save_figure(self.figure(kind, truth, design), scratch / f"{stem}-{kind}.png")
