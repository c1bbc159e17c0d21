"""Property test: a file gives the baskets that were written, or an error that lists them."""

import csv
import io

import numpy as np
import pytest
from basket_support import convert_to_lists, parse_listed_options

from skperm.datasets import read_baskets

WORDS = ["tea", "whole milk", "jam", "gin", "rye bread", "café", "7up", "eggs", "salt", "oil"]
VOCABULARIES = {
    "words": WORDS,
    "rare words": [f"{first} {second}" for first in WORDS for second in WORDS],
    "punctuation": [*WORDS, "milk, low fat", '12" pizza', "#sale", "men's soap"],
    "codes": [f"P{number}" for number in range(30)],
    "numbers": [str(number) for number in range(1, 30)],
}
ID_FORMATS = ["{}", "10{:02}", "T{}", "{}.0", "2024-A{:04}"]
LAYOUTS = ["baskets", "counts", "ids", "lists", "items", "table", "spmf"]


def choose(rng, values):
    return values[rng.integers(len(values))]


def make_random_baskets(rng, vocabulary, count):
    """Return `count` lists of 1 to 5 items, of which the first has at least 2."""
    weights = 1 / np.arange(1, len(vocabulary) + 1)
    sizes = [rng.integers(2, 6), *rng.integers(1, 6, count - 1)]
    baskets = [rng.choice(vocabulary, n, False, weights / weights.sum()).tolist() for n in sizes]
    return list(map(sorted, baskets)) if rng.random() < 0.3 else baskets


def make_rows(rng, layout, baskets, ids):
    """Return the header and the other rows of `baskets` in `layout`."""
    id_name = choose(rng, ["order_id", "Transaction", "id", "Beleg"])
    if layout == "items":
        rows = [[key, item] for key, basket in zip(ids, baskets, strict=True) for item in basket]
        header = [id_name, choose(rng, ["product", "Ware"])]
        if rng.random() < 0.5:
            return [*header, "qty"], [[*row, rng.integers(1, 4)] for row in rows]
        return header, rows
    if layout == "table":
        header = sorted(set().union(*baskets))
        flags = choose(rng, [("0", "1"), ("no", "yes"), ("", "x"), ("False", "True")])
        rows = [[flags[item in basket] for item in header] for basket in baskets]
    elif layout == "lists":
        header = ["items"]
        convert = choose(rng, [list, tuple])
        rows = [[repr(convert(basket))] for basket in baskets]
    else:
        width = max(map(len, baskets))
        template = choose(rng, ["Item {}", "V{}", "{}"])
        header = [template.format(j + (template != "{}")) for j in range(width)]
        padding = choose(rng, [[], [""], ["NA"]])
        rows = [basket + padding * (width - len(basket)) for basket in baskets]
    if layout == "counts":
        return [id_name, *header], [[len(b), *row] for b, row in zip(baskets, rows, strict=True)]
    if layout == "ids" or (layout != "baskets" and rng.random() < 0.5):
        return [id_name, *header], [[key, *row] for key, row in zip(ids, rows, strict=True)]
    return header, rows


def make_random_file(seed, layout):
    """Return the text of a random file in `layout`, and its baskets."""
    rng = np.random.default_rng(seed)
    count = round(3 * 100 ** (rng.random() ** 2))
    vocabulary = choose(rng, list(VOCABULARIES.values()))
    baskets = make_random_baskets(rng, vocabulary, count)
    if layout == "spmf":
        lines = [f"@ITEM={number}={name}" for number, name in enumerate(vocabulary)]
        lines += [" ".join(str(vocabulary.index(item)) for item in basket) for basket in baskets]
        return "\n".join(lines), baskets
    numbers = rng.permutation(count) + 1 if rng.random() < 0.3 else range(1, count + 1)
    ids = list(map(choose(rng, ID_FORMATS).format, numbers))
    header, rows = make_rows(rng, layout, baskets, ids)
    file = io.StringIO()
    quoting = choose(rng, [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(file, delimiter=choose(rng, ",,;\t"), quoting=quoting)
    writer.writerows([header, *rows] if layout == "table" or rng.random() < 0.5 else rows)
    return file.getvalue(), baskets


def check_round_trip(path, seed, layout):
    """Assert the property for one random file, and return whether it needed no options."""
    text, baskets = make_random_file(seed, layout)
    path.write_text(text, "utf-8", newline="")
    expected = list(map(sorted, baskets))
    try:
        result = convert_to_lists(read_baskets(path))
    except ValueError as error:
        message = str(error)
    else:
        assert result == expected, (seed, text[:200])
        return True
    results = (convert_to_lists(read_baskets(path, **x)) for x in parse_listed_options(message))
    assert expected in results, (seed, text[:200], message)
    return False


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("file_count", [15, pytest.param(500, marks=pytest.mark.long)])
def test_read_baskets_round_trips_or_lists_right_options(tmp_path, layout, file_count):
    results = [check_round_trip(tmp_path / "b.csv", seed, layout) for seed in range(file_count)]
    # Order lines are certain only with a header that names their columns.
    assert np.mean(results) > (0.1 if layout == "items" else 0.4)
