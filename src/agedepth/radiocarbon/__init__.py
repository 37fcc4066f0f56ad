"""Calibration curves, and the calibration of radiocarbon dates."""

from agedepth.radiocarbon.catalogue import CURVE_NAMES, ZONES, CurveLike, get_curve, mix_curves
from agedepth.radiocarbon.conversions import age_to_f14c, age_to_pmc, f14c_to_age, pmc_to_age
from agedepth.radiocarbon.curve import Curve
from agedepth.radiocarbon.files import read_curve

__all__ = [
    "CURVE_NAMES",
    "ZONES",
    "Curve",
    "CurveLike",
    "age_to_f14c",
    "age_to_pmc",
    "f14c_to_age",
    "get_curve",
    "mix_curves",
    "pmc_to_age",
    "read_curve",
]
