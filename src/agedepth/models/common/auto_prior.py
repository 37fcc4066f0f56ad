"""The hyperpriors of the default model. docs/auto.md says how they were chosen."""

import numpy as np

from agedepth.evidence.lead210 import ANY_SUPPORTED, Gamma, LeadDefaults
from agedepth.evidence.scatter import Regime

LOG_AMPLITUDES = np.linspace(np.log(0.06), np.log(3), 40)
AMPLITUDE_LOG_DENSITY = -0.5 * ((LOG_AMPLITUDES - np.log(0.4)) / 0.7) ** 2
EXPONENT_WEIGHTS = np.ones(6)

REGIMES = {
    Regime(1.0, 0.02): 0.4,
    Regime(1.0, 0.12): 0.2,
    Regime(1.5, 0.05): 0.15,
    Regime(2.2, 0.05): 0.1,
    Regime(3.3, 0.05): 0.07,
    Regime(5.0, 0.05): 0.05,
    Regime(8.0, 0.05): 0.03,
}

STEP_SLOTS = 4
STEPS_EXPECTED = 0.8
STEP_SD = 1.3

GAPS_EXPECTED = 0.15
GAP_SHARE = 0.15
GAP_LOG_SD = 1.2

LEAD = LeadDefaults(Gamma(150.0, 1.0), ANY_SUPPORTED, student=(3.0, 4.0), counts_copies=False)
"""Priors that are near flat over all usual values, unlike Plum's."""
