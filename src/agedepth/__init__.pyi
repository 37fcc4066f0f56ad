from . import spectra as spectra
from .api.calibration import Calibration as Calibration
from .api.calibration import calibrate as calibrate
from .errors import InputError as InputError
from .radiocarbon import Curve as Curve
from .radiocarbon import age_to_f14c as age_to_f14c
from .radiocarbon import age_to_pmc as age_to_pmc
from .radiocarbon import f14c_to_age as f14c_to_age
from .radiocarbon import get_curve as get_curve
from .radiocarbon import mix_curves as mix_curves
from .radiocarbon import pmc_to_age as pmc_to_age
from .radiocarbon import read_curve as read_curve
from .spectra import Targets as Targets
from .spectra import orbital_targets as orbital_targets

__version__: str
