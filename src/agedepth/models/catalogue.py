"""The models by name."""

from collections.abc import Mapping
from typing import Any

from agedepth.errors import InputError
from agedepth.models.astrobayes import AstroBayes
from agedepth.models.bacon import Bacon
from agedepth.models.base import Model

MODELS: dict[str, type[Model]] = {model.name: model for model in (Bacon, AstroBayes)}
DEFAULT_MODEL: type[Model] = Bacon


def make_model(record: Mapping[str, Any]) -> Model:
    """A model from its `name` and settings, as a run file gives them."""
    settings = dict(record)
    name = str(settings.pop("name", DEFAULT_MODEL.name)).lower()
    if name not in MODELS:
        raise InputError(f"There is no model '{name}'. The models are: {', '.join(MODELS)}.")
    return MODELS[name](**settings)
