"""The command `spectrum`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agedepth.cli import options
from agedepth.cli.options import assignments, limits, without_none
from agedepth.cli.outcome import speaker
from agedepth.errors import InputError


def spectrum(
    record: Annotated[Path, Argument(metavar="RECORD", help="A table of positions and values.")],
    out: options.Out = Path("agedepth-spectrum"),
    age: Annotated[
        float | None, Option(metavar="MA", help="The rough age, which sets the target cycles.")
    ] = None,
    targets: options.Targets = None,
    rates: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="Search these rates, in m/Myr.")
    ] = None,
    layers: options.Layers = None,
    band: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="Filter this band, in cycles/m.")
    ] = None,
    window: Annotated[float | None, Option(help="Of the evolutive spectrum, in m.")] = None,
    max_frequency: Annotated[
        float | None, Option(help="The highest that matters, in cycles/m.")
    ] = None,
    carrier: Annotated[
        str | None, Option(help="timeOpt's: precession or eccentricity.", show_default="precession")
    ] = None,
    likelihood: Annotated[
        str | None, Option(help="The score of a rate: package or paper.", show_default="package")
    ] = None,
    read: Annotated[list[str] | None, options.record_reading("--read")] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Test a proxy record for astronomical cycles, and show its spectra and likely rates."""
    from agedepth.api.spectrum import Analysis, write_spectra
    from agedepth.formats.evidence.cycles import RecordOptions, read_cycles
    from agedepth.formats.evidence.layers import read_layers
    from agedepth.spectra import orbital_targets

    if age is not None and targets is not None:
        raise InputError("Give --age or --targets, not both.")
    analysis = Analysis(
        rates=rates and limits("--rates", rates, "5:20"),
        band=band and limits("--band", band, "3.5:6.5"),
        window=window,
        max_frequency=max_frequency,
        **without_none(carrier=carrier, likelihood=likelihood),
    )
    say = speaker(quiet)
    with options.option_hint({"--read": RecordOptions}):
        wanted = targets if age is None else orbital_targets(age)
        cycles = read_cycles(record, wanted, **assignments("--read", read))
    inputs = [path for path in (record, targets, layers) if path]
    write_spectra(
        cycles, read_layers(layers) if layers else None, analysis, out, inputs, overwrite, say
    )
    say(f"Wrote {out}: a CSV table and a figure for each result.")
