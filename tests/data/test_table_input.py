"""Tests of the validation and conversion of input tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from support import CONTAINERS, make_binary_table, make_dataframe, run_test

from skperm import ItemsetMiner, RuleMiner, ShuffleNull, SwapNull

VALID_TABLE = make_dataframe(make_binary_table(0, (6, 3)))
INVALID_TABLES = [
    (VALID_TABLE.assign(c1=[0, 1, 3, 0, 0, 0]), "holds 3 in column 'c1', row 'r2'.*binarize"),
    (VALID_TABLE.assign(c2=[0, np.nan, 1, 0, 0, 0]), "NaN in column 'c2', row 'r1'.*fillna"),
    (VALID_TABLE.assign(c2=pd.array([0, None, 1, 0, 0, 0], "boolean")), "NaN in column 'c2'"),
    (VALID_TABLE.assign(c0=[0, np.inf, 1, 0, 0, 0]), "infinity in column 'c0'"),
    (VALID_TABLE.set_axis(["a", "b", "a"], axis=1), "'a' is repeated"),
    (VALID_TABLE.iloc[:0], r"0 sample\(s\)"),
    (VALID_TABLE.iloc[:, :0], r"0 feature\(s\)"),
    ([], "table of rows and columns"),
    ([["milk", "tea"], ["tea"]], "to_baskets"),
    (np.array([[0, -1], [1, 0]]), "holds -1 in column 1, row 0"),
    (np.array([[0, None], [1, 0]]), "NaN in column 1"),
    (np.ma.masked_array(np.eye(2), np.eye(2)), "NaN in column 0"),
    (sparse.coo_array(([1, 1], ([0, 0], [1, 1]))), "holds 2 in column 1"),
]


@pytest.mark.parametrize(("X", "message"), INVALID_TABLES)
@pytest.mark.parametrize("estimator", [SwapNull, ItemsetMiner, RuleMiner])
def test_table_input_invalid_table_raises(estimator, X, message):
    with pytest.raises(ValueError, match=message):
        estimator().fit(X)


@pytest.mark.parametrize("null", [SwapNull(), ShuffleNull()], ids=repr)
def test_table_input_lists_of_text_are_rejected_by_the_miner(null):
    with pytest.raises(ValueError, match="to_baskets"):
        run_test([["milk", "tea"], ["tea", "jam"]], ItemsetMiner(), null)


def test_table_input_noncanonical_sparse_matrix_is_not_modified():
    X = sparse.csr_array(([1, 0, 1, 1, 1], [2, 1, 0, 1, 0], [0, 3, 5]))
    assert ItemsetMiner(1).fit(X).patterns_.tolist() == [{0, 1}, {0, 2}]
    assert X.indices.tolist() == [2, 1, 0, 1, 0]


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("null", [SwapNull(), ShuffleNull()], ids=repr)
def test_table_input_each_container_gives_same_result(container, null):
    X = make_binary_table(0)
    expected, test = (run_test(t, ItemsetMiner(3), null) for t in (X, CONTAINERS[container](X)))
    assert np.array_equal(test.statistics_, expected.statistics_)
    assert np.array_equal(test.adjusted_pvalues_, expected.adjusted_pvalues_)
    assert np.array_equal(test.null_distribution_, expected.null_distribution_)


@pytest.mark.parametrize(
    "names", [[7, "a", 2.5], [2, 0, 1], np.array(["x", "y", "z"]), [("a", 1), ("a", 2), ("b", 1)]]
)
def test_table_input_accepts_any_column_names(names):
    X = pd.DataFrame([[1, 1, 0], [1, 1, 0], [0, 0, 1]], columns=pd.Index(list(names)))
    miner = ItemsetMiner(2).fit(X)
    assert miner.patterns_.tolist() == [set(names[:2])]
    assert miner.transform(X).ravel().tolist() == [True, True, False]
    assert miner.transform(X.iloc[:, ::-1]).ravel().tolist() == [True, True, False]


def test_shuffle_null_within_rows_does_not_truncate_values():
    X = pd.DataFrame({"count": [1, 2, 3, 4] * 5, "fraction": [0.5, 0.25, np.nan, 0.75] * 5})
    (sample,) = ShuffleNull("rows", random_state=0).fit(X).sample()
    np.testing.assert_array_equal(np.sort(sample, axis=1), np.sort(X, axis=1))
    assert ShuffleNull().fit(X).sample()[0].dtypes.equals(X.dtypes)
