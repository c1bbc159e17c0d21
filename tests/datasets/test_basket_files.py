"""Tests of read_baskets on encodings, separators and public files, and of make_baskets."""

import gzip

import numpy as np
import pandas as pd
import pytest
from basket_support import convert_to_lists, parse_listed_options
from support import get_data_path

from skperm.datasets import make_baskets, read_baskets

CSV_TEXT = "café,whole milk\n007,NA,café\nwhole milk\n"
BASKETS = [{"café", "whole milk"}, {"007", "NA", "café"}, {"whole milk"}]


def write_and_read(tmp_path, content, name="baskets.csv", **options):
    """Write `content` to the file `name`, and return its baskets as a list of sets."""
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    table = read_baskets(tmp_path / name, **options)
    return list(map(set, convert_to_lists(table)))


@pytest.mark.parametrize(
    "content",
    [
        CSV_TEXT,
        CSV_TEXT.rstrip(),
        "\ufeff" + CSV_TEXT,
        CSV_TEXT.replace("\n", "\r\n"),
        CSV_TEXT.replace("\n", "\r"),
        CSV_TEXT.replace("\n", "\n\n , ,\n"),
        CSV_TEXT.replace("\n", ",,\n"),
        CSV_TEXT.replace(",", " , "),
        CSV_TEXT.replace(",", ";"),
        CSV_TEXT.replace(",", "\t"),
        CSV_TEXT.replace("whole milk", ' "whole milk" '),
        CSV_TEXT.replace("é", "e\u0301", 1),
        CSV_TEXT.replace("NA", "NA,NA"),
        CSV_TEXT.replace(" ", "\xa0", 1),
        f"```csv\n{CSV_TEXT}```\n",
        "sep=,\n# Exported: today; by us\n" + CSV_TEXT,
    ],
)
def test_read_baskets_normalizes_text(tmp_path, content):
    assert write_and_read(tmp_path, content) == BASKETS


def test_read_baskets_gzip_encodings_headers_and_quotes(tmp_path):
    assert write_and_read(tmp_path, gzip.compress(CSV_TEXT.encode()), "baskets.csv.gz") == BASKETS
    assert write_and_read(tmp_path, CSV_TEXT.encode("cp1252"), encoding="cp1252") == BASKETS
    assert write_and_read(tmp_path, "Item1,Item2,Item3\n" + CSV_TEXT, skip_rows=1) == BASKETS
    options = {"layout": "baskets", "header": False}
    assert write_and_read(tmp_path, "Tea,tea,jam", ignore_case=True, **options) == [{"tea", "jam"}]
    assert write_and_read(tmp_path, "A,a", ignore_case=False, **options) == [{"A", "a"}]
    text = '"a;b","c,d"\ne,"f ""g"""'
    assert write_and_read(tmp_path, text, **options) == [{"a;b", "c,d"}, {"e", 'f "g"'}]


@pytest.mark.parametrize("sep", [None, " "])
def test_read_baskets_fimi_format(tmp_path, sep):
    assert write_and_read(tmp_path, "10 2  3 \n2\t10\n2\n2 3", "x.dat", sep=sep) == [
        {"2", "3", "10"},
        {"2", "10"},
        {"2"},
        {"2", "3"},
    ]
    assert read_baskets(tmp_path / "x.dat").columns.tolist() == ["2", "3", "10"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("milk, whole;tea\ntea;jam;gin\ntea\n", {}, "separator may be any of"),
        ("order_id,product\n", {}, "no baskets"),
        ("Item 1,Item 2,Item 3\n", {}, "no baskets"),
        ("tea,milk,jam\n", {}, "is ambiguous"),
        ("order_id,product\n1,tea\n,jam\n1,gin\n", {}, r"\['', 'jam'\] has no basket id"),
        ("order_id,product,qty\n1,tea,2\n1,milk, whole,1\n", {"item": 1}, "more fields"),
        ("tea,jam,gin\n1,0,1\n0,2,1\n1,1,0\n", {}, "'jam' has '2' instead of 0 or 1"),
        ("tea,tea,gin\n1,0,1\n0,1,1\n", {}, "is empty or repeated"),
        ("1 2 3:20:5 5 10\n2 3:9:4 5\n", {}, "must have only item numbers"),
        ("@relation r\n@attribute a {t}\n@attribute b {t}\n@data\n{0 t}\n", {}, "dense ARFF"),
        (CSV_TEXT, {"basket": "order"}, "basket names the column 'order'"),
        (CSV_TEXT, {"layout": "ids", "item": 1}, "need the layout 'items'"),
        (CSV_TEXT, {"sep": ", "}, "one character"),
        (CSV_TEXT.encode("cp1252"), {}, "Pass its encoding"),
        ("a,b".encode("utf-16-le"), {}, "UTF-16"),
        ('a,b\nc,"d\n', {}, "Check the quotes"),
        ("Tea,jam\njam,tea,gin\ntea\n", {}, "'Tea' and 'tea' differ only in case"),
        ("\n\n", {}, "no baskets"),
    ],
)
def test_read_baskets_invalid_file_raises(tmp_path, content, options, message):
    with pytest.raises(ValueError, match=message):
        write_and_read(tmp_path, content, **options)


def test_read_baskets_count_column_named_transaction(tmp_path):
    text = "Transaction,Item 1,Item 2\n2,tea,milk\n1,milk\n2,milk,jam\n1,tea\n"
    assert write_and_read(tmp_path, text) == [{"tea", "milk"}, {"milk"}, {"milk", "jam"}, {"tea"}]


def test_read_baskets_lists_member_and_date_as_basket(tmp_path):
    text = (
        "member,date,item\n1808,21-07-2015,tea\n2552,21-07-2015,jam\n1808,21-07-2015,milk\n"
        "1808,05-01-2015,tea\n2552,05-01-2015,gin\n"
    )
    with pytest.raises(ValueError, match=r"4 baskets of 4 items, the first \['milk', 'tea") as info:
        write_and_read(tmp_path, text)
    listed = parse_listed_options(str(info.value))
    results = [write_and_read(tmp_path, text, **options) for options in listed]
    assert results[0] == [{"tea", "milk"}, {"jam"}, {"tea"}, {"gin"}]
    assert all(set().union(*baskets) == {"tea", "milk", "jam", "gin"} for baskets in results)


@pytest.mark.parametrize(
    "ids",
    [
        [*range(100), "", *range(101, 200)],
        ["", "", *range(198)],
        [f"{1001 + i}.0" for i in range(12)],
    ],
    ids=["one empty", "two empty", "floats"],
)
def test_read_baskets_irregular_ids_are_not_items(tmp_path, ids):
    baskets = [["tea", "milk", "jam", "tea bags"][i % 2 : 2 + i % 3] for i in range(len(ids))]
    text = "".join(f"{key},{','.join(items)}\n" for key, items in zip(ids, baskets, strict=True))
    assert write_and_read(tmp_path, text) == list(map(set, baskets))


@pytest.mark.parametrize("convert", [tuple, list, set, frozenset, np.array])
@pytest.mark.parametrize("index", [True, False])
def test_read_baskets_python_collections(tmp_path, convert, index):
    baskets = [
        ["gin", "men's soap"],
        ["gin"],
        ["men's soap"],
        [],
        ["milk, whole", "tea (green)", "gin"],
    ]
    text = pd.DataFrame({"items": list(map(convert, baskets))}).to_csv(index=index)
    assert write_and_read(tmp_path, text) == list(map(set, baskets))


def test_read_baskets_spmf_sequences_need_layout(tmp_path):
    text = "1 -1 1 2 3 -1 4 -1 -2\n5 -1 2 -1 -2\n"
    with pytest.raises(ValueError, match=r"layout='spmf': 2 baskets of 5 items.*is a sequence"):
        write_and_read(tmp_path, text)
    assert write_and_read(tmp_path, text, layout="spmf") == [set("1234"), set("25")]


def test_read_baskets_missing_product_is_no_item(tmp_path):
    text = '"","order_id","product"\n"1",1,"tea"\n"2",1,NA\n"3",2,NA\n"4",3,"jam"\n'
    assert write_and_read(tmp_path, text) == [{"tea"}, set(), {"jam"}]


def test_read_baskets_keeps_empty_rows_only_if_absence_is_blank(tmp_path):
    expected = [{"tea", "gin"}, set(), {"jam"}, set()]
    assert write_and_read(tmp_path, "tea,jam,gin\nx,,x\n,,\n\n,x,\n,,\n") == expected
    assert write_and_read(tmp_path, "tea,jam,gin\n1,0,1\n0,0,0\n0,1,0\n0,0,0\n,,\n") == expected


@pytest.mark.parametrize("layout", ["auto", "baskets"])
@pytest.mark.parametrize("sep", [",", " "])
def test_read_baskets_hashtags(tmp_path, layout, sep):
    baskets = [["#tea", "#jam"], ["#jam"], ["#gin", "#tea", "#jam"]]
    text = "\n".join(map(sep.join, baskets))
    assert write_and_read(tmp_path, text, layout=layout) == list(map(set, baskets))


def test_read_baskets_quoted_line_break(tmp_path):
    text = 'order_id,product,note\n1,tea,"ring\ntwice"\n1,"rye\nbread",\n2,tea,\n'
    assert write_and_read(tmp_path, text) == [{"tea", "rye\nbread"}, {"tea"}]


def test_read_baskets_weka_arff(tmp_path):
    header = "% Sales\n@relation shop\n\n@attribute 'rye bread' { t}\n@attribute 'tea' { t}\n"
    expected = [{"rye bread", "tea"}, set(), {"tea"}]
    assert write_and_read(tmp_path, header + "@data\nt,t\n?,?\n?,t\n", "a.arff") == expected
    text = header + "@attribute 'total' { low, high}\n@data\nt,t,high\n?,?,low\n?,t,low\n"
    with pytest.raises(ValueError, match=r"layout='table', drop=\['total'\]: 3 baskets of 2"):
        write_and_read(tmp_path, text, "a.arff")
    assert write_and_read(tmp_path, text, "a.arff", drop=["total"]) == expected


@pytest.mark.parametrize("top", ["Sales of May\n", "Sales, May\n\nShop 2\nItem 1,Item 2,Item 3\n"])
def test_read_baskets_title_of_short_file_is_not_a_basket(tmp_path, top):
    with pytest.raises(ValueError, match="may be a header or a title") as info:
        write_and_read(tmp_path, top + CSV_TEXT)
    listed = parse_listed_options(str(info.value))
    assert BASKETS in [write_and_read(tmp_path, top + CSV_TEXT, **options) for options in listed]


def test_read_baskets_column_names_imply_header(tmp_path):
    text = "Beleg;Ware;Preis\n7;Tee;1,50\n7;Brot;2\n8;Tee;1,50\n"
    assert write_and_read(tmp_path, text, basket="Beleg", item="Ware") == [{"Tee", "Brot"}, {"Tee"}]


def test_read_baskets_r_table_without_name_of_first_column(tmp_path):
    text = '"tea" "jam"\n"a" 1 0\n"NA" 1 1\n'
    assert write_and_read(tmp_path, text, "table.txt") == [{"tea"}, {"tea", "jam"}]
    assert read_baskets(tmp_path / "table.txt").index.tolist() == ["a", "NA"]


def test_read_baskets_concatenated_files(tmp_path):
    text = "order_id,item\n1,tea\n1,jam\norder_id,item\n2,tea\n"
    assert write_and_read(tmp_path, text) == [{"tea", "jam"}, {"tea"}]


def test_read_baskets_one_comma_does_not_hide_tabs(tmp_path):
    text = "tea\tmilk, whole\n" + "tea\njam\ttea\tgin\n" * 10
    with pytest.raises(ValueError, match=r"sep='\\t', header=False: 21 baskets of 4 items"):
        write_and_read(tmp_path, text)


def test_read_baskets_obeys_layout(tmp_path):
    text = "1,tea,jam\n2,jam\n3,gin,tea\n"
    assert write_and_read(tmp_path, text)[0] == {"tea", "jam"}
    assert write_and_read(tmp_path, text, layout="baskets")[0] == {"1", "tea", "jam"}
    assert write_and_read(tmp_path, CSV_TEXT, layout="ids")[0] == {"whole milk"}


def test_read_baskets_verbose_prints_reading(tmp_path, capsys):
    write_and_read(tmp_path, "order_id;item;qty\n1;tea;2\n1;jam;-1\n2;gin;1,5\n", verbose=True)
    assert capsys.readouterr().out.endswith(
        "with layout='items', sep=';', header=True, basket='order_id', item='item', "
        "quantity='qty': 2 baskets of 2 items, the first ['tea']\n"
    )


@pytest.mark.parametrize(
    ("name", "shape", "n_ones"),
    [
        ("groceries.csv.gz", (9835, 169), 43367),
        ("foodmart.dat.gz", (4141, 1559), 18319),
        ("mushroom.dat.gz", (8124, 119), 186852),
        ("chess.dat.gz", (3196, 75), 118252),
        ("bms_webview1.dat.gz", (59602, 497), 149639),
        ("paleo.csv.gz", (124, 139), 1978),
        ("finches.csv.gz", (13, 17), 122),
        ("montane_mammals.csv.gz", (26, 28), 275),
        pytest.param("retail.dat.gz", (88162, 16470), 908576, marks=pytest.mark.long),
        pytest.param("brca_mutations.csv.gz", (757, 9757), 19758, marks=pytest.mark.long),
        pytest.param("brca_discover.csv.gz", (15566, 977), 72390, marks=pytest.mark.long),
    ],
)
def test_read_baskets_public_file_shapes(name, shape, n_ones):
    table = read_baskets(get_data_path(name)).sparse.to_coo()
    assert (table.shape, table.sum()) == (shape, n_ones)


def test_make_baskets_plants_itemsets():
    options = {"planted": [{"a", "b", "c"}], "planted_support": 0.2, "random_state": 0}
    baskets = make_baskets(1000, 9, **options)
    pd.testing.assert_frame_equal(baskets, make_baskets(1000, 9, **options))
    assert baskets.shape == (1000, 9)
    assert 200 <= np.sum(baskets.a & baskets.b & baskets.c) < 215
    with pytest.raises(TypeError, match="list of itemsets"):
        make_baskets(planted=["gin", "tonic"])
