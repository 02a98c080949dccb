"""Fits on a Dask array or data frame. The rows stay in their partitions."""

import contextlib
import dataclasses
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from margrave import _arrays, _columns, _core, _lazy
from margrave._arrays import FEATURE_RULES, Floats, Rows
from margrave._error_bars import ErrorColumns
from margrave._run import Run

#: Sums are added on the workers, so many at a time.
_FAN_IN = 8


@dataclass
class Part:
    """The rows of one partition."""

    X: Any
    y: NDArray[Any]
    weights: Floats
    #: If the features were made from a frame's columns, its first row.
    head: Any = None

    def rows(self, classes: NDArray[Any]) -> Rows:
        labels = [_arrays.as_label(each) for each in classes]
        if not labels:
            return Rows(_arrays.pack(self.X), (self.y.astype(np.float64), 1), self.weights)
        return Rows(
            _arrays.pack(self.X),
            (labels, np.searchsorted(classes, self.y).astype(np.uintp)),
            self.weights,
        )


@dataclass
class Statistics:
    """What a fit must know of some rows beforehand."""

    rows: int
    width: int
    head: Any
    #: For each class, or under None in regression: the rows of positive weight, and their weight.
    classes: dict[Any, Floats]
    #: The weight, the mean and the variance of all feature values.
    features: Floats
    #: In regression, the usual distance of a target from the middle ones; or 0.
    spread: float
    #: The first row that cannot be used, and why.
    fault: tuple[int, str] | None = None


class Partitions:
    """A table on a cluster, with what one pass has shown of it."""

    def __init__(self, parts: list[Any], is_classifier: bool, threads: int | None) -> None:
        import dask

        self._parts, self._run = parts, Run(threads=threads or 1)
        statistics: list[Statistics] = dask.compute(
            *(dask.delayed(_statistics)(part, is_classifier) for part in parts)
        )
        self._firsts = np.cumsum([0, *(own.rows for own in statistics)]).tolist()
        for first, own in zip(self._firsts, statistics, strict=False):
            if own.fault:
                raise ValueError(
                    f"row {first + own.fault[0]} has {own.fault[1]}; fill it in or drop the row"
                )
        if len(widths := sorted({own.width for own in statistics if own.rows})) > 1:
            raise ValueError(
                f"one partition has {widths[0]} features, and another {widths[-1]}; "
                "give the vectors of a column one length"
            )
        head = next((own.head for own in statistics if own.head is not None), None)
        self._schema = None if head is None else _prepared(head)[1]
        tallies: dict[Any, Floats] = {}
        for name, tally in (entry for own in statistics for entry in own.classes.items()):
            tallies[name] = tallies.get(name, 0) + tally
        if not any(tally[0] for tally in tallies.values()):
            raise ValueError("there is nothing to learn from: no row has a positive weight")
        self.classes = _arrays.encode(np.array(list(tallies)))[0] if is_classifier else np.empty(0)
        names = self.classes.tolist() or [None]
        self._sizes, self.weights = np.array([tallies[name] for name in names]).T
        self.variance = _pooled([own.features for own in statistics])
        self._unit = _usual(np.array([own.spread for own in statistics])) or 1.0

    def pilot(self, basis: int | None, seed: int) -> tuple[Rows, list[int]]:
        """A sample of the rows, and their positions. Without a basis, it has a few of each class."""
        import dask

        plan = ((basis or 0, seed), self._sizes.astype(int).tolist(), self.classes)
        drawn = dask.compute(
            *(dask.delayed(_draw)(part, first, plan) for part, first in self._each())
        )
        parts = [part for part, _ in drawn if len(part.y)]
        stack = sparse.vstack if sparse.issparse(parts[0].X) else np.vstack
        X = check_array(stack([part.X for part in parts]), **FEATURE_RULES)
        pilot = Part(
            X,
            np.concatenate([part.y for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )
        positions = [row for _, rows in drawn for row in rows]
        return pilot.rows(self.classes)._replace(schema=self._schema), positions

    def solve(self, template: _core.Model, run: Run) -> _core.Model:
        import dask

        packed = pickle.dumps((template, self.classes))
        with kept([dask.delayed(pickle.loads)(packed)]) as (shared,):

            def sums(request: Any) -> Any:
                asked = dask.delayed(pickle.loads)(pickle.dumps((request, self._run)))
                level = [
                    dask.delayed(_sums)(part, first, shared, asked) for part, first in self._each()
                ]
                while len(level) > 1:
                    level = [
                        dask.delayed(sum)(level[at : at + _FAN_IN])
                        for at in range(0, len(level), _FAN_IN)
                    ]
                return level[0].compute()

            return _core.solve_template(template, self._firsts[-1], self._unit, sums, run)

    def _each(self) -> Iterator[tuple[Any, int]]:
        """The partitions that have rows, and the position of each one's first."""
        spans = zip(self._parts, pairwise(self._firsts), strict=True)
        return ((part, first) for part, (first, end) in spans if end > first)


@contextlib.contextmanager
def kept(lazy: list[Any]) -> Iterator[list[Any]]:
    """On a cluster they stay on the workers between passes, and are made again if one is lost."""
    import dask

    try:
        from distributed import default_client

        default_client()
    except (ImportError, ValueError):
        yield lazy
    else:
        yield list(dask.persist(*lazy))


def parts_of(X: Any, y: Any, weights: Any) -> list[Any]:
    """A lazy `Part` for each partition of X."""
    import dask

    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    blocks = _lazy.by_position(X, {"y": y, "sample_weight": 1.0 if weights is None else weights})
    return [dask.delayed(_part)(block) for block in blocks]


def column(values: Any, name: str) -> NDArray[Any]:
    """A block of a column, which may have come as a table of one."""
    if values.ndim > 1 and values.shape[1:] != (1,):
        raise ValueError(f"{name} must be one column, but it has {values.shape[1]}")
    own = getattr(values, "iloc", values)[:, 0] if values.ndim > 1 else values
    return _columns.as_array(own)


def _part(block: _lazy.Block) -> Part:
    X, others = block
    y, weights, head = column(others["y"], "y"), others["sample_weight"], None
    if not len(y):
        X = np.empty((0, 1))
    elif _needs_preparing(X):
        X, head = _prepared(X)[0], X.iloc[:1].copy()
    weights = column(weights, "sample_weight") if np.ndim(weights) else weights
    sizes = _arrays.weight_column(weights, len(y))
    assert sizes is not None
    return Part(check_array(X, **FEATURE_RULES, ensure_min_samples=0), y, sizes, head)


def _needs_preparing(X: Any) -> bool:
    """Whether it is a frame with vectors or durations. Dask's `from_pandas` makes text of a vector."""
    columns = _columns.frame_columns(X) if hasattr(X, "columns") else []
    others = {name: own for name, own in columns if getattr(own.dtype, "kind", "O") not in "iubf"}
    plain = [
        name
        for name, own in others.items()
        if getattr(own.dtype, "kind", "O") != "m"
        and not _columns.holds_vectors(own)
        and not any(str(cell).startswith("[") for cell in own.dropna().head(1))
    ]
    if plain and len(plain) < len(others):
        raise ValueError(
            f"the column {plain[0]!r} holds no numbers, and categories need all rows in one place; "
            "encode it as numbers, or leave it out"
        )
    return bool(others) and not plain


def _prepared(frame: Any) -> tuple[Any, Any]:
    packed, schema = _core.prepare(_columns.table_of("X", frame), [], False, ErrorColumns())
    return _arrays.unpack(packed), schema


def _statistics(part: Part, is_classifier: bool) -> Statistics:
    X, weights = part.X.astype(np.float64), part.weights
    if fault := _fault(part):
        return Statistics(X.shape[0], X.shape[1], None, {}, np.zeros(3), 0.0, fault)
    names, codes = (
        np.unique(part.y, return_inverse=True)
        if is_classifier
        else (np.array([None]), np.zeros(len(weights), int))
    )
    tallies = np.array([np.bincount(codes, each, len(names)) for each in (weights > 0, weights)]).T
    spread = 0.0
    if not is_classifier and len(targets := part.y[weights > 0].astype(np.float64)):
        spread = _usual(abs(targets - np.median(targets))) or _usual(abs(targets))
    classes = dict(zip(names.tolist(), tallies, strict=True))
    return Statistics(X.shape[0], X.shape[1], part.head, classes, _moments(X, weights), spread)


def _usual(sizes: Floats) -> float:
    """The median of those that are not 0. One wild target would decide a standard deviation."""
    return float(np.quantile(sizes[sizes > 0], 0.5, method="lower")) if sizes.any() else 0.0


def _fault(part: Part) -> tuple[int, str] | None:
    if not np.isfinite(part.X.data if sparse.issparse(part.X) else part.X).all():
        rows, columns, values = sparse.find(part.X)
        at = np.argmin(np.isfinite(values))
        return rows[at], f"in column {columns[at]} the value {values[at]}".replace("nan", "NaN")
    gaps = (
        [_columns.is_missing(label) for label in part.y]
        if part.y.dtype == object
        else part.y.dtype.kind == "f" and ~np.isfinite(part.y)
    )
    return (int(np.argmax(gaps)), "no finite y") if np.any(gaps) else None


def _moments(values: Any, weights: Floats) -> Floats:
    if not (total := weights.sum() * values.shape[1]) > 0:
        return np.zeros(3)
    mean = (weights @ values).sum() / total
    if sparse.issparse(values):
        return np.array([total, mean, (weights @ values.power(2)).sum() / total - mean**2])
    return np.array([total, mean, (weights @ (values - mean) ** 2).sum() / total])


def _pooled(moments: list[Floats]) -> float:
    """The variance of all the parts together."""
    weights, means, variances = np.array(moments).T
    if not weights.any():
        return 0.0
    return float(
        np.average(variances + (means - np.average(means, weights=weights)) ** 2, weights=weights)
    )


def _draw(
    part: Part, first: int, plan: tuple[tuple[int, int], list[int], NDArray[Any]]
) -> tuple[Part, list[int]]:
    basis, sizes, classes = plan
    codes = np.searchsorted(classes, part.y) if len(classes) else 0
    rows = _core.pilot_rows(
        basis, sizes, first, np.where(part.weights > 0, codes, -1).astype(np.intp)
    )
    return dataclasses.replace(part, X=part.X[rows], y=part.y[rows], weights=part.weights[rows]), [
        first + row for row in rows
    ]


def _sums(
    part: Part, first: int, shared: tuple[_core.Model, NDArray[Any]], asked: tuple[Any, Run]
) -> Floats:
    request, run = asked
    try:
        return _core.partition_sums(shared[0], part.rows(shared[1]), first, request, run)
    except ValueError as error:
        raise ValueError(f"in the partition that starts at row {first}, {error}") from error
