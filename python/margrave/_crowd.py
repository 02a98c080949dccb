"""Votes and soft labels, as columns of a table."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from margrave import _arrays, _columns, _core, _own_columns
from margrave._arrays import Floats, Label
from margrave._columns import Table


class Crowd(NamedTuple):
    kind: str
    columns: list[str]
    #: Empty if their types are not known. Of soft labels, the class of each column.
    classes: list[Label]
    abstain: str | None = None


class Inferred(NamedTuple):
    classes: list[Label]
    #: Rows × classes. They are even in a row that has no vote.
    shares: Floats
    has_vote: NDArray[np.bool_]
    doubts: list[str]


def add(
    table: Table,
    rows: int,
    y: Any,
    votes: Any,
    soft_labels: Any,
    abstain: Any = None,
    taken: Sequence[str] = (),
) -> Crowd:
    """Adds whichever of `votes` and `soft_labels` is given. `taken` are its `sources`."""
    if sum(given is not None for given in (y, votes, soft_labels)) > 1:
        raise ValueError("y, votes and soft_labels take each other's place; give only one")
    kind, given = ("soft_labels", soft_labels) if votes is None else ("votes", votes)
    abstain = None if abstain is None else str(_vote(abstain))
    if (names := _columns.names_in(given, rows)) is not None:
        return Crowd(kind, names, [], abstain)
    if votes is None:
        return _add_shares(table, rows, given)
    if (lists := _lists(given)) is not None:
        if len(lists) != rows:
            raise ValueError(f"votes has {len(lists)} rows, but X has {rows}")
        written = [json.dumps(own, ensure_ascii=False) for own in lists]
        cast = [vote for own in lists for vote in (own.values() if isinstance(own, dict) else own)]
        is_typed = all(isinstance(vote, int | float | None) for vote in cast)
        classes = _classes(cast, abstain) if is_typed else []
        return Crowd(kind, [table.add(kind, _columns.texts(written))], classes, abstain)
    given, heads = _headed(given)
    columns = [
        [_vote(value) for value in _columns.as_array(column).tolist()]
        for column in _columns.columns_of(given, kind, rows)
    ]
    # A lone column of text has all the votes of each row.
    is_text = len(columns) == 1 and any(isinstance(vote, str) for vote in columns[0])
    if is_text or len(getattr(given, "shape", (rows, 1))) == 1:
        classes = [] if is_text else _classes(columns[0], abstain)
        return Crowd(kind, [table.add(kind, _texts(columns[0]))], classes, abstain)
    # So that an annotator whose column came from X keeps their name.
    table.columns[:] = [each for each in table.columns if each[0] not in set(heads) & set(taken)]
    added = [
        table.add(str(head), _texts(own))
        for head, own in zip(heads or range(len(columns)), columns, strict=True)
    ]
    classes = _classes([vote for own in columns for vote in own], abstain)
    return Crowd("annotators", added, classes, abstain)


def sources(X: Any, given: Any) -> list[str]:
    """The columns of X that votes or soft labels were taken from."""
    if _columns.holds_vectors(given) or (given is not None and _lists(given) is not None):
        names = getattr(given, "columns", [getattr(given, "name", None)])
        return [own for own in names if own in list(getattr(X, "columns", ()))]
    return _own_columns.sources_of(X, given, "votes")


def _add_shares(table: Table, rows: int, given: Any) -> Crowd:
    if getattr(given, "ndim", 1) == 1 and _columns.holds_vectors(given):
        given = given.to_list()
    given, heads = _headed(given)
    columns = _columns.columns_of(given, "soft_labels", rows)
    heads = heads or list(range(len(columns)))
    added = [
        table.add(f"{head} (probability)", _columns.cells(column))
        for head, column in zip(heads, columns, strict=True)
    ]
    return Crowd("soft_labels", added, [_arrays.as_label(head) for head in heads])


def _headed(given: Any) -> tuple[Any, list[Any]]:
    """As an array unless it has columns, and any names of those."""
    if isinstance(given, Mapping):
        return given, list(given)
    if not hasattr(given, "shape"):
        return np.array(given, dtype=object), []
    return given, list(getattr(given, "columns", ()))


def _lists(given: Any) -> list[Any] | None:
    """Each row's votes, if they come as a list of unknown annotators' or as a dict by annotator."""
    if len(getattr(given, "columns", ())) == 1:
        given = _columns.frame_columns(given)[0][1]
    if isinstance(given, Mapping) or len(getattr(given, "shape", (0,))) != 1:
        return None
    cells = given.to_list() if hasattr(given, "to_list") else list(given)
    sizes = {len(own) if isinstance(own, list | tuple | np.ndarray) else None for own in cells}
    if isinstance(given, list | tuple) and len(sizes) == 1 and None not in sizes:
        # A matrix, with a column for each annotator.
        return None
    if not any(isinstance(own, list | tuple | np.ndarray | Mapping) for own in cells):
        return None
    plain = [_plain(own) for own in cells]
    return [own if isinstance(own, list | dict) else [own] for own in plain]


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(own) for key, own in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(own) for own in value]
    return _vote(value)


def _vote(value: Any) -> Label | None:
    """A column with gaps has its whole numbers as floats."""
    value = value.item() if isinstance(value, np.generic) else value
    if _columns.is_missing(value) or value == "":
        return None
    return (
        int(value) if isinstance(value, float) and value.is_integer() else _arrays.as_label(value)
    )


def _texts(votes: list[Label | None]) -> _columns.Texts:
    return _columns.texts([None if vote is None else str(vote) for vote in votes])


def _classes(votes: list[Any], abstain: str | None) -> list[Label]:
    """The distinct votes in their own type, or as text if some are text."""
    classes = {str(vote): vote for vote in votes if vote is not None}
    is_mixed = len({isinstance(vote, str) for text, vote in classes.items() if text != abstain}) > 1
    return list(classes if is_mixed else classes.values())


def infer(rows: int, y: Any, votes: Any, soft_labels: Any, abstain: Any = None) -> Inferred:
    """The probability of each class in each row."""
    table = Table("soft_labels" if votes is None else "votes", [])
    crowd = add(table, rows, y, votes, soft_labels, abstain)
    classes, found, voted, doubts = _core.soft_labels(table, crowd)
    shares, has_vote = np.full((rows, len(classes)), 1 / len(classes)), np.zeros(rows, dtype=bool)
    shares[voted], has_vote[voted] = found.reshape(len(voted), -1), True
    return Inferred(classes, shares, has_vote, doubts)
