"""Puts what is known of each row in the order of the rows of X, where a pandas index tells how."""

import re
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from margrave import _columns
from margrave._parts import row_count

_AS_IT_IS = "if they are in the order of X already, give {name}.to_numpy()"


def has_index(values: Any) -> bool:
    """Whether it is a data frame or a series of pandas."""
    return hasattr(values, "iloc") and hasattr(values, "reindex")


def aligned(X: Any, values: Any, name: str, ids: Any = None) -> Any:
    """`values` with the rows and the index of X. What has no index goes by position.

    The rows are known by the index of X; or by a column of X that has the name or the labels of the
    index of `values`; or by `ids`. Votes and soft labels may lack rows, which are then missing.
    """
    if isinstance(values, Mapping):
        return {key: aligned(X, own, name, ids) for key, own in values.items()}
    if isinstance(values, list | tuple) and values and has_index(values[0]):
        is_rows = has_index(X) and len(values) == len(X)
        return values if is_rows else [aligned(X, own, name, ids) for own in values]
    if hasattr(type(values), "to_delayed"):
        raise ValueError(
            f"{name} is a Dask collection, but here all rows must be in one place; compute it "
            "together with X, as dask.compute does"
        )
    if not has_index(values):
        return values
    if name == "votes":
        values = _without_key(X, values, ids)
    own = values.index
    keys = _keys(X, own, ids)
    if keys is None:
        return _by_position(values, name)
    if own.equals(keys) and (not has_index(X) or own.equals(X.index)):
        return values
    index = X.index if has_index(X) else range(len(keys))
    if keys.dtype != own.dtype and own.nlevels == keys.nlevels == 1 and not keys.isin(own).any():
        # One side may have read its numbers as text.
        keys, own = keys.astype(str), own.astype(str)
    is_found, is_as_long = keys.isin(own), len(own) == len(keys)
    if own.equals(keys) or not is_found.any():
        values = values if is_found.any() else _by_position(values, name)
        return values.set_axis(index) if is_as_long else values
    if _is_reset(keys) or _is_reset(own):
        if is_as_long and _is_shuffled(keys, own):
            raise ValueError(
                f"{_other_order(name)}, and one of the two may have been reset; if the index names "
                f"the rows, give {name}.loc[X.index], and {_AS_IT_IS.format(name=name)}"
            )
        if is_as_long:
            return values.set_axis(index)
        if _is_reset(own) or not own.isin(keys).all():
            return values
    if not own.is_unique:
        raise ValueError(
            f"the index of {name} is not that of X, and has {own[own.duplicated()].tolist()[0]!r} twice; "
            f"give it the index of X, or, {_AS_IT_IS.format(name=name)}"
        )
    # As many rows as X has, but other ones, are rather a sign that both were cut by position.
    if not is_found.all() and (is_as_long or name not in ("votes", "soft_labels")):
        raise ValueError(
            f"the index of {name} lacks {keys[~is_found].tolist()[0]!r}, which is a row of X; give "
            f"{name}.reindex(X.index) before any split, or, {_AS_IT_IS.format(name=name)}"
        )
    return values.set_axis(own).reindex(keys).set_axis(index)


def check_order(X: Any, values: Any, name: str) -> None:
    """For what scikit-learn matches by position: a replacement of it must not reorder that."""
    if has_index(X) and has_index(values) and _is_shuffled(X.index, values.index):
        object_to_order(name, _is_reset(X.index) or _is_reset(values.index))


def object_to_order(name: str, may_be_reset: bool) -> None:
    remedy = (
        f"{_other_order(name)}, but it is matched by position, as in scikit-learn; if the index "
        f"names the rows, give {name}.loc[X.index], and {_AS_IT_IS.format(name=name)}"
    )
    if not may_be_reset:
        raise ValueError(remedy)
    warnings.warn(remedy, UserWarning, stacklevel=4)


def in_order(X: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters of a fit, which may have the name of a step before theirs, ready to be cut."""
    found = dict(params)
    for key, values in params.items():
        name = key.rpartition("__")[2]
        if name in ("y", "sample_weight", "groups"):
            check_order(X, values, name)
        elif name in ("quality", "uncertainty", "soft_labels", "votes", "errors", "strata"):
            found[key] = aligned(X, values, name)
    return found


def _keys(X: Any, own: Any, ids: Any) -> Any:
    """For each row of X, what it would be called in the index `own`; or None."""
    import pandas as pd

    index: Any = X.index if has_index(X) else None
    if index is not None and own.name == index.name and own.equals(index):
        return index
    # Whole numbers without a name may be left over from any earlier order of the rows.
    names_rows = own.nlevels == 1 and (own.name is not None or own.dtype.kind not in "iu")
    is_like_index = index is not None and (own.name == index.name or not names_rows)
    if own.name is not None and not is_like_index and own.name in _names(X):
        ids = X[own.name]
    elif is_like_index and (index.isin(own).all() or _is_reset(own)):
        return index
    elif not names_rows and index is None:
        return None
    elif ids is None and names_rows and (index is None or not own.isin(index).all()):
        ids = _column_of(X, own)
    if ids is None:
        return index
    keys = pd.Index(np.asarray(ids), name="id")

    def reach(labels: Any) -> int:
        return 0 if labels is None else int(_as_text(labels).isin(_as_text(own)).sum())

    return keys if reach(keys) >= max(reach(index), 1) else index


def _as_text(index: Any) -> Any:
    return index.to_flat_index().astype(str)


def _names(X: Any) -> list[Any]:
    return list(getattr(X, "columns", ()))


def _column_of(X: Any, own: Any) -> Any:
    """A column of X that tells its rows apart, and has all the labels of an index."""
    for _, column in _columns.frame_columns(X) if _columns.has_names(X) else ():
        if getattr(column.dtype, "kind", "O") in "iuO" and not _columns.holds_vectors(column):
            labels = set(_columns.as_array(column).tolist())
            if len(labels) == row_count(X) <= 2 * len(own) and labels.issuperset(own):
                return column
    return None


def _without_key(X: Any, votes: Any, ids: Any) -> Any:
    """After `pivot(…).reset_index()`, the tasks are a column, which is no annotator."""
    if votes.ndim != 2 or votes.shape[1] < 2 or not votes.columns.is_unique:
        return votes
    name = votes.columns[0]
    is_known = name in _names(X) or name == getattr(getattr(X, "index", 0), "name", None)
    if (not is_known and ids is None) or _columns.holds_vectors(votes[name]):
        return votes
    # On a few rows, an annotator's votes may all differ too.
    return votes.set_index(name) if 10 < votes[name].nunique() == len(votes) else votes


def _by_position(values: Any, name: str) -> Any:
    """With a warning if sorting as text has visibly moved the rows, as a pivot does."""
    index = values.index
    is_sorted_text = index.inferred_type == "string" and index.is_monotonic_increasing
    if name not in ("votes", "soft_labels") or not is_sorted_text:
        return values
    padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), text) for text in index]
    at = next((at for at in range(1, len(padded)) if padded[at] < padded[at - 1]), None)
    if at is not None:
        warnings.warn(
            f"{name} is matched to X by position, since X does not name its rows alike; but its "
            f"index is sorted as text, with {index[at - 1]!r} before {index[at]!r}, as a pivot "
            f"does; give X that index, or, {_AS_IT_IS.format(name=name)}",
            UserWarning,
            stacklevel=4,
        )
    return values


def _other_order(name: str) -> str:
    return f"the index of {name} is that of X in another order"


def _is_reset(index: Any) -> bool:
    """Such an index may only count the rows, whichever they were."""
    is_numbers = index.name is None and index.dtype.kind in "iu"
    return bool(is_numbers and np.array_equal(index, np.arange(len(index))))


def _is_shuffled(first: Any, second: Any) -> bool:
    if len(first) != len(second) or first.nlevels != second.nlevels or first.equals(second):
        return False
    return bool(first.isin(second).all() and second.isin(first).all())
