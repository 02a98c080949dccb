"""One cross-validation step, for any estimator, error function and aggregate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import indexable

from margrave import _arrays, _core, _held_out, _lazy
from margrave._alignment import aligned
from margrave._arrays import Floats, Indices, MatrixLike, Targets
from margrave._folds import StratifiedFolds
from margrave._parts import checked_splits, row_count, take


@dataclass(frozen=True)
class Validation:
    """What `validate` found. Its errors are unweighted.

    Attributes
    ----------
    error : float
        The aggregate of the fold errors that are defined.
    fold_errors : ndarray
        The error on each split.
    rows : list of ndarray
        The held-out rows of each split.
    predictions : list of ndarray
        The predictions of those rows.
    """

    error: float
    fold_errors: Floats
    rows: list[Indices]
    predictions: list[NDArray[Any]]


def validate(
    estimator: Any,
    X: MatrixLike,
    y: ArrayLike | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    fixed: Mapping[str, Any] | None = None,
    cv: Any = 5,
    error: str | Callable[[Any, Any], float] = "mse",
    aggregate: str | Callable[[Sequence[float]], float] = "mean",
    groups: ArrayLike | None = None,
    strata: Any = None,
    **fit_params: Any,
) -> Validation:
    """For each split, train a copy of `estimator` on one part and score it on the other.

    Whatever has a pandas index is matched to the rows of `X` by it.

    Parameters
    ----------
    params, fixed : dict
        The candidate's parameters, and fixed ones, which win.
    cv : int, splitter or list of (train, test)
        A number means so many `StratifiedFolds`.
    error : str or callable
        A name of the command line's `--metric`, or a function of the truth and the predictions.
    aggregate : {"mean", "median", "max"} or callable
        Reduces the errors of the folds to one number.
    **fit_params
        For `fit`. Those with a value for each row are cut to the training part. With `votes` or
        `soft_labels`, `y` only scores; without it, the label that they give each row does.
    """
    candidate = clone(estimator).set_params(**{**(params or {}), **(fixed or {})})
    X, fit_params = _lazy.gathered(X, fit_params | {"y": y, "groups": groups, "strata": strata})
    y, groups, strata = (aligned(X, fit_params.pop(own), own) for own in ("y", "groups", "strata"))
    X, y = indexable(X, y)
    known = {key: aligned(X, own, key.rpartition("__")[2]) for key, own in fit_params.items()}
    trial = _held_out.Trial(X, y, known)
    y, has_truth = _held_out.truth_of(X, y, known)
    if y is None:
        raise ValueError("there is nothing to score against; give y, votes or soft_labels")
    splitter = StratifiedFolds(cv) if isinstance(cv, int) else check_cv(cv)
    extra, total = {} if strata is None else {"strata": strata}, row_count(X)
    splits = checked_splits(splitter.split(X, y, groups, **extra), total)
    splits = [(train, test[has_truth[test]]) for train, test in splits]
    has_classes = is_classifier(candidate) and np.size(y) == total
    predictions: list[NDArray[Any]] = []

    def step(split: int) -> tuple[Targets, Floats | None]:
        train, test = splits[split]
        model, rows = trial.ready_for(trial.fit(candidate, train), test, train)
        predictions.append(model.predict(rows))
        if callable(error):
            return (np.full(len(test), float(split)), 1), None
        targets = _targets(predictions[-1], model.classes_ if has_classes else None)
        return targets, _scores(model, rows) if error == "roc-auc" else None

    def own_error(split: int) -> float:
        assert callable(error)
        return float(error(take(y, splits[split][1]), predictions[split]))

    if callable(error):
        truth: Targets = (np.zeros(total), 1)
    else:
        truth = _targets(y, np.unique(y) if has_classes else None)
    lists = [(train.tolist(), test.tolist()) for train, test in splits]
    found, errors = _core.validate(
        truth, lists, step, own_error if callable(error) else error, aggregate
    )
    return Validation(found, np.array(errors), [test for _, test in splits], predictions)


def _targets(values: Any, classes: NDArray[Any] | None) -> Targets:
    values = np.asarray(values)
    if classes is None:
        return values.astype(np.float64).ravel(), values.size // len(values)
    labels = [_arrays.as_label(value) for value in classes]
    return labels, np.searchsorted(classes, values.ravel()).astype(np.uintp)


def _scores(model: Any, rows: MatrixLike) -> Floats | None:
    if hasattr(model, "decision_function"):
        return np.ravel(model.decision_function(rows)).astype(np.float64)
    if not hasattr(model, "predict_proba"):
        return None
    shares = model.predict_proba(rows)
    return np.ravel(shares[:, 1] if shares.shape[1] == 2 else shares).astype(np.float64)
