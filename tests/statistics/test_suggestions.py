"""The error for a result to which no statistic applies."""

import re

import numpy as np
import pytest
from sklearn.manifold import Isomap, LocallyLinearEmbedding
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from support import run_test

X = np.random.default_rng(0).normal(size=(30, 3))


def get_error_message(miner):
    with pytest.raises(ValueError, match="does not apply") as error:
        run_test(X, miner)
    return str(error.value)


def test_error_lists_what_the_miner_has_and_no_other_statistics():
    message = get_error_message(Isomap())
    assert re.search(r"Isomap, which has the fitted attributes .*embedding_.* transform\.", message)
    assert "neg_inertia" not in message


@pytest.mark.parametrize(
    ("miner", "expected"),
    [
        (LocallyLinearEmbedding(), "-mined.reconstruction_error_"),
        (make_pipeline(StandardScaler(), Isomap()), "mined[-1]."),
        (Normalizer(), "mined.transform(X)"),
        (lambda X: {"product": X[:, 0] @ X[:, 1]}, "X: mined"),
        (lambda X: X[:, 0] @ X[:, 1], "X: mined"),
        (lambda X: X @ X.T, "np.asarray(mined)"),
        (lambda X: {str(index) for index in np.flatnonzero(X.sum(axis=1) > 1)}, "len(mined)"),
    ],
)
def test_error_shows_a_statistic_that_runs(miner, expected):
    source = re.search(r"`statistic=(.*)`", get_error_message(miner))[1]
    assert expected in source
    test = run_test(X, miner, statistic=eval(source), n_resamples=19)
    assert np.ptp(test.null_distribution_) > 0
