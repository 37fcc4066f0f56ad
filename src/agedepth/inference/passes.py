"""The exact solver's kernels: passes along a chain of levels, each with its own cells of age.

Messages are laid out as (variant, cell), and variants differ only in their likelihoods. A rung is
one choice of the laws and means of all the steps. `index` and `rows` are a packed `Bank`.
A level has only its first `used` cells; the rest are padding, and hold no probability.
"""

import numpy as np

from agedepth.inference.compiling import helper, kernel
from agedepth.inference.increments import row_of
from agedepth.units import Floats, Ints

_NEGLIGIBLE = 25.0  # in log weight
_TINY = 1e-300


@kernel
def transfer(
    source: Floats, target: Floats, law: Ints, rows: Floats, mean: float, out: Floats
) -> None:
    """The chance of reaching each target cell from a uniform place in each source cell.

    Integrating over both cells conserves probability and the mean step, however narrow or
    singular the law and however the cells differ in width.
    """
    first, shift, first_key, longest = law[0], law[2], law[3], rows[law[1], 0]
    count, inverse = len(target), 1 / mean
    previous, current = np.empty(count), np.empty(count)
    for edge in range(len(source)):
        start = source[edge]
        for other in range(count):
            time = min(max((target[other] - start) * inverse, 0.0), longest)
            row = row_of(time, first, shift, first_key)
            past = time - rows[row, 0]
            current[other] = rows[row, 1] + past * (rows[row, 2] + past * rows[row, 3])
        if edge:
            before = source[edge - 1]
            width = start - before
            for cell in range(count - 1):
                low, high = target[cell], target[cell + 1]
                smooth = (previous[cell + 1] - previous[cell]) - (current[cell + 1] - current[cell])
                overlap = min(min(width, high - low), high - before - mean, mean - (low - start))
                out[edge - 1, cell] = max(mean * smooth + max(overlap, 0.0), 0.0) / width
        previous, current = current, previous


@helper
def _normalise(message: Floats) -> float:
    total = _TINY
    for variant in range(message.shape[0]):
        for cell in range(message.shape[1]):
            total += message[variant, cell]
    for variant in range(message.shape[0]):
        for cell in range(message.shape[1]):
            message[variant, cell] /= total
    return total


@helper
def _copy(source: Floats, out: Floats) -> None:
    for variant in range(source.shape[0]):
        for cell in range(source.shape[1]):
            out[variant, cell] = source[variant, cell]


@helper
def _multiply(first: Floats, second: Floats, out: Floats) -> float:
    """Write the normalised product, and return what it summed to."""
    for variant in range(first.shape[0]):
        for cell in range(first.shape[1]):
            out[variant, cell] = first[variant, cell] * second[variant, cell]
    return _normalise(out)


@kernel
def _forward(
    edges: Floats,
    used: Ints,
    likelihood: Floats,
    factor: Ints,
    law: Ints,
    mean: Floats,
    index: Ints,
    rows: Floats,
    matrices: Floats,
    messages: Floats,
) -> float:
    """Carry `messages[0]` through one rung. Return the log of what the messages were divided by."""
    scale = 0.0
    variants, cells = messages.shape[1:]
    for step in range(len(law)):
        matrix, here, there = matrices[step], messages[step], messages[step + 1]
        sources, targets = used[step], used[step + 1]
        source, target = edges[step][: sources + 1], edges[step + 1][: targets + 1]
        transfer(source, target, index[law[step]], rows, mean[step], matrix)
        for variant in range(variants):
            for other in range(cells):
                there[variant, other] = 0.0
            for cell in range(sources):
                mass = here[variant, cell]
                for other in range(targets):
                    there[variant, other] += mass * matrix[cell, other]
        scale += np.log(_multiply(there, likelihood[factor[step]], there))
    return scale


@kernel
def sweep(
    edges: Floats,
    used: Ints,
    likelihood: Floats,
    factors: Ints,
    laws: Ints,
    means: Floats,
    index: Ints,
    rows: Floats,
    start: Floats,
    finish: Floats,
    weights: Floats,
    ends: Floats,
    marginals: Floats,
) -> None:
    """Pass forwards through every rung, and backwards too unless `marginals` is empty.

    `weights` go in as the rungs' log priors and come out times their evidence. `ends` gets each
    rung's last message times `finish`, normalised; `marginals` the levels' unnormalised posterior.
    """
    steps, (variants, cells) = laws.shape[1], start.shape
    matrices, messages = np.empty((steps, cells, cells)), np.empty((steps + 1, variants, cells))
    back, scratch = np.empty((variants, cells)), np.empty((variants, cells))
    _copy(start, messages[0])
    best = -np.inf
    for rung in range(len(laws)):
        factor, law, mean = factors[rung], laws[rung], means[rung]
        weights[rung] += _forward(
            edges, used, likelihood, factor, law, mean, index, rows, matrices, messages
        )
        total = _multiply(messages[steps], finish, ends[rung])
        weights[rung] += np.log(total) if total > _TINY else -np.inf
        if len(marginals) == 0 or weights[rung] <= best - _NEGLIGIBLE:
            continue
        fade, best = np.exp(min(best - weights[rung], 0.0)), max(best, weights[rung])
        share = np.exp(weights[rung] - best)
        _copy(finish, back)
        for level in range(steps, -1, -1):
            _multiply(messages[level], back, scratch)
            for variant in range(variants):
                for cell in range(cells):
                    so_far = fade * marginals[level, variant, cell]
                    marginals[level, variant, cell] = so_far + share * scratch[variant, cell]
            if level:
                _multiply(back, likelihood[factor[level - 1]], scratch)
                for variant in range(variants):
                    for cell in range(cells):
                        reach = 0.0
                        for other in range(used[level] if cell < used[level - 1] else 0):
                            reach += matrices[level - 1, cell, other] * scratch[variant, other]
                        back[variant, cell] = reach


@helper
def _choose(cumulative: Floats, uniform: float) -> int:
    target, cell = uniform * cumulative[-1], 0
    while cell < len(cumulative) - 1 and cumulative[cell] <= target:
        cell += 1
    return cell


@helper
def _time_within(
    low: float, high: float, share: float, level: float, law: Ints, rows: Floats
) -> float:
    """The time, up to `high`, at which a law has gained `share` since its `level` at `low`."""
    first, last = np.int64(row_of(low, law[0], law[2], law[3])), law[1] - 1
    last = min(last, np.int64(row_of(high, law[0], law[2], law[3])))
    while first < last:
        middle = (first + last + 1) // 2
        if rows[middle, 2] - level + (low < 1 <= rows[middle, 0]) <= share:
            first = middle
        else:
            last = middle - 1
    left = share - (rows[first, 2] - level + (low < 1 <= rows[first, 0]))
    return min(max(rows[first, 0] + left / (2 * rows[first, 3] + _TINY), low), high)


@kernel
def draw_back(
    edges: Floats,
    used: Ints,
    likelihood: Floats,
    factors: Ints,
    laws: Ints,
    means: Floats,
    index: Ints,
    rows: Floats,
    start: Floats,
    rungs: Ints,
    variants: Ints,
    uniforms: Floats,
    ages: Floats,
) -> None:
    """Draw ages from the last level back to the first, for draws that are sorted by rung.

    The last age is drawn too where it is NaN. Each step follows its law exactly, given the age
    after it, so that durations far shorter than a cell are still right.
    """
    steps, cells = laws.shape[1], start.shape[1]
    matrices, messages = np.empty((steps, cells, cells)), np.empty((steps + 1, *start.shape))
    times, levels, cumulative = np.empty(cells + 1), np.empty(cells + 1), np.empty(cells)
    _copy(start, messages[0])
    for draw in range(len(rungs)):
        rung, variant = rungs[draw], variants[draw]
        if draw == 0 or rung != rungs[draw - 1]:
            own = (factors[rung], laws[rung], means[rung])
            _forward(edges, used, likelihood, *own, index, rows, matrices, messages)
        for level in range(steps, -1, -1):
            total, cells = 0.0, used[level]
            if level < steps:
                law, mean, later = (
                    index[laws[rung, level]],
                    means[rung, level],
                    ages[draw, level + 1],
                )
                first, shift, first_key, longest = law[0], law[2], law[3], rows[law[1], 0]
                for edge in range(cells + 1):
                    time = min(max((later - edges[level, edge]) / mean, 0.0), longest)
                    row = row_of(time, first, shift, first_key)
                    times[edge] = time
                    levels[edge] = rows[row, 2] + 2 * (time - rows[row, 0]) * rows[row, 3]
                for cell in range(cells):
                    width = edges[level, cell + 1] - edges[level, cell]
                    chance = _chance(times, levels, cell)
                    total += messages[level, variant, cell] * chance / width
                    cumulative[cell] = total
                if total > 0:
                    cell = _choose(cumulative[:cells], uniforms[draw, level, 0])
                    share = uniforms[draw, level, 1] * _chance(times, levels, cell)
                    low, high = times[cell + 1], times[cell]
                    time = _time_within(low, high, share, levels[cell + 1], law, rows)
                    ages[draw, level] = max(later - mean * time, edges[level, cell])
                    continue
            elif not np.isnan(ages[draw, level]):
                continue
            # The last level; or an age in a corner of its cell that no step reaches.
            reached = 0
            while level < steps and reached < used[level + 1] - 1:
                if edges[level + 1, reached + 1] > ages[draw, level + 1]:
                    break
                reached += 1
            for cell in range(cells):
                chance = matrices[level, cell, reached] if level < steps else 1.0
                total += messages[level, variant, cell] * chance
                cumulative[cell] = total
            cell = _choose(cumulative[:cells], uniforms[draw, level, 0])
            width = edges[level, cell + 1] - edges[level, cell]
            ages[draw, level] = edges[level, cell] + uniforms[draw, level, 1] * width


@helper
def _chance(times: Floats, levels: Floats, cell: int) -> float:
    crosses_mean = (times[cell + 1] < 1) & (times[cell] >= 1)
    return max(levels[cell] - levels[cell + 1] + crosses_mean, 0.0)
