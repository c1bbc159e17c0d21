"""Tests of customer ids: detection in order lines and files, strata, and summary counts."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import estimate_rejection_rate, get_data_path, run_test

from skperm import (
    HoldoutWrapper,
    ItemsetMiner,
    LabelNull,
    PairMiner,
    RuleMiner,
    ShuffleNull,
    SwapNull,
)
from skperm.datasets import read_baskets, to_baskets

ORDER_LINES = pd.DataFrame(
    {
        "order_id": [1, 1, 2, 2, 3, 4, 4, 5],
        "customer_id": list("aabbaccd"),
        "product": ["tea", "milk", "tea", "gin", "gin", "milk", "gin", "tea"],
    }
)
EXPECTED_INDEX = [(1, "a"), (2, "b"), (3, "a"), (4, "c"), (5, "d")]


def make_customer_baskets(seed, visit_counts=(8,) * 40, planted_count=0):
    """Return baskets whose items are independent given each customer's four favorite items."""
    rng = np.random.default_rng(seed)
    customers = np.repeat(np.arange(len(visit_counts)), visit_counts)
    is_favorite = rng.random((len(visit_counts), 30)).argsort(axis=1) < 4
    cells = rng.random((len(customers), 30)) < np.where(is_favorite, 0.8, 0.05)[customers]
    cells[rng.choice(len(cells), planted_count, replace=False), :2] = True
    orders, items = np.nonzero(cells)
    return to_baskets(pd.DataFrame({"order_id": orders, "user": customers[orders], "item": items}))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("name", ["customer_id", "CustomerID", "household_key", "Member number"])
def test_to_baskets_detects_customers(convert, name):
    baskets = to_baskets(convert(ORDER_LINES.rename(columns={"customer_id": name})))
    assert baskets.index.names == ["order_id", "customer"]
    assert baskets.index.tolist() == EXPECTED_INDEX


def test_to_baskets_customer_options():
    renamed = ORDER_LINES.rename(columns={"customer_id": "card"})
    assert to_baskets(renamed, customer="card").index.tolist() == EXPECTED_INDEX
    lists = ORDER_LINES.groupby(["order_id", "customer_id"], as_index=False).agg(list)
    assert to_baskets(lists).index.tolist() == EXPECTED_INDEX
    unrepeated = ORDER_LINES.assign(customer_id=ORDER_LINES["order_id"])
    varying = ORDER_LINES.assign(customer_id=np.arange(8) % 2)
    flagged = renamed.assign(member=ORDER_LINES["order_id"] > 2)
    for baskets in (
        to_baskets(flagged),
        *map(to_baskets, (renamed, unrepeated, varying)),
        to_baskets(ORDER_LINES, customer=None),
    ):
        assert baskets.index.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("name", ["member", "customer"])
def test_to_baskets_takes_customers_from_basket_columns(name):
    lines = ORDER_LINES.rename(columns={"customer_id": name, "order_id": "day"})
    baskets = to_baskets(lines, basket=[name, "day"])
    assert baskets.index.get_level_values("customer").tolist() == list("abacd")


@pytest.mark.parametrize(
    ("lines", "customer", "message"),
    [
        (ORDER_LINES, "card", "customer='card' must be one column"),
        (ORDER_LINES, "product", "other than the item column"),
        (ORDER_LINES.assign(customer_id=list("axbbaccd")), "auto", "basket 1 has several values"),
        (ORDER_LINES.assign(user_id=list("aaaabbbb")), "auto", "Choose one, as in customer="),
    ],
)
def test_to_baskets_invalid_customer_raises(lines, customer, message):
    with pytest.raises(ValueError, match=message):
        to_baskets(lines, customer=customer)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ORDER_LINES.to_csv(index=False), {}),
        (ORDER_LINES.to_csv(index=False, header=False), {"basket": 0, "customer": 1, "item": 2}),
        ("order_id,user,i1,i2\n1,a,tea,milk\n2,b,tea,gin\n3,a,gin\n4,c,milk,gin\n5,d,tea\n", {}),
        (
            pd.crosstab(
                [ORDER_LINES.order_id, ORDER_LINES.customer_id], ORDER_LINES["product"]
            ).to_csv(),
            {},
        ),
    ],
)
def test_read_baskets_detects_customers(tmp_path, text, options):
    (tmp_path / "baskets.csv").write_text(text)
    baskets = read_baskets(tmp_path / "baskets.csv", **options)
    assert baskets.index.tolist() == [(str(order), customer) for order, customer in EXPECTED_INDEX]
    assert np.array_equal(baskets.to_numpy(), to_baskets(ORDER_LINES).to_numpy())


def test_read_baskets_keeps_item_named_member(tmp_path):
    (tmp_path / "table.csv").write_text("order_id,member,tea,gin\n1,1,0,1\n2,1,1,0\n3,0,1,1\n")
    assert read_baskets(tmp_path / "table.csv").columns.tolist() == ["gin", "member", "tea"]


@pytest.mark.parametrize("null_type", [SwapNull, ShuffleNull])
def test_customer_strata_are_the_default(null_type):
    baskets = to_baskets(ORDER_LINES)
    assert null_type().fit(baskets).strata_.tolist() == [0, 1, 0, 1, 1]
    assert null_type(strata=False).fit(baskets).strata_.tolist() == [0] * 5
    stores = pd.Series(list("nnsss"), [5, 4, 3, 2, 1])
    assert null_type(strata=stores).fit(baskets).strata_.tolist() == [0, 0, 0, 1, 1]


def test_customer_strata_treat_missing_ids_as_one_time_customers():
    lines = ORDER_LINES.assign(customer_id=["a", None, None, None, "a", None, None, "d"])
    test = run_test(to_baskets(lines), ItemsetMiner(1, min_len=1), SwapNull())
    assert test.null_.strata_.tolist() == [0, 1, 0, 1, 1]
    assert test.summary().set_index("pattern")["n_customers"][frozenset(["gin"])] == 3


def test_label_null_permutes_within_or_between_customers():
    baskets = to_baskets(ORDER_LINES)
    per_basket = LabelNull().fit(baskets, [0, 0, 1, 1, 0])
    assert per_basket.strata_.tolist() == [0, 1, 0, 1, 1]
    per_customer = LabelNull().fit(baskets, [1, 0, 1, 1, 0])
    assert per_customer.groups_.tolist() == [0, 1, 0, 2, 3]
    assert not per_customer.strata_.any()
    baskets = make_customer_baskets(0)
    with pytest.raises(ValueError, match="would split the groups"):
        HoldoutWrapper(ItemsetMiner(), LabelNull()).fit(
            baskets, baskets.index.get_level_values("customer") % 2
        )


@pytest.mark.parametrize("miner", [ItemsetMiner(8), RuleMiner(8), PairMiner()], ids=repr)
def test_summary_counts_customers(miner):
    baskets = make_customer_baskets(0)
    summary = run_test(baskets, miner, SwapNull(), alternative="two-sided").summary()
    cells = baskets.to_numpy()
    customers = baskets.index.get_level_values("customer")
    itemsets = summary.get("itemset", summary["pattern"])
    expected = [customers[cells[:, list(items)].all(axis=1)].nunique() for items in itemsets]
    assert summary["n_customers"].tolist() == expected


@pytest.mark.long
@pytest.mark.parametrize("visit_counts", [(8,) * 40, (2,) * 100, (1,) * 180 + (10,) * 20], ids=len)
def test_customer_strata_calibration(visit_counts):
    def make_data(seed):
        return make_customer_baskets(seed, visit_counts)

    assert estimate_rejection_rate(make_data, 200, ItemsetMiner(max_len=2), SwapNull()) <= 0.1


def test_customer_strata_disabled_makes_preferences_significant():
    null = SwapNull(strata=False)
    miner = ItemsetMiner(max_len=3)
    assert estimate_rejection_rate(make_customer_baskets, 10, miner, null, n_resamples=99) == 1


def test_customer_strata_power_with_mostly_one_time_customers():
    for seed in range(5):
        baskets = make_customer_baskets(seed, (1,) * 450 + (10,) * 50, planted_count=80)
        test = run_test(baskets, ItemsetMiner(max_len=3), SwapNull())
        assert frozenset([0, 1]) in test.patterns_[test.significant_]


def test_customer_strata_complete_journey_top_pair():
    path = get_data_path("complete_journey.csv.gz")
    baskets = read_baskets(path)
    summary = run_test(baskets, ItemsetMiner(), SwapNull(), n_resamples=19).summary()
    assert summary["pattern"][0] == {"SHAMPOO", "HAIR CONDITIONERS AND RINSES"}
    assert 10 < summary["significant"].sum() < 100
