"""Columns of any type, in the forms that the Rust side takes."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from margrave._arrays import Floats, Packed

Texts: TypeAlias = tuple[list[str], NDArray[np.uintp]]
#: All their numbers end to end, and where each row's end.
Vectors: TypeAlias = tuple[Floats, NDArray[np.uintp]]
#: Numbers with NaN where one is missing; distinct texts and each row's position among them; or vectors.
Cells: TypeAlias = Floats | Texts | Vectors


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
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_array(column: Any) -> NDArray[Any]:
    """With None for whatever pandas counts as missing."""
    if getattr(getattr(column, "dtype", None), "kind", "") == "M":
        # NumPy would turn nanoseconds into numbers.
        return np.array(
            [None if str(time) == "NaT" else str(time) for time in column], dtype=object
        )
    if hasattr(column, "isna") and not isinstance(column.dtype, np.dtype):
        return np.asarray(column.to_numpy(dtype=object, na_value=None))
    # NumPy would turn a list of numbers and text into text.
    is_list = isinstance(column, Sequence) and any(isinstance(value, str) for value in column)
    return np.asarray(column, dtype=object if is_list else None)


def texts(column: Any) -> Texts:
    """Each distinct value as a category. Missing values are one category, with no text."""
    values = as_array(column)
    if values.dtype.kind in "iubfU":
        distinct, codes = np.unique(values, return_inverse=True)
        levels = distinct.tolist()
    else:
        known: dict[Any, int] = {}
        cleaned = (None if is_missing(value) else value for value in values.tolist())
        codes = np.array([known.setdefault(value, len(known)) for value in cleaned])
        levels = list(known)
    return ["" if is_missing(v) else str(v) for v in levels], codes.astype(np.uintp)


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
    is_numeric = values.dtype.kind in "iubf" or (
        values.dtype == object and all(v is None or isinstance(v, Real) for v in values)
    )
    if not is_numeric or str(getattr(column, "dtype", "")) == "category":
        return texts(values)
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


def table_of(name: str, frame: Any, as_text: Sequence[str] = ()) -> Table:
    columns = frame_columns(frame)
    return Table(
        name, [(own, texts(column) if own in as_text else cells(column)) for own, column in columns]
    )


def as_frame(X: Any) -> Any:
    """A lone column of vectors as a data frame; anything else as it is."""
    if hasattr(X, "columns") or not hasattr(X, "to_frame") or not holds_vectors(X):
        return X
    return X.to_frame(X.name if X.name and isinstance(X.name, str) else "vector")


def has_vectors(X: Any) -> bool:
    kinds = set(getattr(X, "dtypes", ())) if hasattr(X, "columns") else ()
    may_have = any(getattr(kind, "kind", "O") not in "iubfM" for kind in kinds)
    return may_have and any(holds_vectors(column) for _, column in frame_columns(X))


def one_column(values: Any, name: str, rows: int) -> Any:
    found = columns_of(values, name, rows)
    if len(found) != 1:
        raise ValueError(f"{name} must be one column, but it has {len(found)}")
    return found[0]
