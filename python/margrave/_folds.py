"""Folds and hold-out parts, stratified on any number of columns."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from margrave import _columns, _core
from margrave._alignment import aligned, check_order
from margrave._arrays import Indices, MatrixLike
from margrave._parts import row_count
from margrave._pipelines import withheld
from margrave._run import seed_of


class StratifiedFolds(BaseCrossValidator):  # type: ignore[misc]
    """K folds, stratified on `y` and then on each column of `strata`.

    Across folds, the size, each combination of values, and each level of the first two
    categorical columns differ by at most one row. A continuous column is dealt in sorted blocks.
    With `groups`, no group is divided.

    Parameters
    ----------
    n_splits : int, default=5
    shuffle : bool, default=False
    random_state : int or RandomState, default=None
        An integer gives the folds that `--seed` gives, on every platform.
    allocation : {"balanced", "contiguous"}, default="balanced"
    n_repeats : int, default=1
        How often the rows are divided. More than once needs `shuffle`.
    strata : array-like or data frame, default=None
        For callers that cannot pass `strata` to `split`, as scikit-learn's cannot with metadata
        routing off. It has one row for each row that is split.
    """

    __metadata_request__split: ClassVar = {"groups": True, "strata": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = False,
        random_state: int | np.random.RandomState | None = None,
        allocation: str = "balanced",
        n_repeats: int = 1,
        strata: Any = None,
    ) -> None:
        _check_count("n_splits", n_splits, 2)
        _check_count("n_repeats", n_repeats, 1)
        if random_state is not None and not shuffle:
            raise ValueError("random_state has no effect unless shuffle=True")
        self.n_splits = n_splits
        self.shuffle = shuffle
        self.random_state = random_state
        self.allocation = allocation
        self.n_repeats = n_repeats
        self.strata = strata

    def get_n_splits(
        self, X: MatrixLike = None, y: Any = None, groups: Any = None, strata: Any = None
    ) -> int:
        """The number of splits, which the arguments do not change."""
        return self.n_splits * self.n_repeats

    def split(
        self,
        X: MatrixLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        strata: Any = None,
    ) -> Iterator[tuple[Indices, Indices]]:
        """The training and test rows of each split. `strata` wins over the constructor's."""
        groups, strata = withheld(self, "groups", groups), withheld(self, "strata", strata)
        strata = self.strata if strata is None else strata
        seed = seed_of(self.random_state) if self.shuffle else None
        rows = row_count(X)
        check_order(X, groups, "groups")
        columns = _strata(X, y, strata), _groups(groups, rows)
        splitter = _core.Splitter(self.n_splits, self.allocation, seed, self.n_repeats, *columns)
        return (
            (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
            for folds in splitter.assign(rows)
            for fold in range(self.n_splits)
        )


class TimeFolds(BaseCrossValidator):  # type: ignore[misc]
    """Folds forward in time: each tests on one period, and trains on all earlier ones.

    The rows are cut into `n_splits` + 1 periods of about one size, and rows of one time are never
    divided. With `groups`, a fold does not train on a group that it tests on.

    Parameters
    ----------
    n_splits : int, default=5
    time : array-like or str, default=None
        Dates or numbers, one for each row that is split, or the name of such a column of X. Without
        it, the time is X's index if that holds dates, and else the order of the rows.
    """

    __metadata_request__split: ClassVar = {"groups": True, "time": True}

    def __init__(self, n_splits: int = 5, *, time: Any = None) -> None:
        _check_count("n_splits", n_splits, 1)
        self.n_splits = n_splits
        self.time = time

    def get_n_splits(
        self, X: MatrixLike = None, y: Any = None, groups: Any = None, time: Any = None
    ) -> int:
        """The number of splits, which the arguments do not change."""
        return self.n_splits

    def split(
        self,
        X: MatrixLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: Any = None,
    ) -> Iterator[tuple[Indices, Indices]]:
        """The training and test rows of each split. `time` wins over the constructor's."""
        groups, time = withheld(self, "groups", groups), withheld(self, "time", time)
        rows, time = row_count(X), self.time if time is None else time
        if isinstance(time, str):
            if time not in getattr(X, "columns", ()):
                raise ValueError(f"time is {time!r}, but X has no such column")
            time = X[time]
        elif time is None:
            has_dates = type(getattr(X, "index", None)).__name__ in ("DatetimeIndex", "PeriodIndex")
            time = X.index if has_dates else np.arange(rows)
        check_order(X, groups, "groups")
        column = _columns.cells(_columns.one_column(aligned(X, time, "time"), "time", rows))
        table = _columns.Table("X", [("time", column)])
        lists = _core.forward_splits(table, self.n_splits, _groups(groups, rows))
        parts = [part.astype(np.intp) for part in lists]
        return zip(parts[::2], parts[1::2], strict=True)


def hold_out(
    X: MatrixLike,
    y: ArrayLike | None = None,
    proportions: Sequence[float] = (0.75, 0.25),
    *,
    strata: Any = None,
    groups: ArrayLike | None = None,
    shuffle: bool = True,
    random_state: int | np.random.RandomState | None = None,
    allocation: str = "balanced",
) -> list[Indices]:
    """The row positions of parts in these proportions, stratified as `StratifiedFolds` does."""
    rows, seed = row_count(X), seed_of(random_state) if shuffle else None
    columns = _strata(X, y, strata), _groups(aligned(X, groups, "groups"), rows)
    splitter = _core.Splitter(2, allocation, seed, 1, *columns)
    return [part.astype(np.intp) for part in splitter.hold_out(rows, list(proportions))]


def _check_count(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) < 2**32:
        raise ValueError(f"{name} is {value!r}, but it must be an integer from {least} up")


def _strata(
    X: MatrixLike, y: Any, strata: Any
) -> tuple[list[_columns.Cells], list[_columns.Cells]]:
    # The caller cuts y by the positions that it gets, so y cannot be put in another order.
    check_order(X, y, "y")
    rows, strata = row_count(X), aligned(X, strata, "strata")
    targets = map(_columns.as_array, _columns.columns_of(y, "y", rows))
    return (
        [
            _columns.cells(each) if each.dtype.kind == "f" else _columns.texts(each)
            for each in targets
        ],
        [_columns.cells(each) for each in _columns.columns_of(strata, "strata", rows)],
    )


def _groups(groups: Any, rows: int) -> "_core.Positions | None":
    return (
        None if groups is None else _columns.texts(_columns.one_column(groups, "groups", rows))[1]
    )
