"""Tests of SubgroupMiner: its conditions, its search, its input types and its columns."""

import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from subgroup_support import make_mixed_table, match_condition, match_subgroups

from skperm import SubgroupMiner

TABLE = make_mixed_table(0)
CONVERTERS = {
    "polars": pl.from_pandas,
    "pyarrow": pa.Table.from_pandas,
    "nullable": pd.DataFrame.convert_dtypes,
    "arrow-backed": lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
    "objects": lambda X: X.astype(object),
    "float32": lambda X: X.astype({"Income": "float32", "Age": "float32", "Home": "category"}),
    "sparse columns": lambda X: X.astype({"Age": "Sparse[int]", "Income": "Sparse[float]"}),
}


def list_names(X, *arguments, **options):
    return list(map(str, SubgroupMiner(*arguments, **options).fit(X).patterns_))


@pytest.mark.parametrize(("seed", "max_len", "min_support"), [(0, 3, 1), (1, 3, 8), (2, 4, 5)])
def test_subgroup_miner_equals_enumeration(seed, max_len, min_support):
    X = make_mixed_table(seed, 60)
    singles = SubgroupMiner(1, 4, min_support=1).fit(X).patterns_
    masks = {each.conditions[0]: match_condition(X, each.conditions[0]) for each in singles}
    sizes = {frozenset(): len(X)}
    for length in range(1, max_len + 1):
        for conditions in itertools.combinations(masks, length):
            sizes[frozenset(conditions)] = np.all([masks[c] for c in conditions], axis=0).sum()
    expected = {
        conditions: size
        for conditions, size in sizes.items()
        if conditions and min_support <= size < min(sizes[conditions - {c}] for c in conditions)
    }
    miner = SubgroupMiner(max_len, 4, min_support=min_support).fit(X)
    found = [frozenset(pattern.conditions) for pattern in miner.patterns_]
    assert len(found) == len(expected) > 100
    assert dict(zip(found, miner.supports_, strict=True)) == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.arange(1, 101), ["25", "50", "75"]),
        ([0] * 910 + list(range(1, 91)), ["0", "30", "60"]),
        (list(range(1, 91)) + [100] * 910, ["30", "60", "90"]),
        ([1, 2, 2, 2, 2, 2, 2, 9], ["1", "2"]),
        ([0.123456, 0.31, 0.3105, 7.0], ["0.2", "0.31", "1"]),
        ([-np.inf, -0.5, 3, np.inf], ["-inf", "0", "3"]),
        (2**60 + np.arange(3), [str(2**60), str(2**60 + 1)]),
        ([Decimal("1.10"), Decimal("2.5"), Decimal(10)], ["1.10", "2.5"]),
        (pd.date_range("2020-01-01", periods=3), ["2020-01-01", "2020-01-02"]),
    ],
)
def test_subgroup_miner_cuts_at_quantiles(values, expected):
    X = pd.DataFrame({"v": values})
    miner = SubgroupMiner(1, 4, min_support=1).fit(X)
    names = [f"v {operator} {point}" for operator in (">", "<=") for point in expected]
    assert list(map(str, miner.patterns_)) == names
    assert np.array_equal(miner.transform(X).T, match_subgroups(X, miner.patterns_))
    assert np.array_equal(miner.transform(X).sum(axis=0), miner.supports_)


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
def test_subgroup_miner_ignores_container_type(convert):
    expected = SubgroupMiner(2, 4).fit(TABLE)
    assert list_names(convert(TABLE), 2, 4) == list(map(str, expected.patterns_))
    assert np.array_equal(expected.transform(convert(TABLE)), expected.transform(TABLE))


def test_subgroup_miner_names_array_columns():
    expected = list_names(TABLE.set_axis(["x0", "x1", "x2", "x3"], axis=1), 2, 4)
    assert list_names(TABLE.to_numpy(), 2, 4) == expected
    assert list_names(TABLE.to_numpy().tolist(), 2, 4) == expected


def test_subgroup_miner_ignores_row_order_and_y():
    shuffled = TABLE.sample(frac=1, random_state=0)
    miner = SubgroupMiner(2).fit(shuffled, shuffled["Age"] > 30)
    assert miner.patterns_.tolist() == SubgroupMiner(2).fit(TABLE).patterns_.tolist()


def test_subgroup_miner_keeps_category_labels():
    X = pd.DataFrame({"code": ["007", "7", "", "a & b"], "band": pd.cut([1, 1, 3, 3], [0, 2, 4])})
    miner = SubgroupMiner(1).fit(X)
    codes = ["code = ''", "code = 007", "code = 7", "code = 'a & b'"]
    assert miner.get_feature_names_out().tolist() == [*codes, "band = (0, 2]", "band = (2, 4]"]
    assert miner.transform(X).sum(axis=0).tolist() == [1, 1, 1, 1, 2, 2]


def test_subgroup_miner_transforms_new_rows_by_fitted_cut_points():
    miner = SubgroupMiner(2, 4).fit(TABLE)
    X = make_mixed_table(1).replace({"Home": {"own": "boat"}}).assign(Age=np.nan)
    assert np.array_equal(miner.transform(X).T, match_subgroups(X, miner.patterns_))
    with pytest.raises(ValueError, match="Give it the dtype"):
        miner.transform(TABLE.astype({"Age": str}))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_subgroup_miner_passthrough_keeps_frame(convert):
    miner = SubgroupMiner(1, 2, passthrough=True).fit(convert(TABLE))
    result = miner.transform(convert(TABLE))
    assert type(result) is type(convert(TABLE))
    result = result if isinstance(result, pd.DataFrame) else result.to_pandas()
    assert result.columns.tolist() == miner.get_feature_names_out().tolist()
    pd.testing.assert_frame_equal(result.iloc[:, :4], TABLE)
    assert np.array_equal(result.iloc[:, 4:].T, match_subgroups(TABLE, miner.patterns_))


def test_subgroup_miner_passthrough_keeps_array():
    result = SubgroupMiner(1, 2, passthrough=True).fit_transform([[0.5], [1.5], [2.5], [3.5]])
    assert result.tolist() == [[0.5, 0, 1], [1.5, 0, 1], [2.5, 1, 0], [3.5, 1, 0]]


def test_subgroup_miner_halves_bins_of_long_subgroups():
    X = np.arange(1, 161)[:, None] * [1, 17, 41, 59, 73] % 161
    miner = SubgroupMiner(max_subgroups=5000).fit(X)
    assert miner.n_bins_ == [8, 8, 4]
    triples = {name for name in list_names(X, 3, 4) if name.count("&") == 2}
    assert set(map(str, miner.patterns_)) == set(list_names(X, 2, 8)) | triples
    with pytest.raises(ValueError, match="Even with 2 bins"):
        SubgroupMiner(max_subgroups=60).fit(X)


def test_subgroup_miner_takes_coarse_cut_points_from_finer_ones():
    X = np.random.default_rng(0).random((600, 6))
    miner = SubgroupMiner(4, 6, min_support=1, max_subgroups=2400).fit(X)
    assert miner.n_bins_ == [6, 6, 3, 2]
    # Each choice of 4 columns has 2**4 cells.
    assert sum(len(pattern) == 4 for pattern in miner.patterns_) == 15 * 16


def test_subgroup_miner_accepts_table_without_conditions():
    X = pd.DataFrame({"constant": [1] * 5, "empty": [None] * 5})
    assert SubgroupMiner().fit_transform(X).shape == (5, 0)


def test_subgroup_miner_warns_of_numbers_as_text():
    with pytest.warns(UserWarning, match="column 'Age'.*numbers or dates as text"):
        SubgroupMiner(1).fit(TABLE.astype({"Age": str}))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (TABLE, {"n_bins": 1}, "n_bins"),
        (TABLE, {"max_len": 0}, "max_len"),
        (TABLE, {"min_support": "low"}, "min_support"),
        (TABLE, {"passthrough": "yes"}, "passthrough"),
        (TABLE.assign(Tags=[["a"]] * len(TABLE)), {}, "'Tags' holds lists"),
        (TABLE[["Age", "Age"]], {}, "is repeated"),
        (TABLE["Age"], {}, "table of rows and columns"),
        (sparse.eye_array(3), {}, "toarray"),
    ],
)
def test_subgroup_miner_rejects_invalid_input(X, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SubgroupMiner(**options).fit(X)
