"""Tests of MeanVarNull's Markov chains and SIMD kernels."""

from itertools import permutations

import numba
import numpy as np
import pytest
from scipy import stats
from support import (
    assert_matches_distribution,
    assert_uniform,
    compute_reference_moment_errors,
    get_profiles,
)

from skperm._jit import lanes as _lanes
from skperm._jit.random_bits import convert_to_exponential
from skperm.datasets import make_margin_noise
from skperm.nulls._real.exchange_chain import ExchangeChain
from skperm.nulls._real.moments import Moments
from skperm.nulls._real.rectangle_chains import BinnedChain, MaskChain, RotationChain

pytestmark = pytest.mark.kernel

X = make_margin_noise(random_state=0)
SMALL = np.array([[0.0, 1, 3], [3, 0, 1], [1, 3, 3]]) / 4


def pad_with_nan(data, shape):
    """Pad `data` with NaN to `shape`. Over 8 rows or columns, exchanges cross SIMD blocks."""
    padded = np.full(shape, np.nan)
    padded[: data.shape[0], : data.shape[1]] = data
    return padded


def constrain_all_moments(monkeypatch):
    """Patch the thresholds so that every row and column has its slope and shape constrained."""
    monkeypatch.setattr("skperm.nulls._real.moments._MIN_EFFECT_FRACTION", -1)
    monkeypatch.setattr("skperm.nulls._real.moments._SHAPE_RAMP_START", 0)
    monkeypatch.setattr("skperm.nulls._real.moments._SHAPE_RAMP_END", 1)


def set_offsets(chain, offsets):
    if isinstance(chain, ExchangeChain):
        chain.offsets[chain.blocks, :, chain.lanes] = offsets
    else:
        chain.offsets[...] = offsets


@pytest.mark.parametrize("chain_type", [ExchangeChain, RotationChain])
@pytest.mark.parametrize("shape", [(3, 9), (6, 9), (8, 16), (17, 30), (41, 43), (3, 17_000)])
def test_meanvar_chain_errors_match_definition(chain_type, shape, monkeypatch):
    monkeypatch.setattr("skperm.nulls._real.moments._MIN_RESIDUAL_FRACTION", 0)
    constrain_all_moments(monkeypatch)
    data = np.add.outer(*(np.linspace(0, 3, n) for n in shape))
    data += np.random.default_rng(0).normal(size=shape)
    chain = chain_type(Moments(data), 10)
    chain.offsets += 0.1
    chain_state = chain.run(chain.start(0), 0, 0, 20)
    sample = chain.build_sample(chain_state)
    assert np.mean(sample != data) > 0.1
    assert np.array_equal(np.sort(sample, axis=None), np.sort(data, axis=None))
    expected = compute_reference_moment_errors(sample, data, get_profiles(chain.moments))
    np.testing.assert_allclose(
        chain.compute_row_and_column_errors(chain_state), expected, atol=1e-6
    )


@pytest.mark.parametrize("chain_type", [RotationChain, MaskChain, BinnedChain])
def test_meanvar_chain_rectangle_moves_update_errors(chain_type, monkeypatch):
    chain = chain_type(Moments(X), 0.5, *[None][: chain_type is BinnedChain])
    chain_state = chain.start(0)
    errors = chain.compute_scaled_errors(chain_state)
    with monkeypatch.context() as patch:
        patch.setattr(chain, "compute_scaled_errors", lambda _: errors)
        assert chain.move(chain_state, 0, 0, 20)[0] > 100
    np.testing.assert_allclose(errors, chain.compute_scaled_errors(chain_state), atol=1e-9)


@pytest.mark.parametrize(
    ("chain_type", "shape"),
    [
        (ExchangeChain, (3, 3)),
        pytest.param(ExchangeChain, (10, 18), marks=pytest.mark.long),
        (RotationChain, (3, 3)),
        (BinnedChain, (3, 3)),
    ],
)
def test_meanvar_chain_matches_enumerated_distribution(chain_type, shape, monkeypatch):
    monkeypatch.setattr("skperm.nulls._real.moments._MIN_RESIDUAL_FRACTION", 2)
    constrain_all_moments(monkeypatch)
    monkeypatch.setattr("skperm.nulls._real.moments._EFFECT_ALPHA", 0.99)
    moments = Moments(pad_with_nan(SMALL, shape))
    chain = chain_type(moments, 2.5, *[1][: chain_type is BinnedChain])
    reference_chain = RotationChain(moments, 2.5)
    offsets = np.random.default_rng(0).normal(size=(sum(shape), 5))
    offsets[moments.counts == 0] = 0
    set_offsets(chain, offsets)
    tables = [np.reshape(cells, (3, 3)) for cells in set(permutations(SMALL.ravel()))]
    errors = np.array(
        [reference_chain.compute_errors(pad_with_nan(table, shape)) for table in tables]
    )
    assert np.ptp(errors, axis=0)[moments.counts > 0].min() > 0
    weights = np.exp(-np.sum((errors - offsets) ** 2, axis=(1, 2)) / (2 * 2.5**2))
    # Pool rare tables, because the chi-square test needs large expected counts.
    is_common = weights > 0.0015 * weights.sum()
    weight_by_table = {
        t.tobytes(): w
        for t, w, is_selected in zip(tables, weights, is_common, strict=True)
        if is_selected
    }
    assert len(weight_by_table) > 30
    chain_states = (chain.run(chain.start(0), seed, 0, 200) for seed in range(4000))
    draws = [chain.build_sample(chain_state)[:3, :3].tobytes() for chain_state in chain_states]
    pooled = [draw if draw in weight_by_table else "rare" for draw in draws]
    assert_matches_distribution(pooled, weight_by_table | {"rare": weights[~is_common].sum()})


def test_meanvar_chain_exchange_matches_rotation_distribution():
    moments = Moments(X[:19].T)
    draws = []
    for chain in (ExchangeChain(moments, 1.0), RotationChain(moments, 1.0)):
        chain_states = (chain.run(chain.start(0), seed, 0, 120) for seed in range(600))
        errors = np.array(
            [chain.compute_row_and_column_errors(chain_state) for chain_state in chain_states]
        )
        draws.append(np.hstack([errors.reshape(600, -1), np.sum(errors**2, axis=1)]))
    varies = np.ptp(draws[0], axis=0) > 0
    pvalues = stats.ttest_ind(*(values[:, varies] for values in draws)).pvalue
    assert pvalues.min() > 0.001 / len(pvalues)


def test_meanvar_chain_exchange_lanes_are_independent():
    data = np.random.default_rng(0).normal(size=(8, 16))
    chain = ExchangeChain(Moments(data), 1)
    # Only visit 0 can exchange, with a fixed pairing. The others pair a diagonal with itself.
    shared = np.full((1, 64), 8, np.int32)
    home = np.zeros((1, 64), np.int32)
    shared[0, 0] = 0
    home[0, 0] = 1
    pairings = np.repeat(np.uint8([[8], [3]]), 256, axis=1)
    chain.schedule = chain.schedule._replace(shared=shared, home=home, pairings=pairings)
    samples = [chain.build_sample(chain.run(chain.start(0), seed, 0, 1)) for seed in range(2000)]
    moved = np.any(np.array(samples) != data, axis=2)
    uncertain = moved[:, moved.std(axis=0) > 0.2]
    assert uncertain.shape[1] >= 4
    assert np.abs(np.triu(np.corrcoef(uncertain.T), 1)).max() < 0.1


def test_meanvar_chain_exchange_step_is_reversible():
    """The maximum value moves between any two cells equally often in both directions."""
    chain = ExchangeChain(Moments(np.arange(16.0).reshape(4, 4) * 7 % 16), 50)
    chain_state = chain.start(0)
    flows = np.zeros((16, 16))
    cell_index = 9
    # A full step mixes completely and would hide asymmetry, so all but three visits are empty.
    shared = np.full((2, 64), 7, np.int32)
    home = np.ones((2, 64), np.int32)
    shared[0, 0] = 0
    shared[0, 1] = 8 + 1
    home[0, 1] = 0
    shared[1, 0] = 2
    chain.schedule = chain.schedule._replace(shared=shared, home=home)
    for step in range(30_000):
        previous_index = cell_index
        cell_index = chain.build_sample(chain.run(chain_state, 0, step, step + 1)).argmax()
        flows[previous_index, cell_index] += 1
    forward = flows[np.triu_indices(16, 1)]
    backward = flows.T[np.triu_indices(16, 1)]
    chi2_terms = (forward - backward)[forward + backward > 0] ** 2 / (forward + backward)[
        forward + backward > 0
    ]
    assert len(chi2_terms) > 50
    assert stats.chi2.sf(chi2_terms.sum(), len(chi2_terms)) > 1e-3


@pytest.mark.parametrize("shape", [(2, 400), (3, 50), (5, 5), (9, 33), (12, 40), (38, 300)])
def test_meanvar_chain_exchange_makes_two_proposals_per_cell(shape):
    """The expected count excludes proposals that pair a cell with itself."""
    chain = ExchangeChain(Moments(np.random.default_rng(0).normal(size=shape)), 0.5)
    _, n_proposed = chain.move(chain.start(0), 0, 0, 50)
    assert n_proposed / (50 * np.prod(shape)) > 0.93 * (2 - 1 / shape[0] - 1 / shape[1])


@pytest.mark.parametrize("n_rows", range(3, 42))
def test_meanvar_chain_exchange_moves_every_row(n_rows):
    data = np.random.default_rng(0).normal(size=(n_rows, 2000))
    chain = ExchangeChain(Moments(data), 1e3)
    sample = chain.build_sample(chain.run(chain.start(0), 0, 0, 1))
    unmoved_fraction = max(np.isin(*rows).mean() for rows in zip(sample, data, strict=True))
    # A cell is in 2 proposals per step on average; the bound requires at least 1.2.
    assert unmoved_fraction < 1 / n_rows + (1 - 1 / n_rows) * np.exp(-1.2)


def test_meanvar_chain_exchange_schedule_has_within_block_pairings():
    schedule = ExchangeChain(Moments(np.random.default_rng(0).normal(size=(2, 5000))), 1).schedule
    assert set(schedule.pairings[1]) == set(range(16)) - {8}


@pytest.mark.parametrize("shape", [(2, 5), (7, 9), (17, 12), (3, 70)])
def test_meanvar_chain_exchange_destination_is_uniform(shape):
    chain = ExchangeChain(Moments(np.random.default_rng(0).normal(size=shape)), 1e3)
    size = np.prod(shape)
    cell_indices = [
        chain.build_sample(chain.run(chain.start(0), seed, 0, 20)).argmax() for seed in range(3000)
    ]
    assert_uniform(cell_indices, range(size))


def test_meanvar_chain_mask_matches_one_dimensional_density():
    data = np.array([[0.2, 0.9], [0.6, 0.1]])
    chain = MaskChain(Moments(data), 1.0)
    # Shifts outside [0, 0.5] would move a cell out of the data range [0.1, 0.9].
    mask = np.array([[1, -1], [-1, 1]])
    grid = np.linspace(0, 0.5, 500)
    density = [
        np.exp(-np.sum(chain.compute_errors(chain.start(0) + a * mask) ** 2) / 2) for a in grid
    ]
    shifts = [chain.run(chain.start(0), seed, 0, 300)[0, 0] - 0.2 for seed in range(2000)]
    quantiles = np.interp(shifts, grid, np.cumsum(density) / np.sum(density))
    assert stats.kstest(quantiles, "uniform").pvalue > 1e-3


def test_meanvar_chain_acceptance_threshold_is_exponential():
    words = np.geomspace(1, 2**32 - 1, 3000).astype(np.uint64)
    expected = -np.log((words // 2 + 0.5) / 2**31)
    np.testing.assert_allclose(
        list(map(numba.njit(lambda word: convert_to_exponential(word)), words)),
        expected,
        2e-7,
        2e-7,
    )


@pytest.mark.parametrize("size", [2, 4, 8])
def test_lanes_xor_permutation_is_independent_of_vector_width(size, monkeypatch):
    if size > _lanes._get_chunk_width(numba.core.registry.cpu_target.target_context):
        pytest.skip("this processor lacks the instructions")
    monkeypatch.setattr(_lanes, "_get_chunk_width", lambda _: size)

    @numba.njit
    def copy_vector(source, target, load_xor_mask, store_xor_mask):
        _lanes.store_permuted(
            target, 0, store_xor_mask, _lanes.load_permuted(source, 1, load_xor_mask)
        )

    source = np.arange(-8.0, 8)
    target = np.empty(8)
    for load_xor_mask, store_xor_mask in np.ndindex(8, 8):
        copy_vector(source, target, load_xor_mask, store_xor_mask)
        assert np.array_equal(target, np.arange(8) ^ load_xor_mask ^ store_xor_mask)
