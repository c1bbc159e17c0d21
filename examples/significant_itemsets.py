"""
Which itemsets are more than chance?
====================================

Run it without arguments, or with the path of a basket file. ``--help`` lists the options.
"""

import argparse
import ast
import contextlib
import io
import re
import shlex
import sys

from skperm import ItemsetMiner, SignificanceWrapper, SwapNull
from skperm.datasets import make_baskets, read_baskets

WRITERS = {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}


def parse_min_support(text):
    """Return `text` as a count (int), a fraction (float) or "auto"."""
    if text == "auto":
        return text
    return int(text) if text.isdecimal() else float(text)


def format_flag(match):
    """Return the command-line flag for a `match` of ``name=value`` in a message."""
    name = match[1].replace("_", "-")
    value = ast.literal_eval(match[2])
    if value is None or isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    values = value if isinstance(value, list) else [value]
    return " ".join([f"--{name}", *(shlex.quote(str(x).replace("\t", "\\t")) for x in values)])


def translate_options(message):
    """Return `message` with its keyword arguments written as command-line flags."""
    names = "layout|header|basket|item|customer|quantity|drop|sep|skip_rows|encoding|ignore_case"
    scalar = r"""(?:'(?:[^'\\]|\\.)*'|"[^"\\]*"|True|False|None|\d+)"""
    pattern = rf"\b({names}|one_hot)=({scalar}|\[{scalar}(?:, {scalar})*\])"
    return re.sub(pattern, format_flag, message).replace(", --", " --")


parser = argparse.ArgumentParser(description="Test the frequent itemsets of some baskets.")
parser.add_argument("path", nargs="?", help="a text file of baskets, plain or gzip")
parser.add_argument("--output", help="save the whole table as .csv, .xlsx or .parquet")
parser.add_argument("--min-support", type=parse_min_support, default="auto", help="share or count")
parser.add_argument("--max-len", type=int, help="the most items in an itemset")
parser.add_argument("--one-hot", action=argparse.BooleanOptionalAction, default="auto")
reader_group = parser.add_argument_group("reading", argument_default=argparse.SUPPRESS)
reader_group.add_argument("--layout", help="auto, baskets, ids, items, table or spmf")
reader_group.add_argument("--header", action=argparse.BooleanOptionalAction)
reader_group.add_argument("--basket", nargs="+", help="the columns that identify a basket")
reader_group.add_argument("--item", help="the column of items, if there is one a line")
reader_group.add_argument("--customer", help="the column that identifies a customer")
reader_group.add_argument("--no-customer", dest="customer", action="store_const", const=None)
reader_group.add_argument("--quantity", help="the column of quantities, which must be positive")
reader_group.add_argument("--no-quantity", dest="quantity", action="store_const", const=None)
reader_group.add_argument("--drop", nargs="+", help="columns that hold no items")
reader_group.add_argument(
    "--sep", type=lambda text: text.replace("\\t", "\t"), help="the separator"
)
reader_group.add_argument("--skip-rows", type=int, help="title lines to skip")
reader_group.add_argument("--encoding")
reader_group.add_argument("--ignore-case", action=argparse.BooleanOptionalAction)
options = vars(parser.parse_args())
path, output, min_support, max_len, one_hot = (
    options.pop(name) for name in ("path", "output", "min_support", "max_len", "one_hot")
)
writer = output and WRITERS.get(output.rpartition(".")[2].lower())
if output and not writer:
    sys.exit("error: --output must end in .csv, .xlsx or .parquet.")

try:
    if path:
        with contextlib.redirect_stdout(io.StringIO()) as description:
            baskets = read_baskets(path, verbose=True, **options)
        print(translate_options(description.getvalue()), end="", flush=True)
    else:
        baskets = make_baskets(planted=[("gin", "tonic"), ("chips", "salsa")], random_state=0)
    miner = ItemsetMiner(min_support, max_len=max_len or (None if min_support == "auto" else 3))
    test = SignificanceWrapper(miner, SwapNull(one_hot=one_hot), random_state=0).fit(baskets)
    table = test.summary(as_text=True)
    if output:
        getattr(table, writer)(output, index=False)
except (OSError, ValueError, ImportError) as error:
    sys.exit(f"error: {translate_options(str(error))}")

print(
    f"{test.significant_.sum()} of {len(test.patterns_)} frequent itemsets are significant "
    f"(up to {test.miner_.max_len_} items, in {test.miner_.min_support_} baskets or more)"
)
if "n_customers" in table:
    print("Items were exchanged only between baskets of one customer, or of one-time customers.")
if len(table):
    table = table.head(max(4, min(20, test.significant_.sum())))
    print(table.drop(columns=["pvalue_se", "split"]).round(3).to_string(index=False))
