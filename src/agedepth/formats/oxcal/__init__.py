"""OxCal scripts, read into plain records. Nothing in a script is run as code."""

from agedepth.formats.oxcal.script import parse_script, read_script

__all__ = ["parse_script", "read_script"]
