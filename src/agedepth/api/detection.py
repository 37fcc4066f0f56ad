"""`detect_cycles`: are a record's cycles astronomical, or could noise have made them?"""

from collections.abc import Sequence

import numpy as np

from agedepth.api.arguments import expect
from agedepth.errors import InputError
from agedepth.evidence.cycles import Cycles
from agedepth.models.cycles.frame import wander_over
from agedepth.settings import Settings
from agedepth.spectra.rates import Rates
from agedepth.tuning.layout import Ground
from agedepth.tuning.search import Detection, screen
from agedepth.tuning.series import Series


class _Search(Settings):
    rates: Rates


def detect_cycles(cycles: Cycles | Sequence[Cycles], rates: tuple[float, float]) -> Detection:
    """Weigh astronomical forcing, at any rates in a range, against noise.

    Args:
        cycles: What `read_cycles` returns, with targets, or several proxies of one section.
            Positions with no stated unit are taken to be in metres.
        rates: The least and the greatest rate, in m/Myr. The rate may vary between them.

    Returns:
        The result, with `detected`, `log_bayes_factor`, `verdict`, `rate` and `by_depth()`.
    """
    low, high = _Search(rates=rates).rates
    series = []
    for one in list(cycles) if isinstance(cycles, list | tuple) and cycles else [cycles]:
        expect("cycles", one, Cycles, "ad.read_cycles(...)")
        assert isinstance(one, Cycles)
        if one.targets is None:
            raise InputError(
                f"{one.label} has no targets. Give them to read_cycles, as a file or as "
                "targets=ad.orbital_targets(age_in_ma)."
            )
        series.append(Series.of(one.for_rates(low).with_trend().prepared(), one.targets, high))
    ends = np.array([one.positions[[0, -1]] + np.array([-0.5, 0.5]) * one.step for one in series])
    return screen(Ground(series, (low, high), (ends.min(), ends.max()), wander_over(np.ptp(ends))))
