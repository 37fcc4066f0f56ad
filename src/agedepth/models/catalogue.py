"""The models by name."""

from collections.abc import Mapping
from typing import Any

from agedepth.errors import InputError
from agedepth.models.astrobayes.model import AstroBayes
from agedepth.models.auto.model import Auto
from agedepth.models.bacon.model import Bacon
from agedepth.models.base import Model
from agedepth.models.bchron.model import Bchron
from agedepth.models.clam.model import Clam
from agedepth.models.oxcal.psequence import PSequence, Sequence
from agedepth.models.oxcal.sequences import DSequence, USequence, VSequence

_SISTERS: list[type[Model]] = [USequence, DSequence, VSequence, Sequence]
_ALL: list[type[Model]] = [Auto, Bacon, Bchron, PSequence, Clam, AstroBayes, *_SISTERS]

DEFAULT_MODEL: type[Model] = Auto
MODELS = {model.name: model for model in _ALL}


def make_model(record: Mapping[str, Any]) -> Model:
    """A model from its `name` and settings, as a run file gives them."""
    settings = dict(record)
    name = str(settings.pop("name", DEFAULT_MODEL.name)).lower()
    if name not in MODELS:
        raise InputError(f"There is no model '{name}'. The models are: {', '.join(MODELS)}.")
    return MODELS[name](**settings)
