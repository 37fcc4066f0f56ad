"""The base of everything that a user can set, in Python or in a run file."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from agedepth.errors import InputError


class Settings(BaseModel):
    """Checked, unchangeable settings whose faults are reported as an `InputError`."""

    # A run uses few of the classes, so each builds its checks when it is first needed.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            faults = dict.fromkeys(self._explain(fault) for fault in error.errors())
            raise InputError(f"{type(self).__name__}: {'; '.join(faults)}") from None

    @classmethod
    def _explain(cls, fault: Any) -> str:
        name = next((part for part in fault["loc"] if isinstance(part, str)), "")
        if fault["type"] == "extra_forbidden":
            known = list(cls.model_fields)
            near = get_close_matches(name.replace(".", "_").lower(), known, n=1)
            advice = f"did you mean '{near[0]}'?" if near else f"there are {', '.join(known)}"
            return f"no setting '{name}' ({advice})"
        if fault["type"] == "missing":
            return f"'{name}' is needed"
        if fault["type"] == "value_error":
            return str(fault["ctx"]["error"])
        return f"{name} = {fault['input']!r}: {fault['msg'][0].lower()}{fault['msg'][1:]}"
