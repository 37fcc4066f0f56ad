"""Sampler for a curve whose slopes are autoregressive with gamma innovations (Bacon's prior).

A cell that is linked to the one below has slope w * (that slope) + (1 - w) * innovation. Any other
cell's slope is its innovation: the base of a zone, or a hiatus, which is a cell of unit thickness.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agedepth.inference.compiling import helper, kernel
from agedepth.inference.links import Links, propose_linked, record, refresh, settle, weigh
from agedepth.inference.moves import (
    Moves,
    Places,
    age_at,
    aim,
    draw_step,
    next_step,
    propose,
    room,
)
from agedepth.inference.schedule import Sweeps
from agedepth.inference.tables import Tables, look_up
from agedepth.units import Floats, Ints


class Prior(NamedTuple):
    """Arrays have one entry a cell. The memory R is Beta(a, b), and w = R ** memory_power."""

    thickness: Floats
    linked: NDArray[np.bool_]
    shape: Floats
    rate: Floats
    largest: Floats
    memory_a: float
    memory_b: float
    memory_power: float
    youngest: float

    @property
    def typical_weight(self) -> float:
        """w at the prior's mean memory."""
        return (self.memory_a / (self.memory_a + self.memory_b)) ** self.memory_power


class Target(NamedTuple):
    """The posterior, and the plan for exploring it."""

    prior: Prior
    tables: Tables
    dated: Places
    first_date: Ints  # of each cell, and then the number of dates
    moves: Moves
    held: NDArray[np.bool_]  # (update, node): the ages that each update of the memory keeps
    age_scale: float
    centre: Floats
    links: Links | None = None


class State(NamedTuple):
    """One chain. `steps` has an entry for each move, update of the memory and linked move."""

    ages: Floats
    logit_memory: Floats
    steps: Floats


class _Values(NamedTuple):
    """What follows from the ages, kept so that a move pays only for what it changes."""

    ages: Floats
    innovations: Floats
    log_likelihood: Floats


@kernel
def advance(
    target: Target,
    probes: Places,
    state: State,
    rng: np.random.Generator,
    sweeps: Sweeps,
    out: Floats,
) -> None:
    """Carry out the sweeps. A row of `out` gets the probes' ages, any unknowns, and R."""
    nodes, dates = len(state.ages), len(target.dated.cell)
    now = _Values(state.ages, np.empty(nodes - 1), np.empty(dates))
    new = _Values(np.empty(nodes), np.empty(nodes - 1), np.empty(dates))
    inverse_thickness = 1 / target.prior.thickness
    for node in range(nodes):
        new.ages[node] = now.ages[node]
    weight = _memory(state.logit_memory[0]) ** target.prior.memory_power
    _innovate(target.prior.linked, inverse_thickness, weight, new, 0, nodes - 1)
    _evaluate_dates(target.tables, target.dated, new, new, 0, dates)
    _copy(new, now, 0, nodes, 0, nodes - 1, 0, dates)
    prior, moves, steps, links = target.prior, target.moves, state.steps, target.links
    refresh(links, now.ages, 0)
    unlinked = len(moves.nodes) + len(target.held)
    for sweep in range(len(sweeps.row)):
        gain = sweeps.gain[sweep]
        for turn in range(sweeps.length[sweep]):
            move = np.uint64(sweeps.order[turn])
            size, leap = draw_step(steps[move], rng.random())
            logit, new_weight = state.logit_memory[0], weight
            if move < len(moves.nodes):
                above, below = moves.nodes[move, 0], moves.nodes[move, 3]
                shift = size * (room(moves, move, now.ages) or target.age_scale)
                log_ratio = 0.0
                if leap and moves.aims[move, 1] > 0 and rng.random() < 0.5:
                    shift, log_ratio = aim(moves, move, now.ages, rng.random())
                log_ratio += propose(moves, move, shift, now.ages, new.ages)
            elif move >= unlinked:
                log_ratio, top, base = propose_linked(
                    links, np.int64(move) - unlinked, size, now.ages, new.ages
                )
                above, below = top - (top == 0), base + (base == nodes - 1)
            else:
                above, below = -1, nodes
                logit += 4 * size
                memory, new_memory = _memory(state.logit_memory[0]), _memory(logit)
                new_weight = new_memory**prior.memory_power
                held = target.held[np.int64(move) - len(moves.nodes)]
                log_ratio = _reweigh(prior, held, weight, new_weight, now, new)
                log_ratio += prior.memory_a * np.log(new_memory / memory)
                log_ratio += prior.memory_b * np.log((1 - new_memory) / (1 - memory))

            top, base = max(above - 1, 0), min(below, nodes - 1)
            first_date, end_date = target.first_date[max(above, 0)], target.first_date[base]
            accepted = False
            if log_ratio > -np.inf and new.ages[0] >= prior.youngest:
                _innovate(prior.linked, inverse_thickness, new_weight, new, top, base)
                log_ratio += _log_prior_ratio(prior, now, new, top, base)
                if log_ratio > -np.inf:
                    fit = _evaluate_dates(
                        target.tables, target.dated, now, new, first_date, end_date
                    )
                    fit += weigh(links, new.ages, 0, max(above, 0), base)
                    accepted = log_ratio + fit > -rng.standard_exponential()
            settle(links, accepted, max(above, 0), base)
            if accepted:
                _copy(new, now, above + 1, below, top, base, first_date, end_date)
                state.logit_memory[0], weight = logit, new_weight
            else:
                for node in range(np.uint64(above + 1), np.uint64(below)):
                    new.ages[node] = now.ages[node]
            if not leap:
                steps[move] = next_step(steps[move], accepted, gain)
        if sweeps.row[sweep] >= 0:
            for probe in range(len(probes.cell)):
                out[sweeps.row[sweep], probe] = age_at(probes, probe, now.ages)
            record(links, out, sweeps.row[sweep], out.shape[1] - 1)
            out[sweeps.row[sweep], -1] = _memory(state.logit_memory[0])


@helper
def _reweigh(
    prior: Prior,
    held: NDArray[np.bool_],
    weight: float,
    new_weight: float,
    now: _Values,
    new: _Values,
) -> float:
    """Write the ages under a new weight, from the base up. Return the log Jacobian.

    Given every age the memory is almost fixed, and given the innovations a precise date fixes it.
    So only the ages that dates pin are held, with the proportions of the innovations between them.
    Between two held nodes the duration is a part inherited from the slope below plus a part that
    is linear in the innovations, which are all scaled by the one factor that restores it.
    """
    log_jacobian = slope_below = new_slope_below = 0.0
    base = len(prior.thickness)
    while base > 0:
        inherited, new_inherited, own = slope_below, new_slope_below, 0.0
        inherited_time = new_inherited_time = own_time = 0.0
        top = base
        while top == base or not held[top]:
            top -= 1
            share = new_weight * prior.linked[top]
            inherited *= weight * prior.linked[top]
            new_inherited *= share
            own = share * own + (1 - share) * now.innovations[top]
            inherited_time += prior.thickness[top] * inherited
            new_inherited_time += prior.thickness[top] * new_inherited
            own_time += prior.thickness[top] * own
        duration = now.ages[base] - now.ages[top]
        factor = (duration - new_inherited_time) / own_time
        if not factor > 0:
            return -np.inf
        log_jacobian += (base - top - 1) * np.log(factor)
        log_jacobian += np.log((duration - inherited_time) / own_time)
        for cell in range(base - 1, top - 1, -1):
            share = new_weight * prior.linked[cell]
            new_slope_below = share * new_slope_below + (1 - share) * factor * now.innovations[cell]
            if cell > top:
                new.ages[cell] = new.ages[cell + 1] - prior.thickness[cell] * new_slope_below
        slope_below = (now.ages[top + 1] - now.ages[top]) / prior.thickness[top]
        base = top
    return log_jacobian


@helper
def _memory(logit: float) -> float:
    return 1 / (1 + np.exp(-logit))


@helper
def _innovate(
    linked: NDArray[np.bool_],
    inverse_thickness: Floats,
    weight: float,
    new: _Values,
    begin: int,
    end: int,
) -> None:
    ages, boost = new.ages, weight / (1 - weight)
    below = 0.0
    if end < len(linked):
        below = (ages[end + 1] - ages[end]) * inverse_thickness[end]
    for back in range(end - begin):
        cell = np.uint64(end - 1 - back)
        slope = (ages[cell + np.uint64(1)] - ages[cell]) * inverse_thickness[cell]
        new.innovations[cell] = slope + boost * linked[cell] * (slope - below)
        below = slope


@helper
def _log_prior_ratio(prior: Prior, now: _Values, new: _Values, begin: int, end: int) -> float:
    # Cells of one shape share one logarithm and one division, which are the slow steps.
    total, new_product, product, shape = 0.0, 1.0, 1.0, prior.shape[begin]
    for cell in range(np.uint64(begin), np.uint64(end)):
        innovation = new.innovations[cell]
        if not 0 < innovation < prior.largest[cell]:
            return -np.inf
        if prior.shape[cell] != shape or not 1e-100 < product < 1e100:
            total += (shape - 1) * np.log(new_product / product)
            new_product, product, shape = 1.0, 1.0, prior.shape[cell]
        new_product *= innovation
        product *= now.innovations[cell]
        total -= prior.rate[cell] * (innovation - now.innovations[cell])
    return total + (shape - 1) * np.log(new_product / product)


@helper
def _evaluate_dates(
    tables: Tables, dated: Places, now: _Values, new: _Values, begin: int, end: int
) -> float:
    change = 0.0
    for date in range(np.uint64(begin), np.uint64(end)):
        new.log_likelihood[date] = look_up(tables, date, age_at(dated, date, new.ages))
        change += new.log_likelihood[date] - now.log_likelihood[date]
    return change


@helper
def _copy(
    source: _Values,
    goal: _Values,
    first_node: int,
    end_node: int,
    first_cell: int,
    end_cell: int,
    first_date: int,
    end_date: int,
) -> None:
    for node in range(np.uint64(first_node), np.uint64(end_node)):
        goal.ages[node] = source.ages[node]
    for cell in range(np.uint64(first_cell), np.uint64(end_cell)):
        goal.innovations[cell] = source.innovations[cell]
    for date in range(np.uint64(first_date), np.uint64(end_date)):
        goal.log_likelihood[date] = source.log_likelihood[date]
