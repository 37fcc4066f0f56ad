"""The tables that a script's results have besides the usual ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from agedepth.api.chronology import Chronology
from agedepth.evidence.dates import Dates
from agedepth.evidence.unmodelled import Unmodelled
from agedepth.formats.oxcal.layouts import is_below_hiatus
from agedepth.formats.oxcal.plans import Plan
from agedepth.formats.oxcal.records import Query, Script
from agedepth.formats.oxcal.remarks import Remarks
from agedepth.posterior.queries import ages_at
from agedepth.posterior.tables import QUANTILES, statistics
from agedepth.units import Calendar, in_calendar

Duration = tuple[Query, int, int]
"""A query, and the indices of its later and its earlier event."""


def answerable(script: Script, remarks: Remarks) -> list[list[Duration]]:
    """For each sequence, the queries that ask for the time between two of its events."""
    found: list[list[Duration]] = [[] for _ in script.sequences]
    places: dict[str, list[tuple[int, int]]] = {}
    for number, sequence in enumerate(script.sequences):
        for index, event in enumerate(sequence.events):
            places.setdefault(event.name, []).append((number, index))
    for query in script.queries:
        ends: list[tuple[int, int]] = []
        if query.kind == "Difference" and all(len(places.get(n, ())) == 1 for n in query.operands):
            ends = [places[name][0] for name in query.operands]
        elif query.sequence is not None:
            events = script.sequences[query.sequence].events
            inner = [index for index, event in enumerate(events) if not event.is_boundary]
            if query.kind == "Interval" and 0 < query.after < len(events):
                ends = [(query.sequence, query.after), (query.sequence, query.after - 1)]
            elif query.kind == "Span" and inner:
                ends = [(query.sequence, inner[-1]), (query.sequence, inner[0])]
        if ends and ends[0][0] == ends[1][0]:
            found[ends[0][0]].append((query, ends[0][1], ends[1][1]))
        else:
            remarks.note(
                query.line, f"this {query.kind} is not answered; it leaves the model as it is"
            )
    return found


def with_tables(
    chronology: Chronology, plan: Plan, durations: list[Duration], calendar: Calendar
) -> Chronology:
    """The chronology with the tables "events", from the top down, and "durations"."""
    posterior, events = chronology.posterior, plan.sequence.events
    positions = np.array(plan.positions)
    ages = ages_at(posterior, positions)
    if plan.section.hiatuses:
        older = [is_below_hiatus(plan.sequence, index) for index in range(len(events))]
        ages = np.where(older, ages_at(posterior, positions, None, True), ages)
    kinds = ["boundary" if e.is_boundary else "date" if e.likelihood else "level" for e in events]
    names = pd.DataFrame({"id": [e.name for e in events], "kind": kinds, "depth": positions})
    table = names.assign(line=[e.line for e in events])
    table = table.join(statistics(in_calendar(ages, calendar, "yr")))
    tables = {"events": table[::-1].reset_index(drop=True)}
    if durations:
        queries, later, earlier = map(list, zip(*durations, strict=True))
        asked = pd.DataFrame(
            [(q.name, q.kind, q.line) for q in queries], columns=["id", "kind", "line"]
        )
        tables["durations"] = asked.join(statistics(ages[..., earlier] - ages[..., later]))
    return Chronology(replace(posterior, draws=replace(posterior.draws, tables=tables)))


def unmodelled_table(dates: Dates, coring_year: float, calendar: Calendar) -> pd.DataFrame:
    """Dates that are in no model, with the columns that such dates have."""
    unmodelled, ages = Unmodelled(dates, coring_year), {}
    for name in ("median", "lo95", "hi95"):
        level = 1 - QUANTILES[name] if calendar == "ce" else QUANTILES[name]
        ages[f"unmodelled_{name}"] = in_calendar(unmodelled.quantile(level), calendar, "yr")
    table = dates.table
    given = [name for name in ("delta_r", "delta_std", "analyses") if table[name].any()]
    return (
        table[["id", "depth"]].assign(**ages).join(table[["age", "error", "curve", *given, "line"]])
    )


def stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """One table, with the names of these as its first column, `sequence`."""
    if not tables:
        return pd.DataFrame(columns=["sequence", "depth"])
    return pd.concat(tables, names=["sequence"]).reset_index(level=0).reset_index(drop=True)
