"""index.html: the cores by trouble, each with its figure on demand."""

from collections.abc import Iterable, Mapping
from typing import IO

import jinja2

from agedepth.batch import figure
from agedepth.batch.records import Record


def write_index(
    file: IO[bytes], title: str, counts: Mapping[str, int], ranked: Iterable[Record]
) -> None:
    """Write the page, a core at a time. It needs no network, and scripts only to filter."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("agedepth.batch", "."), autoescape=True, trim_blocks=True
    )
    templates.filters["rounded"] = _rounded
    page = templates.get_template("index.html").stream(
        title=title, counts=counts, cores=ranked, width=figure.WIDTH, height=figure.HEIGHT
    )
    page.dump(file, "utf-8", "backslashreplace")


def _rounded(value: float, digits: int = 4) -> str:
    return f"{float(f'{value:.{digits}g}'):,.10g}"
