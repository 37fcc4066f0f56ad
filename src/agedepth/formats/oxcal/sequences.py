"""The arguments of a sequence, and the checks on the order of its events."""

from dataclasses import replace
from itertools import pairwise
from typing import Literal, get_args

from agedepth.errors import InputError
from agedepth.formats.oxcal.records import Event, Normal, Sequence, SequenceKind, Uniform
from agedepth.formats.oxcal.remarks import Remarks
from agedepth.formats.oxcal.syntax import Call
from agedepth.formats.oxcal.values import evaluate, normal, numbers

KINDS: dict[str, SequenceKind] = {kind.lower(): kind for kind in get_args(SequenceKind)}

_P_FORM = 'P_Sequence("name", k0, interpolation, U(-2,2)), of which the last two are optional'


def heading(call: Call, remarks: Remarks) -> Sequence:
    """A sequence with its arguments, and no events yet."""
    sequence = Sequence(KINDS[call.key], call.label, call.line, ())
    if call.label.startswith("="):
        raise InputError("cross-references to a sequence are not supported")
    operands, k0, log_k = call.operands, None, None
    if sequence.kind == "P_Sequence":
        k0, *rate = numbers(operands[:2], remarks, _P_FORM, 1, 2)
        prior = evaluate(operands[2], remarks) if operands[2:] else None
        if operands[3:] or not isinstance(prior, Normal | Uniform | None):
            raise InputError(f"expected the form {_P_FORM}")
        log_k = prior
        if k0 <= 0:
            raise InputError(f"k0 must be above 0, not {k0:g}")
    else:
        most = int(sequence.kind == "U_Sequence")
        rate = numbers(operands, remarks, f'{sequence.kind}("name")', 0, most)
    if sum(rate) < 0:
        raise InputError("the interpolation rate cannot be negative")
    return replace(sequence, k0=k0, log_k=log_k, interpolation=float(sum(rate)))


def with_gap(events: list[Event], call: Call, kind: str, remarks: Remarks) -> Event:
    """The last of `events`, with a `Gap` added to any that it has."""
    if kind not in ("d_sequence", "v_sequence"):
        raise InputError("Gap is supported only in D_Sequence and V_Sequence")
    form, most = ("Gap(years)", 1) if kind == "d_sequence" else ("Gap(years, error)", 2)
    years, error, *_ = *numbers(call.operands, remarks, form, 1, most), 0.0
    if years < 0 or not events:
        raise InputError("a Gap follows an event, and is 0 years or more")
    gap, before = normal(years, error), events[-1].gap or Normal(0.0, 0.0)
    total = Normal(before.mean + gap.mean, (before.sd**2 + gap.sd**2) ** 0.5)
    return replace(events[-1], gap=total)


def completed(sequence: Sequence, events: list[Event], remarks: Remarks) -> Sequence:
    """The sequence with its events, checked against what its kind needs."""
    if not any(event.likelihood for event in events):
        raise InputError(f"{sequence.kind} has no dates")
    if events[-1].gap:
        # A gap at the end leads to the date of the whole sequence, such as a tree's felling.
        events = [*events, Event(sequence.name, sequence.line)]
    if sequence.kind == "D_Sequence":
        for event in events[:-1]:
            if not event.gap:
                remarks.fault(event.line, "in a D_Sequence a Gap must lead to the next event")
    if sequence.kind in ("P_Sequence", "U_Sequence"):
        events = _placed(sequence.kind, events, remarks)
    return replace(sequence, events=tuple(events), axis=_axis(events))


def _axis(events: list[Event]) -> Literal["depth", "height"] | None:
    levels = [event.z for event in events if event.z is not None]
    if len(levels) < len(events) or levels[0] == levels[-1]:
        return None
    if levels == sorted(levels):
        return "height"
    return "depth" if levels == sorted(levels, reverse=True) else None


def _placed(kind: str, events: list[Event], remarks: Remarks) -> list[Event]:
    """The events in the order of z, with a z for each outer boundary."""
    if len(events) < 2 or not (events[0].is_boundary and events[-1].is_boundary):
        raise InputError(f"{kind} must begin and end with a Boundary")
    first, *inner, last = events
    if unplaced := [event for event in inner if event.z is None]:
        for event in unplaced:
            remarks.fault(event.line, f"an event within a {kind} needs a depth, as in {{ z=12; }}")
        return events
    z = {id(event): event.z for event in events if event.z is not None}
    fixed = [e for e in events if id(e) in z and (e.likelihood or e.is_boundary)]
    if len(set(z.values())) < 2:
        raise InputError(f"{kind} needs at least two different depths")
    ends = [z[id(event)] for event in fixed]
    ends = ends if len(set(ends)) > 1 else list(z.values())
    sign = 1 if ends[-1] > ends[0] else -1
    for before, event in pairwise(fixed):
        if sign * (z[id(event)] - z[id(before)]) < 0:
            remarks.fault(event.line, "z turns back here; list the events in order, oldest first")
    # OxCal puts an undated level where its z belongs, wherever the script lists it.
    inner.sort(key=lambda event: sign * z[id(event)])
    for boundary, side in [(first, -sign), (last, sign)]:
        for event in inner if boundary.z is not None else ():
            if side * (z[id(event)] - z[id(boundary)]) > 0 and not event.likelihood:
                remarks.fault(event.line, "this z lies beyond the sequence's outer boundaries")
    ordered = [first, *inner, last]
    for end, neighbour in [(0, 1), (-1, -2)]:
        if ordered[end].z is None:
            ordered[end] = replace(ordered[end], z=ordered[neighbour].z, z_implied=True)
    return ordered
