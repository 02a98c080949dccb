"""Which columns of a data frame were taken from it to play another role."""

from typing import Any

import numpy as np

from margrave import _columns
from margrave._parts import row_count


def is_taken_from(X: Any, name: Any, values: Any) -> bool:
    """Whether the column of this name has these values, or other codes for them."""
    is_there = name in list(getattr(X, "columns", ()))
    return is_there and (_is_same(X[name], values) or _is_recoded(X[name], values))


def source_of(X: Any, column: Any) -> str | None:
    """The column of X from which one was taken, with or without its name."""
    if not _columns.has_names(X) or np.shape(column) != (row_count(X),):
        return None
    name, values = getattr(column, "name", None), _columns.as_array(column)
    if is_taken_from(X, name, values):
        return str(name)
    return next((own for own, each in _columns.frame_columns(X) if _is_same(each, values)), None)


def sources_of(X: Any, values: Any, name: str) -> list[str]:
    """Those of all the columns of an argument."""
    if not _columns.has_names(X) or _columns.names_in(values, row_count(X)) is not None:
        return []
    found = (source_of(X, each) for each in _columns.columns_of(values, name, row_count(X)))
    return [own for own in found if own is not None]


def _is_same(column: Any, values: Any) -> bool:
    # The first rows rule out nearly every column of a wide frame.
    def agree(rows: int) -> bool:
        pairs = zip(_columns.as_array(column[:rows]).tolist(), values[:rows].tolist(), strict=True)
        return all(
            (_columns.is_missing(a) and _columns.is_missing(b)) or (a == b) is True
            for a, b in pairs
        )

    column = getattr(column, "iloc", column)
    return agree(8) and agree(len(values))


def _is_recoded(column: Any, values: Any) -> bool:
    """Any two columns of distinct values are one to one, so values must recur."""
    if _columns.holds_vectors(column):
        return False
    (_, codes), (others, recoded) = _columns.texts(column), _columns.texts(values)
    # Some values may have been blanked, as abstentions are.
    is_given = np.array([bool(text) for text in others], dtype=bool)[recoded]
    codes, recoded = codes[is_given], recoded[is_given]
    pairs = len(np.unique(codes * len(others) + recoded))
    return 0 < 2 * pairs <= len(codes) and pairs == len(set(codes)) == len(set(recoded))
