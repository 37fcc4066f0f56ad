"""What a command says, and the status with which it exits."""

from collections.abc import Callable

import typer

BAD_INPUT = 2
NOT_CONVERGED = 3
INTERRUPTED = 130


def speaker(quiet: bool) -> Callable[[str], None]:
    """What prints the lines that --quiet leaves out."""
    return (lambda line: None) if quiet else typer.echo
