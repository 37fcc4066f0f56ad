"""How a chronology shows itself in Jupyter."""

from html import escape

import pandas as pd

from agedepth.plots.age_depth import plot_age_depth
from agedepth.plots.figure import as_png
from agedepth.posterior.result import Posterior
from agedepth.posterior.timescale import timescale_of
from agedepth.report.tables import data_link


def notebook_html(
    posterior: Posterior, verdict: list[str], notes: list[str], summary: pd.DataFrame
) -> str:
    """The verdict and the notes, and then the age-depth figure beside the ends of the summary."""
    picture = data_link(
        "image/png", as_png(plot_age_depth(posterior, timescale_of(posterior)), 110)
    )
    lines = [f"<p><strong>{escape(line)}</strong></p>" for line in verdict]
    lines += [f"<ul>{''.join(f'<li>{escape(note)}</li>' for note in notes)}</ul>"]
    table = summary[["depth", "median", "lo95", "hi95"]].to_html(
        index=False, max_rows=14, float_format="{:.6g}".format
    )
    # These classes keep Jupyter from reading a pair of dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{"".join(lines)}'
        '<div style="display: flex; flex-wrap: wrap; gap: 1em; align-items: center">'
        f'<img src="{picture}" width="480" alt="Age against depth">{table}</div></div>'
    )
