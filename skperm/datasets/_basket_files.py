"""Read a basket file in the one way that passes its checks, or list the candidates."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from .._checks import check_choice, check_count
from .._garbage_collection import pause_garbage_collection
from ._basket_layouts import DATE, Reading, find_objection, is_spmf
from ._baskets import convert_item_lists
from ._customers import CustomerColumns, find_customer_names, is_auto
from ._fields import Fields, are_flags, iter_fields
from ._quantities import find_quantity_names
from ._text import read_lines


@pause_garbage_collection()
def read_baskets(
    path: str | os.PathLike[str],
    sep: str | None = None,
    *,
    layout: str = "auto",
    header: bool | None = None,
    basket: Any = None,
    item: Any = None,
    customer: Any = "auto",
    quantity: Any = "auto",
    drop: Sequence[Any] = (),
    skip_rows: int = 0,
    ignore_case: bool | None = None,
    encoding: str = "utf-8-sig",
    verbose: bool = False,
) -> pd.DataFrame:
    """Read a basket file in the one way that passes the checks, or list the ways in a ValueError.

    Parameters
    ----------
    path : path
        A text or ARFF file, read through gzip if the name ends in ".gz".
    sep : str or None, default=None
        The character between fields; " " stands for any white space. None decides from the file.
    layout : {"auto", "baskets", "ids", "items", "table", "spmf"}, default="auto"
        A basket per line, an id before each, an item per line, a column per item, or SPMF's
        format; see :doc:`/data`. A layout that is given is obeyed, without its checks.
    header : bool or None, default=None
        Whether the first line names the columns. None decides from the file.
    basket, item : column or None, default=None
        The column, or list of columns, of the basket ids; and that of the item of each line.
        A column is a name from the header, or a position from 0.
    customer, quantity : column, "auto" or None, default="auto"
        As for :func:`to_baskets`. "auto" needs a header. Only the layout "items" has quantities.
    drop : list of columns, default=()
        Columns that hold no items, such as dates or a label.
    skip_rows : int, default=0
        Lines to skip at the top, such as a title.
    ignore_case : bool or None, default=None
        Whether "Tea" and "tea" are one item. With None, such a pair is an error.
    encoding : str, default="utf-8-sig"
    verbose : bool, default=False
        Whether to print the options that were chosen, and the first basket.

    Returns
    -------
    DataFrame
        As from :func:`to_baskets`. Names and ids are text, as in the file.
    """
    if sep is not None and (not isinstance(sep, str) or len(sep) != 1 or sep in '"\r\n'):
        raise ValueError(f"sep must be one character, or ' ' for any white space; got {sep!r}.")
    check_choice(layout, "layout", ("auto", "baskets", "ids", "items", "table", "spmf"))
    lines = read_lines(path, encoding)
    start = check_count(skip_rows, "skip_rows", 0)
    while start < len(lines) and lines[start].startswith(("# ", "sep=")):
        start += 1
    lines[:start] = [""] * len(lines[:start])
    columns = {"basket": basket, "item": item, "customer": customer, "quantity": quantity}
    if layout == "spmf" or (layout == "auto" and is_spmf(lines)):
        readings = [Reading(Fields([[line.strip()] for line in lines]), "spmf")]
    else:
        # A column can be given by its name only if there is a header.
        values = pd.Series([*columns.values(), drop], dtype=object).explode()
        has_names = any(isinstance(x, str) and x != "auto" and not x.isdecimal() for x in values)
        all_fields = iter_fields(lines, sep, True if has_names and header is None else header)
        given = (_resolve_columns(fields, layout, drop=drop, **columns) for fields in all_fields)
        readings = [reading for each in given for reading in _iter_readings(each)]
    reading = _choose_reading(readings, layout == "auto", basket is None)
    columns = {reading.fields.labels[j]: reading.fields.get_column(j) for j in reading.customer}
    customers = CustomerColumns(columns, not is_auto(customer))
    lists = reading.items.rows
    table = convert_item_lists(lists, reading.index, reading.merges_lines, ignore_case, customers)
    if verbose:
        print(f"Read {path} with {reading.describe(table.shape[1])}")
    return table


def _resolve_columns(fields: Fields, layout: str, **columns: Any) -> Reading:
    """Return the reading of `fields` that has only the caller's `layout` and `columns`."""
    automatic = {option for option in ("customer", "quantity") if is_auto(columns[option])}
    positions = {key: fields.get_positions(columns[key], key) for key in columns.keys() - automatic}
    item = positions["item"]
    if item[1:] or set(item) & set(positions["basket"]):
        raise ValueError(f"item={columns['item']!r} must be one column that is not in basket.")
    if (is_long := item or positions.get("quantity")) and layout not in ("auto", "items"):
        raise ValueError(f"item and quantity need the layout 'items'; got {layout!r}.")
    labels = [label for j, label in enumerate(fields.labels) if j not in item]
    if "customer" in automatic:
        # A column of flags is an item, even if it has a name such as "member".
        found = map(fields.labels.index, find_customer_names(labels))
        positions["customer"] = [j for j in found if not are_flags(fields.get_column(j))]
    if "quantity" in automatic:
        found = map(fields.labels.index, find_quantity_names(labels))
        positions["quantity"] = [j for j in found if j not in positions["drop"]]
    return Reading(fields, "items" if is_long else layout, is_guess=False, **positions)


def _iter_readings(given: Reading) -> Iterator[Reading]:
    """Yield the completions of the reading `given`, with the most specific layouts first."""
    fields = given.fields
    is_automatic = given.layout == "auto"
    free = given.item_positions
    ids = given.basket or fields.id_positions[:1] or sorted(free + given.customer)[:1]
    if given.layout == "table" or (is_automatic and fields.is_table):
        has_ids = given.basket or not all(are_flags(fields.get_column(j)) for j in ids)
        yield from _iter_tables(replace(given, layout="table"), ids if has_ids else [])
    item = given.item or fields.named_item
    is_long = item or (fields.is_rectangular and len(fields.labels) <= 30 and not fields.is_table)
    if given.layout == "items" or (is_automatic and is_long):
        yield from _iter_order_lines(replace(given, item=item))
    # Below a header such as "member,date,item", no other column can hold items.
    if is_automatic and item and 2 < len(fields.labels) == sum(map(bool, fields.names)):
        return
    # Up to two leading columns may be ids, or hold no items.
    if given.layout == "ids" or is_automatic:
        yield (reading := replace(given, layout="ids", basket=ids))
        for j in reading.item_positions[:-1][:1]:
            yield replace(reading, drop=[*given.drop, j], is_guess=True)
            yield replace(reading, basket=[*ids, j], is_guess=True)
    if given.layout == "baskets" or (is_automatic and not given.basket):
        for n in range(min(3, len(free))):
            yield replace(given, layout="baskets", drop=given.drop + free[:n], is_guess=n > 0)


def _iter_tables(given: Reading, ids: list[int]) -> Iterator[Reading]:
    """Yield the table with the columns `ids`, and then without columns that are not flags."""
    yield (table := replace(given, basket=ids))
    with suppress(ValueError):
        if table.items and not table.merges_lines:
            return
    for reading in (table, given):
        others = [j for j in reading.item_positions if not are_flags(given.fields.get_column(j))]
        yield replace(reading, drop=given.drop + others, is_guess=True)


def _iter_order_lines(given: Reading) -> Iterator[Reading]:
    """Yield the basket and item columns that the header or the caller names, or likely ones."""
    fields = given.fields
    counts = {j: len(set(column)) for j, column in enumerate(fields.columns) if column}
    free = [j for j in counts if j not in given.item + given.drop + given.quantity]
    is_pair = len(fields.labels) == 2
    named = fields.id_positions if len(fields.id_positions) == 1 else free[:1] * is_pair
    basket = given.basket or [j for j in named if j not in given.item]
    is_named = basket and (given.item or (is_pair and given.layout == "items"))
    dates = [j for j in free if DATE.fullmatch(fields.columns[j][0])]
    keys = [[j] for j in free if 1 < counts[j] < len(fields.columns[j])][:3] or [free[:1]]
    visits = [[*key, j] for key in keys[:2] for j in dates[:1] if j not in key]
    for ids in [basket] if basket else filter(None, visits + keys):
        others = [j for j in free if j not in ids + dates + given.customer]
        for j in given.item or sorted(others, key=lambda j: -counts[j])[:2]:
            yield replace(given, layout="items", basket=ids, item=[j], is_guess=not is_named)


def _choose_reading(readings: list[Reading], check_layout: bool, check_ids: bool) -> Reading:
    """Return the one of `readings` that passes, or raise ValueError with all those that parse."""
    plausible: list[Reading] = []
    rejected = []
    errors = {}
    for reading in readings:
        try:
            guess = reading.is_guess and "the header does not identify these columns"
            if objection := guess or (check_layout and find_objection(reading, check_ids)):
                rejected.append((reading, objection))
            elif reading.items and all(reading.baskets != other.baskets for other in plausible):
                plausible.append(reading)
        except ValueError as error:
            errors[reading.layout] = f"The layout {reading.layout!r} does not fit. {error}"
    if len(plausible) == 1 and not plausible[0].fields.doubt:
        return plausible[0]
    listed = {}
    for reading, doubt in [(x, x.fields.doubt or "another passes") for x in plausible] + rejected:
        with suppress(ValueError):
            if any(reading.baskets) and reading.baskets not in listed:
                listed[reading.baskets] = f"- {reading.describe()} (doubt: {doubt})"
    title = "The file is ambiguous. Pass the options of a reading below, or use pandas.read_csv."
    lines = [title, *listed.values()] if listed else ["The file gives no baskets."]
    raise ValueError("\n".join([*lines, *errors.values()]))
