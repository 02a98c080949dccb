"""Some rows of the caller's data, in the caller's own containers."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import get_tags

from margrave._arrays import Indices, MatrixLike

Split: TypeAlias = tuple[Indices, Indices]


def row_count(X: MatrixLike) -> int:
    return int(
        X.shape[0] if hasattr(X, "shape") else len(X if hasattr(X, "__len__") else np.asarray(X))
    )


def take(values: Any, rows: Indices) -> Any:
    if hasattr(values, "iloc"):
        return values.iloc[rows]
    if sparse.issparse(values):
        return values.tocsr()[rows]
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    return (
        values.take(rows)
        if hasattr(values, "to_pandas") and hasattr(values, "take")
        else values[rows]
    )


def take_features(estimator: Any, X: MatrixLike, rows: Indices, train: Indices) -> MatrixLike:
    """Of a precomputed kernel, only the columns of the training rows."""
    if not get_tags(estimator).input_tags.pairwise:
        return take(X, rows)
    return take(X if sparse.issparse(X) else np.asarray(X), rows)[:, train]


def take_params(params: Mapping[str, Any], rows: Indices, total: int) -> dict[str, Any]:
    """Those with a value for each row are cut, and the others stay."""

    def has_rows(value: Any) -> bool:
        is_array = isinstance(value, list | tuple) or bool(getattr(value, "shape", ()))
        return is_array and row_count(value) == total

    def cut(value: Any) -> Any:
        if isinstance(value, Mapping):
            return take_params(value, rows, total)
        return take(value, rows) if has_rows(value) else value

    return {name: cut(value) for name, value in params.items()}


def checked_splits(splits: Iterable[tuple[ArrayLike, ArrayLike]], rows: int) -> list[Split]:
    """Indexing turns masks and negative positions into rows, and refuses what is out of range."""
    positions = np.arange(rows)
    try:
        return [(positions[np.asarray(a)], positions[np.asarray(b)]) for a, b in splits]
    except IndexError as error:
        raise ValueError(f"cv gave a split that does not fit the {rows} rows: {error}") from error
