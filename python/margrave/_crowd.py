"""Votes and soft labels, as columns of a table."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from margrave import _arrays, _columns, _core
from margrave._arrays import Label, Targets
from margrave._columns import Table


class Crowd(NamedTuple):
    kind: str
    columns: list[str]
    #: Empty if their types are not known. Of soft labels, the class of each column.
    classes: list[Label]


def add(table: Table, rows: int, y: Any, votes: Any, soft_labels: Any) -> Crowd:
    """Adds whichever of the last two is given."""
    if sum(given is not None for given in (y, votes, soft_labels)) > 1:
        raise ValueError("y, votes and soft_labels take each other's place; give only one")
    kind, given = ("soft_labels", soft_labels) if votes is None else ("votes", votes)
    if (names := _columns.names_in(given, rows)) is not None:
        return Crowd(kind, names, [])
    if votes is not None and isinstance(given, list | tuple) and _is_ragged(given):
        given = [";".join(map(str, own)) for own in given]
    if not hasattr(given, "shape") and not isinstance(given, Mapping):
        given = np.array(given, dtype=object)
    columns = _columns.columns_of(given, kind, rows)
    heads = list(
        given if isinstance(given, Mapping) else getattr(given, "columns", range(len(columns)))
    )
    if votes is None:
        added = [
            table.add(f"{head} (probability)", _columns.cells(c))
            for head, c in zip(heads, columns, strict=True)
        ]
        return Crowd(kind, added, [_arrays.as_label(head) for head in heads])
    if len(getattr(given, "shape", (rows, 1))) == 1:
        return Crowd(kind, [table.add(kind, _columns.texts(given))], [])
    cast = [[_vote(value) for value in _columns.as_array(column).tolist()] for column in columns]
    added = [
        table.add(str(head), _columns.texts(own)) for head, own in zip(heads, cast, strict=True)
    ]
    classes = {str(vote): vote for own in cast for vote in own if vote is not None}
    is_mixed = len({isinstance(vote, str) for vote in classes.values()}) > 1
    return Crowd("annotators", added, list(classes if is_mixed else classes.values()))


def _is_ragged(rows: Sequence[Any]) -> bool:
    """Such lists are the votes of unknown annotators."""
    return (
        all(isinstance(own, list | tuple) for own in rows) and len({len(own) for own in rows}) > 1
    )


def _vote(value: Any) -> Label | None:
    """A column with gaps has its whole numbers as floats."""
    if _columns.is_missing(value) or value == "":
        return None
    return (
        int(value) if isinstance(value, float) and value.is_integer() else _arrays.as_label(value)
    )


def targets(rows: int, y: Any, votes: Any, soft_labels: Any) -> tuple[NDArray[Any], Targets]:
    """The classes, and their probabilities."""
    table = Table("soft_labels" if votes is None else "votes", [])
    crowd = add(table, rows, y, votes, soft_labels)
    classes, shares = _core.soft_labels(table, crowd)
    return np.array(classes), (classes, shares)
