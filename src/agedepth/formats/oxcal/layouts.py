"""Where a sequence's events lie, and the model and section that its kind stands for."""

from itertools import accumulate, pairwise
from math import log10
from typing import Any, Literal, NamedTuple

from agedepth.errors import InputError
from agedepth.formats.oxcal.records import Normal, Sequence, Uniform
from agedepth.formats.oxcal.remarks import Remarks
from agedepth.models.oxcal.deposition import Deposition
from agedepth.models.oxcal.psequence import PSequence
from agedepth.models.oxcal.sequences import DSequence, USequence, VSequence

_NOTABLE_RISE = 0.1  # in log10 k


class Layout(NamedTuple):
    """A model with the settings that the sequence gives it, and a position for each event."""

    model: type[Deposition]
    settings: dict[str, Any]
    positions: list[float]
    axis: Literal["depth", "height"] = "height"
    boundaries: tuple[float, ...] = ()
    hiatuses: tuple[float, ...] = ()


def lay_out(sequence: Sequence, span_prior: bool, remarks: Remarks) -> Layout:
    """The layout of any kind of sequence. `span_prior` is the option UniformSpanPrior."""
    if sequence.kind in ("P_Sequence", "U_Sequence"):
        return _by_depth(sequence, span_prior, remarks)
    if sequence.kind == "Sequence":
        return _by_order(sequence, span_prior, remarks)
    return _by_gaps(sequence, remarks)


def _by_depth(sequence: Sequence, span_prior: bool, remarks: Remarks) -> Layout:
    events = sequence.events
    z = [event.z for event in events if event.z is not None]
    inner = [z[at] for at in range(1, len(z) - 1) if events[at].is_boundary]
    for at, event in enumerate(events[1:-1], 1):
        on_end = z[at] in (z[0], z[-1])
        if event.is_boundary and (on_end or inner.count(z[at]) > 2):
            remarks.fault(
                event.line, "Boundary at the z of an outer one, or of two others, is not supported"
            )
        elif event.likelihood and inner.count(z[at]) == 2 and is_below_hiatus(sequence, at):
            remarks.fault(
                event.line,
                "a date on the older side of two boundaries at its own z is not supported; move "
                "it a little way from them",
            )
    for end, neighbour in [(0, 1), (-1, -2)]:
        if z[end] == z[neighbour] and not events[end].z_implied:
            remarks.note(
                events[end].line,
                "this Boundary has the z of the event beside it, and so takes its age; OxCal may "
                "leave it free",
            )
    settings: dict[str, Any] = {"base": z[0], "top": z[-1], "uniform_span_prior": span_prior}
    if isinstance(sequence.log_k, Uniform):
        settings |= {"k0": sequence.k0, "log_k": _log_k(sequence, sequence.log_k, remarks)}
    elif isinstance(sequence.log_k, Normal):
        raise InputError("P_Sequence with N as its prior on k is not supported; use U")
    elif sequence.k0:
        settings["k"] = sequence.k0
    model = PSequence if sequence.kind == "P_Sequence" else USequence
    once, twice = (tuple(sorted({at for at in inner if inner.count(at) == n})) for n in (1, 2))
    return Layout(model, settings, z, sequence.axis or "depth", once, twice)


def _log_k(sequence: Sequence, prior: Uniform, remarks: Remarks) -> tuple[float, float]:
    """The limits of the prior on k. OxCal's floor on k counts undated levels as well as dates."""
    z = {event.z for event in sequence.events if event.z is not None}
    ends = sorted({e.z for e in sequence.events if e.is_boundary and e.z is not None})
    dated = {event.z for event in sequence.events if event.likelihood or event.is_boundary}

    def floor(levels: list[float]) -> float:
        most = max(sum(a < at <= b for at in levels) / (b - a) for a, b in pairwise(ends))
        return max(prior.low, log10(most / (sequence.k0 or 1)))

    low = floor(list(z))
    if low >= prior.high:
        raise InputError(
            "P_Sequence has more levels to a unit of z than its largest k has steps; raise k0, or "
            "list fewer undated levels"
        )
    if low > floor([at for at in z if at in dated]) + _NOTABLE_RISE:
        remarks.note(
            sequence.line,
            "as in OxCal, the undated levels raise the least k, which can narrow the ranges. "
            "Levels from the interpolation rate do not",
        )
    return low, prior.high


def is_below_hiatus(sequence: Sequence, index: int) -> bool:
    """Whether an event comes before a boundary at its own z, which matters where there are two."""
    z = sequence.events[index].z
    return any(event.is_boundary and event.z == z for event in sequence.events[index + 1 :])


def _by_order(sequence: Sequence, span_prior: bool, remarks: Remarks) -> Layout:
    """Uniform events in order are a P_Sequence with one step from each event to the next."""
    events = sequence.events
    numbers = [float(number) for number in range(1, len(events) + 1)]
    breaks = [at for at, event in zip(numbers, events, strict=True) if event.is_boundary]
    if not breaks and events[0].likelihood and events[-1].likelihood:
        # With no boundaries every interval is flat, as it is between boundaries with no span prior.
        breaks, span_prior = numbers, False
    elif not (events[0].is_boundary and events[-1].is_boundary):
        raise InputError(
            "Sequence must begin and end with a Boundary, or else have none and a date at each end"
        )
    remarks.note(sequence.line, "Sequence uses no z, so its `depth` is the number of each event")
    settings = {"k": 1, "base": 1, "top": numbers[-1], "uniform_span_prior": span_prior}
    return Layout(PSequence, settings, numbers, boundaries=tuple(breaks[1:-1]))


def _by_gaps(sequence: Sequence, remarks: Remarks) -> Layout:
    events = sequence.events
    gaps = [event.gap or Normal(0.0, 0.0) for event in events[:-1]]
    years = list(accumulate((gap.mean for gap in gaps), initial=0.0))
    remarks.note(
        sequence.line,
        f"{sequence.kind} uses no z, so its `depth` is the sum of the gaps since its first event",
    )
    if sequence.kind == "D_Sequence":
        return Layout(DSequence, {"rate": 1}, years)
    for event, gap in zip(events, [*gaps, None], strict=True):
        if event.is_boundary or not event.likelihood or (gap and not gap.mean):
            remarks.fault(
                event.line,
                "V_Sequence is supported only as dates with a Gap above 0 between each two, and "
                "no Boundary or undated event",
            )
    return Layout(VSequence, {"rate": 1, "errors": [gap.sd for gap in reversed(gaps)]}, years)
