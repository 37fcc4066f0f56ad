"""The command line: options, progress and messages. Heavy imports wait until a command runs."""

import atexit
import gc
import sys
from typing import Annotated

import typer

import agedepth
from agedepth.cli import batch, calibrate, chronology, compare, fit, spectrum, validate
from agedepth.cli.outcome import BAD_INPUT
from agedepth.errors import InputError

_OBJECTS_BETWEEN_SWEEPS = 100_000

app = typer.Typer(
    help="Ages with honest uncertainty at every depth of a core or rock section.",
    epilog="Exit status: 0 done, 2 bad input, 3 not converged, 130 interrupted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # rich would double the time that --help takes
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(fit.fit)
app.command()(fit.run)
app.command()(batch.batch)
app.command()(fit.example)
app.command()(chronology.ages)
app.command(context_settings=chronology.EVENT_SETTINGS)(chronology.event)
app.command()(chronology.plot)
app.command()(chronology.export)
app.command(context_settings=calibrate.CONTEXT_SETTINGS)(calibrate.calibrate)
app.command()(calibrate.curves)
app.command()(spectrum.spectrum)
app.command()(compare.compare)
app.command()(validate.validate)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"agedepth {agedepth.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Run the command, and turn bad input into a message and an exit status."""
    if arguments is None:
        # The process is ours. Python would sweep the libraries' long-lived objects many times as
        # they load and once more at exit, which takes a fifth of a short run.
        gc.set_threshold(_OBJECTS_BETWEEN_SWEEPS)
        atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="agedepth")
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
