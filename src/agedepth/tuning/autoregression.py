"""Autoregressions by least squares, for records with gaps."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agedepth.units import Floats

LEAST_ORDER, _MOST_ORDER = 2, 12
_POINTS_A_TERM = 20
_RIDGE = 1e-7


def lagged(values: Floats, order: int) -> Floats:
    """Each point and those before it, as (point, lag)."""
    return sliding_window_view(np.append(np.full(order, np.nan), values), order + 1)[:, ::-1]


def regress(moments: Floats, count: Floats | float) -> tuple[Floats, Floats]:
    """The filter that leaves least of a point given its history, and the sd that it leaves."""
    count = np.maximum(count, 1)
    ridge = _RIDGE * np.multiply.outer(count, np.eye(moments.shape[-1]))
    precision = np.linalg.inv(moments + ridge)[..., 0]
    return precision / precision[..., :1], (count * precision[..., 0]) ** -0.5


def best_order(values: Floats) -> tuple[int, float]:
    """By Schwarz's criterion, with the log of the sd that it leaves."""
    known, scale = np.isfinite(values).sum(), np.nanstd(values)
    for most in range(np.clip(known // _POINTS_A_TERM, LEAST_ORDER, _MOST_ORDER), 1, -1):
        rows = lagged(values / scale, most)
        rows = rows[np.isfinite(rows).all(axis=1)]
        if 3 * len(rows) > 2 * known:  # Many gaps leave few points with a long history.
            break
    moments, count = rows.T @ rows, max(len(rows), 1)
    orders = np.arange(LEAST_ORDER, most + 1)
    log_sd = np.log([regress(moments[: order + 1, : order + 1], count)[1] for order in orders])
    best = np.argmin(2 * count * log_sd + orders * np.log(count))
    return int(orders[best]), float(log_sd[best] + np.log(scale))
