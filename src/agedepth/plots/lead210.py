"""The chart of measured and modelled lead-210."""

import numpy as np

from agedepth.plots.chart import DASHED, Axis, Chart, Mark, depth_label, padded, parted, warning_of
from agedepth.plots.style import BLUE, GREY, INK, VERMILION
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import DOUBTFUL_RESIDUAL


def lead_chart(posterior: Posterior) -> Chart:
    """Each slice's total activity with its error, over the 95% range that the fit gives it."""
    table = posterior.draws.tables["lead210"]
    middle = (table["top"] + table["base"]) / 2
    bars = np.column_stack([table["activity"] - table["error"], table["activity"] + table["error"]])
    across = parted(list(table[["top", "base", "base", "top"]].to_numpy()))
    low, high = "modelled_lo95", "modelled_hi95"
    boxes = parted(list(table[[low, low, high, high]].to_numpy()))
    marks = [
        Mark("area", across, boxes, BLUE, "Modelled, 95% range", width=0.4, opacity=0.35),
        Mark("line", middle, table["supported"], GREY, "Supported", dashes=DASHED),
        Mark(
            "line", parted(list(np.column_stack([middle, middle]))), parted(list(bars)), width=0.8
        ),
        Mark("dots", middle, table["activity"], INK, "Measured ± 1σ", width=3.5),
    ]
    if (poor := table["residual"].abs() > DOUBTFUL_RESIDUAL).any():
        marks.append(
            Mark("dots", middle[poor], table["activity"][poor], VERMILION, "Poorly fitting", 4)
        )
    x = Axis(depth_label(posterior), *padded(across))
    y = Axis("Total lead-210 (Bq/kg)", *padded(np.r_[0, bars.ravel(), boxes]))
    return Chart(x, y, marks, warning=warning_of(posterior))
