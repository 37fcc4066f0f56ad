"""Likelihood factors that link two ages, or ages and unknowns that several factors share.

Each factor is a table, looked up at one number that follows from the ages and the unknowns. Any
sampler that holds a curve as the ages at its nodes can use them. A sampler given None in place of
`Links` is compiled without any of this.
"""

from typing import NamedTuple

import numpy as np

from agedepth.inference.compiling import uncounted
from agedepth.inference.moves import Places, age_at, stretch
from agedepth.inference.tables import Tables, look_up
from agedepth.units import Floats, Ints

SHIFTED, CURVED, SPAN, DECAY = range(4)
"""What a factor's table is looked up at: an age plus the factor's offset; a radiocarbon age's
residual, less the offset; the time between two places; the activity left there, plus the offset.

A curved factor has four rows. The first three are by age: the misfit, the inverse of its error, and
the log-likelihood of no residual. The fourth adds the effect of the residual."""

KIND, ROW, STRIDE, WANDERS, LOADS = range(5)
"""The columns of `Factors.about`: the kind, the table's row, the rows from one regime of errors to
the next, the unknown that moves its place or else -1, and its first load."""

ADD, REFILL, SCALE, TRAIL = range(4)
"""What a move does to a knot: shifts its age; adds to the inventory below it; adds to the log of
the time since the knot above; or scales that time as it did the time from the node `pattern` to
that knot."""

TOP, BASE, CARRIED, GAUGE, GAUGE_END, HELD, LEVELLED, OPENED, RIDGE, KNOTS = range(10)
"""The columns of `Plan.about`. Those that do not apply are -1.

- TOP, BASE: the cells that a move can affect.
- CARRIED: the unknown whose date keeps its age.
- GAUGE, GAUGE_END: the nodes between which the inventory sets the move's size.
- HELD: a refilled knot that keeps its age, by a change to the inventory below all.
- LEVELLED: the knot that scales the time below the gauge. The move changes the inventory there, and
  goes as far along its direction as keeps the mean activity of the slices below.
- OPENED: the cell whose gap the move opens, closes or resizes.
- RIDGE: whether the steps and amplitude of the default model follow.
- KNOTS: its first knot.
"""


class Factors(NamedTuple):
    """The factors, from the top down. `about` has one more row, which ends the loads.

    A factor's offset is the sum of `load` times the unknowns `loaded`. One that wanders lies at
    `level` plus `scale` times its unknown, and between `upper` and `lower`.
    """

    about: Ints
    upper: Places
    lower: Places
    level: Floats
    scale: Floats
    loaded: Ints
    load: Floats
    begin: Ints  # the first factor that reaches each cell, or any below
    end: Ints  # the number of factors that begin above each node


class Plan(NamedTuple):
    """Moves of the unknowns along `direction`, with the curve bent at knots so as to suit.

    The last two serve the default model: the sd of a move whose size is not tuned, and the chance
    that a move opens its gap. Where either is not 0, a step is drawn anew.
    """

    about: Ints
    direction: Floats
    node: Ints
    action: Ints
    pattern: Floats
    leap: Floats
    opening: Floats


class Links(NamedTuple):
    """The first rows of `tables` are the unknowns' log priors, which end at `limits`.

    `now` and `new` belong to one chain. They hold the unknowns, and then each factor's
    log-likelihood. The last unknown is the supply of a decaying tracer, if there is one.
    """

    factors: Factors
    plan: Plan
    tables: Tables
    limits: Floats
    node_level: Floats
    decay: float
    surface: float
    now: Floats
    new: Floats


@uncounted
def refresh(links: Links | None, ages: Floats, regime: int) -> None:
    """Evaluate every factor at the chain's present state."""
    if links is not None:
        weigh(links, ages, regime, 0, len(ages) - 1)
        settle(links, True, 0, len(ages) - 1)


@uncounted
def weigh(links: Links | None, ages: Floats, regime: int, top: int, base: int) -> float:
    """Evaluate the factors on the cells from `top` to `base`. Return the change in their sum."""
    if links is None:
        return 0.0
    factors, tables, unknowns = links.factors, links.tables, len(links.limits)
    change, last_age, last_left = 0.0, links.surface, 1.0
    for factor in range(factors.begin[top], factors.end[base]):
        kind = factors.about[factor, KIND]
        row = factors.about[factor, ROW] + regime * factors.about[factor, STRIDE]
        age, value, rest = _upper_age(links, factor, links.new, ages), 0.0, 0.0
        for entry in range(factors.about[factor, LOADS], factors.about[factor + 1, LOADS]):
            value += factors.load[entry] * links.new[factors.loaded[entry]]
        if kind == DECAY:
            if age != last_age:  # Adjacent slices share an exponential.
                last_left = np.exp(links.decay * (links.surface - age))
            last_age = age_at(factors.lower, factor, ages)
            above, last_left = last_left, np.exp(links.decay * (links.surface - last_age))
            value += links.new[unknowns - 1] * factors.scale[factor] * (above - last_left)
        elif kind == SPAN:
            value = age_at(factors.lower, factor, ages) - age
        elif kind == SHIFTED:
            value += age
        else:
            value = (look_up(tables, row, age) - value) * look_up(tables, row + 1, age)
            rest = look_up(tables, row + 2, age)
            row += 3
        links.new[unknowns + factor] = rest + look_up(tables, row, value)
        change += links.new[unknowns + factor] - links.now[unknowns + factor]
    return change


@uncounted
def settle(links: Links | None, accepted: bool, top: int, base: int) -> None:
    """Keep or undo what `propose_linked` and `weigh` wrote."""
    if links is not None:
        source, goal = (links.new, links.now) if accepted else (links.now, links.new)
        unknowns = len(links.limits)
        for unknown in range(unknowns):
            goal[unknown] = source[unknown]
        for factor in range(links.factors.begin[top], links.factors.end[base]):
            goal[unknowns + factor] = source[unknowns + factor]


@uncounted
def record(links: Links | None, out: Floats, row: int, column: int) -> int:
    """Write the unknowns just before a column of the output. Return where they begin."""
    if links is None:
        return column
    first = column - len(links.limits)
    for unknown in range(len(links.limits)):
        out[row, first + unknown] = links.now[unknown]
    return first


@uncounted
def propose_linked(
    links: Links | None, move: int, size: float, ages: Floats, trial: Floats
) -> tuple[float, int, int]:
    """Change the unknowns, and write the ages that go with them into `trial`.

    Returns:
        The log of the Jacobian and of the priors' ratio, and the cells that are affected.
    """
    if links is None:
        return -np.inf, 0, 0
    plan, supply = links.plan, len(links.limits) - 1
    top, base, log_ratio, step = plan.about[move, TOP], plan.about[move, BASE], 0.0, size
    if plan.about[move, GAUGE] >= 0:  # An inventory is uncertain by a factor, not by a sum.
        log_ratio = size
        size = np.expm1(size) * _gauge(links, move, ages)
    beneath = size * _holding(links, move, ages)
    if plan.about[move, LEVELLED] >= 0:
        beneath, size = size, -_rise_below(links, move, step, ages)
    for unknown in range(len(links.limits)):
        change = size * plan.direction[move, unknown] + beneath * (unknown == supply)
        if change != 0:
            value = links.now[unknown] + change
            if not links.limits[unknown, 0] < value < links.limits[unknown, 1]:
                return -np.inf, top, base
            links.new[unknown] = value
            log_ratio += look_up(links.tables, unknown, value)
            log_ratio -= look_up(links.tables, unknown, links.now[unknown])
    if plan.about[move, CARRIED] >= 0:
        factor = links.factors.begin[top]
        while links.factors.about[factor, WANDERS] != plan.about[move, CARRIED]:
            factor += 1
        size = _upper_age(links, factor, links.now, ages)
        size -= _upper_age(links, factor, links.new, ages)
    return log_ratio + _bend(links, move, step, size, beneath, ages, trial), top, base


@uncounted
def _bend(
    links: Links, move: int, step: float, size: float, beneath: float, ages: Floats, trial: Floats
) -> float:
    """Move the knots, and stretch the curve between them. Return the log Jacobian."""
    plan, supply, first = links.plan, len(links.limits) - 1, links.plan.about[move, KNOTS]
    log_jacobian, earlier, above = 0.0, 0.0, -1
    for knot in range(first, plan.about[move + 1, KNOTS]):
        node, action, pattern = plan.node[knot], plan.action[knot], plan.pattern[knot]
        if knot - first == plan.about[move, HELD]:
            shift = 0.0
        elif action == ADD:
            shift = size * pattern
        elif action == REFILL:
            growth = 1 + (size * pattern + beneath) / _inventory(links, ages[node])
            if not 0 < growth < np.inf:
                return -np.inf
            log_growth = np.log(growth)
            shift = (np.log(links.new[supply] / links.now[supply]) - log_growth) / links.decay
            log_jacobian -= log_growth
        else:
            if action == SCALE:
                factor = np.exp(step * pattern)
            else:
                factor = (trial[above] - trial[int(pattern)]) / (ages[above] - ages[int(pattern)])
            if not 0 < factor < np.inf:
                return -np.inf
            shift = earlier + (factor - 1) * (ages[node] - ages[above])
            log_jacobian += np.log(factor)
        trial[node] = ages[node] + shift
        if 0 <= above < node - 1:
            log_jacobian += stretch(above, node, above + 1, node, ages, trial, earlier)
        earlier, above = shift, node
    return log_jacobian


@uncounted
def _gauge(links: Links, move: int, ages: Floats) -> float:
    first, last = links.plan.about[move, GAUGE], links.plan.about[move, GAUGE_END]
    return _inventory(links, ages[first]) - (_inventory(links, ages[last]) if last >= 0 else 0.0)


@uncounted
def _rise_below(links: Links, move: int, step: float, ages: Floats) -> float:
    """The mean change in the unsupported activity of the slices below a move's gauge."""
    plan, factors, cut = links.plan, links.factors, links.plan.about[move, GAUGE]
    growth, rise, total = np.exp(step), 0.0, 0.0
    slowing = np.exp(step * plan.pattern[plan.about[move, KNOTS] + plan.about[move, LEVELLED]])
    for factor in range(factors.end[cut], len(factors.scale)):
        if factors.about[factor, KIND] == DECAY:
            top = links.decay * (ages[cut] - age_at(factors.upper, factor, ages))
            base = links.decay * (ages[cut] - age_at(factors.lower, factor, ages))
            change = growth * (np.exp(slowing * top) - np.exp(slowing * base))
            weight = links.tables.inverse_half_width[factors.about[factor, ROW]] ** 2
            rise += weight * factors.scale[factor] * (change - np.exp(top) + np.exp(base))
            total += weight
    return _inventory(links, ages[cut]) * rise / total if total else 0.0


@uncounted
def _holding(links: Links, move: int, ages: Floats) -> float:
    """What a move of unit size must add to every inventory, for its held knot to keep its age."""
    plan, supply = links.plan, len(links.limits) - 1
    if plan.about[move, HELD] < 0:
        return 0.0
    knot = plan.about[move, KNOTS] + plan.about[move, HELD]
    left = _inventory(links, ages[plan.node[knot]]) / links.now[supply]
    return (left * plan.direction[move, supply] - plan.pattern[knot]) / (1 - left)


@uncounted
def _inventory(links: Links, age: float) -> float:
    """The activity below a level, times the decay constant."""
    return links.now[len(links.limits) - 1] * np.exp(links.decay * (links.surface - age))


@uncounted
def _upper_age(links: Links, factor: int, unknowns: Floats, ages: Floats) -> float:
    factors, nodes = links.factors, links.node_level
    if factors.about[factor, WANDERS] < 0:
        return age_at(factors.upper, factor, ages)
    level = factors.level[factor] + factors.scale[factor] * unknowns[factors.about[factor, WANDERS]]
    cell = factors.upper.cell[factor]
    while cell < factors.lower.cell[factor] and level > nodes[cell + 1]:
        cell += 1
    thickness = nodes[cell + 1] - nodes[cell]
    fraction = (level - nodes[cell]) / thickness if thickness > 0 else 0.0
    return ages[cell] + fraction * (ages[cell + 1] - ages[cell])
