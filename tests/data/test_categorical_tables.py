"""Tests of categorical tables, one-hot groups, and polars and pyarrow containers."""

import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import (
    assert_type_one_error_rate,
    assert_uniform,
    get_data_path,
    ignore_cannot_move_warning,
    make_binary_table,
    make_dataframe,
    run_test,
)

from skperm import (
    GaussianNull,
    HoldoutWrapper,
    ItemsetMiner,
    IterativeMiner,
    RuleMiner,
    ShuffleNull,
    SwapNull,
)
from skperm.datasets import read_baskets

parametrize_nulls = pytest.mark.parametrize("null_type", [SwapNull, ShuffleNull])
LEVELS = {"color": ["blue", "green", "red"], "size": list("lms"), "shape": list("xyz")}


def make_attributes(seed, n_rows=300, link_probability=0.0, n_flags=0):
    """Return three categorical columns and `n_flags` boolean columns.

    Rows with color=red are set to size=s with probability `link_probability`.
    """
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({k: rng.choice(v, n_rows, p=[0.5, 0.3, 0.2]) for k, v in LEVELS.items()})
    X.loc[(X.color == "red") & (rng.random(n_rows) < link_probability), "size"] = "s"
    return X.assign(**{f"flag{j}": rng.random(n_rows) < 0.3 for j in range(n_flags)})


CONVERTERS = {
    "text": lambda X: X,
    "objects": lambda X: X.astype(object),
    "categories": lambda X: X.astype("category"),
    "polars": lambda X: pl.DataFrame(X.to_dict("list")),
    "polars categories": lambda X: pl.DataFrame(X.to_dict("list")).cast(
        {pl.String: pl.Categorical}
    ),
    "pyarrow": lambda X: pa.table(X.to_dict("list")),
    "dummies": lambda X: pd.get_dummies(X, prefix_sep="="),
}


@parametrize_nulls
@pytest.mark.parametrize("container", CONVERTERS)
def test_categorical_planted_association_is_found_in_each_container(null_type, container):
    X = CONVERTERS[container](make_attributes(0, link_probability=0.7, n_flags=4))
    test = run_test(X, ItemsetMiner(), null_type())
    assert test.summary()["pattern"][0] == {"color=red", "size=s"}
    assert test.null_.one_hot_[0] == ["color=blue", "color=green", "color=red"]
    (sample,) = pickle.loads(pickle.dumps(test.null_)).sample()
    assert type(sample) is type(X)
    assert list(getattr(sample, "schema", None) or sample.dtypes) == list(
        getattr(X, "schema", None) or X.dtypes
    )


@pytest.mark.long
@parametrize_nulls
@pytest.mark.parametrize(
    "encode", [lambda X: X, pd.get_dummies, lambda X: OneHotEncoder().fit_transform(X.iloc[:, :3])]
)
def test_categorical_calibration(null_type, encode):
    def make_data(seed):
        return encode(make_attributes(seed, n_flags=seed % 2 * 5))

    assert_type_one_error_rate(make_data, 200, ItemsetMiner(), null_type(), alternative="greater")


@parametrize_nulls
def test_categorical_levels_of_one_attribute_are_not_patterns(null_type):
    test = run_test(make_attributes(1), ItemsetMiner(), null_type(), alternative="less")
    assert len(test.patterns_) > 0
    assert not test.significant_.any()
    assert all(len({item.split("=")[0] for item in p}) == len(p) for p in test.patterns_)


def test_categorical_encoder_in_pipeline_gives_same_result():
    X = make_attributes(0, link_probability=0.7)
    direct, pipelined = (
        run_test(X, miner)
        for miner in (ItemsetMiner(), make_pipeline(OneHotEncoder(), ItemsetMiner()))
    )
    pd.testing.assert_frame_equal(direct.summary(), pipelined.summary())
    assert np.allclose(direct.null_distribution_, pipelined.null_distribution_)


def test_shuffle_null_preserves_values_of_each_dtype():
    X = make_attributes(0, 8, n_flags=1).assign(
        price=np.linspace(0, 1, 8),
        count=pd.array([0, 1, 2, None] * 2, "Int64"),
        day=pd.date_range("2020-01-01", periods=8, tz="UTC"),
        rating=pd.Categorical([1, 2, 3, None] * 2, ordered=True),
    )
    X.loc[0, "color"] = None
    (sample,) = ShuffleNull(random_state=0).fit(X).sample()
    assert not sample.equals(X)
    for name in X:
        pd.testing.assert_series_equal(
            *(t[name].sort_values(ignore_index=True) for t in (sample, X))
        )
    for table in (pl.from_pandas(X), pa.Table.from_pandas(X)):
        (other,) = ShuffleNull(random_state=0).fit(table).sample()
        assert list(other.schema) == list(table.schema)
        assert other.to_pandas().isna().sum().equals(X.isna().sum())
    array = X[["size", "shape"]].to_numpy(str)
    assert ShuffleNull().fit(array).sample()[0].dtype == array.dtype


@pytest.mark.parametrize("make_table", [pl.DataFrame, pa.table])
def test_containers_polars_and_pyarrow_equal_pandas(make_table):
    X = make_dataframe(make_binary_table(0, (60, 6))).astype({"c0": bool, "c1": "float32"})
    table = make_table({name: X[name].to_numpy() for name in X})
    expected, test = (run_test(t, ItemsetMiner(), SwapNull()) for t in (X, table))
    pd.testing.assert_frame_equal(test.summary(), expected.summary())
    assert test.null_.sample()[0].schema == table.schema
    assert np.array_equal(test.miner_.transform(table), expected.miner_.transform(X))
    assert len(HoldoutWrapper(ItemsetMiner(), SwapNull(), n_resamples=39).fit(table).patterns_)
    assert len(set(GaussianNull().fit(table).sample()[0]["c2"].to_numpy())) == 60
    expected, test = (run_test(t, KMeans(2), GaussianNull()) for t in (X, table))
    assert test.statistics_ == pytest.approx(expected.statistics_)


def test_categorical_levels_are_matched_by_name():
    X = make_attributes(0, link_probability=0.9)
    rules = run_test(X, RuleMiner(), SwapNull()).summary(as_text=True)
    assert "{color=red} -> {size=s}" in rules["pattern"][:2].tolist()
    test = run_test(X, ItemsetMiner())
    new = X[X.color != "blue"].replace("z", "new")
    column = test.get_feature_names_out().tolist().index("color=red & size=s")
    assert np.array_equal(
        test.transform(new)[:, column], (new.color == "red") & (new["size"] == "s")
    )
    assert not test.transform(X[X.color == "blue"])[:, column].any()
    X["rare"] = np.arange(300).astype(str)
    holdout = HoldoutWrapper(
        ItemsetMiner(1, max_len=2), SwapNull(), n_resamples=999, random_state=0
    )
    assert holdout.fit(X).summary()["pattern"][0] == {"color=red", "size=s"}


@parametrize_nulls
def test_one_hot_groups_are_detected_in_any_column_order(null_type):
    X = pd.get_dummies(make_attributes(0)).to_numpy()
    order = np.random.default_rng(0).permutation(9)
    found = null_type().fit(X[:, order]).one_hot_
    assert sorted(sorted(order[group]) for group in found) == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    assert null_type(one_hot=False).fit(X).one_hot_ == []


@pytest.mark.parametrize(("name", "n_groups"), [("mushroom", 22), ("chess", 37), ("foodmart", 0)])
def test_one_hot_group_counts_of_public_data(name, n_groups):
    assert (
        len(ShuffleNull().fit(read_baskets(get_data_path(f"{name}.dat.gz"))).one_hot_) == n_groups
    )


@parametrize_nulls
def test_one_hot_dropped_level_raises(null_type):
    X = pd.get_dummies(make_attributes(0), drop_first=True)
    for table in (X, X.to_numpy()):
        with pytest.raises(ValueError, match=r"never 1 together.*one_hot=True"):
            null_type().fit(table)
    groups = X.columns.to_numpy().reshape(3, 2).tolist()
    for one_hot in (True, groups):
        fitted = null_type(one_hot=one_hot).fit(X)
        assert fitted.one_hot_ == groups
        assert fitted.sample()[0][groups[0]].sum(axis=1).max() == 1


@parametrize_nulls
@pytest.mark.parametrize("convert", [np.asarray, lambda X: pd.DataFrame(X).add_prefix("item_")])
def test_one_hot_exclusive_pair_of_items_is_significant(null_type, convert):
    X = make_binary_table(0, (400, 8))
    X[:, 1] &= 1 - X[:, 0]
    test = run_test(convert(X), ItemsetMiner(), null_type(), alternative="less")
    assert [sorted(str(item)[-1] for item in p) for p in test.patterns_[test.significant_]] == [
        ["0", "1"]
    ]


@pytest.mark.parametrize(
    ("one_hot", "error_type", "message"),
    [
        ([["c0", "zz"]], ValueError, "'zz', which is not a column"),
        ([["c0", "c1"]], ValueError, "at most one 1"),
        ([["c0"], ["c0"]], ValueError, "two groups"),
        (["c0", "c1"], TypeError, "must list groups"),
        ("yes", ValueError, "must be 'auto'"),
    ],
)
def test_one_hot_invalid_groups_raise(one_hot, error_type, message):
    with pytest.raises(error_type, match=message):
        SwapNull(one_hot=one_hot).fit(make_dataframe(make_binary_table(0)))


@ignore_cannot_move_warning
@pytest.mark.parametrize("itemsets", [None, [("a=x", "b=y")], [("a=x", "b=y"), ("b=x", "f")]])
def test_swap_null_categorical_samples_are_uniform(itemsets):
    X = pd.DataFrame({"a": ["x", "x", "y", None], "b": list("yxyx"), "f": [0, 1, 0, 0]})

    def count_supports(a, b, f):
        cells = [{f"a={p}", f"b={q}", "f" * r} for p, q, r in zip(a, b, f, strict=True)]
        return [sum(set(itemset) <= row for row in cells) for itemset in itemsets or ()]

    columns = [tuple(X[name].fillna("")) for name in X]
    orders = [set(itertools.permutations(column)) for column in columns[:2]]
    tables = itertools.product(*orders, columns[2:])
    tables = [table for table in tables if count_supports(*table) == count_supports(*columns)]
    samples = SwapNull(itemsets=itemsets, n_steps=20, random_state=0).fit(X).iter_samples(600)
    assert_uniform((tuple(tuple(s[name].fillna("")) for name in X) for s in samples), tables)


@pytest.mark.parametrize(
    "null",
    [
        SwapNull(),
        SwapNull(np.arange(300) % 3),
        ShuffleNull(strata=np.arange(300) % 3),
        SwapNull(itemsets=[("color=red", "size=s"), ("shape=x", "flag0")]),
        SwapNull(itemsets=[("flag1", "flag0")]),
    ],
)
def test_categorical_expected_supports_equal_sample_means(null):
    X = make_attributes(0, link_probability=0.7, n_flags=5)
    X.loc[::3, ["color", "flag2"]] = None, True
    test = run_test(X, ItemsetMiner(10, max_len=3), null)
    table = test.summary()
    sampler = test.null_.sampler(np.random.default_rng(0))
    names = ItemsetMiner().fit(X).items_in_
    samples = np.array(
        [sampler(seed).to_binary().to_entries().to_dense(bool) for seed in range(400)]
    )
    counts = np.array([samples[..., names.get_indexer(p)].all(2).sum(1) for p in table["pattern"]])
    errors = (counts.mean(axis=1) - table["expected_support"]) / (counts.std(axis=1) + 0.1)
    assert np.abs(errors).max() < 0.45


def test_iterative_miner_selects_categorical_association():
    search = IterativeMiner(ItemsetMiner(), SwapNull(), n_resamples=99, random_state=0)
    assert search.fit(make_attributes(0, 1000, link_probability=0.8)).selected_ == [
        {"color=red", "size=s"}
    ]


@pytest.mark.parametrize("suffix", ["csv", "excel", "parquet"])
def test_summary_as_text_round_trips_through_files(tmp_path, suffix):
    X = make_dataframe(make_binary_table(0, (40, 4))).set_axis(
        ["=1+1", "007", "a, b", "-x"], axis=1
    )
    tests = [run_test(X, miner) for miner in (ItemsetMiner(min_len=1), RuleMiner())]
    tests += [run_test(X, None, None, s) for s in ("correlation", lambda _, X: X.iloc[0])]
    tests.append(IterativeMiner(ItemsetMiner(), SwapNull(), n_resamples=39).fit(X))
    for test in tests:
        table = test.summary(as_text=True)
        path = tmp_path / f"t.{suffix.replace('excel', 'xlsx')}"
        getattr(table, f"to_{suffix}")(path, index=False)
        assert getattr(pd, f"read_{suffix}")(path)["pattern"].tolist() == table["pattern"].tolist()
        assert not table["pattern"].str.contains(r"^[-=+@]|frozenset").any()
    assert '{007, "a, b"}' in tests[0].summary(as_text=True)["pattern"].tolist()


def test_swap_null_preserves_sparse_fill_value():
    X = make_dataframe(make_binary_table(0)).astype(pd.SparseDtype(float, 0.0))
    (sample,) = SwapNull().fit(X).sample()
    assert sample.dtypes.equals(X.dtypes)
    assert not sample.isna().any(axis=None)
