"""Tests of ShuffleNull."""

from itertools import permutations, product

import numpy as np
import pytest
from support import assert_uniform, estimate_rejection_rate

from skperm import ShuffleNull


@pytest.mark.parametrize("within", ["columns", "rows", "all"])
def test_shuffle_null_samples_are_uniform(within):
    X = np.array([[0, 1, 2], [3, 0, 3]])
    tables = {
        "rows": product(*map(permutations, X)),
        "columns": (np.transpose(t) for t in product(*map(permutations, X.T))),
        "all": permutations(X.ravel()),
    }[within]
    samples = ShuffleNull(within, random_state=0).fit(X).iter_samples(5000)
    assert_uniform((tuple(s.ravel()) for s in samples), {tuple(np.ravel(t)) for t in tables})


@pytest.mark.parametrize("within", ["columns", "rows", "all"])
def test_shuffle_null_calibration_and_power(within):
    def make_noise(seed):
        return np.random.default_rng(seed).exponential(size=(40, 6))

    def make_signal(seed):
        return np.column_stack(
            [make_noise(seed), make_noise(seed)[:, 0] + 0.1 * make_noise(seed)[:, 1]]
        )

    assert (
        0.02
        <= estimate_rejection_rate(make_noise, 300, None, ShuffleNull(within), "correlation")
        <= 0.08
    )
    assert estimate_rejection_rate(make_signal, 20, None, ShuffleNull(within), "correlation") >= 0.9


def test_shuffle_null_invalid_within_raises():
    with pytest.raises(ValueError, match="within must be one of 'columns', 'rows', 'all'"):
        ShuffleNull("cols").fit(np.eye(3))
