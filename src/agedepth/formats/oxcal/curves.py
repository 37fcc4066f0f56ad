"""`Curve`, `Delta_R` and `Mix_Curves`: the calibration in force as a script is read."""

import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from agedepth.errors import InputError
from agedepth.formats.oxcal.records import DeltaR, Mixture, Normal, Reservoir
from agedepth.formats.oxcal.remarks import Remarks, unsupported
from agedepth.formats.oxcal.syntax import Call, Expression
from agedepth.formats.oxcal.values import normal_or_uniform
from agedepth.formats.tables.faults import quoted
from agedepth.radiocarbon import CURVE_NAMES, Curve, get_curve, read_curve

CURVE_COMMANDS = ("curve", "delta_r", "mix_curves", "mix_curve")

_BOMB = re.compile(r"bomb(13|21) ?(nh1|nh2|nh3|sh12|sh3)")
_MIX_FORM = 'Mix_Curves("name", "first curve", "second curve", percent, error)'


class Curves:
    """The curves that a script has named, and the one that the next date takes."""

    def __init__(self, folder: Path | None, remarks: Remarks) -> None:
        self._folder = folder
        self._remarks = remarks
        self._named: dict[str, Reservoir | Mixture] = {}
        self._files: dict[str, Curve] = {}
        self.paths: list[Path] = []
        self.current: Reservoir | Mixture = Reservoir(get_curve("intcal20"))

    def follow(self, call: Call) -> None:
        """Act on one of `CURVE_COMMANDS`."""
        for statement in call.body:
            if isinstance(statement, Call):
                raise unsupported(statement, f" within {call.name}")
            raise InputError(f"{call.name} takes nothing in braces")
        if call.label.startswith("="):
            self.current = self._declared(call.label[1:])
            return
        if call.key == "curve":
            file = call.arguments[-1] if 1 <= len(call.arguments) <= 2 else None
            if not isinstance(file, str):
                raise InputError('expected the form Curve("name", "file")')
            self.use_file(file, call.line)
        elif call.key == "delta_r":
            self.current = self._offset(call)
        else:
            self.current = self._mixture(call)
        self._named[call.label] = self.current

    def use_file(self, file: str, line: int) -> None:
        """Take a bundled curve, or else the file of that name beside the script."""
        name = PureWindowsPath(file.strip()).name
        stem = name.lower().removesuffix(".14c")
        if stem in CURVE_NAMES:
            curve = get_curve(stem)
        elif bomb := _BOMB.fullmatch(stem):
            version, zone = bomb.groups()
            main = ("intcal" if "nh" in zone else "shcal") + ("13" if version == "13" else "20")
            curve = get_curve(main, zone.replace("sh12", "sh1-2"))
            if version != "13":
                self._remarks.note(line, f"{name} is replaced by {curve.name} (Hua et al. 2013)")
        else:
            curve = self._files[name] = self._files.get(name) or self._beside_script(name)
        self.current = Reservoir(curve)

    def _beside_script(self, name: str) -> Curve:
        folder = self._folder
        for path in folder.iterdir() if folder else ():
            if path.name.lower() in (name.lower(), f"{name.lower()}.14c"):
                self.paths.append(path)
                return read_curve(path)
        raise InputError(
            f"there is no curve {quoted(name)}; use one of {', '.join(CURVE_NAMES)}, or put its "
            "file beside the script"
        )

    def _declared(self, name: Expression) -> Reservoir | Mixture:
        if not isinstance(name, str):
            raise InputError(f"expected the form {_MIX_FORM}")
        if name not in self._named:
            raise InputError(f"no Curve or Delta_R above is called {quoted(name)}")
        return self._named[name]

    def _offset(self, call: Call) -> Reservoir:
        offset = normal_or_uniform(call.operands, self._remarks, 'Delta_R("name", mean, error)')
        if isinstance(self.current, Mixture):
            raise InputError("Delta_R on a mixture is not supported; put it before Mix_Curves")
        return replace(self.current, delta_r=DeltaR(call.label, offset, call.line))

    def _mixture(self, call: Call) -> Mixture:
        texts = sum(isinstance(argument, str) for argument in call.arguments)
        arguments = call.operands if texts > 2 else call.arguments
        percent = normal_or_uniform(arguments[2:], self._remarks, _MIX_FORM)
        first, second = map(self._declared, arguments[:2])
        if isinstance(first, Mixture) or isinstance(second, Mixture):
            raise InputError("a mixture of mixtures is not supported")
        ends = [percent.mean] if isinstance(percent, Normal) else [percent.low, percent.high]
        if min(ends) < 0 or max(ends) > 100:
            raise InputError("the share of the second curve is a percentage, from 0 to 100")
        return Mixture(call.label if texts > 2 else "", first, second, percent, call.line)
