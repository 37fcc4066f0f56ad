"""Spectra of cyclic records, and the orbital frequencies to compare them with.

`prepare_record` turns measurements into the evenly spaced `Record` that every other tool takes.
"""

from agedepth.spectra.evolutive import EvolutiveSpectrum, evolutive_spectrum
from agedepth.spectra.filters import Envelope, band_pass, envelope
from agedepth.spectra.layers import RateScores, Unresolved, layer_scores, unresolved_targets
from agedepth.spectra.orbits import orbital_targets
from agedepth.spectra.power import Multitaper, Periodogram, multitaper, periodogram
from agedepth.spectra.preparation import Preparation, prepare_record
from agedepth.spectra.rate_search import TimeOpt, time_opt
from agedepth.spectra.record import Record
from agedepth.spectra.targets import Targets

__all__ = [
    "Envelope",
    "EvolutiveSpectrum",
    "Multitaper",
    "Periodogram",
    "Preparation",
    "RateScores",
    "Record",
    "Targets",
    "TimeOpt",
    "Unresolved",
    "band_pass",
    "envelope",
    "evolutive_spectrum",
    "layer_scores",
    "multitaper",
    "orbital_targets",
    "periodogram",
    "prepare_record",
    "time_opt",
    "unresolved_targets",
]
