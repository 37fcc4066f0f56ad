"""One small core of each kind that has made some age-depth program hang, crash or go wrong."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .simulated import SURFACE, Core, measure, through, winding

CASES = {}
EVEN = np.arange(7) * 20.0
C14 = "intcal20"


def case(make):
    CASES[make.__name__] = make
    return make


def simple(rng, depths=EVEN, truth=winding, errors=30.0, curves="calendar", **settings):
    return Core(measure(rng, truth, depths, errors, curves), truth, **settings)


# Where the dates lie


@case
def replicates_inside(rng):
    return simple(rng, [0, 30, 60, 60, 60, 60, 90, 120], curves=C14)


@case
def replicates_at_top_and_base(rng):
    return simple(rng, [0, 0, 0, 40, 80, 120, 120, 120])


@case
def many_dates_on_close_depths(rng):
    return simple(rng, [0, *np.repeat([60, 60.1, 60.3], 4), 120], curves=C14)


def leaded(rng, deep_depths, deep_ages):
    """Fifteen lead-210 ages at a smooth 5 yr/cm, over a few radiocarbon dates."""
    top = np.arange(15) * 2.0
    truth = through([0, 28, *deep_depths], [SURFACE + 2, SURFACE + 142, *deep_ages])
    table = measure(rng, truth, top, 0.5 + (top / 12) ** 2)
    table["age"] = truth(top)  # They come from one fitted curve, so they do not scatter.
    deep = measure(rng, truth, deep_depths, 35.0, C14)
    return Core(pd.concat([table, deep.assign(id="c" + deep["id"])], ignore_index=True), truth)


@case
def dense_top_on_sparse_core(rng):
    return leaded(rng, [150, 300, 450, 600, 750], [900, 3200, 4700, 8900, 11_500])


@case
def curved_dense_top_on_very_sparse_core(rng):
    """The first gap below the top is itself close, beside those further down."""
    top, deep = np.arange(20) * 2.0, [110, 1000, 1500, 2100]
    ages = SURFACE + 30 + top / 2 + (top / 7) ** 3
    truth = through([*top, *deep], [*ages, 900, 4500, 7700, 12_400])
    table = measure(rng, truth, top, 1 + (top / 12) ** 2).assign(age=ages)
    below = measure(rng, truth, deep, 80.0, C14)
    return Core(pd.concat([table, below.assign(id="c" + below["id"])], ignore_index=True), truth)


@case
def dense_top_and_one_basal_date(rng):
    return leaded(rng, [400], [7500])


@case
def dense_top_without_errors(rng):
    core = leaded(rng, [90, 115, 190, 240], [400, 1500, 1900, 2250])
    core.table.loc[:9, "error"] = 0.0
    core.table.loc[:9, "age"] += rng.integers(-1, 2, 10)
    return replace(
        core, truth=through(core.table["depth"], [*core.table["age"][:15], 400, 1500, 1900, 2250])
    )


@case
def slow_base(rng):
    truth = through([0, 200, 260], [300, 2300, 11_000])
    return simple(rng, np.arange(14) * 20.0, truth)


# How many there are, and how they agree


@case
def perfectly_straight(rng):
    core = simple(rng, truth=through([0, 120], [500, 2900]))
    core.table["age"] = core.truth(EVEN)
    return core


@case
def two_dates(rng):
    return simple(rng, [10, 110], curves=C14)


@case
def one_date(rng):
    return simple(rng, [60], curves=C14, asked=(50, 70), refusal="one depth")


@case
def all_reversed(rng):
    core = simple(rng, refusal="get younger down the section")
    core.table["depth"] = EVEN[::-1]
    return core


def shifted(rng, row, start, shift):
    core = simple(rng, truth=lambda at: start + winding(at), wrong=(f"d{row}",))
    core.table.loc[row, "age"] += shift
    return core


@case
def one_date_30000_too_old(rng):
    return shifted(rng, 3, 0, 30_000)


@case
def one_date_30000_too_young(rng):
    return shifted(rng, 3, 32_000, -30_000)


@case
def top_date_30000_too_old(rng):
    return shifted(rng, 0, 0, 30_000)


@case
def basal_date_30000_too_old(rng):
    return shifted(rng, 6, 0, 30_000)


# The ends of the curves


@case
def at_young_end_of_curve(rng):
    return simple(rng, EVEN[:5], through([0, 80], [10, 900]), curves=C14)


@case
def at_old_end_of_curve(rng):
    truth = through([0, 80], [44_000, 54_500])
    return simple(rng, EVEN[:5], truth, [400, 500, 700, 900, 1200], C14)


@case
def beyond_old_end_of_curve(rng):
    core = simple(
        rng, EVEN[:4], through([0, 60], [35_000, 62_000]), 500, C14, refusal="too old for intcal20"
    )
    core.table.loc[3, "age"] = 60_000
    return core


@case
def beyond_young_end_of_curve(rng):
    core = simple(
        rng, EVEN[:4], through([0, 60], [-30, 1200]), 30, C14, refusal="too young for intcal20"
    )
    core.table.loc[0, "age"] = -15_000
    return core


@case
def young_marine(rng):
    return simple(rng, EVEN[:5], through([0, 80], [5, 800]), curves="marine20")


def bombed(rng, depths, truth, curves):
    errors = np.where(np.array(curves) == "calendar", 1.0, 30.0)
    return Core(measure(rng, truth, depths, errors, curves, "nh1"), truth, {"postbomb": "nh1"})


@case
def post_bomb_top(rng):
    truth = through([0, 30, 100], [SURFACE + 1, 0, 700])
    return bombed(rng, [0, 10, 20, 60, 100], truth, ["calendar", *[C14] * 4])


@case
def post_bomb_throughout(rng):
    return bombed(rng, [4, 10, 16, 22, 28], through([0, 30], [-60, -5]), [C14] * 5)


@case
def past_55000_years(rng):
    truth = through([0, 300, 600], [9000, 60_000, 130_000])
    errors, curves = [50, 150, 600, 3000, 5000, 7000], [C14] * 3 + ["calendar"] * 3
    return simple(rng, [0, 100, 200, 320, 450, 600], truth, errors, curves)


# Kinds of date


@case
def a_curve_for_each_date(rng):
    curves = [C14, "marine20", "shcal20", "calendar", "intcal13", "marine13", "shcal13"]
    offsets = np.array([0, 150, 0, 0, 0, -40, 0.0])
    return Core(measure(rng, winding, EVEN, 30, curves, delta_r=offsets), winding)


@case
def tephra_and_luminescence(rng):
    curves = [C14, "calendar", C14, "calendar", C14, "calendar", C14]
    return simple(rng, errors=[30, 2, 30, 300, 30, 10, 40], curves=curves)


@case
def errors_of_zero(rng):
    return simple(rng, errors=[0, 30, 30, 0, 30, 0, 30], curves=["calendar"] * 5 + [C14] * 2)


@case
def only_errors_of_zero(rng):
    return simple(rng, errors=0.0)


# Units and axes


def on_axis(rng, heading, scale, origin=0.0):
    core = simple(rng)
    table = core.table.assign(depth=origin + scale * EVEN).rename(columns={"depth": heading})
    return Core(table, lambda at: winding((np.asarray(at) - origin) / scale))


@case
def metres(rng):
    return on_axis(rng, "depth (m)", 0.01)


@case
def millimetres(rng):
    return on_axis(rng, "depth (mm)", 10)


@case
def heights(rng):
    return on_axis(rng, "height", -1, 150)


@case
def negative_depths(rng):
    return on_axis(rng, "depth", 1, -70)


@case
def top_at_1705_cm(rng):
    return on_axis(rng, "depth (cm)", 1, 1705)


@case
def ages_in_ka(rng):
    core = simple(rng, curves=C14)
    core.table[["age", "error"]] /= 1000
    return replace(core, truth=lambda at: winding(at) / 1000, options={"age_unit": "ka"})


@case
def ages_in_ma(rng):
    return simple(
        rng, truth=lambda at: 251 + winding(at) / 1000, errors=0.03, options={"age_unit": "Ma"}
    )


@case
def across_year_zero(rng):
    core = simple(rng, options={"calendar": "ce"})
    core.table["age"] = 1950 - core.table["age"]
    return core


# The section


def broken(rng, hiatus=None, slump=None, depths=EVEN, **settings):
    """The ordinary lake, with 1,500 years gone at a hiatus, or with a slump."""
    top, base = slump or (0, 0)

    def truth(at):
        gone = 0 if hiatus is None else 1500 * (np.asarray(at) > hiatus)
        return winding(at - (np.clip(at, top, base) - top)) + gone

    section = {"hiatuses": [] if hiatus is None else [hiatus], "slumps": [slump] if slump else []}
    return simple(rng, depths, truth, section=section, **settings)


@case
def hiatus_in_first_section(rng):
    return broken(rng, 1.5)


@case
def hiatus_in_last_section(rng):
    return broken(rng, 118.5)


@case
def hiatus_above_slump(rng):
    return broken(rng, 45, (45, 55))


@case
def hiatus_below_slump(rng):
    return broken(rng, 55, (45, 55))


@case
def hiatus_at_dated_depth(rng):
    return broken(rng, 60)


@case
def hiatus_at_top_date(rng):
    return broken(rng, 0)


@case
def hiatus_with_no_date_above(rng):
    return broken(rng, 10, depths=EVEN[1:], refusal="no date above")


@case
def hiatus_with_no_date_below(rng):
    return broken(rng, 110, depths=EVEN[:-1], refusal="no date below")


@case
def date_inside_slump(rng):
    return broken(rng, slump=(52, 70))
