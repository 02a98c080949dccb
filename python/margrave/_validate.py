"""One cross-validation step, for any estimator, error function and aggregate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone, is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.metaestimators import _safe_split
from sklearn.utils.validation import _check_method_params

from margrave import _arrays, _core
from margrave._arrays import Floats, Indices, MatrixLike, Targets
from margrave._folds import StratifiedFolds

_AGGREGATES: dict[str, Callable[[Any], Any]] = {"mean": np.mean, "median": np.median, "max": np.max}


@dataclass(frozen=True)
class Validation:
    """What `validate` found. Its errors are unweighted."""

    #: The aggregate of the fold errors that are defined.
    error: float
    fold_errors: Floats
    #: For each split, its held-out rows and their predictions.
    rows: list[Indices]
    predictions: list[NDArray[Any]]


def validate(
    estimator: Any,
    X: MatrixLike,
    y: ArrayLike,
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
        For `fit`. Those with a value for each row are cut to the training part.
    """
    if isinstance(aggregate, str) and aggregate not in _AGGREGATES:
        raise ValueError(f"aggregate is {aggregate!r}, but it must be one of {list(_AGGREGATES)}")
    candidate = clone(estimator).set_params(**{**(params or {}), **(fixed or {})})
    X, y = indexable(X, y)
    splitter = StratifiedFolds(cv) if isinstance(cv, int) else check_cv(cv)
    extra = {} if strata is None else {"strata": strata}
    errors, held_out, predictions = [], [], []
    for train, test in splitter.split(X, y, groups, **extra):
        own = _check_method_params(X, fit_params, indices=train)
        model = clone(candidate).fit(*_safe_split(candidate, X, y, train), **own)
        rows, truth = _safe_split(candidate, X, y, test, train)[0], _safe_indexing(y, test)
        predicted = model.predict(rows)
        if callable(error):
            errors.append(float(error(truth, predicted)))
        else:
            errors.append(_named_error(error, model, rows, truth, predicted))
        held_out.append(np.asarray(test))
        predictions.append(predicted)
    defined = [each for each in errors if not np.isnan(each)]
    if not defined:
        raise ValueError("the error is not defined on any split; use fewer folds or another error")
    reduce = aggregate if callable(aggregate) else _AGGREGATES[aggregate]
    return Validation(float(reduce(defined)), np.array(errors), held_out, predictions)


def _named_error(name: str, model: Any, rows: MatrixLike, truth: Any, predicted: Any) -> float:
    def targets(values: Any) -> Targets:
        values = np.asarray(values)
        if not is_classifier(model) or np.ndim(predicted) == 2:
            return values.astype(np.float64).ravel(), values.size // len(values)
        classes = np.union1d(model.classes_, values)
        labels = [_arrays.as_label(value) for value in classes]
        return labels, np.searchsorted(classes, values.ravel()).astype(np.uintp)

    scores = None
    if name == "roc-auc" and hasattr(model, "decision_function"):
        scores = np.ravel(model.decision_function(rows)).astype(np.float64)
    elif name == "roc-auc" and hasattr(model, "predict_proba"):
        shares = model.predict_proba(rows)
        scores = np.ravel(shares[:, 1] if shares.shape[1] == 2 else shares).astype(np.float64)
    return _core.error_of(name, targets(truth), targets(predicted), scores)
