"""What a fit learned of its joint evidence: the shared unknowns, and how well each part fits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from agedepth.evidence.likelihood import DateLikelihood
from agedepth.models.joint.likelihood import SUPPLY, SUPPORTED, AgesAt, Joint, Values
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.result import Draws, Parameter
from agedepth.posterior.tables import DOUBTFUL_RESIDUAL
from agedepth.posterior.verdict import name_some
from agedepth.units import Floats

_DRAWS = 1000
_DRAWS_FOR_RADIUM = 100
_RANGE = {"median": 0.5, "lo95": 0.025, "hi95": 0.975}


def pooled(ensemble: Ensemble, some: slice = slice(None)) -> AgesAt:
    """The ages of some of the curves of all chains."""
    count = ensemble.age[..., 0].size
    parts = (ensemble.age, ensemble.jump_depth, ensemble.jump_duration)
    curves = Ensemble(ensemble.depth, *(part.reshape(1, count, -1)[:, some] for part in parts))
    return lambda depths: curves.ages(depths if depths.ndim == 1 else depths[None])[0]


@dataclass(frozen=True, eq=False)
class JointFindings:
    """Curves and the unknowns that go with them, with the chains pooled."""

    joint: Joint
    ensemble: Ensemble
    values: Values

    @property
    def some(self) -> slice:
        """The draws that tables are made from."""
        return slice(None, None, max(1, self.ensemble.age[..., 0].size // _DRAWS))

    @cached_property
    def dated(self) -> tuple[DateLikelihood, Floats]:
        """What `Joint.dated` gives for those draws."""
        return self.joint.dated(*self._thinned)

    def added_to(self, draws: Draws, rng: np.random.Generator) -> Draws:
        """A model's result, with the parameters, tables and notes of the joint evidence."""
        if not self.joint.is_linked:
            return draws
        shape = self.ensemble.age.shape[:2]
        prior = self.joint.draw_prior(shape[0] * shape[1], rng)
        parameters = {
            name: Parameter(
                label, unit, self.values[name].reshape(shape), prior[name].reshape(shape)
            )
            for name, label, unit in self.joint.unknowns
        }
        return replace(
            draws,
            parameters={**draws.parameters, **parameters},
            notes=(*draws.notes, *self._unknown_notes(), *self._misfits(), *self._lead_notes()),
            date_columns={**draws.date_columns, **self._date_columns()},
            tables={**draws.tables, **self._tables},
        )

    @cached_property
    def _thinned(self) -> tuple[AgesAt, Values]:
        values = {name: draws[self.some] for name, draws in self.values.items()}
        return pooled(self.ensemble, self.some), values

    def _date_columns(self) -> dict[str, Floats]:
        likelihood, ages = self.dated
        shared, dates = self.joint.shared, likelihood.dates
        columns = {"residual": likelihood.typical_residuals(ages)}
        if (grouped := dates.has("reservoir_group")).any():
            own = [i for i, u in enumerate(shared.unknowns) if u.name.startswith("reservoir")]
            values = [self._thinned[1][shared.unknowns[index].name] for index in own]
            offsets = np.where(grouped[:, None], shared.weights[:, own] @ values, np.nan)
            columns |= _ranges("reservoir", offsets)
        return columns

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        tables = {}
        if self.joint.lead is not None:
            tables["lead210"] = self._lead_table()
        if counts := self.joint.problem.counts:
            durations = self.joint.durations(self._thinned[0])
            residual = (counts.duration - durations.mean(axis=1)) / counts.error
            modelled = _ranges("modelled", durations)
            tables["counts"] = pd.DataFrame(
                counts.to_stored()[0] | modelled | {"residual": residual}
            )
        return tables

    def _lead_table(self) -> pd.DataFrame:
        lead, values = self.joint.lead, self._thinned[1]
        assert lead is not None
        unsupported = self.joint.unsupported(*self._thinned)
        if lead.lead.varying:
            some = unsupported[:, :: max(1, unsupported.shape[1] // _DRAWS_FOR_RADIUM)]
            unsupported, supported = some, lead.mean_supported(some)
        else:
            supported = np.tile(values[SUPPORTED.name], (len(lead.lead), 1))
            unsupported = np.pad(unsupported, [(0, len(lead.lead) - lead.lead.dated), (0, 0)])
        table = lead.lead.table[["id", "top", "base", "activity", "error"]]
        total = unsupported + supported
        return table.assign(
            **_ranges("modelled", total),
            supported=supported.mean(axis=1),
            residual=(table["activity"] - total.mean(axis=1)) / table["error"],
        )

    def _unknown_notes(self) -> Iterator[str]:
        for name, label, unit in self.joint.unknowns:
            whole = name.startswith("reservoir") and ", at " not in label
            if whole or name in (SUPPLY.name, SUPPORTED.name):
                middle, low, high = (
                    f"{float(f'{value:.3g}'):g}"
                    for value in np.quantile(self.values[name], list(_RANGE.values()))
                )
                yield f"{label}: {middle} {unit} (95% range {low} to {high})."

    def _misfits(self) -> Iterator[str]:
        words = {"lead210": "lead-210 slices", "counts": "counted intervals"}
        for name, table in self._tables.items():
            poor = table[table["residual"].abs() > DOUBTFUL_RESIDUAL]
            places = [f"{top:g} to {base:g}" for top, base in poor[["top", "base"]].to_numpy()]
            if places:
                yield f"{len(poor)} of {len(table)} {words[name]} fit poorly: {name_some(places)}."

    def _lead_notes(self) -> Iterator[str]:
        if (lead := self.joint.lead) is None:
            return
        table = self._tables["lead210"][: lead.lead.dated]
        clear = (table["modelled_median"] - table["supported"] > 2 * table["error"]).to_numpy()
        if not clear.any():
            yield "No slice has clearly unsupported lead-210, so it says little of the ages."
        elif not clear[-1]:
            depth = self.joint.problem.describe(table["base"][clear].iloc[-1])
            yield (
                f"Below {depth} the lead-210 is at its supported level. Ages there rest on the "
                "other dates and on the model's prior."
            )
        if clear.any() and not lead.lead.measures_supported:
            yield (
                "Nothing measures the supported lead-210, so the older ages lean on the model's "
                "prior. Radium, background slices or a dated marker would make them firmer."
            )


def _ranges(name: str, draws: Floats) -> dict[str, Floats]:
    return {f"{name}_{end}": np.quantile(draws, level, axis=1) for end, level in _RANGE.items()}
