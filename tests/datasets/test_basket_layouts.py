"""Tests of read_baskets and to_baskets on the same baskets in each supported layout."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from basket_support import convert_to_lists, parse_listed_options
from support import get_data_path, run_test

from skperm import ItemsetMiner, ShuffleNull, SwapNull
from skperm.datasets import make_baskets, read_baskets, to_baskets


@pytest.fixture(scope="module", params=["made", "groceries"])
def baskets(request):
    if request.param == "groceries":
        return convert_to_lists(read_baskets(get_data_path("groceries.csv.gz")).iloc[:300])
    table = make_baskets(300, 25, random_state=0).rename(columns=lambda name: f"{name} jam")
    return [basket for basket in convert_to_lists(table) if basket]


def make_order_lines(baskets):
    pairs = [(100 + number, item) for number, basket in enumerate(baskets) for item in basket]
    return pd.DataFrame(pairs, columns=["order_id", "product"])


def make_padded_table(baskets):
    return pd.DataFrame([dict(enumerate(basket)) for basket in baskets])


def make_indicator_table(baskets):
    return to_baskets(baskets).sparse.to_dense().astype(bool)


def make_line_formatter(template, sep=","):
    """Return a function that formats each basket as one text line by `template`."""
    return lambda baskets: "".join(
        template.format(id=i + 1, n=len(basket), items=sep.join(basket), list=basket) + "\n"
        for i, basket in enumerate(baskets)
    )


def format_spmf(baskets):
    names = sorted({item for basket in baskets for item in basket})
    header = ["@CONVERTED_FROM_TEXT", *(f"@ITEM={i}={x}" for i, x in enumerate(names)), "% a note"]
    return "\n".join(header + [" ".join(str(names.index(x)) for x in each) for each in baskets])


def format_counts_with_header(baskets):
    names = [f"Item {j + 1}" for j in range(max(map(len, baskets)))]
    return ",".join(["Item(s)", *names]) + "\n" + make_line_formatter("{n},{items}")(baskets)


def make_extended_order_lines(baskets):
    """Return order lines with additional quantity and date columns."""
    return make_order_lines(baskets).assign(quantity=1, date="2024-01-10")


# read_baskets detects these formats without options.
UNAMBIGUOUS_FORMATS = {
    "pandas": lambda b: make_padded_table(b).to_csv(),
    "pandas without index": lambda b: make_padded_table(b).to_csv(index=False),
    "pandas without header": lambda b: make_padded_table(b).to_csv(header=False),
    "counts": make_line_formatter("{n},{items}"),
    "counts and header": format_counts_with_header,
    "ids and counts": make_line_formatter("T{id},{n},{items}"),
    "NA": lambda b: make_padded_table(b).to_csv(index=False, header=False, na_rep="NA"),
    "zeros": lambda b: make_padded_table(b).to_csv(index=False, header=False, na_rep="0"),
    "R": lambda b: make_padded_table(b).add_prefix("V").to_csv(na_rep="NA", quoting=1),
    "order lines": lambda b: make_order_lines(b).to_csv(index=False),
    "order lines with index": lambda b: make_order_lines(b).to_csv(),
    "order lines with more": lambda b: make_extended_order_lines(b).to_csv(index=False),
    "quoted list": make_line_formatter('{id},"{items}"'),
    "quoted list with header": lambda b: (
        "order_id,items\n" + make_line_formatter('{id},"{items}"')(b)
    ),
    "braces": make_line_formatter('"{{{items}}}"'),
    "python lists": make_line_formatter('{id},"{list}"'),
    "yes and no": lambda b: (
        make_indicator_table(b).map(["no", "yes"].__getitem__).to_csv(index=False)
    ),
    "true and false": lambda b: make_indicator_table(b).to_csv(),
    "crosses": lambda b: make_indicator_table(b).map(["", "x"].__getitem__).to_csv(sep=";"),
    "spmf": format_spmf,
    "tab and commas": make_line_formatter("{id}\t{items}"),
    "comma and semicolons": make_line_formatter("{id},{items}", ";"),
}
# These formats raise a ValueError that lists the right options.
AMBIGUOUS_FORMATS = {
    "bare order lines": lambda b: make_order_lines(b).to_csv(index=False, header=False),
    "bare with more": lambda b: make_extended_order_lines(b).to_csv(index=False, header=False),
    "other names": lambda b: make_extended_order_lines(b).to_csv(index=False, header=list("abcd")),
    "label": lambda b: (
        make_indicator_table(b).astype(int).assign(label="good").rename_axis("id").to_csv()
    ),
    "dates": make_line_formatter("2024-01-10,{items}"),
    "title": lambda b: "Sales of May\n" + make_line_formatter("{items}")(b),
}


@pytest.mark.parametrize("form", UNAMBIGUOUS_FORMATS)
def test_read_baskets_detects_layout(tmp_path, baskets, form):
    (path := tmp_path / "b.csv").write_text(UNAMBIGUOUS_FORMATS[form](baskets))
    assert convert_to_lists(read_baskets(path)) == baskets


@pytest.mark.parametrize("form", AMBIGUOUS_FORMATS)
def test_read_baskets_ambiguous_layout_error_suggests_options(tmp_path, baskets, form):
    (path := tmp_path / "b.csv").write_text(AMBIGUOUS_FORMATS[form](baskets))
    with pytest.raises(ValueError, match="is ambiguous") as info:
        read_baskets(path)
    listed = parse_listed_options(str(info.value))
    results = [read_baskets(path, **options) for options in listed]
    assert baskets in map(convert_to_lists, results)
    for table, line in zip(results, str(info.value).splitlines()[1:], strict=False):
        assert f": {len(table)} baskets of {table.shape[1]} items" in line


def test_read_baskets_count_column_with_skipped_header(tmp_path, baskets):
    (path := tmp_path / "b.csv").write_text(format_counts_with_header(baskets))
    assert convert_to_lists(read_baskets(path, skip_rows=1)) == baskets


def test_read_baskets_preserves_inch_marks_and_ids(tmp_path):
    (path := tmp_path / "b.txt").write_text('12" pizza,14" pizza\n14" pizza,cola\n')
    assert convert_to_lists(read_baskets(path)) == [
        ['12" pizza', '14" pizza'],
        ['14" pizza', "cola"],
    ]
    path.write_text("order_id,item\n007,tea\n8,tea\n007,jam\n")
    assert read_baskets(path).index.tolist() == ["007", "8"]


def test_read_baskets_rejects_attribute_tables_and_corrupt_files(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (50, 6)))
    table.to_csv(path := tmp_path / "b.csv", index=False, header=False)
    with pytest.raises(ValueError, match="table of attributes"):
        read_baskets(path)
    with pytest.raises(ValueError, match="not a known encoding"):
        read_baskets(path, encoding="klingon")
    (tmp_path / "b.gz").write_bytes(gzip.compress(path.read_bytes())[:-20])
    with pytest.raises(ValueError, match="cut off"):
        read_baskets(tmp_path / "b.gz")


ARGUMENT_FACTORIES = {
    "lists": lambda b: (b,),
    "sets in a generator": lambda b: ((set(each) for each in b),),
    "dict": lambda b: (dict(enumerate(b)),),
    "padded array": lambda b: (make_padded_table(b).to_numpy(),),
    "lines": lambda b: (make_order_lines(b),),
    "lines twice": lambda b: (pd.concat([make_order_lines(b)] * 2),),
    "reversed columns": lambda b: (make_order_lines(b).iloc[:, ::-1],),
    "categories": lambda b: (make_extended_order_lines(b).astype("category"),),
    "two keys": lambda b: (make_extended_order_lines(b), ["date", "order_id"], "product"),
    "list column": lambda b: (pd.DataFrame({"items": b, "a": 1, "b": 2}),),
    "polars": lambda b: (pl.DataFrame(make_extended_order_lines(b).to_dict("list")),),
    "polars lists": lambda b: (pl.Series(b),),
    "pyarrow": lambda b: (pa.table(make_extended_order_lines(b).to_dict("list")),),
}


@pytest.mark.parametrize("form", ARGUMENT_FACTORIES)
def test_to_baskets_accepts_container(baskets, form):
    assert convert_to_lists(to_baskets(*ARGUMENT_FACTORIES[form](baskets))) == baskets


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a,b", "c"],), "list of items"),
        ((pd.DataFrame({"a": [1], "b": [2], "c": [3]}),), "Say which"),
        ((pd.DataFrame({"a": [1, None], "b": [2, 3]}),), "position 1 has no basket id"),
        ((pd.DataFrame({"a": [1], "b": [2]}), "z"), "one column 'z'"),
        (([[1, "1"]],), "only in type"),
        (([[], []],), "no baskets"),
    ],
)
def test_to_baskets_invalid_input_raises(arguments, message):
    with pytest.raises(ValueError, match=message):
        to_baskets(*arguments)


@pytest.mark.parametrize("null", [SwapNull(), ShuffleNull()], ids=repr)
def test_to_baskets_is_suggested_for_unconverted_input(baskets, null):
    lines = make_order_lines(baskets)
    as_text = lines.astype(str).set_axis(["a", "b"], axis=1)
    lists = pd.DataFrame({"items": baskets})
    for X in (
        lines,
        as_text,
        make_extended_order_lines(baskets),
        baskets,
        make_padded_table(baskets),
        lists,
    ):
        with pytest.raises(ValueError, match=r"to_baskets\(X"):
            run_test(X, ItemsetMiner(), null)


def test_to_baskets_ids_align_multicolumn_strata(baskets):
    lines = make_order_lines(baskets).assign(
        store=lambda t: t.order_id % 2, month=lambda t: t.order_id % 3
    )
    X = to_baskets(lines)
    expected = pd.factorize((100 + np.arange(len(baskets))) % 6)[0]
    by_order = lines.iloc[::-1].set_index("order_id")[["store", "month"]]
    in_order = by_order.groupby("order_id").first()
    strata_variants = (
        by_order,
        [by_order.store, by_order.month],
        in_order.to_numpy(),
        pl.from_pandas(in_order),
    )
    for strata in strata_variants:
        assert np.array_equal(ShuffleNull(strata=strata).fit(X).strata_, expected)
    assert np.array_equal(SwapNull(by_order).fit(X.rename(index=str)).strata_, expected)
    with pytest.raises(ValueError, match="does not name each row of X once"):
        SwapNull(lines.set_index("order_id")["product"]).fit(X)


@pytest.mark.parametrize("totals", ["Total,5", "TOTAL:,,", "Grand Total,3,2.5", ",Sum,5"])
@pytest.mark.parametrize(
    "text", ["tea,milk\ntea\njam,tea\n", "tea,milk,jam\n1,1,0\n1,0,0\n1,0,1\n"]
)
def test_read_baskets_drops_totals_row(tmp_path, text, totals):
    (path := tmp_path / "sales.csv").write_text(f"{text}{totals}\n")
    assert convert_to_lists(read_baskets(path)) == [["milk", "tea"], ["tea"], ["jam", "tea"]]


@pytest.mark.parametrize("text", ["tea,milk\nTotal,tea\n", "Total,milk\nTotal\n"])
def test_read_baskets_keeps_item_named_total(tmp_path, text):
    (path := tmp_path / "sales.csv").write_text(text)
    assert len(read_baskets(path, layout="baskets")) == 2
