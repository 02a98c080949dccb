"""Puts what is known of each row in the order of the rows of X, where a pandas index tells how."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

_AS_IT_IS = "if they are in the order of X already, give {name}.to_numpy()"


def has_index(values: Any) -> bool:
    """Whether it is a data frame or a series of pandas."""
    return hasattr(values, "iloc") and hasattr(values, "reindex")


def aligned(X: Any, values: Any, name: str, ids: Any = None) -> Any:
    """`values` with the rows and the index of X. What has no index goes by position.

    The rows are known by the index of X; or by a column of X that has the name of the index of
    `values`; or by `ids`. Votes and soft labels may lack rows, which are then missing.
    """
    if isinstance(values, Mapping):
        return {key: aligned(X, own, name, ids) for key, own in values.items()}
    if isinstance(values, list | tuple) and values and has_index(values[0]):
        is_rows = has_index(X) and len(values) == len(X)
        return values if is_rows else [aligned(X, own, name, ids) for own in values]
    if not has_index(values) or not has_index(X) or values.index.equals(X.index):
        return values
    own = values.index
    keys = _keys(X, own, ids)
    if keys.dtype != own.dtype and own.nlevels == keys.nlevels == 1 and not keys.isin(own).any():
        # One side may have read its numbers as text.
        keys, own = keys.astype(str), own.astype(str)
    is_found, is_as_long = keys.isin(own), len(own) == len(keys)
    if own.equals(keys) or not is_found.any():
        return values.set_axis(X.index) if is_as_long else values
    if _is_reset(keys) or _is_reset(own):
        if is_as_long and _is_shuffled(keys, own):
            raise ValueError(
                f"{_other_order(name)}, and one of the two may have been reset; if the index names "
                f"the rows, give {name}.loc[X.index], and {_AS_IT_IS.format(name=name)}"
            )
        if is_as_long:
            return values.set_axis(X.index)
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
    return values.set_axis(own).reindex(keys).set_axis(X.index)


def check_order(X: Any, values: Any, name: str) -> None:
    """For what scikit-learn matches by position: a replacement of it must not reorder that."""
    if not has_index(X) or not has_index(values) or not _is_shuffled(X.index, values.index):
        return
    remedy = (
        f"{_other_order(name)}, but it is matched by position, as in scikit-learn; if the index "
        f"names the rows, give {name}.loc[X.index], and {_AS_IT_IS.format(name=name)}"
    )
    if not _is_reset(X.index) and not _is_reset(values.index):
        raise ValueError(remedy)
    warnings.warn(remedy, UserWarning, stacklevel=3)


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
    if own.name is not None and own.name != X.index.name and own.name in getattr(X, "columns", ()):
        ids = X[own.name]
    elif ids is None or X.index.isin(own).all() or _is_reset(own):
        return X.index
    keys = X.set_axis(np.asarray(ids)).index.rename("id")
    return keys if keys.astype(str).isin(own.astype(str)).any() else X.index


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
