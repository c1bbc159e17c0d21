"""Property tests: a column of any dtype keeps its dtype and its values under the nulls."""

import pickle
from datetime import date, time, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import product
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from skperm import LabelNull, ShuffleNull

ROW_COUNT = 24
TEXTS = ["", "tea", "007", "thé", "a text that is too long for a view to hold inline"]
BYTES = [b"\x00\x00", b"\xff\xfe", b"ab"]
FLOATS = [0.0, 0.5, -1.25, np.inf, np.nan]
DECIMALS = [Decimal(text) for text in ("0.00", "0.10", "-3.33")]
LONG_DECIMALS = [Decimal(sign * (10**22 + offset)) for sign in (1, -1) for offset in range(3)]
DATES = [date(1, 1, 1), date(1970, 1, 1), date(2024, 2, 29)]
LISTS = [[], [1, 2], [2, 1], [3]]
RECORDS = [{"a": 1}, {"a": 2}, {"a": 3}]
TICKS = [0, 1, 2, 1_700_000_001]
INTEGER_NAMES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
UNITS = ("s", "ms", "us", "ns")


def list_extreme_integers(name):
    limits = np.iinfo(name)
    return [0, 1, limits.min, limits.min + 1, limits.max - 1, limits.max]


def get_nullable_name(name):
    return name.replace("uint", "UInt").replace("int", "Int")


POLARS_CASES = [
    *((getattr(pl, get_nullable_name(n)), list_extreme_integers(n)) for n in INTEGER_NAMES),
    (pl.Int128, [0, -(2**100), 2**100, 2**100 + 1]),
    (pl.UInt128, [0, 2**100, 2**100 + 1]),
    *((dtype, FLOATS) for dtype in (pl.Float16, pl.Float32, pl.Float64)),
    (pl.Boolean, [True, False]),
    (pl.Decimal(5, 2), DECIMALS),
    (pl.Decimal(38, 0), LONG_DECIMALS),
    *((dtype, TEXTS) for dtype in (pl.String, pl.Categorical, pl.Enum(["unused", *TEXTS]))),
    (pl.Binary, BYTES),
    (pl.Date, DATES),
    (pl.Time, TICKS),
    *((pl.Datetime(unit, zone), TICKS) for unit in UNITS[1:] for zone in (None, "Asia/Tokyo")),
    *((pl.Duration(unit), TICKS) for unit in UNITS[1:]),
    (pl.List(pl.Int64), LISTS),
    (pl.Array(pl.Int64, 2), LISTS[1:3]),
    (pl.Struct({"a": pl.Int64}), RECORDS),
    (pl.Object, [Fraction(1, 3), "a", 2]),
    (pl.Null, [None]),
]
ARROW_CASES = [
    *((pa.type_for_alias(name), list_extreme_integers(name)) for name in INTEGER_NAMES),
    (pa.float16(), list(map(np.float16, FLOATS))),
    (pa.float32(), FLOATS),
    (pa.float64(), FLOATS),
    (pa.bool_(), [True, False]),
    *((make_type(5, 2), DECIMALS) for make_type in (pa.decimal32, pa.decimal64, pa.decimal128)),
    *((make_type(38, 0), LONG_DECIMALS) for make_type in (pa.decimal128, pa.decimal256)),
    *((dtype, TEXTS) for dtype in (pa.string(), pa.large_string(), pa.string_view())),
    *((dtype, BYTES) for dtype in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2))),
    (pa.dictionary(pa.int8(), pa.string(), ordered=True), TEXTS),
    (pa.dictionary(pa.int32(), pa.int64()), list_extreme_integers("int64")),
    (pa.run_end_encoded(pa.int32(), pa.string()), TEXTS),
    (pa.date32(), DATES),
    (pa.date64(), DATES),
    *((pa.time32(unit), TICKS[:3]) for unit in UNITS[:2]),
    *((pa.time64(unit), TICKS) for unit in UNITS[2:]),
    *((pa.timestamp(unit, zone), TICKS) for unit in UNITS for zone in (None, "Asia/Tokyo")),
    *((pa.duration(unit), TICKS) for unit in UNITS),
    (pa.month_day_nano_interval(), [(1, 2, 3), (1, 2, 4)]),
    *((f(pa.int64()), LISTS) for f in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)),
    (pa.list_(pa.int64(), 2), LISTS[1:3]),
    (pa.list_(pa.string_view()), [TEXTS, TEXTS[:2]]),
    (pa.struct({"a": pa.int64()}), RECORDS),
    (pa.map_(pa.string(), pa.int64()), RECORDS),
    (pa.uuid(), [b"a" * 16, b"b" * 16]),
    (pa.json_(), ["1", "[]"]),
    (pa.bool8(), [0, 1]),
    (pa.null(), [None]),
]
PANDAS_CASES = [
    *((name, list_extreme_integers(name)) for name in INTEGER_NAMES),
    *((get_nullable_name(name), list_extreme_integers(name)) for name in INTEGER_NAMES),
    *((f"Sparse[{name}]", list_extreme_integers(name)) for name in ("int8", "int64")),
    *((name, FLOATS) for name in ("float16", "float32", "float64", "longdouble", "Sparse[float]")),
    *((name, FLOATS) for name in ("Float32", "Float64", pd.SparseDtype(float, 0.0))),
    *((name, [0, 1j, 2 + 1j]) for name in ("complex64", "complex128")),
    *((name, [True, False]) for name in ("bool", "boolean", "Sparse[bool]", "category", object)),
    *((name, TEXTS) for name in ("str", "string[python]", "string[pyarrow]", object)),
    (pd.SparseDtype(object), TEXTS),
    (pd.CategoricalDtype(["unused", *TEXTS], ordered=True), TEXTS),
    ("category", list_extreme_integers("int64")),
    *((f"datetime64[{unit}{zone}]", TICKS) for unit in UNITS for zone in ("", ", Asia/Tokyo")),
    *((f"timedelta64[{unit}]", TICKS) for unit in UNITS),
    ("period[M]", ["2024-01", "1969-12"]),
    ("interval", [pd.Interval(0, 1), pd.Interval(1, 3)]),
    *((object, cells) for cells in (DECIMALS, LONG_DECIMALS, DATES, LISTS, RECORDS, BYTES)),
    (object, [0, 7, 2**60, 2**60 + 1]),
    (object, [2**70, 2**70 + 1, 0.5, 3, Fraction(1, 3)]),
    (object, [1, "1", UUID(int=1)]),
    (object, [time(1), time(2)]),
    (object, [timedelta(1), timedelta(2)]),
]
CASES = [
    *(("pandas", *case) for case in PANDAS_CASES),
    *(("polars", *case) for case in POLARS_CASES),
    *((library, *case) for library in ("table", "arrow-backed") for case in ARROW_CASES),
    *(("batch", *case) for case in ARROW_CASES[::5]),
]


def make_frame(library, dtype, cells, other_columns):
    """Return a frame of `library` with the column "x" of `cells`, and the `other_columns`."""
    if library == "polars":
        return pl.DataFrame({"x": pl.Series(cells, dtype=dtype), **other_columns})
    if library == "pandas":
        column = pd.Series(cells, dtype=dtype)
    elif library == "arrow-backed":
        column = pd.arrays.ArrowExtensionArray(pa.array(cells, dtype))
    elif library == "batch":
        return pa.record_batch({"x": pa.array(cells, dtype), **other_columns})
    else:
        chunks = [pa.array(part, dtype) for part in (cells[:5], cells[5:])]
        return pa.table({"x": pa.chunked_array(chunks), **other_columns}, metadata={"a": "b"})
    return pd.DataFrame({"x": column, **other_columns}).set_axis(range(9, 9 + len(cells)))


def allows_missing(library, dtype):
    if library != "pandas":
        return True
    dtype = pd.api.types.pandas_dtype(dtype)
    storage = getattr(dtype, "subtype", None) or dtype
    return not (isinstance(storage, np.dtype) and storage.kind in "biuc")


def make_random_frame(case_index, has_missing, other_column_count):
    """Return a frame with each value of a case in random rows, beside numeric and text columns."""
    library, dtype, values = CASES[case_index]
    rng = np.random.default_rng(case_index)
    choices = [*values, None] if has_missing and allows_missing(library, dtype) else values
    cells = [choices[index % len(choices)] for index in rng.permutation(ROW_COUNT)]
    other_columns = [
        ("price", rng.random(ROW_COUNT)),
        ("id", 2**60 + rng.permutation(ROW_COUNT)),
        ("color", rng.choice(["red", "blue"], ROW_COUNT).tolist()),
    ]
    return make_frame(library, dtype, cells, dict(other_columns[:other_column_count]))


def describe_cells(column):
    """Return the repr of each cell, which distinguishes types, nanoseconds, NaN and nulls."""
    if isinstance(column, pl.Series):
        column = column.to_physical() if column.dtype.is_temporal() else column
        return list(map(repr, column.to_list()))
    if isinstance(column, pd.Series) and not isinstance(column.dtype, pd.ArrowDtype):
        return list(map(repr, column.tolist()))
    column = pa.array(column.array) if isinstance(column, pd.Series) else column
    column = column.cast("int64") if column.type == "time64[ns]" else column
    return list(map(repr, column.to_pylist()))


def describe_frame(frame):
    """Return the type, dtypes and labels of `frame`, and the cells of each column."""
    if isinstance(frame, pd.DataFrame):
        schema = (frame.dtypes.to_dict(), frame.index.tolist())
    else:
        schema = (frame.schema, getattr(frame.schema, "metadata", None))
    names = frame.column_names if isinstance(frame, pa.Table | pa.RecordBatch) else frame.columns
    return (type(frame), schema), [describe_cells(frame[name]) for name in names]


@pytest.mark.parametrize(
    "case_index", range(len(CASES)), ids=[f"{library}-{dtype}" for library, dtype, _ in CASES]
)
@pytest.mark.parametrize(
    ("has_missing", "other_column_count"),
    [
        (True, 1),
        *(pytest.param(*p, marks=pytest.mark.long) for p in product((False, True), (0, 2, 3))),
    ],
)
def test_nulls_preserve_dtypes_and_values(case_index, has_missing, other_column_count):
    X = make_random_frame(case_index, has_missing, other_column_count)
    schema, columns = describe_frame(X)
    null = ShuffleNull(random_state=0).fit(X)
    assert describe_frame(null.data_.restore()) == (schema, columns)
    if CASES[case_index][1] is not pl.Object:  # polars cannot pickle this dtype.
        null = pickle.loads(pickle.dumps(null))
    sample_schema, sample_columns = describe_frame(null.sample()[0])
    assert sample_schema == schema
    assert list(map(sorted, sample_columns)) == list(map(sorted, columns))
    assert sample_columns[0] != columns[0] or len(set(columns[0])) == 1
    null = LabelNull().fit(X, np.arange(ROW_COUNT) % 2)
    resample = null.sampler(np.random.default_rng(0))(0)
    assert describe_frame(resample.restore()) == (schema, columns)


@pytest.mark.parametrize("library", ["pandas", "polars", "table", "batch"])
def test_label_null_samples_of_a_frame_y_keep_its_type_and_rows(library):
    dtype = {"pandas": "int64", "polars": pl.Int64}.get(library, pa.int64())
    y = make_frame(library, dtype, [2**60 + row for row in range(9)], {"z": np.arange(9) / 2})
    schema, columns = describe_frame(y)
    (sample,) = LabelNull(random_state=0).fit(np.eye(9), y).sample()
    sample_schema, sample_columns = describe_frame(sample)
    assert sample_schema == schema
    assert sample_columns != columns
    assert set(zip(*sample_columns, strict=True)) == set(zip(*columns, strict=True))


@pytest.mark.parametrize(
    "X",
    [
        np.array([[2**60 + row, row / 2] for row in range(9)], object),
        np.array([[Decimal(row) / 10, row] for row in range(9)], object),
        np.arange(18).reshape(9, 2).astype("datetime64[D]"),
        np.arange(18).reshape(9, 2).astype("S2"),
        [[2**60 + row, row / 2] for row in range(9)],
        [[f"name {row}", row] for row in range(9)],
    ],
    ids=["large objects", "decimals", "dates", "bytes", "large list", "text list"],
)
def test_shuffle_null_preserves_values_of_arrays_and_lists(X):
    (sample,) = ShuffleNull(random_state=0).fit(X).sample()
    assert type(sample) is type(X)
    assert getattr(sample, "dtype", None) == getattr(X, "dtype", None)
    columns = [[sorted(map(repr, cells)) for cells in zip(*t, strict=True)] for t in (sample, X)]
    assert columns[0] == columns[1]
    assert not np.array_equal(sample, X)
