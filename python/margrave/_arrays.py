"""Arrays in the forms that the Rust side borrows."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Label: TypeAlias = bool | int | float | str
#: An array, a data frame or a SciPy sparse matrix.
MatrixLike: TypeAlias = Any
#: The flat values, the shape, and for CSR the row starts and column indices.
Packed: TypeAlias = tuple[
    NDArray[np.floating[Any]], tuple[int, int], tuple[NDArray[np.uintp], NDArray[np.uint32]] | None
]

#: The classes and each row's position among them, or their flat probabilities; or flat
#: numbers and their width.
Targets: TypeAlias = tuple[list[Label], NDArray[np.uintp] | Floats] | tuple[Floats, int]

#: For scikit-learn's `check_array`. The Rust side checks the values, and names a bad one's place.
FEATURE_RULES: dict[str, Any] = {
    "accept_sparse": "csr",
    "dtype": [np.float64, np.float32],
    "order": "C",
    "ensure_all_finite": False,
}


class Rows(NamedTuple):
    features: Packed
    targets: Targets
    weights: Floats | None = None
    quality: Sequence[Floats] = ()
    uncertainty: Sequence[Floats] = ()
    #: The `_core.Schema` of features that came from named columns.
    schema: Any = None
    imputes: bool = False
    marks_missing: bool = False


def is_plain(X: MatrixLike) -> bool:
    """Whether X surely passes `FEATURE_RULES`, whose checks take longer than a small problem."""
    return (
        type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in FEATURE_RULES["dtype"]
    )


def pack(X: MatrixLike) -> Packed:
    """Borrow a matrix that has passed `FEATURE_RULES`."""
    if type(X) is np.ndarray and X.flags.aligned:
        return X.ravel(), X.shape, None
    if not sparse.issparse(X):
        return np.require(X, requirements=["C", "A"]).reshape(-1), X.shape, None
    if X.shape[1] > np.iinfo(np.uint32).max:
        raise ValueError(f"X has {X.shape[1]} columns, and the limit is 2**32 - 1")
    stored = X.indptr[-1]
    indices = np.require(X.indices[:stored], requirements=["C", "A"])
    indices = indices.view(np.uint32) if indices.itemsize == 4 else indices.astype(np.uint32)
    values = np.require(X.data[:stored], requirements=["C", "A"])
    return values, X.shape, (X.indptr.astype(np.uintp), indices)


def unpack(packed: Packed) -> MatrixLike:
    values, shape, pattern = packed
    if pattern is None:
        return values.reshape(shape)
    return sparse.csr_matrix((values, pattern[1].astype(int), pattern[0].astype(int)), shape=shape)


def dense(X: MatrixLike) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def frozen(array: MatrixLike) -> Any:
    """A copy of a model's numbers, on which an edit raises instead of being lost."""
    for part in (array.data, array.indices, array.indptr) if sparse.issparse(array) else (array,):
        part.flags.writeable = False
    return array


def as_label(value: object) -> Label:
    """What a model file holds for a class. Types that it does not know become text."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float | str) or (isinstance(value, int) and -(2**63) <= value < 2**63):
        return value
    return str(value)


def encode(y: NDArray[Any]) -> tuple[NDArray[Any], tuple[list[Label], NDArray[np.uintp]]]:
    """The sorted classes of `y`, and `y` as `Rows.targets`."""
    if y.dtype.kind not in "iubU" and not (y.dtype.kind == "f" and np.all(y == np.floor(y))):
        check_classification_targets(y)
    classes = np.unique(y)
    indices = classes.searchsorted(y).view(np.uintp)
    return classes, ([as_label(value) for value in classes], indices)


def class_weights(given: Any, classes: NDArray[Any]) -> str | list[tuple[Label, float]] | None:
    """The parameter `class_weight`, for the Rust side."""
    if not isinstance(given, Mapping):
        return None if given is None else str(given)

    def key_of(own: Any) -> Any:
        """The class itself, or else the number that its text spells."""
        is_number = isinstance(own, str) and own.removeprefix("-").isdecimal()
        return int(own) if is_number and own not in given else own

    # scikit-learn's own function finds no weight for the text "9", nor for the number 0.5.
    pairs = [(as_label(own), key_of(own)) for own in classes]
    unweighted = [label for label, key in pairs if key not in given]
    if unweighted and len(pairs) - len(unweighted) != len(given):
        raise ValueError(f"The classes, {unweighted}, are not in class_weight")
    return [(label, float(given.get(key, 1))) for label, key in pairs]


def weight_column(values: ArrayLike | None, rows: int) -> Floats | None:
    if values is None:
        return None
    weights = np.asarray(values, dtype=np.float64)
    if weights.ndim == 0:
        return np.full(rows, weights)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but X has {rows} rows")
    return np.ascontiguousarray(weights)


def quality_columns(values: ArrayLike | None, name: str, rows: int) -> list[Floats]:
    """One or several columns, with NaN where a value is missing."""
    if values is None:
        return []
    try:
        if hasattr(values, "to_numpy") and hasattr(values, "isna"):
            values = values.to_numpy(dtype=np.float64, na_value=np.nan)
        table = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers: {error}") from error
    if table.ndim not in (1, 2) or len(table) != rows:
        raise ValueError(f"{name} has the shape {table.shape}, but X has {rows} rows")
    return [np.ascontiguousarray(column) for column in table.reshape(rows, -1).T]
