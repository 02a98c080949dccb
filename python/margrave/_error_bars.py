"""Features together with their error bars."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from margrave import _arrays, _columns, _core, _own_columns
from margrave._alignment import aligned
from margrave._arrays import FEATURE_RULES, Floats, MatrixLike
from margrave._columns import Table
from margrave._parts import row_count


class ErrorColumns(NamedTuple):
    #: As the command line takes them.
    lists: Sequence[str] = ()
    #: Each feature and error, by name.
    pairs: Sequence[tuple[str, str]] = ()
    #: Where the features have no names, that of each of the last columns.
    unnamed: Sequence[int] = ()


def table_of(
    name: str, X: MatrixLike, errors: Any = None, texts: Sequence[str] = ()
) -> tuple[Table, ErrorColumns]:
    """X with any error bars, and which those are. The columns named in `texts` are categories."""
    if not _columns.has_names(X):
        X = check_array(_columns.unmasked(X), **FEATURE_RULES)
        if errors is None:
            return Table(name, [], _arrays.pack(X)), ErrorColumns()
        joined = np.hstack([_arrays.dense(X), _matrix(errors, X.shape)])
        return Table(name, [], _arrays.pack(joined)), ErrorColumns(unnamed=range(X.shape[1]))
    table, rows = _columns.table_of(name, X, texts), row_count(X)
    if errors is None or (lists := _columns.names_in(errors, rows)) is not None:
        return table, ErrorColumns(lists=() if errors is None else lists or ())
    if _is_part_of(X, errors):
        return table, ErrorColumns(lists=[",".join(_own_columns.sources_of(X, errors, "errors"))])
    if isinstance(errors, Mapping) or _columns.has_names(errors):
        given = _columns.frame_columns(errors)
    else:
        columns = zip(table.columns, _matrix(errors, X.shape).T, strict=True)
        given = [(own, sizes) for (own, cells), sizes in columns if isinstance(cells, np.ndarray)]
    if not isinstance(errors, Mapping) and not any(own in X.columns for own, _ in given):
        added = [table.add(own.replace(",", " "), _columns.cells(sizes)) for own, sizes in given]
        return table, ErrorColumns(lists=[",".join(added)])
    pairs = []
    for feature, sizes in given:
        if feature not in X.columns:
            raise ValueError(
                f"errors has a column {feature!r}, but {name} has none; name each after its feature"
            )
        names = _columns.names_in(sizes, rows) or [
            _own_name(X, column, feature) or table.add(f"{feature}_err", _columns.cells(column))
            for column in _columns.columns_of(sizes, "errors", rows)
        ]
        pairs += [(feature, own) for own in names]
    return table, ErrorColumns(pairs=pairs)


def _is_part_of(X: MatrixLike, errors: Any) -> bool:
    """Whether the error bars are some of the columns of X, which are then no features."""
    if not hasattr(errors, "__array__") or np.shape(errors)[:1] != (row_count(X),):
        return False
    columns = _columns.columns_of(errors, "errors", row_count(X))
    return len(columns) < X.shape[1] and all(_own_columns.source_of(X, each) for each in columns)


def _own_name(X: MatrixLike, column: Any, feature: str) -> str | None:
    name = _own_columns.source_of(X, column)
    return None if name == feature else name


def query(model: _core.Model, X: MatrixLike, errors: Any) -> Table | Floats:
    """The rows for a model that takes error bars, which may be among the columns of X."""
    errors = aligned(X, errors, "errors")
    if model.feature_names is None or not _columns.has_names(X):
        X = _arrays.dense(check_array(_columns.unmasked(X), **FEATURE_RULES))
        if errors is None or X.shape[1] + len(model.errors) != model.features:
            return np.asarray(X)
        is_listed = np.shape(errors)[1:] == (len(model.errors),) != X.shape[1:]
        return np.hstack(
            [
                X,
                _matrix(errors, np.shape(errors))
                if is_listed
                else _matrix(errors, X.shape)[:, model.errors],
            ]
        )
    if _columns.has_names(errors) and all(own in errors.columns for own, _ in model.error_names):
        table = _columns.table_of("X", X, model.text_features)
        found = {own: _columns.cells(errors[own]) for own, _ in model.error_names}
    else:
        table, columns = table_of("X", X, errors, model.text_features)
        found, left = {}, list(columns.pairs)
        for own, feature in model.error_names:
            if pair := next((pair for pair in left if pair[0] == feature), None):
                left.remove(pair)
                found[own] = dict(table.columns)[pair[1]]
    return Table("X", list((dict(table.columns) | found).items()))


def _matrix(errors: Any, shape: tuple[int, ...]) -> Floats:
    try:
        sizes = np.asarray(_arrays.dense(_columns.unmasked(errors)), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"errors must hold numbers, unless X is a data frame: {error}") from error
    if sizes.shape != shape:
        raise ValueError(
            f"errors has the shape {sizes.shape}, but X has {shape}; give one for each value"
        )
    return sizes
