"""Each layout's strict parser, and its check: ids must not become items, nor baskets merge."""

import re
import reprlib
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, compress, count, dropwhile, pairwise
from typing import Any

import pandas as pd

from ._fields import BRACKETED, PRESENT, SEPARATORS, Fields, are_flags, get_shapes
from ._quantities import find_purchases
from ._text import MISSING

DATE = re.compile(r"\d{4}[./-]\d\d?[./-]\d\d?(\D.*)?|\d\d?[./-]\w{1,3}[./-]\d{2,4}\b.*")
_STRING = re.compile(rb"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\"""")


@dataclass(frozen=True)
class Reading:
    """One way to read `fields`: a layout, and the positions of the columns for each option."""

    fields: Fields
    layout: str
    basket: list[int] = field(default_factory=list)
    item: list[int] = field(default_factory=list)
    drop: list[int] = field(default_factory=list)
    customer: list[int] = field(default_factory=list)
    quantity: list[int] = field(default_factory=list)
    is_guess: bool = False

    @cached_property
    def item_positions(self) -> list[int]:
        excluded = {*self.basket, *self.drop, *self.customer}
        return [j for j in range(len(self.fields.labels)) if j not in excluded]

    @cached_property
    def index(self) -> pd.Index | None:
        """The basket id of each line, or None if there are no ids."""
        missing = MISSING if self.item else {""}
        columns = map(self.fields.get_column, self.basket)
        ids = [[None if value in missing else value for value in column] for column in columns]
        names = [self.fields.labels[j] for j in self.basket]
        names = [name if name and isinstance(name, str) else None for name in names]
        if len(ids) > 1:
            return pd.MultiIndex.from_arrays(ids, names=names)
        return pd.Index(ids[0], name=names[0]) if ids else None

    @cached_property
    def merges_lines(self) -> bool:
        return self.index is not None and self.index.dropna().has_duplicates

    @cached_property
    def items(self) -> Fields:
        """The items of each line. Raises ValueError if the file does not fit the layout."""
        for j in self.basket if self.merges_lines else ():
            is_missing = map(MISSING.__contains__, self.fields.get_column(j))
            if row := next(compress(self.fields.nonempty_rows, is_missing), None):
                raise ValueError(f"The line {row[:5]} has no basket id. Fill it in, or delete it.")
        parsers = {"items": _parse_order_lines, "table": _parse_table, "spmf": _parse_spmf}
        return parsers.get(self.layout, _parse_basket_lines)(self)

    @cached_property
    def baskets(self) -> tuple[frozenset[str], ...]:
        keys = self.index if self.index is not None and self.merges_lines else count()
        baskets: dict[Any, set[str]] = {}
        for key, items in zip(keys, self.items.rows, strict=False):
            baskets.setdefault(key, set()).update(filter(None, items))
        return tuple(map(frozenset, baskets.values()))

    def describe(self, item_count: int | None = None) -> str:
        """Return the options that select this reading, its size and its first basket."""
        options = {"layout": self.layout, **self.fields.options}
        for option in ["basket", "item", "drop"] + ["quantity"] * bool(self.item):
            if labels := [self.fields.labels[j] for j in getattr(self, option)]:
                options[option] = labels if labels[1:] or option == "drop" else labels[0]
        arguments = ", ".join(f"{option}={value!r}" for option, value in options.items())
        size = f"{len(self.baskets)} baskets of {item_count or len(set().union(*self.baskets))}"
        return f"{arguments}: {size} items, the first {reprlib.repr(sorted(self.baskets[0]))}"


def _parse_order_lines(reading: Reading) -> Fields:
    """Return the item of each line, unless it is missing or its quantity is not positive."""
    fields = reading.fields
    width = max((j + 1 for j, name in enumerate(fields.names) if name), default=len(fields.labels))
    if row := next((x for x in fields.rows if len(x) > width and any(x[width:])), None):
        raise ValueError(f"The line {row[:9]} has more fields than the header. Check its quotes.")
    cells = ["" if cell in MISSING else cell for cell in fields.get_column(reading.item[0])]
    for j in reading.quantity:
        is_purchase = find_purchases(fields.get_column(j), fields.labels[j]).tolist()
        cells = [cell if flag else "" for cell, flag in zip(cells, is_purchase, strict=True)]
    return Fields(_split_lists(cells, reading.merges_lines))


def _parse_table(reading: Reading) -> Fields:
    """Return the names of the columns that each row marks as present."""
    fields = reading.fields
    names = [fields.labels[j] if fields.names else str(j) for j in reading.item_positions]
    rows = _select_columns(fields.nonempty_rows, reading)
    values = set().union(*rows)
    if not are_flags(values):
        j = next(j for j in reading.item_positions if not are_flags(fields.get_column(j)))
        value = next(value for value in fields.get_column(j) if not are_flags([value]))
        raise ValueError(f"The column {fields.labels[j]!r} has {value!r} instead of 0 or 1.")
    present = {value for value in values if value.lower() in PRESENT}
    # If absence is an empty field, then a row of empty fields is an empty basket.
    if values <= present | {""} and len(names) == len(fields.labels):
        rows = [row for row in fields.rows if any(row) or len(row) > 1]
    lists = [list(compress(names, map(present.__contains__, row))) for row in rows]
    if unnamed := [name for name in set().union(*lists) if name == "" or isinstance(name, int)]:
        raise ValueError(f"The name of the column {unnamed[0]!r} is empty or repeated. Rename it.")
    return Fields(lists)


def _select_columns(rows: list[list[str]], reading: Reading) -> list[list[str]]:
    """Return `rows` with only the columns that hold the items of `reading`."""
    for j in sorted({*reading.basket, *reading.drop, *reading.customer}, reverse=True):
        rows = [row[:j] + row[j + 1 :] for row in rows]
    return rows


def _parse_basket_lines(reading: Reading) -> Fields:
    """Return the fields of each line, without padding and a leading count, or its one list."""
    names, *rows = _select_columns([reading.fields.names, *reading.fields.nonempty_rows], reading)
    rows = _strip_padding(rows) if reading.fields.is_rectangular else rows
    # In a few lines of numeric items, the first items can equal the counts by chance.
    is_long = len(rows) >= 20 and any(row[:1] != rows[0][:1] for row in rows)
    if _has_counts(rows) and (is_long or not any(x.isdecimal() for row in rows for x in row[1:])):
        names, *rows = (row[1:] for row in [names, *rows])
    if not any(any(row[1:]) for row in rows):
        rows = _split_lists(["".join(row) for row in rows], reading.merges_lines)
    return Fields(rows, names)


def _has_counts(rows: list[list[str]]) -> bool:
    """Return whether each of `rows` starts with the number of its other non-empty fields."""
    return all(row[:1] == [str(sum(map(bool, row[1:])))] for row in rows)


def _strip_padding(rows: list[list[str]]) -> list[list[str]]:
    """Return `rows` without a trailing value such as NA or 0, if no item ever follows it."""
    for padding in {row[-1] for row in rows if row} & (MISSING - {""} | {"0", "-1", "-", "?"}):
        stripped = [list(dropwhile(padding.__eq__, reversed(row)))[::-1] for row in rows]
        # Among numeric items, 0 is padding only if a row repeats it.
        is_item = padding == "0" and not any(row[-2:] == ["0", "0"] for row in rows)
        is_item = is_item and any(item.isdecimal() for row in stripped for item in row[1:])
        if not is_item and not any(padding in row for row in stripped):
            return stripped
    return rows


def _split_lists(cells: list[str], needs_brackets: bool) -> list[list[str]]:
    """Return the items in each of `cells`, which may be lists such as "a,b" or "('a', 'b')"."""
    if all(BRACKETED.fullmatch(cell) for cell in cells if cell):
        cells = [match[1] if (match := BRACKETED.fullmatch(cell)) else "" for cell in cells]
        if all(cell[0] in "'\"" for cell in cells if cell):
            escaped = (cell.encode("ascii", "backslashreplace") for cell in cells)
            return [[x[1:-1].decode("unicode_escape") for x in _STRING.findall(y)] for y in escaped]
    elif needs_brackets:
        return [[cell] for cell in cells]
    separator = max(SEPARATORS, key=lambda separator: sum(separator in cell for cell in cells))
    separator = " " if re.fullmatch(r"[\d ]*", "".join(cells)) else separator
    return [[item.strip() for item in cell.split(separator)] for cell in cells]


def is_spmf(lines: list[str]) -> bool:
    """Return whether `lines` has SPMF's declarations, sequences, utilities or comments."""
    text = "\n".join(lines)
    if re.match(r"\s*([\d -]+ -1 -2\b|[\d ]+ \d+:\d+:\d)", text) or "@ITEM=" in text:
        return True
    data, comment_count = re.subn(r"\n(%|# |@CONVERTED).*", "", "\n" + text)
    return bool(comment_count and re.fullmatch(r"[\d\s-]+", data))


def _parse_spmf(reading: Reading) -> Fields:
    """Return the items of each transaction or sequence, named by any ``@ITEM=`` lines."""
    names = {"-1": "", "-2": ""}
    lists = []
    for (line,) in reading.fields.nonempty_rows:
        if line.startswith("@ITEM="):
            number, _, name = line.removeprefix("@ITEM=").partition("=")
            names.setdefault(number.strip(), name)
        elif not line.startswith(("@", "%", "#")):
            if not re.fullmatch(r"([\d\s]|-[12]\b)*", line):
                raise ValueError(f"The SPMF line {line[:80]!r} must have only item numbers.")
            lists.append(line.split())
    return Fields([[names.get(number, number) for number in numbers] for numbers in lists])


def find_objection(reading: Reading, check_ids: bool) -> str | None:
    """Return why the layout of `reading` may be wrong, or None if it passes its check."""
    fields = reading.fields
    if reading.layout == "spmf":
        is_sequential = any(line.endswith(" -2") for (line,) in fields.nonempty_rows)
        return "each line is a sequence, and becomes one basket" if is_sequential else None
    if reading.layout == "items":
        is_unnamed = check_ids and not fields.id_positions and reading.merges_lines
        cells = fields.get_column(reading.item[0]) if is_unnamed else []
        list_count = sum(not set(SEPARATORS).isdisjoint(cell) for cell in cells)
        return "lists of items become items" if 2 * list_count > len(cells) else None
    if check_ids and reading.merges_lines:
        return "lines with the same id merge"
    if reading.layout == "table":
        return None if fields.names or fields.is_rectangular else "the lines differ in length"
    if fields.is_table:
        return "flags such as 0 and 1 become items"
    if check_ids and reading.basket and not _has_certain_ids(reading):
        return "the first column may hold items"
    return _check_items(reading.items, fields.is_rectangular)


def _has_certain_ids(reading: Reading) -> bool:
    """Return whether the id column of `reading`, whose values are distinct, cannot hold items."""
    if (j := reading.basket[0]) in reading.fields.id_positions or reading.fields.labels[j] == "":
        return True
    ids = [key for key in reading.fields.get_column(j) if key not in MISSING]
    items = list(chain.from_iterable(reading.items.columns))
    shapes = get_shapes(ids)
    if len(ids) > 1 and len(shapes) == 1 and shapes.isdisjoint(get_shapes(items)):
        return True
    is_counter = shapes == {"0"} and all(int(a) + 1 == int(b) for a, b in pairwise(ids))
    is_separate = set(items).isdisjoint(ids) and 2 * len(set(items)) <= len(items)
    # In fewer lines, a column of items can have such values by chance.
    return len(ids) >= 20 and (is_counter or is_separate)


def _is_id_like_column(items: Fields, j: int, has_free_columns: bool) -> bool:
    """Return whether column `j` has dates, or values that are unlike those of later columns."""
    values = set(items.columns[j])
    later = set().union(*items.columns[j + 1 :])
    shapes = get_shapes(values)
    has_own_shape = later and all("0" in x for x in shapes) and shapes.isdisjoint(get_shapes(later))
    is_separate = not has_free_columns and 4 * len(values & later) < len(values)
    is_distinct = shapes == {"0"} and len(values) >= max(2, 0.9 * len(items.columns[j]) - 1)
    has_dates = all(map(DATE.fullmatch, values))
    return bool(has_own_shape) or has_dates or (j == 0 and (is_separate or is_distinct))


def _check_items(items: Fields, is_rectangular: bool) -> str | None:
    """Return why the rows of `items` may hold something other than items, or None."""
    rows = [list(filter(None, row)) for row in items.nonempty_rows[:500]]
    sizes = sorted(map(len, rows))
    if not any(any(row[1:]) for row in items.rows):
        return "no line has two items"
    if _has_counts(items.rows):
        return "the first item of each line may count the others"
    if any(re.fullmatch(r"[\[({][^])}]*", item) for item in set(items.columns[0])):
        return "the brackets of a list become parts of items"
    # FIMI files code attributes as increasing numbers, so each column has its own values.
    is_numeric = all(map(str.isdecimal, chain.from_iterable(items.columns)))
    is_fimi = is_numeric and sizes[0] == sizes[-1] > 4
    is_fimi = is_fimi and all(int(a) < int(b) for row in rows for a, b in pairwise(row))
    has_free_columns = is_fimi or 2 * len(set(map(tuple, rows))) <= len(rows)
    for j, column in enumerate(items.columns[:5]):
        is_full = 2 * len(column) > len(rows)
        if j in items.id_positions or (is_full and _is_id_like_column(items, j, has_free_columns)):
            return f"values such as {column[:2]} become items, but may be ids or dates"
    if is_rectangular and (len(set(sizes)) <= 2 or sizes[len(sizes) // 10] == sizes[-1]):
        columns = [set(column) for column in items.columns if 2 * len(column) > len(rows)]
        is_mixed = not is_numeric and all(a & b for a, b in pairwise(columns))
        if any(len(set(row)) < len(row) for row in rows) or not (is_mixed or has_free_columns):
            return "the lines may be order lines, or a table of attributes"
    return None
