"""From a script's records to what `fit` takes, refusing whatever the models cannot hold."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from agedepth.evidence.dates import Dates
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.formats.oxcal import carbon
from agedepth.formats.oxcal.dating import Dated, dated, outlier_models, table_of_dates
from agedepth.formats.oxcal.layouts import lay_out
from agedepth.formats.oxcal.records import Combined, OutlierModel, Radiocarbon, Script, Sequence
from agedepth.formats.oxcal.remarks import Remarks
from agedepth.models.oxcal.boundary_limits import BoundaryLimits
from agedepth.models.oxcal.deposition import Deposition
from agedepth.models.reservoirs import MOST_UNKNOWNS
from agedepth.section import Section
from agedepth.units import PRESENT_CE

_OUTER_SIGMAS, _INNER_SIGMAS = 3.0, 5.0


@dataclass(frozen=True, eq=False)
class Plan:
    """One sequence, ready to fit.

    Attributes:
        sequence: As the script has it.
        positions: That of each of its events.
        dates: Its evidence.
        model: Its model.
        section: Its inner boundaries and hiatuses.
        outliers: The script's outlier models, in the order of the model's own.
        unknowns: The offsets and mixtures that the model infers, and their parameters' names.
    """

    sequence: Sequence
    positions: list[float]
    dates: Dates
    model: Deposition
    section: Section
    outliers: list[OutlierModel]
    unknowns: dict[carbon.Unknown, str]


def plan_sequences(
    script: Script, coring_year: float, oxcal_limits: bool, remarks: Remarks
) -> list[Plan]:
    """A plan for each sequence. They are complete only if `remarks` has no faults."""
    plans, sources = [], []
    for sequence in script.sequences:
        with remarks.at(sequence.line):
            plan, own = _plan(sequence, script, coring_year, oxcal_limits, remarks)
            plans.append(plan)
            sources.append(own)
    # Counted twice, every uncertain offset is an unknown, even one that a single date uses.
    uses = Counter(part for own in sources for part in carbon.unknowns(own * 2))
    for part in (part for part, count in uses.items() if count > 1):
        remarks.fault(
            part.line,
            f"{carbon.command(part)} shared by several sequences is not supported; repeat it "
            "before each, to give each its own",
        )
    if len(shared := shared_scales(plans)) > 1:
        for model in shared:
            remarks.fault(
                model.line,
                "only one Outlier_Model with an unknown scale can be shared by several sequences",
            )
    return plans


def shared_scales(plans: list[Plan]) -> list[OutlierModel]:
    """The outlier models whose unknown scale ties several sequences together."""
    uses = Counter(
        given
        for plan in plans
        for given, model in zip(plan.outliers, plan.model.outlier_models, strict=True)
        if isinstance(model.scale, tuple)
    )
    return [model for model, count in uses.items() if count > 1]


def lone_dates(script: Script, coring_year: float, remarks: Remarks) -> Dates | None:
    """The dates outside any sequence, and those that a bare `Outlier()` took out of one."""
    for event in script.dates:
        if isinstance(event.likelihood, Combined):
            remarks.fault(event.line, "Combine outside a sequence is not supported")
        elif event.outlier:
            remarks.note(
                event.line,
                "outside a sequence only the unmodelled age is given, which Outlier leaves alone",
            )
    inside = [event for sequence in script.sequences for event in sequence.events]
    events = [
        *(event for event in script.dates if event.likelihood),
        *(replace(e, likelihood=e.rejected) for e in [*script.dates, *inside] if e.rejected),
    ]
    dates = dated([(float("nan") if e.z is None else e.z, e) for e in events], remarks)
    return table_of_dates(dates, "depth", PRESENT_CE - coring_year, remarks) if dates else None


def _plan(
    sequence: Sequence, script: Script, coring_year: float, oxcal_limits: bool, remarks: Remarks
) -> tuple[Plan, list[carbon.Source]]:
    layout = lay_out(sequence, script.options.uniform_span_prior, remarks)
    dates = dated(list(zip(layout.positions, sequence.events, strict=True)), remarks)
    table = table_of_dates(dates, layout.axis, PRESENT_CE - coring_year, remarks)
    outliers = outlier_models(dates, remarks)
    sources = [d.likelihood.source for d in dates if isinstance(d.likelihood, Radiocarbon)]
    unknowns = carbon.unknowns(sources)
    for part in list(unknowns)[MOST_UNKNOWNS:]:
        remarks.fault(
            part.line,
            f"{carbon.command(part)} is not supported here: a sequence can infer at most "
            f"{MOST_UNKNOWNS} shared offsets and uncertain percentages",
        )
    settings: dict[str, Any] = {**layout.settings, "outliers": tuple(outliers.values()) or "none"}
    if unknowns:
        settings["carbon"] = [
            carbon.carbon_source(source, _ids(dates, source), unknowns)
            for source in dict.fromkeys(sources)
        ]
    if oxcal_limits and "top" in settings:
        likelihood = DateLikelihood(table, PRESENT_CE - coring_year)
        settings["boundary_limits"] = _oxcal_limits(likelihood, dates, layout.positions)
    section = Section(
        boundaries=layout.boundaries, hiatuses=layout.hiatuses, coring_year=coring_year
    )
    model = layout.model(**settings)
    return Plan(
        sequence, layout.positions, table, model, section, list(outliers), unknowns
    ), sources


def _oxcal_limits(
    likelihood: DateLikelihood, dates: list[Dated], positions: list[float]
) -> BoundaryLimits:
    """Limits like OxCal's: each boundary lies beyond every date's range, outlier or not."""
    near_young, near_old = likelihood.window(_OUTER_SIGMAS)
    reach = near_old.max() - near_young.min()
    young, old = likelihood.window(_INNER_SIGMAS)
    limits = {
        positions[-1]: (near_young.min() - reach, old.min()),
        positions[0]: (young.max(), near_old.max() + reach),
    }
    by_id = {date.id: date for date in dates}
    for row, name in enumerate(likelihood.dates.table["id"]):
        _, position, event, _ = by_id[name]
        is_firm = likelihood.exact[row] or (event.is_boundary and not event.outlier)
        if is_firm and position in limits:
            limits[position] = (young[row], old[row])
    return BoundaryLimits(top=limits[positions[-1]], base=limits[positions[0]])


def _ids(dates: list[Dated], source: carbon.Source) -> list[str]:
    return [
        date.id
        for date in dates
        if isinstance(date.likelihood, Radiocarbon) and date.likelihood.source == source
    ]
