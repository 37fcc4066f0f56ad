"""Each fast path against a slow one."""

import numpy as np
import pytest
from scipy import stats

from agedepth.tuning import phasors
from agedepth.tuning.chain import Chain, Lattice, Scores, Wander
from agedepth.tuning.timeline import Date, Gap, Integral, Timeline, Windows

WAVES = phasors.Waves(
    2 * np.pi * np.array([10.0, 45.0]), np.array([0.5, 2, 0.5, 2]), np.array([0.4, 0.2])
)
STEP, POINTS = 0.05, 12


def cut(blocks):
    first = POINTS * np.arange(blocks)
    same = np.ones(blocks)
    return phasors.Cut(first, first + POINTS, same * STEP / 2, same * POINTS * STEP, same < 0, STEP)


def test_the_filter_gives_the_likelihood_of_the_full_covariance():
    slowness, rng = np.array([0.1, 0.13]), np.random.default_rng(0)
    values = rng.normal(0, 2, 2 * POINTS)
    values[[3, 20]] = np.nan
    into = np.tile(np.arange(POINTS) + 0.5, 2) * STEP * slowness.repeat(POINTS)
    first_lasts, below = slowness[0] * POINTS * STEP, np.arange(2 * POINTS) >= POINTS
    lag = np.subtract.outer(*[into + below * first_lasts] * 2)[..., None]
    kept = np.exp(-first_lasts / WAVES.coherence) ** (below != below[:, None])[..., None]
    covariance = (
        np.eye(2 * POINTS) + (kept * np.cos(lag * WAVES.angular_frequency)) @ WAVES.variance[:2]
    )

    def terms(rows):
        rows = rows & np.isfinite(values)
        part = covariance[np.ix_(rows, rows)]
        return np.array(
            [np.linalg.slogdet(part)[1], values[rows] @ np.linalg.solve(part, values[rows])]
        )

    volume, squares = np.transpose([terms(~below), terms(below | ~below) - terms(~below)])
    expected = -(volume + (phasors.DEGREES + POINTS - 1) * np.log1p(squares / phasors.DEGREES)) / 2
    scores = phasors.follow(values, cut(2), WAVES, slowness, np.ones((2, 2), complex))[0]
    # The filter also allows for a small error of timing.
    np.testing.assert_allclose(scores, expected, atol=0.03)


def test_the_lattice_scores_two_blocks_as_each_path_does():
    slowness, gain = np.linspace(0.096, 0.104, 5), np.ones((5, 2), complex)
    values = np.random.default_rng(1).normal(0, 2, 2 * POINTS)
    fresh, carried = phasors.track(values, cut(2), WAVES, slowness, gain, np.ones(3) / 3)
    for above, below in [(0, 0), (1, 2), (4, 3)]:
        scores = phasors.follow(values, cut(2), WAVES, slowness[[above, below]], gain[:2])[0]
        assert fresh[0, above] == pytest.approx(scores[0])
        # Neighbouring rates share one covariance, so this is not exact.
        assert carried[1, below, 1 + above - below] == pytest.approx(scores[1], abs=0.05)


@pytest.mark.parametrize("sure", [False, True])
def test_the_timeline_matches_importance_sampling(sure):
    rng, lattice, blocks = np.random.default_rng(2), Lattice(7, 14, 3, 0.3), 4
    change = lattice.small_changes(0.05)
    shape = blocks, lattice.cyclic
    scores = Scores(
        rng.normal(size=shape), rng.normal(size=(*shape, len(change))), np.zeros(blocks)
    )
    breaks = (np.arange(blocks) == 2) & sure
    chain = Chain(lattice, np.arange(blocks + 1.0), breaks, scores, Wander(0.05, 0.1, 1), change)
    weight = Integral(np.array([0, 0.2]), np.array([0, 1 if sure else 0.2]))
    dated, nodes = (
        {0.5: stats.norm(1.05, 0.02), 3.7: stats.norm(1.5, 0.015)},
        np.linspace(0.5, 2.5, 4001),
    )
    dates = [Date(depth, Integral(nodes, date.cdf(nodes))) for depth, date in dated.items()]
    window = np.array([[0.85] * blocks, [1.75] * blocks])
    timeline = Timeline(
        chain, 1.01, dates, [Gap(weight, one) for one in breaks], Windows(window, window), 300
    )
    paths = timeline.draw(20_000, rng)

    count, states = 400_000, len(lattice.log_rate)
    state = rng.choice(states, count, p=chain.start() / chain.start().sum())
    weights, tops, durations = np.full(count, chain.start().sum()), [np.zeros(count)], []
    for block in range(blocks):
        if block:
            ways = np.hstack(
                [weight.values[1] * chain.after_break(block), ~breaks[block] * chain.onward(block)]
            )
            running = (
                ways.cumsum(axis=1) / ways.sum(axis=1, keepdims=True) + np.arange(states)[:, None]
            ).ravel()
            way = running.searchsorted(state + rng.random(count)) % (2 * states)
            weights, state = weights * ways.sum(axis=1)[state], way % states
            tops.append(tops[-1] + durations[-1] + (way < states) * rng.uniform(0, 0.2, count))
        durations.append(
            1.01 * lattice.slowness[state] * (1 + lattice.width[state] * (rng.random(count) - 0.5))
        )
    tops = np.array(tops) + dated[0.5].rvs(count, rng) - durations[0] / 2
    weights *= dated[3.7].pdf(tops[3] + 0.7 * durations[3])

    assert timeline.log_evidence == pytest.approx(
        np.log(weights.mean()) + chain.log_scale.sum(), abs=0.03
    )
    for ours, slow in [(paths.top, tops), (paths.duration, np.array(durations))]:
        mean = np.average(slow, axis=1, weights=weights)
        sd = np.sqrt(np.average((slow - mean[:, None]) ** 2, axis=1, weights=weights))
        np.testing.assert_allclose((ours.mean(axis=0) - mean) / sd, 0, atol=0.05)
        np.testing.assert_allclose(ours.std(axis=0), sd, rtol=0.04)
