"""Tests of long tables, ids, dates, later baskets and other tables that users pass as they are."""

from datetime import date, time, timedelta
from decimal import Decimal
from itertools import permutations, product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats
from sklearn.feature_selection import VarianceThreshold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer
from support import run_test

from skperm import (
    BaseNull,
    GaussianNull,
    GraphNull,
    HoldoutWrapper,
    ItemsetMiner,
    LabelNull,
    PairMiner,
    RuleMiner,
    ShuffleNull,
    SwapNull,
)
from skperm.datasets import to_baskets, to_graph
from skperm.miners._runner import MinerRunner

CONVERTERS = {
    "pandas": pd.DataFrame,
    "polars": pl.from_pandas,
    "table": pa.table,
    "batch": lambda X: pa.RecordBatch.from_pandas(X),
    "views": lambda X: pa.table(pl.from_pandas(X)),
    "arrow-backed": lambda X: pa.table(pl.from_pandas(X)).to_pandas(types_mapper=pd.ArrowDtype),
}
parametrize_containers = pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)


def make_fixtures():
    X = pd.DataFrame(permutations([f"team {n}" for n in range(12)], 2), columns=["home", "away"])
    return X.assign(goals=np.random.default_rng(0).poisson(2, len(X)))


def make_visits():
    rows = product([f"subject {n}" for n in range(40)], ["first", "second", "third"])
    X = pd.DataFrame(rows, columns=["subject", "visit"])
    return X.assign(value=np.random.default_rng(0).normal(size=len(X)))


def make_basket_lists(row_count=200):
    """Return random lists of six items, of which a third also have gin and tonic."""
    rng = np.random.default_rng(0)
    items = np.array(["bread", "eggs", "jam", "milk", "rice", "tea"])
    lists = [items[rng.random(6) < 0.4].tolist() for _ in range(row_count)]
    return [basket + ["gin", "tonic"] * (row % 3 == 0) for row, basket in enumerate(lists)]


def make_order_lines():
    lines = pd.Series(make_basket_lists(), name="product").explode().dropna()
    return lines.rename_axis("order_id").reset_index().astype(str)


@pytest.mark.parametrize("make_table", [make_fixtures, make_visits, make_order_lines])
@pytest.mark.parametrize("null_type", [ShuffleNull, SwapNull])
def test_nulls_accept_long_tables(make_table, null_type):
    X = make_table()
    X = X if null_type is ShuffleNull else X.iloc[:, :2]
    (sample,) = null_type(random_state=0).fit(X).sample()
    assert not sample.equals(X)
    assert all(sorted(sample[name]) == sorted(X[name]) for name in X)


@pytest.mark.parametrize("make_table", [make_fixtures, make_visits])
def test_itemset_miner_accepts_crossed_designs(make_table):
    X = make_table().iloc[:, :2]
    assert len(ItemsetMiner(1).fit(X).patterns_) == len(X)


def test_swap_null_error_names_the_non_binary_column_of_a_long_table():
    with pytest.raises(ValueError, match=r"only 0 and 1.*column 'value'"):
        SwapNull().fit(make_visits())


@pytest.mark.parametrize("miner", [ItemsetMiner(), RuleMiner(), PairMiner()], ids=repr)
@pytest.mark.parametrize("null", [SwapNull(), ShuffleNull(), LabelNull()], ids=repr)
def test_itemset_miners_reject_order_lines_under_each_null(miner, null):
    X = make_order_lines()
    with pytest.raises(ValueError, match="basket='order_id', item='product'"):
        run_test(X, miner, null, y=np.arange(len(X)) % 2)


def test_itemset_miner_does_not_reject_a_resample_that_resembles_order_lines():
    data = ShuffleNull().fit(make_order_lines()).data_
    runner = MinerRunner(ItemsetMiner(1))
    assert len(runner(data).patterns_) == data.container.shape[0]
    with pytest.raises(ValueError, match="order lines"):
        runner(data._replace(is_observed=True))


def test_itemset_miner_rejects_items_with_one_name():
    with pytest.raises(ValueError, match="Two items would be named 'a=1'"):
        run_test(pd.DataFrame({"a": [1, "1"] * 3}), ItemsetMiner())


@parametrize_containers
def test_custom_null_preserves_large_ids(convert):
    class ReversingNull(BaseNull):
        def _draw(self, X, rng):
            return X[::-1]

    ids = [-(2**62) - 1, -(2**62), 2**53, 2**53 + 1, None]
    X = convert(pd.DataFrame({"id": pd.array(ids, "Int64"), "price": np.arange(5) / 2}))
    null = ReversingNull().fit(X)
    assert pa.table(null.sample()[0])["id"].to_pylist() == ids[::-1]
    numbers = null.data_.numbers()[:4, 0]
    assert np.all(np.diff(numbers) > 0)
    assert numbers == pytest.approx(ids[:4], rel=1e-15)


@parametrize_containers
def test_large_ids_stay_distinct_as_strata_and_items(convert):
    ids = pd.array([2**60, 2**60 + 1, 2**60, None], "Int64")
    table = pd.DataFrame({"product": ids, "order_id": np.ones(4)})
    assert to_baskets(convert(table)).columns.tolist() == [2**60, 2**60 + 1]
    assert ShuffleNull(strata=convert(table[:3])).fit(np.eye(3)).strata_.tolist() == [0, 1, 0]


@pytest.mark.parametrize("make_table", [pl.DataFrame, pa.table])
def test_decimal_columns_serve_as_ids_and_weights(make_table):
    ids = [Decimal(10**20 + offset) for offset in range(3)]
    weights = [Decimal("0.25"), Decimal("1.50")]
    graph = to_graph(make_table({"a": ids[:2], "b": ids[1:], "w": weights}), "a", "b", "w")
    assert list(graph.edges(data="weight")) == [(*ids[:2], 0.25), (*ids[1:], 1.5)]


def test_shuffle_null_within_rows_rejects_only_values_that_it_would_round():
    X = pd.DataFrame({"id": 2**60 + np.arange(9), "other": np.arange(9)})
    (sample,) = ShuffleNull("rows", random_state=0).fit(X).sample()
    assert np.array_equal(np.sort(sample), np.sort(X))
    with pytest.raises(ValueError, match="round the values of column 'id'"):
        ShuffleNull("rows").fit(X.astype({"other": float}))


@parametrize_containers
def test_containers_give_the_result_of_pandas(convert):
    rng = np.random.default_rng(0)
    days = np.datetime64("2024-01-01", "ms") + rng.integers(3, size=90) * np.timedelta64(1, "D")
    X = pd.DataFrame({"day": days, "color": rng.choice(["red", "blue"], 90)})
    X["flag"] = X.color == "red"
    for null, y in ((SwapNull(), None), (LabelNull(), X.flag.to_numpy())):
        expected, test = (run_test(table, ItemsetMiner(5), null, y=y) for table in (X, convert(X)))
        pd.testing.assert_frame_equal(test.summary(), expected.summary())
        assert test.feature_names_in_.tolist() == ["day", "color", "flag"]


@pytest.mark.parametrize("container", ["polars", "batch", "views"])
def test_holdout_splits_foreign_tables(container):
    X = make_visits().assign(copy=lambda table: table.visit)[["visit", "copy"]]
    holdout = HoldoutWrapper(ItemsetMiner(), ShuffleNull(), n_resamples=99, random_state=0)
    assert holdout.fit(CONVERTERS[container](X)).significant_.tolist() == [True] * 3


@parametrize_containers
def test_to_baskets_reads_list_columns_of_each_container(convert):
    lists = make_basket_lists(20)
    baskets = to_baskets(convert(pd.DataFrame({"items": lists})))
    pd.testing.assert_frame_equal(baskets, to_baskets(lists))


TIME_COLUMNS = {
    "datetimes": lambda n: pd.Timestamp("2024-01-01") + pd.to_timedelta(n, "D"),
    "zoned": lambda n: pd.Timestamp("2024-01-01", tz="Asia/Tokyo") + pd.to_timedelta(n, "D"),
    "durations": lambda n: pd.to_timedelta(n, "D"),
    "dates": lambda n: [date(2024, 1, 1) + timedelta(each) for each in n.tolist()],
    "times": lambda n: [time(0, *divmod(each, 60)) for each in n.tolist()],
    "periods": lambda n: pd.Period("2024-01-01", "D") + n,
}


@pytest.mark.parametrize(
    ("container", "kind"),
    [
        *product(["pandas", "polars", "arrow-backed"], list(TIME_COLUMNS)[:-1]),
        ("pandas", "periods"),
    ],
)
def test_association_reads_dates_as_numbers(container, kind):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    offsets = rng.integers(200, size=60) + 150 * y
    noise = rng.normal(size=60)
    X = pd.DataFrame({"when": TIME_COLUMNS[kind](offsets), "color": ["a", "b", "c"] * 20})
    X = CONVERTERS[container](X.assign(noise=noise))
    summary = run_test(X, None, LabelNull(), y=y).summary().set_index("pattern")
    for name, values in (("when", offsets), ("noise", noise)):
        expected = stats.ttest_ind(values[y == 1], values[y == 0], equal_var=False).statistic
        assert summary.t[name] == pytest.approx(expected, rel=1e-5)
    assert summary.significant.to_dict() == {"when": True, "color": False, "noise": False}
    assert LabelNull().fit(np.eye(60), X["when"]).target_type_ == "continuous"


@pytest.mark.parametrize("statistic", ["association", "rank"])
def test_association_reads_missing_dates_beside_sparse_columns(statistic):
    rng = np.random.default_rng(0)
    days = np.where(rng.random(60) < 0.1, np.nan, rng.integers(99, size=60))
    X = pd.DataFrame({"when": days, "flag": pd.arrays.SparseArray(rng.random(60) < 0.3)})
    expected, test = (
        run_test(table, None, LabelNull(), statistic, np.arange(60) % 2)
        for table in (X, X.assign(when=pd.to_datetime(days, unit="D")))
    )
    assert test.statistics_ == pytest.approx(expected.statistics_)


@parametrize_containers
def test_gaussian_null_rejects_dates(convert):
    X = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=5), "value": np.arange(5.0)})
    with pytest.raises(ValueError, match="'day' holds dates or times"):
        GaussianNull().fit(convert(X))


LATER_BASKETS = [
    [["gin", "tonic", "apples"], ["gin"], ["tonic", "gin", "tea"]],
    [["gin", "tea"], ["milk"]],
    [["apples"], []],
]


@pytest.mark.parametrize("container", ["sparse", "pandas", "polars"])
def test_transform_matches_later_baskets_by_item(container):
    X = to_baskets(make_basket_lists())
    tables = list(map(to_baskets, LATER_BASKETS))
    if container != "sparse":
        tables = [CONVERTERS[container](table.sparse.to_dense()) for table in tables]
    y = np.arange(len(X)) % 3 == 0
    pipeline = make_pipeline(VarianceThreshold().set_output(transform="pandas"), ItemsetMiner(20))
    for transformer in (
        ItemsetMiner(20).fit(X),
        run_test(X, ItemsetMiner(20), SwapNull(size_classes=False)),
        run_test(X, ItemsetMiner(20, min_len=1), LabelNull(), y=y),
        run_test(X, None, LabelNull(), y=y),
        *([run_test(X.sparse.to_dense(), pipeline)] if container == "pandas" else []),
    ):
        itemsets = [set(name.split(" & ")) for name in transformer.get_feature_names_out()]
        assert any("gin" in itemset for itemset in itemsets)
        for later, table in zip(LATER_BASKETS, tables, strict=True):
            expected = [[itemset <= set(basket) for itemset in itemsets] for basket in later]
            assert transformer.transform(table).tolist() == expected


def test_transform_matches_item_numbers_to_their_text():
    miner = ItemsetMiner(2).fit(to_baskets([[1, 2], [1, 2], [3]]))
    assert miner.transform(to_baskets([["2", "1"], ["1"]])).tolist() == [[True], [False]]


def test_transform_rejects_absent_measurements_and_attributes():
    X = make_visits().assign(other=lambda table: table.value)
    numbers = X[["value", "other"]]
    for transformer, table in (
        (run_test(numbers, None, LabelNull(), y=X.value), numbers),
        (run_test(numbers, make_pipeline(Binarizer(), ItemsetMiner())), numbers),
        (ItemsetMiner(1).fit(X[["subject", "visit"]]), X[["subject", "visit"]]),
    ):
        with pytest.raises(ValueError, match=rf"lacks \['{table.columns[1]}'\]"):
            transformer.transform(table.iloc[:, :1])


@pytest.mark.parametrize("format_name", [int, str])
def test_graph_null_matches_adjacency_columns_by_name(format_name):
    upper = np.triu(np.random.default_rng(0).random((12, 12)) < 0.3, 1)
    X = pd.DataFrame(upper | upper.T, range(5, 17), list(map(format_name, range(5, 17))))
    reordered = X.sample(frac=1, axis=1, random_state=0)
    expected, sample = (GraphNull(random_state=0).fit(t).sample()[0] for t in (X, reordered))
    pd.testing.assert_frame_equal(sample, expected)


@pytest.mark.parametrize("make_column", [np.array, list, pd.Series, pl.Series, pa.array])
def test_label_null_passes_one_dimensional_input_to_the_miner(make_column):
    X = make_column([1.0, 2.0, 3.0, 7.0, 8.0, 9.0])

    def compute_difference(column, y):
        assert type(column) is type(X)
        return np.asarray(column)[y == 1].mean() - np.asarray(column)[y == 0].mean()

    y = np.repeat([0, 1], 3)
    test = run_test(X, compute_difference, LabelNull(), lambda result, X: result, y)
    assert test.statistics_.tolist() == [6]
    assert test.adjusted_pvalues_.tolist() == [1 / 20]
