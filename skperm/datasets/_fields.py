"""Split a text file into fields, for each separator and header that it may have."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import Any

from scipy.io import arff

from .._data.adapters.order_lines import find_item_names, is_basket_id_column, is_item_column

SEPARATORS = ",;\t|"
PRESENT = {"1", "1.0", "true", "t", "yes", "y", "x"}
FLAGS = PRESENT | {"0", "0.0", "false", "f", "no", "n", "", "?"}
BRACKETED = re.compile(r"(?:(?:frozen)?set(?:\((?=\{))?)?[{[(](?!.*[])}]\W+[{[(])(.*?)\}?[])}]")
# A quote in the middle of a field, as in 12" pizza, is an ordinary character.
_QUOTED = re.compile(r'"(?<![^,;|\s]")(?:[^"]|"")*+"(?![^,;|\s])')
_TOTALS = re.compile(r"(grand )?(totals?|sum):?( -?[\d.,]+)*", re.IGNORECASE)


@dataclass(frozen=True)
class Fields:
    """The `rows` and header `names` that `options` give. `doubt` says why they may be wrong."""

    rows: list[list[str]]
    names: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)
    doubt: str | None = None

    @cached_property
    def nonempty_rows(self) -> list[list[str]]:
        return list(filter(any, self.rows))

    @cached_property
    def labels(self) -> list[Any]:
        """The name of each column, or its position if it has no unique name."""
        counts = Counter(self.names)
        labels = [name if counts[name] == 1 else j for j, name in enumerate(self.names)]
        return [*labels, *range(len(labels), max(map(len, self.rows), default=0))]

    @cached_property
    def columns(self) -> list[list[str]]:
        """The non-empty fields of up to 100 columns, in the first 500 rows."""
        columns = zip_longest(*self.nonempty_rows[:500], [""] * len(self.labels))
        return [list(filter(None, column)) for column in islice(columns, 100)]

    @cached_property
    def id_positions(self) -> list[int]:
        """The columns that are named for basket ids or, if there are none, for any ids."""
        named = [j for j, name in enumerate(self.names) if is_basket_id_column(name)]
        return named or [j for j, x in enumerate(self.names) if x.lower() in ("id", "index")]

    @cached_property
    def named_item(self) -> list[int]:
        """The one column that is named for the items, unless other columns hold them too."""
        positions = list(map(self.labels.index, find_item_names(self.labels[:100])))
        items = {item for j in positions for item in self.columns[j] if not item.isdecimal()}
        others = (x for j, column in enumerate(self.columns) if j not in positions for x in column)
        is_only = len(positions) == 1 and 2 * len(items.intersection(others)) <= len(items)
        return positions if is_only else []

    @cached_property
    def is_rectangular(self) -> bool:
        """Whether 90% of the rows have one length."""
        counts = Counter(map(len, self.nonempty_rows))
        return max(counts.values(), default=0) >= 0.9 * counts.total()

    @cached_property
    def is_table(self) -> bool:
        """Whether at least two, and at least half, of the non-empty columns have only flags."""
        flags = [are_flags(column) for column in self.columns if column]
        return sum(flags) >= max(2, len(flags) / 2)

    def get_column(self, position: int) -> list[str]:
        """Return the field at `position` of each non-empty row, or "" where the row is shorter."""
        return [row[position] if position < len(row) else "" for row in self.nonempty_rows]

    def get_positions(self, columns: Any, option: str) -> list[int]:
        """Return the positions of `columns`: None, a name, a position, or a list of those."""
        if isinstance(columns, list | tuple):
            return [j for column in columns for j in self.get_positions(column, option)]
        if columns is None or columns in self.names:
            return [] if columns is None else [self.names.index(columns)]
        if str(columns).isdecimal() and int(columns) < len(self.labels):
            return [int(columns)]
        raise ValueError(f"{option} names the column {columns!r}, not one of {self.labels[:20]}.")


def are_flags(values: Collection[str]) -> bool:
    """Return whether all `values` denote presence or absence, as "1", "no" and "" do."""
    return all(value.lower() in FLAGS for value in set(values))


def get_shapes(values: Collection[str]) -> set[str]:
    """Return `values`, or the members of lists, with each number as 0: "T1" equals "T25"."""
    text = re.sub(r"\d+", "0", "\0".join(set(values)))
    return set(re.split(r"[][(){},;|\0] *", text)) - {""}


def iter_fields(lines: list[str], sep: str | None, header: bool | None) -> Iterator[Fields]:
    """Yield the fields of `lines` for each possible value of `sep` and `header`, if None."""
    if re.search(r"\n@(?i:attribute)\s", "\n".join(lines)):
        yield _read_arff(lines)
        return
    splits = {}
    for separator in (separators := [sep] if sep else _find_separators(lines)):
        try:
            splits[separator] = _split_lines(lines, separator)
        except ValueError:
            if separator == separators[-1] and not splits:
                raise
    uniform = [key for key in splits if len({len(row) for row in splits[key] if any(row)}) == 1]
    separators = uniform if len(uniform) == 1 else list(splits)
    doubt = f"the separator may be any of {separators}" if separators[1:] else None
    for separator in separators:
        yield from _iter_headers(Fields(splits[separator], [], {"sep": separator}, doubt), header)


def _find_separators(lines: list[str]) -> list[str]:
    """Return the characters that may separate the fields of `lines`; " " is any white space."""
    text = "\n".join(lines)
    # A line such as ['a', 'b'] is one field, also below a header.
    if all(BRACKETED.fullmatch(x.strip(' "')) for x in list(filter(None, lines))[1:] or [""]):
        return ["\t"]
    if not any(separator in text for separator in SEPARATORS) or re.fullmatch(r"[\d\s]*", text):
        return [" " if " " in text else "\t"]
    unquoted = _QUOTED.sub("", text) if '"' in text else text
    used = [separator for separator in SEPARATORS if separator in unquoted]
    counts = Counter(k for x in unquoted.split("\n", 500)[:500] for k in [*used, " "] if k in x)
    return (used or [","]) + [" "] * (counts[" "] > 4 * sum(counts[key] for key in used))


def _split_lines(lines: list[str], sep: str) -> list[list[str]]:
    """Return the stripped fields of each CSV record in `lines`, without a last row of totals."""
    lines = [line.replace("\t", " ").strip() for line in lines] if sep == " " else lines
    padded_quote = re.compile(f'" +(?={re.escape(sep)}|$)')
    records = [(padded_quote.sub('"', x) if '" ' in x and sep != " " else x) + "\n" for x in lines]
    reader = csv.reader(records, delimiter=sep, skipinitialspace=True, strict=True)
    try:
        rows = list(reader) if sep == " " else [list(map(str.strip, row)) for row in reader]
    except csv.Error as error:
        raise ValueError(f"Line {reader.line_num}: {error}. Check the quotes up to it.") from error
    last = next(filter(any, reversed(rows)), [])
    values = list(filter(None, last))
    is_totals = _TOTALS.fullmatch(" ".join(values)) and sum(values[0] in row for row in rows) == 1
    return rows[: rows.index(last)] if is_totals else rows


def _iter_headers(fields: Fields, header: bool | None, max_titles: int = 3) -> Iterator[Fields]:
    """Yield `fields` with and without a header, as possible, and then below any title lines."""
    if not (first := next(filter(any, fields.rows), None)):
        return
    start = fields.rows.index(first) + 1
    # Concatenated files repeat their header. A repeated line is no title.
    body = Fields([row for row in fields.rows[start:] if row != first or first[-1].isdecimal()])
    choices = _find_header_choices(first, body) if header is None else [header]
    choices = [False] if choices[1:] and start + len(body.rows) < len(fields.rows) else choices
    if choices[1:]:
        fields = replace(fields, doubt=f"the first line, {first[:5]}, may be a header or a title")
    for choice in choices:
        # R omits the name of the column of row names.
        is_short = choice and len(body.labels) == len(first) + 1 and body.is_table
        names = [""] * (is_short and not are_flags(body.columns[0])) + first
        result = replace(fields, rows=body.rows, names=names) if choice else fields
        yield replace(result, options=fields.options | {"header": choice})
    if choices[1:] and max_titles:
        options = fields.options | {"skip_rows": fields.options.get("skip_rows", 0) + start}
        below = _iter_headers(Fields(body.rows, [], options, fields.doubt), None, max_titles - 1)
        yield from (each for each in below if each.names)


def _find_header_choices(first: list[str], body: Fields) -> list[bool]:
    """Return the possible values of the option header for the row `first` above `body`."""
    names = list(filter(None, first))
    if body.is_table and 2 * sum(name.lower() in FLAGS for name in names) <= len(names):
        return [True] if len(first) + 1 >= len(body.labels) else [True, False]
    shapes = get_shapes(set(chain.from_iterable(body.rows)))
    is_new = shapes.isdisjoint(get_shapes([name for name in names if not name.isdecimal()]))
    if is_new and (Fields([], names).id_positions or any(map(is_item_column, names))):
        return [True]
    # The names end as "Item 1", "Item 2" or pandas' 0, 1 do, after at most two other names.
    ending = [re.sub(r"^\D*", "", name) for name in names[-2:]]
    endings = [[str(n - 1), str(n)] for n in range(len(names) - 3, len(names) + 1)]
    is_numbered = ending in endings and len(names) + 1 >= len(body.labels)
    if is_numbered and (shapes.isdisjoint(get_shapes(names[-1:])) or first[:2] == ["", "0"]):
        return [True]
    is_possible = is_numbered and names[0] == "0" if names[0].isdecimal() else is_new
    return [True, False] if is_possible else [False]


def _read_arff(lines: list[str]) -> Fields:
    """Return the attribute names and the values of the ARFF file `lines`."""
    try:
        records, metadata = arff.loadarff(io.StringIO("\n".join(lines)))
    except (arff.ArffError, csv.Error, ValueError, RuntimeError, LookupError, StopIteration) as e:
        raise ValueError(f"SciPy reads only dense ARFF without strings ({e}). Use CSV.") from e
    rows = [[str(x.astype(str)) for x in record] for record in records]
    return Fields(rows, [name.strip("'\"") for name in metadata.names()])
