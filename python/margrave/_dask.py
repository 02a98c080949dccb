"""Fits and predictions on a Dask array or data frame. The rows stay in their partitions."""

import contextlib
import dataclasses
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from margrave import _arrays, _columns, _core
from margrave._arrays import FEATURE_RULES, Floats, Rows
from margrave._run import Run

#: Sums are added on the workers, so many at a time.
_FAN_IN = 8


def is_lazy(values: Any) -> bool:
    return hasattr(values, "__dask_graph__")


@dataclass
class Part:
    """The rows of one partition."""

    X: Any
    y: NDArray[Any]
    weights: Floats

    def rows(self, classes: NDArray[Any]) -> Rows:
        labels = [_arrays.as_label(each) for each in classes]
        weights = _aligned_in_memory(self.weights)
        if not labels:
            return Rows(_arrays.pack(self.X), (self.y.astype(np.float64), 1), weights)
        return Rows(
            _arrays.pack(self.X),
            (labels, np.searchsorted(classes, self.y).astype(np.uintp)),
            weights,
        )


@dataclass
class Survey:
    """What a fit must know of some rows beforehand."""

    rows: int
    #: For each class, or under None in regression: the rows of positive weight, and their weight.
    classes: dict[Any, Floats]
    #: The weight, the mean and the variance of all feature values; and of the targets.
    features: Floats
    targets: Floats
    #: The first row that cannot be used, and why.
    fault: tuple[int, str] | None = None


class Partitions:
    """A table on a cluster, with what one pass has shown of it."""

    def __init__(self, parts: list[Any], is_classifier: bool, threads: int | None) -> None:
        import dask

        self._parts, self._run = parts, Run(threads=threads or 1)
        surveys: list[Survey] = dask.compute(
            *(dask.delayed(_survey)(part, is_classifier) for part in parts)
        )
        self._firsts = np.cumsum([0, *(survey.rows for survey in surveys)]).tolist()
        for first, survey in zip(self._firsts, surveys, strict=False):
            if survey.fault:
                raise ValueError(
                    f"row {first + survey.fault[0]} has {survey.fault[1]}; fill it in or drop the row"
                )
        tallies: dict[Any, Floats] = {}
        for name, tally in (entry for survey in surveys for entry in survey.classes.items()):
            tallies[name] = tallies.get(name, 0) + tally
        if not any(tally[0] for tally in tallies.values()):
            raise ValueError("there is nothing to learn from: no row has a positive weight")
        self.classes = _arrays.encode(np.array(list(tallies)))[0] if is_classifier else np.empty(0)
        names = self.classes.tolist() or [None]
        self._sizes, self._weights = np.array([tallies[name] for name in names]).T
        self.variance = _pooled([survey.features for survey in surveys])
        self._unit = _pooled([survey.targets for survey in surveys]) ** 0.5 or 1.0

    def balanced_weights(self) -> list[tuple[Any, float]]:
        share = self._weights.sum() / np.count_nonzero(self._weights)
        return [
            (_arrays.as_label(name), share / own if own else 1.0)
            for name, own in zip(self.classes, self._weights, strict=True)
        ]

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
        return pilot.rows(self.classes), [row for _, rows in drawn for row in rows]

    def solve(self, draft: _core.Model, run: Run) -> _core.Model:
        import dask

        with kept([dask.delayed(pickle.loads)(pickle.dumps((draft, self.classes)))]) as (shared,):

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
                return _aligned_in_memory(level[0].compute())

            return _core.solve_draft(draft, self._firsts[-1], self._unit, sums, run)

    def _each(self) -> Iterator[tuple[Any, int]]:
        return zip(self._parts, self._firsts, strict=False)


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
    features = _blocks(X)
    if not is_lazy(weights) and np.ndim(weights) == 0:
        sizes = [1.0 if weights is None else weights] * len(features)
    else:
        sizes = _aligned(weights, X, len(features))
    return [
        dask.delayed(_part)(*own)
        for own in zip(features, _aligned(y, X, len(features)), sizes, strict=True)
    ]


def mapped(method: Callable[[Any], NDArray[Any]], X: Any, width: int) -> Any:
    """What `method` makes of each partition, as a lazy array. X has `width` columns."""
    import dask
    import dask.array as da

    # With no row to go by, the kind and the width of the result come from one that is made up.
    sample: Any = np.zeros((1, width))
    if hasattr(X, "columns"):
        import pandas as pd

        sample = pd.DataFrame(0.0, index=[0], columns=X.columns)
    like = method(sample)[:0]
    shared, blocks = dask.delayed(pickle.loads)(pickle.dumps(method)), _blocks(X)
    lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(blocks)
    results = [
        da.from_delayed(
            dask.delayed(_apply)(shared, block, like, number), (length, *like.shape[1:]), meta=like
        )
        for number, (block, length) in enumerate(zip(blocks, lengths, strict=True))
    ]
    return da.concatenate(results, allow_unknown_chunksizes=True)


def _apply(
    method: Callable[[Any], NDArray[Any]], block: Any, empty: NDArray[Any], number: int
) -> NDArray[Any]:
    try:
        return method(block) if block.shape[0] else empty
    except ValueError as error:
        raise ValueError(f"in partition {number}, {error}") from error


def _blocks(values: Any) -> list[Any]:
    if hasattr(values, "chunks") and values.ndim == 2 and len(values.chunks[1]) > 1:
        values = values.rechunk({1: -1})
    return list(np.ravel(values.to_delayed()) if hasattr(values, "chunks") else values.to_delayed())


def _aligned(values: Any, X: Any, count: int) -> list[Any]:
    """A column, cut as X is."""
    import dask.array as da

    lengths = [each.chunks[0] if hasattr(each, "chunks") else (np.nan,) for each in (X, values)]
    if (
        is_lazy(values)
        and len(_blocks(values)) == count
        and np.isnan([*lengths[0], *lengths[1]]).any()
    ):
        return _blocks(values)
    X, values = (
        _with_lengths(each) if is_lazy(each) else da.from_array(np.asarray(each), -1)
        for each in (X, values)
    )
    if len(values) != len(X):
        raise ValueError(f"X has {len(X)} rows, but y or sample_weight has {len(values)}")
    return _blocks(values.rechunk({0: X.chunks[0]}))


def _with_lengths(values: Any) -> Any:
    if not hasattr(values, "chunks"):
        return values.to_dask_array(lengths=True)
    return values.copy().compute_chunk_sizes() if np.isnan(values.shape[0]) else values


def _part(X: Any, y: Any, weights: Any) -> Part:
    X, y = check_array(X, **FEATURE_RULES, ensure_min_samples=0), _columns.as_array(y).reshape(-1)
    if len(y) != X.shape[0]:
        raise ValueError(
            f"a partition has {X.shape[0]} rows of X, and {len(y)} of y; partition them alike"
        )
    sizes = _arrays.weight_column(weights, len(y))
    assert sizes is not None
    return Part(X, y, sizes)


def _survey(part: Part, is_classifier: bool) -> Survey:
    X, weights = part.X.astype(np.float64), part.weights
    if fault := _fault(part):
        return Survey(len(weights), {}, np.zeros(3), np.zeros(3), fault)
    names, codes = (
        np.unique(part.y, return_inverse=True)
        if is_classifier
        else (np.array([None]), np.zeros(len(weights), int))
    )
    tallies = np.array([np.bincount(codes, each, len(names)) for each in (weights > 0, weights)]).T
    targets = (
        np.zeros(3) if is_classifier else _moments(part.y.astype(np.float64)[:, None], weights)
    )
    return Survey(
        len(weights), dict(zip(names.tolist(), tallies, strict=True)), _moments(X, weights), targets
    )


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


def _aligned_in_memory(values: Floats) -> Floats:
    """An array that came from another process may start at any byte, which Rust does not allow."""
    return np.require(values, requirements="A")


def _sums(
    part: Part, first: int, shared: tuple[_core.Model, NDArray[Any]], asked: tuple[Any, Run]
) -> Floats:
    (bend, cap, points), run = asked
    request = (bend, cap, [point and (_aligned_in_memory(point[0]), point[1]) for point in points])
    try:
        return _core.partition_sums(shared[0], part.rows(shared[1]), first, request, run)
    except ValueError as error:
        raise ValueError(f"in the partition that starts at row {first}, {error}") from error
