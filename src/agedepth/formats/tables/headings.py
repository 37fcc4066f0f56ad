"""What a column's heading says: its name, and any unit, calendar or sigma level."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

_MEANINGS: list[tuple[str, dict[str, Any]]] = [
    ("m meter meters metre metres mbsf mblf mcd", {"length_unit": "m"}),
    ("cm centimeter centimeters centimetre centimetres cmbsf cmblf", {"length_unit": "cm"}),
    ("mm millimeter millimeters millimetre millimetres", {"length_unit": "mm"}),
    ("um", {"length_unit": "um"}),
    ("ft feet", {"length_unit": "ft"}),
    ("inch inches", {"length_unit": "in"}),
    ("yr yrs year years", {"age_unit": "yr"}),
    ("ka ky kyr kyrs kya kyears", {"age_unit": "ka"}),
    ("ma my myr myrs mya", {"age_unit": "Ma"}),
    ("bp", {"calendar": "bp"}),
    ("ybp yrbp yrsbp", {"calendar": "bp", "age_unit": "yr"}),
    ("kabp kyrbp kybp", {"calendar": "bp", "age_unit": "ka"}),
    ("calbp", {"calendar": "bp", "scale": "calendar"}),
    ("ce ad bcad adbc", {"calendar": "ce", "scale": "calendar"}),
    ("btwok", {"calendar": "b2k", "scale": "calendar"}),
    ("cal calendar calibrated", {"scale": "calendar"}),
    ("radiocarbon rc cra conventional uncal uncalibrated", {"scale": "radiocarbon"}),
    ("rcybp", {"scale": "radiocarbon", "age_unit": "yr"}),
    ("fmodern fm", {"scale": "f14c"}),
    ("pmc", {"scale": "pmc"}),
    ("onesigma", {"sigma": 1}),
    ("twosigma", {"sigma": 2}),
    ("in of unitless", {}),
]
_QUALIFIERS = {word: meaning for words, meaning in _MEANINGS for word in words.split()}
_PHRASES = [
    (re.compile(pattern, re.IGNORECASE), f" {word} ")
    for pattern, word in [
        (r"(?<![a-z])f[ _]?(14c|modern)|fraction[ _.]?(of[ _.])?modern([ _.]carbon)?", "fmodern"),
        (r"pmc|(percent|%)[ _.]?modern([ _.]carbon)?", "pmc"),
        (r"(?<![a-z])(d|δ|delta)[ _]?1[34]c?", "isotope"),
        (r"14[ _-]?c|c[ _-]?14", "radiocarbon"),
        (r"b2k", "btwok"),
        (r"b\.p\.?", "bp"),
        (r"bce?[ /_.-]?(ad|ce)|(?<![a-z])(ad|ce)[ /_.-]?bce?", "ce"),
        (r"(?<![\d.])1[ _.-]?(sigma|sig|σ|sd|se|s)(?![a-z])", "onesigma"),
        (r"(?<![\d.])2[ _.-]?(sigma|sig|σ|sd|se|s)(?![a-z])|95(\.4)? ?%( ?ci)?", "twosigma"),
        (r"±|\+/?-", "error"),
        (r"σ", "sigma"),
        (r"δ", "delta"),
        (r"%", "percent"),
        (r"μm", "um"),
        (r"(?<=\()a(?=\))|(?<![a-z])a(?= bp)", "yr"),
        (r"(?<=\()in(?=\))", "inch"),
    ]
]
_RUN_TOGETHER = re.compile(
    r"\b(age|error|depth|height|thickness)(?=([cm]?m|ka|ma|yrs?|bp|ce|ad)\b)|\b(cal|cra)(?=age|err)"
)
_BRACKETS = re.compile(r"[(\[{].*?(?:[)\]}]|$)")


@dataclass(frozen=True)
class Heading:
    """A heading taken apart, so that `Depth (m)`, `depth_m` and `DEPTH.M` are alike.

    Attributes:
        text: The heading as written.
        key: Its words in lower case, run together, without units and without remarks.
        remarks: The words in brackets that are no known unit.
        scale: "radiocarbon", "calendar", "f14c" or "pmc", if it says what kind of age it holds.
    """

    text: str
    key: str
    remarks: tuple[str, ...] = ()
    length_unit: str | None = None
    age_unit: Any = None
    calendar: Any = None
    scale: str | None = None
    sigma: int | None = None

    @property
    def is_unit(self) -> bool:
        """Whether it holds only units, as the cells of a second header row do."""
        return self.key in ("", "error") and not self.remarks


@lru_cache(maxsize=4096)
def parse_heading(text: str) -> Heading:
    """Take a heading apart."""
    spelled = unicodedata.normalize("NFKD", text[:200])
    spelled = "".join(letter for letter in spelled if not unicodedata.combining(letter))
    for phrase, word in _PHRASES:
        spelled = phrase.sub(word, spelled)
    name, bracketed = _words(_BRACKETS.sub(" ", spelled)), _words(*_BRACKETS.findall(spelled))
    meaning: dict[str, Any] = {}
    # Any other scale overrules "radiocarbon": a calibrated 14C age is a calendar age.
    for word in sorted(name + bracketed, key=lambda word: word != "radiocarbon"):
        meaning |= _QUALIFIERS.get(word, {})
    key = "".join(word for word in name if word not in _QUALIFIERS)
    return Heading(
        text, key, tuple(word for word in bracketed if word not in _QUALIFIERS), **meaning
    )


def _words(*texts: str) -> list[str]:
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", " ".join(texts))
    parted = _RUN_TOGETHER.sub(r"\g<0> ", parted.lower())
    return re.findall(r"[^\W_]+", parted)
