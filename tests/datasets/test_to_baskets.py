"""Tests of quantities, exact ids and the frame that to_baskets returns."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from basket_support import convert_to_lists
from mlxtend.frequent_patterns import apriori, fpgrowth
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from skperm.datasets import make_baskets, read_baskets, to_baskets

LINES = {"order_id": [1, 1, 2, 2, 3], "product": ["tea", "jam", "tea", "gin", "gin"]}
PURCHASES = [["tea"], ["tea"], []]
LARGE = 2**53


def make_arrow_backed_frame(columns):
    return pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.table, make_arrow_backed_frame])
@pytest.mark.parametrize(
    "quantities",
    [
        [2, -1, 1, 0, None],
        [0.5, -1.0, 1.0, 0.0, None],
        ["1.200,5", "-1", "0,5", "0,00", ""],
        [Decimal("0.5"), Decimal(-1), Decimal(1), Decimal(0), None],
    ],
)
def test_to_baskets_keeps_only_positive_quantities(convert, quantities):
    lines = convert(LINES | {"Quantity": quantities})
    assert convert_to_lists(to_baskets(lines)) == PURCHASES
    assert to_baskets(lines, quantity=None).shape == (3, 3)


def test_quantity_option_in_both_functions(tmp_path):
    lines = pd.DataFrame(LINES | {"n": [2, -1, 1, 0, -3]})
    lines.to_csv(path := tmp_path / "lines.csv", index=False)
    lists = lines.assign(product=[[item] for item in lines["product"]])
    for function, data in [(to_baskets, lines), (to_baskets, lists), (read_baskets, path)]:
        assert function(data).shape == (3, 3)
        assert convert_to_lists(function(data, quantity="n")) == PURCHASES


@pytest.mark.parametrize(
    ("columns", "quantity", "message"),
    [
        ({"qty": ["1", "two", "1", "1", "1"]}, "auto", "'qty' has 'two'.*quantity=None"),
        ({"qty": 1, "units": 1}, "auto", "Choose one, as in quantity='qty'"),
        ({}, "n", "quantity='n' must be one column"),
    ],
)
def test_to_baskets_invalid_quantity_raises(columns, quantity, message):
    with pytest.raises(ValueError, match=message):
        to_baskets(pd.DataFrame(LINES | columns), quantity=quantity)


def test_to_baskets_merges_rows_only_by_basket_ids():
    baskets = [["jam", "tea"], ["gin"], ["tea"], ["gin", "jam"]]
    frame = pd.concat([pd.DataFrame({"items": baskets[:2]}), pd.DataFrame({"items": baskets[2:]})])
    for data in (frame, frame["items"]):
        assert convert_to_lists(to_baskets(data)) == baskets
        assert to_baskets(data).index.equals(frame.index)
        merged = to_baskets(data.rename_axis("order_id"))
        assert convert_to_lists(merged) == [["jam", "tea"], ["gin", "jam"]]


@pytest.mark.parametrize("convert", [pl.DataFrame, pa.table, make_arrow_backed_frame])
def test_to_baskets_keeps_64_bit_ids(convert):
    ids = [LARGE, LARGE + 1, LARGE + 1, LARGE + 2]
    columns = {"order_id": ids, "product": [LARGE, LARGE + 1, None, LARGE], "qty": [0.5] * 4}
    table = to_baskets(convert(columns | {"user": [LARGE, LARGE + 1, None, LARGE]}))
    assert convert_to_lists(table) == [[LARGE], [LARGE + 1], [LARGE]]
    assert table.index.tolist() == [(LARGE, LARGE), (LARGE + 1, LARGE + 1), (LARGE + 2, LARGE)]
    lists = convert({"items": [None, [LARGE, None], [LARGE + 1, LARGE], []]})
    for data in (lists, lists["items"]):
        assert convert_to_lists(to_baskets(data)) == [[], [LARGE], [LARGE, LARGE + 1], []]


def test_to_baskets_keeps_64_bit_items_beside_floats():
    assert to_baskets([[LARGE, 1.5], [LARGE + 1]]).columns.tolist() == [LARGE, LARGE + 1, 1.5]


@pytest.fixture(scope="module")
def dense_and_sparse():
    dense = make_baskets(80, 8, random_state=0).sort_index(axis=1)
    return dense, to_baskets([dense.columns[row] for row in dense.to_numpy()])


@pytest.mark.parametrize(
    "model",
    [LogisticRegression(), RandomForestClassifier(3, random_state=0), MultinomialNB(), LinearSVC()],
)
def test_to_baskets_result_fits_in_scikit_learn(dense_and_sparse, model):
    dense, baskets = dense_and_sparse
    y = dense.iloc[:, 0].to_numpy()
    expected = model.fit(dense, y).predict(dense)
    assert np.array_equal(model.fit(baskets, y).predict(baskets), expected)


@pytest.mark.filterwarnings("ignore:DataFrames with non-bool types")
@pytest.mark.parametrize("mine", [apriori, fpgrowth])
def test_to_baskets_result_is_mined_by_mlxtend(dense_and_sparse, mine):
    expected, result = (mine(X, 0.05, use_colnames=True) for X in dense_and_sparse)
    assert len(expected) > 8
    pd.testing.assert_frame_equal(result, expected)


def test_to_baskets_memory_is_proportional_to_purchases():
    table = to_baskets([[i % 1000] * 300 for i in range(1000)] + [[0]] * 19_000)
    assert table.sparse.to_coo().sum() == 20_000
    assert table.memory_usage(index=False).sum() <= 5 * 20_000
