"""What an OxCal script says, as unchangeable records.

Every age is in cal BP, every error is 1 sigma, and `line` counts from 1 in the script. Events keep
OxCal's order, which is oldest first.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agedepth.radiocarbon import Curve

SequenceKind = Literal["P_Sequence", "U_Sequence", "D_Sequence", "V_Sequence", "Sequence"]


@dataclass(frozen=True)
class Normal:
    """`N(mean, sd)`. With an sd of 0 it is one exact value."""

    mean: float
    sd: float


@dataclass(frozen=True)
class Uniform:
    """`U(low, high)`, with low < high."""

    low: float
    high: float


@dataclass(frozen=True)
class StudentT:
    """`T(degrees, scale)`: Student's t about 0."""

    degrees: float
    scale: float = 1.0


@dataclass(frozen=True)
class Exponential:
    """`Exp(tau, low, high)`: a density proportional to exp(x / tau) from low to high."""

    tau: float
    low: float
    high: float


Distribution = Normal | Uniform | StudentT | Exponential


@dataclass(frozen=True)
class OutlierModel:
    """An `Outlier_Model`: an outlier is shifted by e * 10**u.

    Attributes:
        name: As the script gives it.
        distribution: That of e, drawn anew for each date. It is as written, on OxCal's axis: under
            type "t" a positive shift makes the sample **younger** than its level.
        scale: u, which all the model's dates share: a constant, or its prior.
        type: "t" shifts the sample's age, in years; "r" the measurement, in 14C years; "s" the
            measurement, in units of its own error.
        line: Where it is declared.
    """

    name: str
    distribution: Distribution
    scale: float | Normal | Uniform
    type: Literal["t", "r", "s"]
    line: int


@dataclass(frozen=True)
class Outlier:
    """A date's prior probability, above 0 and up to 1, of being an outlier under a model."""

    model: OutlierModel
    probability: float


@dataclass(frozen=True, eq=False)
class DeltaR:
    """One `Delta_R`, in 14C years: a single parameter of all the dates that hold this object."""

    name: str
    offset: Normal | Uniform
    line: int


@dataclass(frozen=True)
class Reservoir:
    """A calibration curve, and the offset in force on it."""

    curve: Curve
    delta_r: DeltaR | None = None


@dataclass(frozen=True, eq=False)
class Mixture:
    """One `Mix_Curves`. `percent` is the share of `second`, one parameter of all its dates."""

    name: str
    first: Reservoir
    second: Reservoir
    percent: Normal | Uniform
    line: int


@dataclass(frozen=True)
class Radiocarbon:
    """An `R_Date` or `R_F14C`.

    Attributes:
        age: In 14C yr BP, with no offset taken off.
        error: In 14C years.
        source: The curve or mixture in force.
        f14c: F14C and its error, if the script gave those. `age` and `error` are then converted.
    """

    age: float
    error: float
    source: Reservoir | Mixture
    f14c: tuple[float, float] | None = None


@dataclass(frozen=True)
class Pooled:
    """An `R_Combine`: the error-weighted mean, and the test of Ward & Wilson (1978).

    Attributes:
        mean: What is calibrated.
        members: The measurements, each with a `Radiocarbon` likelihood. One may have an `outlier`
            of its own, of type "r" or "s", which `mean` does **not** allow for.
        chi_squared: The test's statistic, with one degree of freedom fewer than there are members.
        p_value: The chance of so large a scatter. Under 0.05 the test fails.
    """

    mean: Radiocarbon
    members: tuple[Event, ...]
    chi_squared: float
    p_value: float


@dataclass(frozen=True)
class Combined:
    """A `Combine`: the product of its members' likelihoods. Each may have its own `outlier`."""

    members: tuple[Event, ...]


Likelihood = Radiocarbon | Pooled | Combined | Normal | Uniform
"""`Normal` and `Uniform` are calendar ages, in cal BP: `low` is the younger end."""


@dataclass(frozen=True)
class Event:
    """A date, an undated level or a boundary.

    Attributes:
        name: May be empty, or repeat another's.
        line: Where its command starts.
        likelihood: None if it is undated.
        is_boundary: Whether it is a `Boundary`.
        z: Its depth or height. Every event of a P_Sequence or U_Sequence has one.
        z_implied: Whether it is an outer boundary without a `z` of its own. It then has that of
            the nearest event, and in OxCal's results that event's age too.
        outlier: Its outlier prior. Only an event with a likelihood has one.
        gap: The years from this event to the next, younger one. In a D_Sequence every event but
            the last has one, with an sd of 0; in a V_Sequence any may; elsewhere none does.
        rejected: The likelihood that a bare `Outlier()` took out of the model, for display.
    """

    name: str
    line: int
    likelihood: Likelihood | None = None
    is_boundary: bool = False
    z: float | None = None
    z_implied: bool = False
    outlier: Outlier | None = None
    gap: Normal | None = None
    rejected: Likelihood | None = None


@dataclass(frozen=True)
class Sequence:
    """A sequence of any kind.

    Attributes:
        kind: Its command.
        name: May be empty, or repeat another's.
        line: Where it starts.
        events: Events and boundaries, oldest first. A P_Sequence or U_Sequence starts and ends
            with a boundary, and its `z` never turns back, though it may repeat.
        axis: "depth" if `z` falls from the oldest event to the youngest, "height" if it rises, and
            None unless every event has a `z` and they run one way.
        k0: A P_Sequence's events per unit of `z`.
        log_k: The prior on log10(k / k0); None if k is fixed at k0.
        interpolation: Undated levels to report per unit of `z`; 0 for none.
    """

    kind: SequenceKind
    name: str
    line: int
    events: tuple[Event, ...]
    axis: Literal["depth", "height"] | None = None
    k0: float | None = None
    log_k: Normal | Uniform | None = None
    interpolation: float = 0.0


@dataclass(frozen=True)
class Query:
    """A command that asks for a result and leaves the model as it is.

    Attributes:
        kind: Its command, such as "Difference", "Interval", "Span" or "MCMC_Sample".
        name: What the script calls the result.
        line: Where it is.
        operands: For a `Difference`, the names of the later and the earlier event.
        sequence: The index in `Script.sequences` of the sequence that holds it, if one does.
        after: How many of that sequence's events come before it.
    """

    kind: str
    name: str
    line: int
    operands: tuple[str, ...] = ()
    sequence: int | None = None
    after: int = 0


@dataclass(frozen=True)
class Options:
    """The settings in `Options`. The default curve is already in each date's `source`.

    Attributes:
        resolution: The width of OxCal's bins, in years.
        cubic: Whether OxCal interpolates the curve by cubics.
        use_f14c: Whether OxCal calibrates in F14C.
        bcad: Whether results are wanted in years BC/AD, as against cal BP.
        k_iterations: Thousands of MCMC passes, if given.
        uniform_span_prior: Whether the prior on a sequence's span is made flat.
    """

    resolution: float = 5.0
    cubic: bool = True
    use_f14c: bool = True
    bcad: bool = True
    k_iterations: float | None = None
    uniform_span_prior: bool = True


@dataclass(frozen=True)
class Script:
    """A whole script.

    Attributes:
        source: The file's name.
        options: Its `Options`.
        outlier_models: In the order declared, whether used or not.
        sequences: In the script's order.
        dates: The events outside any sequence.
        queries: In the script's order.
        notes: Where the script may not mean what its author meant. Show these to the user.
        curve_files: The files beside the script that it reads.
    """

    source: str
    options: Options
    outlier_models: tuple[OutlierModel, ...]
    sequences: tuple[Sequence, ...]
    dates: tuple[Event, ...]
    queries: tuple[Query, ...]
    notes: tuple[str, ...]
    curve_files: tuple[Path, ...] = ()
