"""The default model's posterior, and one state of it.

A cell between two nodes takes thickness * exp(log rate) to settle, and may also hold a gap. Its log
rate is the mean of power-law noise, plus the effect of a few abrupt steps. A declared hiatus is a
cell of unit thickness, outside the noise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agedepth.inference.compiling import helper
from agedepth.inference.links import Links
from agedepth.inference.moves import Moves, Places, age_at
from agedepth.inference.power_law import IntervalPrior
from agedepth.inference.tables import Tables, look_up
from agedepth.units import Floats, Ints

LOG_AMPLITUDE, EXPONENT, REGIME, MISFIT = range(4)
"""The entries of `Values.hyper`. The second and third are indices; the last is the noise's
quadratic form."""

LEVEL_SD = 1.5
_LOG_ROOT_TWO_PI = float(np.log(2 * np.pi) / 2)


class Cells(NamedTuple):
    """An entry a cell, but for `edges`: the nodes' positions as shares of the dated span."""

    thickness: Floats
    edges: Floats
    share: Floats  # of the whole thickness; 0 marks a hiatus
    shape: Floats  # this and the next two give a hiatus's gamma prior
    rate: Floats
    largest: Floats
    gap_log_odds: Floats


class Hyperprior(NamedTuple):
    """Normal priors are given as a centre and an sd."""

    level: float  # of the mean log rate
    amplitude: Floats  # the log density at each of `amplitude_nodes`
    amplitude_nodes: tuple[float, float]  # the first, and the step
    exponent: Floats
    regime: Floats
    step_log_odds: float
    step_sd: float
    fixed_steps: int  # the first steps lie at declared breaks, and are always present
    gap: float
    gap_sd: float
    youngest: float


class Jumps(NamedTuple):
    """Each jump's kind, its first and last entry of `pinned`, and two of the rough dates here.

    A jump between a date's peaks names that date of the target, and its row of `peaks`: a
    distribution function over the window of its table.
    """

    about: Ints
    dated: Places
    centre: Floats
    spread: Floats
    peaks: Floats


class Target(NamedTuple):
    """The posterior, and the plan for exploring it. Tables have a row a date, regime by regime."""

    cells: Cells
    noise: IntervalPrior
    hyperprior: Hyperprior
    tables: Tables
    dated: Places
    first_date: Ints
    pinned: Ints  # the nodes that dates depend on, and the ends of zones
    moves: Moves
    jumps: Jumps
    others: Ints  # (move, 2): the kind of each further move, and what it acts on
    redrawn: NDArray[np.bool_]  # whether each move, of any sort, also draws one step anew
    near_end: NDArray[np.int8]  # -1 or 1 if few dates lie above or below the cell
    pull: Floats  # how much each cell's duration adds to the dates' weighted mean age
    tilt: Floats  # and to their weighted trend
    step_force: Floats  # (exponent, node, cell): the precision times a unit step at the node
    step_misfit: Floats  # (exponent, node): that step's quadratic form
    age_scale: float
    links: Links | None = None


class Values(NamedTuple):
    """Views of one array, `whole`. A row of output is its beginning, up to `force`."""

    whole: Floats
    ages: Floats
    hyper: Floats
    log_rate: Floats
    gap: Floats
    step_place: Floats
    step_size: Floats  # 0 if the step is absent
    effect: Floats  # of the steps on each cell's log rate
    force: Floats  # the precision times the noise
    log_likelihood: Floats


def views(whole: Floats, cells: int, steps: int) -> Values:
    """Name the parts of a state, or of the last axis of many recorded ones."""
    sizes = [cells + 1, 4, cells, cells, steps, steps, cells, cells]
    return Values(whole, *np.split(whole, np.cumsum(sizes), axis=-1))


def recorded_size(cells: int, steps: int) -> int:
    """The length of a row of output."""
    return 4 * cells + 5 + 2 * steps


@helper
def log_normal(value: float, centre: float, sd: float) -> float:
    return -0.5 * ((value - centre) / sd) ** 2 - np.log(sd) - _LOG_ROOT_TWO_PI


@helper
def cell_term(cells: Cells, prior: Hyperprior, values: Values, cell: int) -> float:
    """The log prior of a declared hiatus's log duration, or of a gap's."""
    if cells.share[cell] == 0:
        duration = np.exp(values.log_rate[cell])
        if duration > cells.largest[cell]:
            return -np.inf
        return cells.shape[cell] * values.log_rate[cell] - cells.rate[cell] * duration
    if values.gap[cell] == 0:
        return 0.0
    return cells.gap_log_odds[cell] + log_normal(np.log(values.gap[cell]), prior.gap, prior.gap_sd)


@helper
def level_of(cells: Cells, values: Values) -> float:
    level = 0.0
    for cell in range(len(cells.share)):
        level += cells.share[cell] * values.log_rate[cell]
    return level


@helper
def shared_terms(target: Target, values: Values) -> float:
    """The log prior, but for `cell_term`."""
    prior, hyper = target.hyperprior, values.hyper
    exponent = int(hyper[EXPONENT])
    place = (hyper[LOG_AMPLITUDE] - prior.amplitude_nodes[0]) / prior.amplitude_nodes[1]
    if not 0 <= place < len(prior.amplitude) - 1:
        return -np.inf
    node = int(place)
    total = prior.amplitude[node] * (node + 1 - place) + prior.amplitude[node + 1] * (place - node)
    total += prior.exponent[exponent] + prior.regime[int(hyper[REGIME])]
    total += target.noise.log_norm[exponent] - len(target.noise.analysis) * hyper[LOG_AMPLITUDE]
    total -= 0.5 * hyper[MISFIT] * np.exp(-2 * hyper[LOG_AMPLITUDE])
    total -= 0.5 * ((level_of(target.cells, values) - prior.level) / LEVEL_SD) ** 2
    for step in range(len(values.step_size)):
        if values.step_size[step] != 0:
            total += prior.step_log_odds + log_normal(values.step_size[step], 0.0, prior.step_sd)
    return total


@helper
def update_effect(cells: Cells, values: Values) -> None:
    """A step changes the log rate of every cell below, and of its own in part."""
    for cell in range(len(values.effect)):
        values.effect[cell] = 0.0
    for step in range(len(values.step_size)):
        place, size = values.step_place[step], values.step_size[step]
        cell = len(values.effect) - 1
        while size != 0 and cell >= 0 and cells.edges[cell + 1] > place:
            top, base = cells.edges[cell], cells.edges[cell + 1]
            if top >= place:
                values.effect[cell] += size
            else:
                values.effect[cell] += np.log1p((base - place) / (base - top) * np.expm1(size))
            cell -= 1


@helper
def update_force(noise: IntervalPrior, values: Values) -> None:
    exponent, misfit = np.uint64(values.hyper[EXPONENT]), 0.0
    for row in range(len(values.force)):
        total = 0.0
        for cell in range(len(values.force)):
            residual = values.log_rate[cell] - values.effect[cell]
            total += noise.precision[exponent, row, cell] * residual
        values.force[row] = total
        misfit += total * (values.log_rate[row] - values.effect[row])
    values.hyper[MISFIT] = misfit


@helper
def update_dates(target: Target, now: Values, new: Values, begin: int, end: int) -> float:
    """Evaluate some dates under the new state. Return the change in the log-likelihood."""
    first_row = np.uint64(int(new.hyper[REGIME]) * len(new.log_likelihood))
    change = 0.0
    for date in range(np.uint64(begin), np.uint64(end)):
        age = age_at(target.dated, date, new.ages)
        new.log_likelihood[date] = look_up(target.tables, first_row + date, age)
        change += new.log_likelihood[date] - now.log_likelihood[date]
    return change


@helper
def copy(source: Floats, goal: Floats, begin: int, end: int) -> None:
    for index in range(np.uint64(begin), np.uint64(end)):
        goal[index] = source[index]
