"""Dask arrays and data frames, cut into blocks in which each row keeps its label.

Dask plans each collection by itself. X and y of one frame may thus get other partitions, and a shuffle
on disk gives each another order. So they are joined before anything is planned.
"""

import pickle
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from margrave._alignment import has_index, object_to_order
from margrave._parts import row_count

#: Some rows of X, and of whatever else was given for each row.
Block: TypeAlias = tuple[Any, dict[str, Any]]

#: How the keys of Dask's shuffles start. Only one on disk gives another order each time.
_ON_DISK, _AMONG_WORKERS = "zpartd-", "shuffle-barrier-"


def unwrapped(values: Any) -> Any:
    """An xarray `DataArray` has Dask's methods whether or not the array in it is Dask's."""
    return values.data if hasattr(type(values), "dims") and hasattr(values, "data") else values


def is_lazy(values: Any) -> bool:
    return hasattr(unwrapped(values), "__dask_graph__")


def blocks(X: Any, others: Mapping[str, Any]) -> list[Any]:
    """A lazy `Block` for each partition of X. The others go by position, as in scikit-learn."""
    import dask

    X, others = unwrapped(X), {name: unwrapped(values) for name, values in others.items()}
    apart = {name: values for name, values in others.items() if _has_rows(values)}
    joined = {name: apart.pop(name) for name in list(apart) if _is_of_one_frame(X, apart[name])}
    shared = {name: values for name, values in others.items() if not _has_rows(values)}
    if joined:
        own = X.map_partitions(
            _joined,
            *joined.values(),
            names=list(joined),
            meta=X._meta,
            enforce_metadata=False,
            align_dataframes=False,
        )
        # Fusing would merge the files behind X into other partitions than those behind y.
        own = own.simplify().to_delayed(optimize_graph=False)
        if len(_shuffles(own)) > len(_shuffles(_partitions(X))):
            raise _parted(next(iter(joined)))
    else:
        own = [dask.delayed(_joined)(part, names=[]) for part in _partitions(X)]
    cuts, lengths = {}, _lengths(X, own, lambda block: row_count(block[0])) if apart else []
    for name, values in apart.items():
        parts = _partitions(values) if is_lazy(values) else []
        if _shuffles(parts) != _shuffles(own):
            raise _parted(name)
        cuts[name] = _cut(name, values, parts, lengths)
    return [
        dask.delayed(_completed)(block, shared | {name: cut[at] for name, cut in cuts.items()})
        for at, block in enumerate(own)
    ]


def by_position(X: Any, others: Mapping[str, Any]) -> list[Any]:
    """The `blocks`, unless one of the others has the index of X in another order.

    `from_pandas` sorts a frame by its index, and so parts it from labels that stay in memory.
    """
    import dask

    found = blocks(X, others)
    for name, values in others.items() if _is_frame(X) else ():
        if (has_index(values) or _is_frame(values)) and not _is_of_one_frame(X, values):
            facts = dask.compute(*(dask.delayed(_compare_indexes)(own, name) for own in found))
            agree, difference, *counts = zip(*facts, strict=True)
            if not all(agree) and sum(difference) % 2**64 == 0:
                object_to_order(name, any(map(all, counts)))
    return found


def _compare_indexes(block: Block, name: str) -> tuple[bool, int, bool, bool]:
    """Whether they are equal, the difference of their hashes, and whether each only counts rows."""
    from pandas.util import hash_pandas_object

    own, other = indexes = block[0].index, block[1][name].index
    hashes = [int(hash_pandas_object(index).to_numpy().sum()) for index in indexes]

    def counts(index: Any) -> bool:
        return index.name is None and index.dtype.kind in "iu" and (np.diff(index) == 1).all()

    return own.tolist() == other.tolist(), hashes[0] - hashes[1], counts(own), counts(other)


def in_known_order(X: Any) -> Any:
    """A Dask frame in memory, if its user can tell which row is which there. Else X as it is."""
    if not _is_frame(X):
        return X
    if _shuffles(_partitions(X)):
        raise ValueError(
            "the predictions could not be matched to the rows of X, since Dask shuffles those into "
            "another order each time that it computes them; predict on d.compute() or d.persist()"
        )
    return X.compute()


def gathered(X: Any, others: Mapping[str, Any]) -> Block:
    """All of them in memory, with their rows in one order."""
    given = {name: values for name, values in others.items() if _has_rows(values)}
    lazy = [name for name, values in given.items() if is_lazy(values)]
    if not is_lazy(X):
        for name in lazy:
            if _shuffles(_partitions(unwrapped(given[name]))):
                raise _parted(name)
        return X, {**others, **{name: unwrapped(given[name]).compute() for name in lazy}}
    import dask

    if (held := given.keys() - lazy) and _shuffles(_partitions(unwrapped(X))):
        raise _parted(min(held))
    found = dask.compute(*blocks(X, {name: given[name] for name in lazy}))
    columns = {name: _stacked([block[1][name] for block in found]) for name in lazy}
    return _stacked([block[0] for block in found]), {**others, **columns}


def mapped(method: Callable[[Any], NDArray[Any]], X: Any, empty: NDArray[Any]) -> Any:
    """What `method` makes of each partition, and `empty` is of none, as a lazy array.

    Dask cannot put an array beside the rows of a frame that it has yet to shuffle. The result
    is then a series or a frame, which Dask computes together with that one.
    """
    import dask
    import dask.array as da

    X, shared = unwrapped(X), dask.delayed(pickle.loads)(pickle.dumps(method))
    if _is_frame(X) and _shuffles(_partitions(X), (_ON_DISK, _AMONG_WORKERS)):
        meta = _indexed(empty, X._meta.index)
        return X.map_partitions(_apply_indexed, shared, empty=empty, meta=meta)
    # A frame's partitions are not fused, or `assign` would find too few in the result.
    parts = X.simplify().to_delayed(optimize_graph=False) if _is_frame(X) else _partitions(X)
    lengths = [np.nan] * len(parts) if _is_frame(X) else X.chunks[0]
    results = [
        da.from_delayed(
            dask.delayed(_apply)(shared, part, empty, number),
            (length, *empty.shape[1:]),
            meta=empty,
        )
        for number, (part, length) in enumerate(zip(parts, lengths, strict=True))
    ]
    return da.concatenate(results, allow_unknown_chunksizes=True)


def _apply(
    method: Callable[[Any], NDArray[Any]], part: Any, empty: NDArray[Any], number: int
) -> NDArray[Any]:
    try:
        return method(part) if part.shape[0] else empty
    except ValueError as error:
        raise ValueError(f"in partition {number}, {error}") from error


def _apply_indexed(
    part: Any, method: Any, empty: NDArray[Any], partition_info: Mapping[str, Any]
) -> Any:
    return _indexed(_apply(method, part, empty, partition_info["number"]), part.index)


def _indexed(values: NDArray[Any], index: Any) -> Any:
    import pandas as pd

    return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, index=index)


def _has_rows(values: Any) -> bool:
    """As opposed to nothing, one number for all rows, or the names of columns."""
    if isinstance(values, Mapping):
        return any(map(_has_rows, values.values()))
    return isinstance(values, list | tuple | range) or bool(
        getattr(values, "ndim", hasattr(values, "shape"))
    )


def _is_frame(values: Any) -> bool:
    return is_lazy(values) and not hasattr(type(values), "chunks")


def _is_of_one_frame(X: Any, values: Any) -> bool:
    if not (_is_frame(X) and _is_frame(values) and X.npartitions == values.npartitions):
        return False
    from dask.dataframe.dask_expr._expr import are_co_aligned

    return bool(are_co_aligned(X.expr, values.expr))


def _partitions(values: Any) -> list[Any]:
    if _is_frame(values):
        return list(values.to_delayed())
    whole_rows = values.rechunk({1: -1}) if values.numblocks[1:] > (1,) else values
    return list(np.ravel(whole_rows.to_delayed(optimize_graph=False)))


def _shuffles(parts: list[Any], kinds: tuple[str, ...] = (_ON_DISK,)) -> set[Any]:
    """Those behind some partitions."""
    keys = parts[0].__dask_graph__() if parts else ()
    return {key for key in keys if str(key[0] if type(key) is tuple else key).startswith(kinds)}


def _parted(name: str) -> ValueError:
    return ValueError(
        f"the rows of X and {name} cannot be matched, since Dask shuffles them into another order "
        "each time that it computes them; give columns of one Dask frame, such as d[features] and "
        "d['y'], or take both from d.persist()"
    )


def _joined(X: Any, *others: Any, names: list[str]) -> Block:
    return X, dict(zip(names, others, strict=True))


def _completed(block: Block, others: dict[str, Any]) -> Block:
    X, joined = block
    for name, values in joined.items():
        if len(values) != len(X):
            raise ValueError(
                f"a partition has {len(X)} rows of X, and {len(values)} of {name}; filter them alike"
            )
    return X, joined | others


def _lengths(values: Any, parts: list[Any], length: Callable[[Any], int]) -> list[int]:
    import dask

    if not _is_frame(values) and not np.isnan(values.shape[0]):
        return list(values.chunks[0])
    return list(dask.compute(*(dask.delayed(length)(part) for part in parts)))


def _cut(name: str, values: Any, parts: list[Any], lengths: list[int]) -> list[Any]:
    """The values, which if lazy have these `parts`, in pieces of the lengths."""
    import dask

    if not parts:
        values = values if hasattr(values, "iloc") else np.asarray(values)
    own = _lengths(values, parts, row_count) if parts else [len(values)]
    if sum(own) != sum(lengths):
        raise ValueError(f"X has {sum(lengths)} rows, but {name} has {sum(own)}")
    firsts, wanted = np.cumsum([0, *own]), pairwise(np.cumsum([0, *lengths]).tolist())
    if not parts:
        return [dask.delayed(_rows(values, *span), traverse=False) for span in wanted]

    def piece(start: int, stop: int) -> Any:
        low = min(int(np.searchsorted(firsts, start, "right")), len(parts)) - 1
        sources = range(low, max(int(np.searchsorted(firsts, stop)), low + 1))
        spans = ((at, max(start - firsts[at], 0), stop - firsts[at]) for at in sources)
        return dask.delayed(_stacked)([dask.delayed(_rows)(parts[at], a, b) for at, a, b in spans])

    return [piece(*span) for span in wanted]


def _rows(values: Any, start: int, stop: int) -> Any:
    return getattr(values, "iloc", values)[start:stop]


def _stacked(parts: list[Any]) -> Any:
    if hasattr(parts[0], "iloc"):
        import pandas as pd

        return pd.concat(parts)
    return sparse.vstack(parts) if sparse.issparse(parts[0]) else np.concatenate(parts)
