"""Columns of any type, in the forms that the Rust side takes."""

import math
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from margrave._arrays import Floats, Packed, is_plain

#: The distinct texts, and each row's position among them.
Texts: TypeAlias = tuple[list[str], NDArray[np.uintp]]
#: All their numbers end to end, and where each row's end.
Vectors: TypeAlias = tuple[Floats, NDArray[np.uintp]]
#: As `Texts`, but with None for the missing one; and whether they spell numbers.
Categories: TypeAlias = tuple[list[str | None], NDArray[np.uintp], bool]
#: Counts, and the nanoseconds in their unit.
Durations: TypeAlias = tuple[NDArray[np.int64], int]
#: One column. Numbers have NaN where one is missing.
Cells: TypeAlias = Floats | Texts | Vectors | Categories | Durations

_NUMBERS = (Real, Decimal, np.bool_)


class Table(NamedTuple):
    name: str
    columns: list[tuple[str, Cells]]
    #: Features without names, in place of named ones.
    features: Packed | None = None

    def add(self, name: str, column: Cells) -> str:
        """Adds a column under this name, or under one like it if that is taken."""
        while any(name == taken for taken, _ in self.columns):
            name += "_"
        self.columns.append((name, column))
        return name


def unmasked(values: Any) -> Any:
    """With NaN or None where an array is masked, since NumPy would drop the mask."""
    if not np.ma.is_masked(values):
        return values
    is_numeric = values.dtype.kind in "iuf"
    return np.where(
        values.mask,
        np.nan if is_numeric else None,
        values.data.astype(float if is_numeric else object),
    )


def has_names(X: Any) -> bool:
    return hasattr(X, "columns") and all(isinstance(column, str) for column in X.columns)


def names_in(values: Any, rows: int) -> list[str] | None:
    """The names of columns that an argument gives, unless it gives their values."""
    if isinstance(values, str):
        return [values]
    is_list = isinstance(values, list | tuple) and len(values) != rows
    return list(values) if is_list and all(isinstance(name, str) for name in values) else None


def is_missing(value: object) -> bool:
    if isinstance(value, float | np.floating | Decimal):
        return math.isnan(value)
    if isinstance(value, np.timedelta64 | np.datetime64):
        return bool(np.isnat(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def as_array(column: Any) -> NDArray[Any]:
    """With None for whatever pandas counts as missing."""
    dtype = getattr(column, "dtype", None)
    if getattr(dtype, "kind", "") == "M" or str(dtype).startswith("Datetime"):
        # NumPy would turn nanoseconds into numbers.
        return np.array([None if is_missing(time) else str(time) for time in column], dtype=object)
    if hasattr(column, "isna") and not isinstance(dtype, np.dtype):
        # Without the detour, whole categories become floats beside a gap.
        plain = column.astype(object) if str(dtype) == "category" else column
        return np.asarray(plain.to_numpy(dtype=object, na_value=None))
    if hasattr(column, "has_nulls") and column.dtype.is_integer() and column.has_nulls():
        # As floats, the long whole numbers of polars would lose digits.
        return np.array(column.to_list(), dtype=object)
    # NumPy would turn a list of numbers and text into text.
    is_list = isinstance(column, Sequence) and any(isinstance(value, str) for value in column)
    return np.asarray(column, dtype=object if is_list else None)


def _spelling(value: object) -> str | None:
    """A whole number has one, whether or not a gap has made its column one of floats."""
    if is_missing(value):
        return None
    is_float = isinstance(value, float | np.floating | Decimal)
    if is_float and abs(number := float(value)) < 2**53 and number.is_integer():  # type: ignore[arg-type]
        return str(int(number))
    return str(value)


def categories(column: Any) -> Categories:
    """Each distinct value as a category."""
    values = as_array(column)
    if values.dtype.kind in "iubfUm":
        distinct, codes = np.unique(values, return_inverse=True)
        levels = [_spelling(value) for value in _items(distinct)]
        return levels, codes.astype(np.uintp), values.dtype.kind != "U"
    known: dict[str | None, int] = {}
    items = values.tolist()
    places = [known.setdefault(_spelling(value), len(known)) for value in items]
    return list(known), np.array(places, dtype=np.uintp), _are_numbers(items)


def _items(values: NDArray[Any]) -> list[Any]:
    """As Python's own types, but for floats, which keep their precision, and so their few digits."""
    return list(values) if values.dtype.kind == "f" else list(values.tolist())


def _are_numbers(values: Any) -> bool:
    return all(isinstance(value, _NUMBERS) or is_missing(value) for value in values)


def texts(column: Any) -> Texts:
    """Each distinct value as a category. Missing values are one category, with no text."""
    levels, codes, _ = categories(column)
    return [level or "" for level in levels], codes


def _durations(values: NDArray[Any]) -> Durations | None:
    if values.dtype == object:
        given = (value for value in values if not is_missing(value))
        is_duration = (isinstance(value, timedelta | np.timedelta64) for value in given)
        if not (next(is_duration, False) and all(is_duration)):
            return None
        # pandas has nanoseconds, which Python's own type lacks.
        exact = (None if is_missing(v) else getattr(v, "asm8", v) for v in values)
        values = np.array(
            [np.timedelta64("NaT", "s") if v is None else np.timedelta64(v) for v in exact]
        )
    if values.dtype.kind != "m":
        return None
    unit = int(np.array(1).astype(values.dtype).astype("timedelta64[ns]").astype(np.int64))
    if unit == 0:
        values, unit = values.astype("timedelta64[ns]"), 1
    return np.ascontiguousarray(values.astype(np.int64)), unit


def holds_vectors(column: Any) -> bool:
    """Whether it is a pandas or polars column in which a cell is an array or a list."""
    if not hasattr(column, "name") or getattr(column.dtype, "kind", "O") in "iubfM":
        return False
    if not hasattr(column, "isna"):
        return str(getattr(column, "dtype", "")).startswith(("List", "Array"))
    return column.ndim == 1 and any(
        isinstance(cell, np.ndarray | list | tuple) for cell in column.dropna().head(20)
    )


def vectors(column: Any) -> Vectors | Texts:
    """A missing cell has no numbers. Lists of other things are texts, whose faults are named later."""
    given = as_array(column) if hasattr(column, "isna") else column.to_numpy()
    try:
        rows = [np.asarray(() if is_missing(cell) else cell, dtype=np.float64) for cell in given]
        # An encoder that was given one text returns a matrix of one row.
        rows = [row[0] if row.ndim == 2 and len(row) == 1 else row for row in rows]
        ends = np.cumsum([len(row) for row in rows], dtype=np.uintp)
        return np.concatenate([*rows, []]), ends
    except (TypeError, ValueError):
        return texts(
            [
                None if is_missing(cell) else str(np.array(cell, dtype=object).tolist())
                for cell in given
            ]
        )


def cells(column: Any) -> Cells:
    if holds_vectors(column):
        return vectors(column)
    values = as_array(column)
    if str(getattr(column, "dtype", "")) == "category":
        return categories(values)
    if (durations := _durations(values)) is not None:
        return durations
    if values.dtype == object and _are_numbers(values):
        values = np.array([None if is_missing(value) else value for value in values], dtype=object)
    elif values.dtype.kind not in "iubf":
        return categories(values)
    numbers = np.ascontiguousarray(values, dtype=np.float64)
    # Long whole numbers differ in digits that a float does not keep.
    is_long = values.dtype.kind != "f" and np.any(np.abs(numbers) >= 2**53)
    return texts(values) if is_long else numbers


def columns_of(values: Any, name: str, rows: int) -> list[Any]:
    """The columns of a frame, a matrix, a mapping or a list of columns; or one column."""
    if values is None:
        return []
    values = unmasked(values)
    if hasattr(values, "columns"):
        found = [column for _, column in frame_columns(values)]
    elif isinstance(values, Mapping):
        found = list(values.values())
    elif isinstance(values, list | tuple) and values and np.ndim(values[0]) == 1:
        is_rows = len(values) == rows and not hasattr(values[0], "name")
        found = list(zip(*values, strict=True)) if is_rows else list(values)
    else:
        found = list(np.asarray(values).T) if np.ndim(values) == 2 else [values]
    for column in found:
        if np.shape(column) != (rows,):
            raise ValueError(
                f"{name} has a column of the shape {np.shape(column)}, but X has {rows} rows"
            )
    return found


def frame_columns(frame: Any) -> list[tuple[str, Any]]:
    pairs = frame.items() if hasattr(frame, "items") else ((c, frame[c]) for c in frame.columns)
    return [(str(name), column) for name, column in pairs]


def computed(frame: Any) -> Any:
    """A Dask frame as one of pandas, all at once, so that its columns have one order of rows."""
    return frame.compute() if hasattr(type(frame), "compute") else frame


def table_of(name: str, frame: Any, as_text: Sequence[str] = ()) -> Table:
    columns = frame_columns(computed(frame))
    return Table(
        name,
        [(own, categories(column) if own in as_text else cells(column)) for own, column in columns],
    )


def as_frame(X: Any) -> Any:
    """As a data frame if it needs names or has them in another way; else as it is, less a mask.

    A lone column of vectors needs a name, and so do times, for a model to record their unit.
    """
    if is_plain(X):
        return X
    if hasattr(type(X), "column_names") and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    X = X.collect() if hasattr(type(X), "collect") else unmasked(X)
    if has_times(X) and not has_names(X):
        return _named(X)
    if hasattr(X, "columns") or not hasattr(X, "to_frame") or not holds_vectors(X):
        return X
    return X.to_frame(X.name if X.name and isinstance(X.name, str) else "vector")


def _named(X: Any) -> Any:
    try:
        import pandas as pd
    except ImportError:
        raise ValueError(
            "X holds durations or times, whose unit a model records only from a data frame; "
            "divide them by a unit, such as numpy.timedelta64(1, 'D')"
        ) from None
    columns = enumerate(column for _, column in frame_columns(pd.DataFrame(X)))
    named = {f"x{at}": _since_1970(own) if _is_instant(own.dtype) else own for at, own in columns}
    return pd.DataFrame(named, index=getattr(X, "index", None))


def has_times(X: Any) -> bool:
    """Whether it is a data frame or a matrix in memory, with durations or dates."""
    if isinstance(X, np.ndarray):
        return X.ndim == 2 and X.dtype.kind in "mM"
    kinds = set(getattr(X, "dtypes", ())) if hasattr(X, "columns") else ()
    return any(_is_duration(kind) or _is_instant(kind) for kind in kinds)


def count_dates(table: Table, X: Any, names: Collection[str]) -> None:
    """Makes durations since 1970 of those columns that hold dates, which are otherwise text."""
    for at, (name, _) in enumerate(table.columns if has_times(X) else ()):
        if name in names and name in X.columns and _is_instant(X[name].dtype):
            table.columns[at] = name, cells(_since_1970(X[name]))


def _since_1970(column: Any) -> NDArray[Any]:
    if hasattr(column, "isna"):
        column = column.dt.tz_convert(None) if getattr(column.dtype, "tz", None) else column
    times = np.asarray(column.to_numpy())
    if times.dtype.kind != "M":
        times = np.array([None if is_missing(time) else time for time in times], "datetime64[us]")
    return np.asarray(times - np.datetime64(0, "s"))


def _is_instant(dtype: Any) -> bool:
    return getattr(dtype, "kind", "") == "M" or str(dtype).startswith("Date")


def has_vectors(X: Any) -> bool:
    kinds = set(getattr(X, "dtypes", ())) if hasattr(X, "columns") else ()
    may_have = any(getattr(kind, "kind", "O") not in "iubfM" for kind in kinds)
    return may_have and any(holds_vectors(column) for _, column in frame_columns(computed(X)))


def has_durations(X: Any) -> bool:
    """Whether it is a data frame with names, and with a column of durations."""
    kinds = set(getattr(X, "dtypes", ())) if hasattr(X, "columns") else ()
    return any(_is_duration(kind) for kind in kinds) and has_names(X)


def _is_duration(dtype: Any) -> bool:
    return getattr(dtype, "kind", "") == "m" or str(dtype).startswith("Duration")


def one_column(values: Any, name: str, rows: int) -> Any:
    found = columns_of(values, name, rows)
    if len(found) != 1:
        raise ValueError(f"{name} must be one column, but it has {len(found)}")
    return found[0]
