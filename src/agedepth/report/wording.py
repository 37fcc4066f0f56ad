"""Settings and lists as running text."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def as_title(name: str) -> str:
    """ "layer_rates" as "Layer rates"."""
    return name[:1].upper() + name[1:].replace("_", " ").replace("bayes", "Bayes")


def as_text(value: Any, separator: str = "; ") -> str:
    """A number, or nested lists and mappings of them."""
    if isinstance(value, dict):
        return ", ".join(f"{name} {as_text(part)}" for name, part in value.items())
    if isinstance(value, list):
        return separator.join(as_text(part, " to ") for part in value)
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)


def series(items: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Such as "1 date" or "12 dates"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
