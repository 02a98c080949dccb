"""Scores on held-out rows, where a model needs their error bars or their labels are only votes."""

import copy
import functools
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from margrave import _crowd
from margrave._arrays import Indices, MatrixLike
from margrave._parts import row_count, take, take_features, take_params
from margrave._results import Record

_METHODS = ("predict", "decision_function", "predict_proba", "predict_log_proba", "score_samples")


def given(params: Mapping[str, Any], name: str) -> Any:
    """A parameter of the SVM's fit, which in a pipeline has the name of its step in front."""
    return next((v for key, v in params.items() if key.rpartition("__")[2] == name), None)


def needs_more_than_y(params: Mapping[str, Any]) -> bool:
    return any(given(params, name) is not None for name in ("errors", "votes", "soft_labels"))


def truth_of(X: MatrixLike, y: Any, params: Mapping[str, Any]) -> tuple[Any, Any]:
    """What predictions are scored against, and which rows have that: y, or the inferred labels."""
    votes, soft_labels = given(params, "votes"), given(params, "soft_labels")
    if y is not None or (votes is None and soft_labels is None):
        return y, np.ones(row_count(X), dtype=bool)
    found = _crowd.infer(row_count(X), None, votes, soft_labels, given(params, "abstain"))
    return np.array(found.classes)[found.shares.argmax(axis=1)], found.has_vote


def learned_from(y: Any, params: Mapping[str, Any]) -> Any:
    """The y of a fit. Beside votes or soft labels, y only scores."""
    return y if given(params, "votes") is None and given(params, "soft_labels") is None else None


def with_errors(model: Any, errors: Any) -> Any:
    """A stand-in for a fitted model that has the rows' error bars, which no scorer would pass on."""
    if errors is None:
        return model
    stand_in = copy.copy(model)
    if isinstance(model, Pipeline):
        *earlier, (name, last) = model.steps
        stand_in.steps = [*earlier, (name, with_errors(last, errors))]
        return stand_in
    for name in _METHODS:
        if method := getattr(model, name, None):
            bound = functools.partial(method, errors=errors)
            setattr(stand_in, name, functools.update_wrapper(bound, method))
    return stand_in


@dataclass
class Trial:
    """Fits any estimator on a training part, with that part of all that is known."""

    X: MatrixLike
    y: Any
    params: Mapping[str, Any]

    def fit(self, candidate: Any, train: Indices) -> Any:
        y = learned_from(self.y, self.params)
        return clone(candidate).fit(
            take_features(candidate, self.X, train, train),
            None if y is None else take(y, train),
            **take_params(self.params, train, row_count(self.X)),
        )

    def ready_for(self, model: Any, rows: Indices, train: Indices) -> tuple[Any, MatrixLike]:
        """The model with the error bars of these rows, and their features."""
        errors = take_params({"errors": given(self.params, "errors")}, rows, row_count(self.X))
        return with_errors(model, errors["errors"]), take_features(model, self.X, rows, train)

    def record(
        self,
        candidate: Any,
        train: Indices,
        score: Callable[[Any, MatrixLike, Indices], Any],
        parts: Mapping[str, Indices],
        raises: bool,
    ) -> Record:
        started = time.perf_counter()
        try:
            model = self.fit(candidate, train)
        except Exception as error:
            if raises:
                raise
            return Record(error="".join(traceback.format_exception(error)))
        fitted = time.perf_counter()
        scores = {
            name: score(*self.ready_for(model, rows, train), rows) for name, rows in parts.items()
        }
        return Record(scores, fitted - started, time.perf_counter() - fitted)
