"""astroBayes (Trayler et al. 2024): layers whose rates must suit both the cycles and the dates."""

from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from agedepth.errors import InputError
from agedepth.evidence.factors import FactorKind
from agedepth.evidence.outliers import OutlierMixture
from agedepth.inference.chains import Run
from agedepth.inference.layered.plan import Steps, normalised
from agedepth.inference.layered.run import sample_stack
from agedepth.inference.layered.stack import Stack
from agedepth.inference.spans import tabulate_spans
from agedepth.inference.tables import TABLE_SIGMAS
from agedepth.models.astrobayes import checks as layer_checks
from agedepth.models.astrobayes import results as layer_results
from agedepth.models.astrobayes.layers import Layers
from agedepth.models.astrobayes.strata import Strata, stack_layers
from agedepth.models.astrobayes.tables import LayerTables, Records, tabulate_layers
from agedepth.models.base import Model
from agedepth.models.common import survey
from agedepth.models.common.records import common_unit, settle_records
from agedepth.models.cycles.frame import Frame, Signalled, signalled
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.extrapolation import Continuation
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws
from agedepth.posterior.tables import DOUBTFUL_RESIDUAL
from agedepth.section import Hiatus
from agedepth.spectra.layers import ScoreForm
from agedepth.tuning.search import screen
from agedepth.units import YEARS_PER_UNIT, Floats

_GRID_IN_A_RANGE = 13  # depths across an uncertain boundary, where each curve bends somewhere else
_HIATUS_CELLS = 8192
_NEGLIGIBLE = 1e-12


class AstroBayes(Model):
    """The model of astroBayes: a constant rate in each layer, hiatuses, and an anchor.

    Attributes:
        layers: What `read_layers` returns.
        likelihood: "package" is the spectral score that the R package evaluates, which gave the
            published ages. "paper" is the far sharper formula that the paper prints.
        outliers: Whether a date may be an outlier. By default only if the table of dates has
            an `outlier_prior`, since the published model has none.
        date_positions: For dates with a thickness. "redrawn" averages the results over their
            places, as the published model does. "inferred" lets the data favour some places. That
            is the default only where a date redrawn to the wrong place would mislead the fit.
        bound_anchor: Whether to rule out curves whose top is later than the coring year. The
            published model keeps them, and their ages are then reported as that year.
        check_signal: Whether to test first that the record holds astronomical cycles, and refuse
            it if not. The published model has no such test, and dates pure noise with confidence.
    """

    name: ClassVar[str] = "astrobayes"
    accepts: ClassVar[frozenset[FactorKind]] = frozenset({"point", "stretch"})

    layers: Layers
    likelihood: ScoreForm = "package"
    outliers: bool | None = None
    date_positions: Literal["redrawn", "inferred"] | None = None
    bound_anchor: bool = False
    check_signal: bool = True

    def __init__(self, layers: Layers | dict[str, Any] | None = None, **settings: Any) -> None:
        if not isinstance(layers, Layers | dict):
            raise InputError(
                "AstroBayes needs its layers: --layers FILE on the command line, "
                "ad.AstroBayes(ad.read_layers(FILE)) in Python."
            )
        super().__init__(layers=layers, **settings)  # type: ignore[call-arg]

    def complete(self, problem: Problem) -> Problem:
        """Add the layers' boundaries to the section, and settle the records for their rates."""
        if not problem.cycles:
            raise InputError(
                "AstroBayes needs a cyclic record: --record FILE on the command line, "
                "ad.fit([dates, ad.read_cycles(FILE)], ...) in Python."
            )
        strata = self.strata(problem)
        top, base = strata.ranges[[0, -1], [0, 1]]
        problem = replace(problem, section=strata.section)
        return settle_records(problem, strata.unit, strata.limits.min(), top, base)

    def strata(self, problem: Problem) -> Strata:
        """The layers on the problem's section."""
        unit = common_unit(problem, [self.layers.depth_unit])
        return stack_layers(self.layers, problem.section, unit)

    def scores(self, problem: Problem) -> LayerTables:
        """What the records alone say of each layer's rate."""
        return tabulate_layers(self.strata(problem), _records(problem), self.likelihood)

    def resolve(self, problem: Problem) -> Self:
        """Check that the dates suit the layers, and decide on `outliers` and `date_positions`."""
        strata, outliers = self.strata(problem), self.outliers
        survey.refuse_reversed(problem)
        if outliers is None:
            outliers = bool(np.isfinite(problem.dates.column("outlier_prior")).any())
        layer_checks.check_dates(problem, strata, outliers)
        # Among outliers, a date in the wrong place would be taken for one.
        misleading = outliers or layer_checks.place_matters(problem, strata)
        positions = self.date_positions or ("inferred" if misleading else "redrawn")
        return self.model_copy(update={"outliers": outliers, "date_positions": positions})

    def sample(self, problem: Problem, run: Run) -> Draws:
        """Draw from the posterior, by leaps between the records' modes that the dates judge."""
        strata, records = self.strata(problem), _records(problem)
        scores = self.scores(problem)
        layer_checks.check_records(strata, scores)
        signal = self._test_signal(problem, strata)
        # Slopes are in the dates' own units while sampling, and rates in m/Myr outside.
        per_rate = strata.metres * 1e6 / YEARS_PER_UNIT[problem.dates.age_unit]
        slopes = [Steps(t.low * per_rate, t.high * per_rate, t.log_mass) for t in scores.slopes]
        durations = [_duration_prior(hiatus, problem) for hiatus in strata.hiatuses if hiatus]
        stack = self._stack(problem, strata, scores)
        mixture = OutlierMixture(problem.likelihood) if self.outliers else None
        log_density = mixture.log_density if mixture else problem.likelihood.log_normal
        spans = tabulate_spans(log_density, *problem.likelihood.window(TABLE_SIGMAS))
        grid = _grid(problem, strata)
        spread = problem.likelihood.rough_ages[1]
        found = sample_stack(
            [*slopes, *durations], stack, spans, spread, _probes(strata, grid), run
        )
        jump_depths = _jump_depths(strata, np.flatnonzero(stack.hiatus), found.hiatus_depths)
        ensemble = Ensemble(grid, found.ages, jump_depths, found.durations)
        fit = layer_results.LayeredFit(
            problem, strata, ensemble, found.anchor, per_rate / found.slopes
        )
        outlying, residual = fit.judge_dates(mixture)
        table = fit.layer_table(records)
        notes = [signal.verdict, self._summary(problem, strata), *fit.notes(records, scores, table)]
        if not self.outliers and (np.abs(residual) > DOUBTFUL_RESIDUAL).any():
            notes.append(
                "A date that fits poorly pulls all the ages towards it. If it may be wrong, allow "
                "for that with --set outliers=true (outliers=True in Python)."
            )
        return Draws(
            ensemble,
            _straight_on(found.slopes[..., 0], np.ptp(grid)),
            _straight_on(found.slopes[..., -1], np.ptp(grid)),
            found.diagnostics,
            found.iterations,
            outlying,
            fit.parameters(*run.generators(1, purpose=1)),
            tuple(notes),
            date_columns={"residual": residual},
            results=signal.results,
            tables={"layer_rates": table, **signal.tables},
        )

    def _test_signal(self, problem: Problem, strata: Strata) -> Signalled:
        if not self.check_signal:
            return Signalled(
                "Cycles were not tested for: if the record is noise, these ages are too certain.",
                {},
                {},
            )
        frame = Frame(problem)
        detection = screen(frame.ground((strata.limits.min(), strata.limits.max()), beyond=0.0))
        if detection.left_out:
            noise = ", ".join(problem.cycles[index].label for index in detection.left_out)
            raise InputError(
                f"No cycles detected in {noise}, unlike the other records. Leave out what fails, "
                "or skip this test with check_signal=False (--set check_signal=false)."
            )
        if not detection.detected:
            raise InputError(
                f"{detection.verdict} AstroBayes would turn noise into confident ages. Check the "
                "layers' rates and the targets, or use the default model, which then rests on the "
                "dates. To skip this test, give check_signal=False (--set check_signal=false)."
            )
        return signalled(frame, detection)

    def _stack(self, problem: Problem, strata: Strata, scores: LayerTables) -> Stack:
        cells = np.array([len(cut) - 1 for cut in scores.edges])
        is_gap = np.array([hiatus is not None for hiatus in strata.hiatuses])
        beds = problem.section.without_slumps(layer_checks.beds(problem))
        return Stack(
            np.array([np.pad(cut, (0, cells.max() + 1 - len(cut))) for cut in scores.edges]),
            cells,
            is_gap * (len(strata) + is_gap.cumsum()),
            float(strata.level[0]),
            problem.youngest if self.bound_anchor else -np.inf,
            beds[:, 0].copy(),
            beds[:, 1].copy(),
            problem.likelihood.rough_ages[0],
            redraw=self.date_positions == "redrawn" and bool(np.ptp(beds, axis=1).any()),
        )

    def _summary(self, problem: Problem, strata: Strata) -> str:
        errors = "may be outliers" if self.outliers else "have normal errors"
        summary = (
            f"AstroBayes: {len(strata)} layer(s) and {len(problem.section.hiatuses)} hiatus(es), "
            f"with the {self.likelihood}'s spectral likelihood; the dates {errors}."
        )
        if problem.dates.column("thickness").any():
            summary += f" Their places within their beds are {self.date_positions}."
        if len(problem.cycles) > 1:
            summary += f" The {len(problem.cycles)} records count as independent evidence."
        return summary


def _records(problem: Problem) -> Records:
    return [
        (record, cycles.targets)
        for cycles, record in zip(problem.cycles, problem.records, strict=True)
        if cycles.targets is not None
    ]


def _duration_prior(hiatus: Hiatus, problem: Problem) -> Steps:
    from scipy.special import gammainc, gammainccinv

    longest = survey.longest_duration(hiatus, problem)
    shape, rate = hiatus.shape_and_rate
    if not rate:
        return Steps(0.0, longest, np.zeros((1, 1)))
    longest = min(longest, gammainccinv(shape, _NEGLIGIBLE) / rate)
    mass = np.diff(gammainc(shape, rate * np.linspace(0, longest, _HIATUS_CELLS + 1)))
    return Steps(0.0, longest, normalised(np.log(np.maximum(mass, np.finfo(float).tiny))[None]))


def _grid(problem: Problem, strata: Strata) -> Floats:
    """The depths at which a curve can bend or is dated."""
    ends = [*problem.extent, *strata.depth[[0, -1]], *layer_checks.beds(problem).ravel()]
    shares = np.linspace(-0.5, 0.5, _GRID_IN_A_RANGE)
    bends = strata.depth[1:-1, None] + np.outer(strata.thickness[1:-1], shares)
    inner = np.concatenate([problem.date_depths, bends.ravel(), strata.section.slump_edges.ravel()])
    first, last = min(*ends, *bends.ravel()), max(*ends, *bends.ravel())
    return np.union1d([first, last], inner[(inner > first) & (inner < last)])


def _probes(strata: Strata, grid: Floats) -> Floats:
    """The grid's levels. Below a hiatus in a slump, the slump's level is on the older side."""
    levels = strata.section.without_slumps(grid)
    for depth, level in zip(strata.depth, strata.level, strict=True):
        levels[(levels == level) & (grid > depth)] = np.nextafter(level, np.inf)
    return levels


def _jump_depths(strata: Strata, boundaries: np.ndarray, levels: Floats) -> Floats:
    fixed = np.ptp(strata.level_ranges[boundaries], axis=1) == 0
    return np.where(fixed, strata.depth[boundaries], strata.section.with_slumps(levels))


def _straight_on(slope: Floats, step: float) -> Continuation:
    return Continuation(float(step), 1.0, slope, np.ones_like(slope), slope)
