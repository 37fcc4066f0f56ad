"""What agedepth raises and warns."""


class InputError(ValueError):
    """A file, value or setting cannot be used. The message names the cause and the remedy."""


class ConvergenceWarning(UserWarning):
    """The sampler reached its bound before its diagnostics passed."""


class ExtrapolationWarning(UserWarning):
    """Ages were asked for beyond the modelled depths."""
