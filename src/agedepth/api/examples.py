"""The bundled example files."""

from importlib.resources import files
from pathlib import Path

from agedepth.errors import InputError
from agedepth.formats.output import PathLike, new_folder, refuse_file_as_folder

_EXAMPLES = Path(str(files("agedepth") / "examples"))


def example_file(name: str) -> Path:
    """The path of a bundled example file, such as "lake.csv" or "lake.toml"."""
    known = sorted(path.name for path in _EXAMPLES.iterdir())
    if name not in known:
        raise InputError(f"There is no example file {name}. There are: {', '.join(known)}.")
    return _EXAMPLES / name


def copy_examples(out: PathLike, overwrite: bool = False) -> None:
    """Copy every bundled example file to a folder."""
    refuse_file_as_folder(Path(out))
    with new_folder(out, overwrite) as scratch:
        for source in _EXAMPLES.iterdir():
            source.copy_into(scratch)
