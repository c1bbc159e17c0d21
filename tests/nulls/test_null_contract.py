"""Tests of the contract that every null of tables satisfies in every container."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from support import CONTAINERS, REAL_CONTAINERS, convert_to_dense, make_binary_table, make_dataframe

from skperm import (
    AutocorrelationNull,
    BaseNull,
    CountNull,
    GaussianNull,
    MeanVarNull,
    ShuffleNull,
    SwapNull,
    UnimodalNull,
)


class InPlaceNull(BaseNull):
    def _draw(self, X, rng):
        if sparse.issparse(X):
            X = X.toarray()
        rng.shuffle(X)
        return X


NULLS = [
    SwapNull(),
    *map(ShuffleNull, ["columns", "rows", "all"]),
    InPlaceNull(),
    GaussianNull(),
    UnimodalNull(),
    MeanVarNull(),
    AutocorrelationNull(),
    CountNull(),
]
X = make_binary_table(0)


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("null", NULLS, ids=repr)
def test_nulls_samples_keep_container(null, container):
    table = CONTAINERS[container](X)
    before = copy.deepcopy(table)
    first, second = clone(null).fit(table).sample(2, random_state=0)
    assert type(first) is type(table)
    keeps_dtype = container in REAL_CONTAINERS or not isinstance(null, GaussianNull | UnimodalNull)
    if isinstance(table, pd.DataFrame):
        assert first.index.equals(table.index)
        assert first.columns.equals(table.columns)
        assert not keeps_dtype or first.dtypes.equals(table.dtypes)
    else:
        assert not keeps_dtype or first.dtype == table.dtype
    assert np.array_equal(convert_to_dense(table), convert_to_dense(before))
    assert not np.array_equal(convert_to_dense(first), convert_to_dense(second))
    (expected,) = clone(null).fit(X).sample(random_state=0)
    np.testing.assert_allclose(convert_to_dense(first), expected, atol=1e-3)


@pytest.mark.parametrize("null", NULLS, ids=repr)
def test_nulls_successive_calls_continue_random_stream(null):
    seeded = clone(null).set_params(random_state=0)
    expected = clone(seeded).fit(X).sample(5)
    samples = seeded.fit(X).sample(2)
    seeded.sample(random_state=1)
    samples += pickle.loads(pickle.dumps(seeded)).iter_samples(3)
    assert np.array_equal(expected, samples)
    assert len({sample.tobytes() for sample in expected}) == 5


@pytest.mark.parametrize("null", NULLS, ids=repr)
@pytest.mark.parametrize("make_seed", [int, np.random.default_rng, np.random.RandomState])
def test_nulls_each_seed_type_is_reproducible(null, make_seed):
    first, same, other = (clone(null).fit(X).sample(2, make_seed(seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("null", NULLS, ids=repr)
def test_nulls_samples_are_independent_copies(null):
    table = make_dataframe(X).astype(float)
    fitted = clone(null).fit(table)
    (first,) = fitted.sample(random_state=0)
    expected = first.copy()
    table.iloc[:] = first.iloc[:] = 7.0
    first.index.name = "changed"
    pd.testing.assert_frame_equal(fitted.sample(random_state=0)[0], expected)
    assert table.index.name is None


@pytest.mark.parametrize(
    "null", [SwapNull(), *map(ShuffleNull, ["columns", "rows", "all"])], ids=repr
)
def test_nulls_do_not_densify_sparse_data(null):
    n = 300_000
    identity = sparse.csr_array((np.ones(n), (np.arange(n), np.arange(n))))
    (sample,) = clone(null).fit(identity).sample()
    assert sample.nnz == n
    assert sample.diagonal().sum() < 100
    assert sample.indices.dtype == np.int32


def test_base_null_invalid_draw_result_raises():
    class NoReturnNull(BaseNull):
        def _draw(self, X, rng):
            rng.shuffle(X)

    with pytest.raises(
        ValueError, match=r"NoReturnNull._draw must return a table of shape \(30, 8\)"
    ):
        NoReturnNull().fit(X).sample()
