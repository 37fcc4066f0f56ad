"""What the words in a cell say of a date: its scale, as in Neotoma's `agetype`, or its method."""

import re

from agedepth.evidence.dates import CALENDAR
from agedepth.formats.tables.cells import Cell, as_text

RADIOCARBON = "radiocarbon"
"""A radiocarbon age on whichever curve is the default."""

YEARS_CE = re.compile(r"(calendar)?(years?)?(adbc|bcad|bcece|ad|ce)")
_OTHER_METHOD = (
    r"(core)?top|surface|tephra|tiepoint|varves?(count(s|ing)?|yearsbp)?|osl|irsl|tl"
    r"|(opticallystimulated|thermo)?luminescence|u(th|pb|series)|uraniumseries|arar"
    r"|(210)?(pb|lead)(210)?|(137)?(cs|ca?esium)(137)?"
)
_KINDS = {
    CALENDAR: re.compile(
        rf"cal(endar|ibrated)?(radiocarbon|14c)?(years?|yrs?)?(bp)?|other|{YEARS_CE.pattern}"
        rf"|{_OTHER_METHOD}"
    ),
    RADIOCARBON: re.compile(
        r"(age|ams)?(14c|c14|carbon14|radiocarbon)(age|sediment|terrestrial(fossil)?)?"
        r"(years?|yrs?)?(bp)?|terrestrial"
    ),
    "marine20": re.compile(r"(14c)?marine(fossil)?"),
}
_NOT_RADIOCARBON = re.compile(rf"cal(endar|ibrated).*|calbp|varves?.*|{_OTHER_METHOD}")
_NAMES_CURVE = re.compile(r".*\b(marine|foram).*|(shcal|intcal)\d\d")


def letters(cell: Cell) -> str:
    """A cell in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]", "", as_text(cell)[:200].lower())


def kind_of(cell: Cell) -> str | None:
    """`CALENDAR`, `RADIOCARBON` or "marine20", if the cell says which."""
    return next((kind for kind, words in _KINDS.items() if words.fullmatch(letters(cell))), None)


def names_other_method(cell: Cell) -> bool:
    """Whether the cell says that a date is no radiocarbon age."""
    return bool(_NOT_RADIOCARBON.fullmatch(letters(cell)))


def hints_at_curve(cell: Cell) -> bool:
    """Whether the cell says that a sample is marine, or names a curve."""
    return bool(_NAMES_CURVE.fullmatch(as_text(cell)[:200].lower()))
