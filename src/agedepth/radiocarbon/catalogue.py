"""The bundled curves, and curves made from others, by name."""

from difflib import get_close_matches
from functools import cache, lru_cache
from os import PathLike
from pathlib import Path

import numpy as np

from agedepth.errors import InputError
from agedepth.radiocarbon.curve import Curve, citation_of, curve_from_table
from agedepth.radiocarbon.files import read_curve
from agedepth.radiocarbon.postbomb import glue, pool, with_marine_projection

CurveLike = str | PathLike[str] | Curve
"""A curve, its name, or the `Path` of its file."""

DATA = Path(__file__).parent / "data"
CITATIONS = {
    "intcal20": "Reimer et al. 2020, doi:10.1017/RDC.2020.41",
    "shcal20": "Hogg et al. 2020, doi:10.1017/RDC.2020.59",
    "marine20": "Heaton et al. 2020, doi:10.1017/RDC.2020.68",
    "intcal13": "Reimer et al. 2013, doi:10.2458/azu_js_rc.55.16947",
    "shcal13": "Hogg et al. 2013, doi:10.2458/azu_js_rc.55.16783",
    "marine13": "Reimer et al. 2013, doi:10.2458/azu_js_rc.55.16947",
}
CURVE_NAMES = tuple(CITATIONS)
ZONES = ("nh1", "nh2", "nh3", "sh1-2", "sh3")
"""The post-bomb zones, in the order of Bacon's codes 1 to 5."""

MIXTURE_FORM = "mix:CURVE:CURVE:FRACTION[:DELTA_R[:DELTA_STD]]"


def get_curve(curve: CurveLike = "intcal20", postbomb: CurveLike | int | None = None) -> Curve:
    """A calibration curve by name, in any letter case.

    Args:
        curve: "intcal20", "shcal20", "marine20" or their 2013 versions; an atmospheric curve with
            a post-bomb zone, as in "intcal20+nh1"; a mixture with the arguments of `mix_curves`,
            as in "mix:intcal20:marine20:0.7:250:40"; a `Curve`; or the `Path` of a file. Without
            a zone, an atmospheric curve carries the zones of its hemisphere, pooled.
        postbomb: A zone ("nh1", "nh2", "nh3", "sh1-2", "sh3"), Bacon's code for it (1 to 5; 0 is
            none), a `Curve` or a `Path`. Marine curves and names that give a zone ignore it, so
            one setting can serve a whole table.
    """
    bomb = _bomb_curve(postbomb)
    if isinstance(curve, str):
        return _named("".join(curve.lower().split()), bomb)
    if isinstance(curve, PathLike):
        curve = read_curve(curve)
    if not isinstance(curve, Curve):
        raise InputError(f"{curve!r} is no curve. Give a name such as 'intcal20', or a Curve.")
    if bomb is None or curve.name.startswith("marine"):
        return curve
    return glue(curve, bomb, f"{curve.name}+{bomb.name}")


def mix_curves(
    a: CurveLike, b: CurveLike, fraction: float = 0.5, delta_r: float = 0.0, delta_std: float = 0.0
) -> Curve:
    """The curve for a sample whose carbon comes from two reservoirs, mixed in 14C years.

    Args:
        a: The first curve.
        b: The second, usually the marine one.
        fraction: The share of the carbon that comes from `a`, from 0 to 1.
        delta_r: The reservoir offset of `b`, in 14C years.
        delta_std: Its error (1 sigma).
    """
    first, second = get_curve(a), get_curve(b)
    if not 0 <= fraction <= 1:
        raise InputError(f"A mixture's fraction is from 0 to 1, not {fraction:g}.")
    if not (np.isfinite(delta_r) and 0 <= delta_std < np.inf):
        raise InputError("A mixture's offset must be finite, and its error 0 or more.")
    young = max(first.measured[0], second.measured[0])
    old = min(first.measured[1], second.measured[1])
    if young >= old:
        raise InputError(f"{first.name} and {second.name} share no ages, so they cannot be mixed.")
    nodes = np.union1d(first.cal_bp, second.cal_bp)
    nodes = nodes[(nodes >= max(first.cal_bp[0], second.cal_bp[0])) & (nodes <= old)]
    (age_a, error_a), (age_b, error_b) = first.at(nodes), second.at(nodes)
    c14_age = fraction * age_a + (1 - fraction) * (age_b + delta_r)
    error = np.hypot(fraction * error_a, (1 - fraction) * np.hypot(error_b, delta_std))
    offset = f":{delta_r:.12g}:{delta_std:.12g}" if delta_r or delta_std else ""
    return curve_from_table(
        f"mix:{first.name}:{second.name}:{fraction:.12g}{offset}",
        f"mixture of ({citation_of(first)}) and ({citation_of(second)})",
        np.column_stack([nodes, c14_age, error]),
        (young, old),
        max(first.projected_after, second.projected_after),
    )


@cache
def zone_curve(zone: str) -> Curve:
    """One of `ZONES` alone, as published."""
    table = np.loadtxt(DATA / f"postbomb_{zone.upper()}.14C")
    return curve_from_table(zone, "Hua et al. 2013, Radiocarbon 55(4)", table)


@cache
def _published(name: str) -> Curve:
    table = np.loadtxt(DATA / f"{name}.14c", delimiter=",", usecols=(0, 1, 2), encoding="latin-1")
    return curve_from_table(name, CITATIONS[name], table)


@lru_cache(maxsize=128)
def _named(name: str, bomb: Curve | None) -> Curve:
    if name.startswith("mix:"):
        return _named_mixture(name, bomb)
    main, plus, zone = name.partition("+")
    if main not in CITATIONS:
        near = get_close_matches(main, CURVE_NAMES, n=1)
        hint = f" Did you mean '{near[0]}'?" if near else ""
        raise InputError(
            f"There is no curve '{name}'.{hint} The curves are {', '.join(CURVE_NAMES)}; "
            f"add a post-bomb zone as in intcal20+nh1, or mix two as {MIXTURE_FORM}."
        )
    if main.startswith("marine"):
        if plus:
            raise InputError(f"'{name}': the post-bomb zones are for the air. Use {main} alone.")
        return with_marine_projection(_published(main))
    bomb = _bomb_curve(zone) if plus else bomb
    if bomb is not None:
        return glue(_published(main), bomb, f"{main}+{bomb.name}")
    hemisphere = "sh" if main.startswith("sh") else "nh"
    pooled = pool([zone_curve(zone) for zone in ZONES if zone.startswith(hemisphere)])
    return glue(_published(main), pooled, main)


def _named_mixture(name: str, bomb: Curve | None) -> Curve:
    fault = InputError(
        f"'{name}' is not of the form {MIXTURE_FORM}, such as mix:intcal20:marine20:0.7, "
        "where the fraction is the first curve's share."
    )
    parts = name.split(":")[1:]
    if not 3 <= len(parts) <= 5:
        raise fault
    try:
        numbers = [float(part) for part in parts[2:]]
    except ValueError:
        raise fault from None
    return mix_curves(_named(parts[0], bomb), _named(parts[1], bomb), *numbers)


def _bomb_curve(postbomb: CurveLike | int | None) -> Curve | None:
    if postbomb is None or isinstance(postbomb, Curve):
        return postbomb
    if isinstance(postbomb, PathLike):
        return read_curve(postbomb)
    zone = str(postbomb).strip().lower()
    if zone == "0":
        return None
    zone = {str(code): name for code, name in enumerate(ZONES, start=1)}.get(zone, zone)
    if zone not in ZONES:
        raise InputError(
            f"There is no post-bomb zone '{postbomb}'. The zones are {', '.join(ZONES)}, or 1 to 5."
        )
    return zone_curve(zone)
