import numpy as np
import pytest

from agedepth.inference.chains import Run, Sampling, converged, sample_until_converged
from agedepth.inference.schedule import Round, Workload

TWO_MOVES = Workload(np.array([0, 4]), np.array([4, 5]), np.ones(2))


def normal_chain(rng, correlations, made):
    """Move 0 refreshes four standard normals, and move 1 a fifth."""
    state = rng.standard_normal(5)

    def advance(sweeps, out):
        for count, row in zip(sweeps.length, sweeps.row, strict=True):
            for move in sweeps.order[:count]:
                part, kept = state[4:] if move else state[:4], correlations[move]
                part[:] = kept * part + np.sqrt(1 - kept**2) * rng.standard_normal(len(part))
                made[move] += 1
            if row >= 0:
                out[row] = state

    return advance


def sample(correlations, progress=lambda doing, share: None, **settings):
    run, made = Run(Sampling(**settings), 1, 1, progress), [0, 0]
    chains = [normal_chain(rng, correlations, made) for rng in run.generators(4)]
    return sample_until_converged(chains, 5, 0, TWO_MOVES, run), made


def test_effort_goes_to_the_quantity_that_mixes_slowly():
    result, made = sample([0, 0.9])
    assert converged(result.diagnostics)
    assert made[1] > 1.5 * made[0]
    assert result.draws.std(axis=(0, 1)) == pytest.approx(1, abs=0.06)


def test_a_hopeless_chain_stops_within_the_bound():
    result, _ = sample([0, 1], max_iterations=6000)
    assert not converged(result.diagnostics)
    assert result.iterations <= 6000


def test_an_interrupt_stops_the_chains():
    def interrupt(doing, share):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sample([0, 1], interrupt)


def test_each_move_is_made_as_often_as_planned_and_each_draw_is_recorded_once():
    plan = Round(np.array([2, 7, 1, 5]), tuning_draws=3, draws=10)
    sweeps = plan.sweeps(0, plan.length)
    made = np.bincount(np.concatenate([sweeps.order[:count] for count in sweeps.length]))
    assert made.tolist() == [26, 91, 13, 65]
    assert sweeps.row[sweeps.row >= 0].tolist() == list(range(10))
    assert not sweeps.gain[3 * 7 :].any()
