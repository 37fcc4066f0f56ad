"""The bytes or the text of an input file."""

import math
from pathlib import Path

from charset_normalizer import from_bytes

from agedepth.errors import InputError
from agedepth.formats.tables.faults import listing, quoted

MAX_BYTES = 50_000_000

_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "latin_1"]
"""The likeliest first: a table has too little prose for its encoding to be told by statistics."""


def read_text(path: Path) -> str:
    """The text of a file, in whichever of the usual encodings it was saved."""
    return decoded(read_bytes(path), path.name)


def read_bytes(path: Path) -> bytes:
    """The contents of a file that is within the limit."""
    try:
        if path.is_dir():
            inside = listing(sorted(file.name for file in path.glob("*.csv")), most=5)
            raise InputError(f"{path} is a folder; name the table in it{inside and f' ({inside})'}")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{quoted(path.name)} cannot be read: {error.strerror} ({path})") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {MAX_BYTES // 10**6} MB")
    return data


def decoded(data: bytes, name: str) -> str:
    """Bytes as text. `name` is for messages."""
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None or "\0" in str(text):
        raise InputError(f"{name} is not a text file; save the table as CSV in UTF-8")
    return str(text)
