"""What margrave's estimators share: a model on the Rust side, and its file."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from margrave import _columns, _core
from margrave._arrays import FEATURE_RULES, Label, MatrixLike, Packed, as_label, is_plain, pack
from margrave._run import warn_about_data


class Estimator(BaseEstimator):  # type: ignore[misc]
    _model: _core.Model
    classes_: NDArray[Any]
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `margrave.load` and the command line open."""
        names = getattr(self, "feature_names_in_", None)
        self._fitted().save(path, None if names is None else list(names))

    @property
    def status_(self) -> str:
        """How the fit ended: converged, precision-limit, iteration-limit or time-limit."""
        return str(self._fitted().fact("status"))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @classmethod
    def _from_model(cls, model: _core.Model) -> Any:
        """An estimator around a model that was fitted elsewhere."""
        estimator = cls(**model.parameters())
        estimator._adopt(model, np.array(model.classes))
        if model.feature_names is not None:
            estimator.feature_names_in_ = np.array(model.feature_names, dtype=object)
        return estimator

    def _adopt(self, model: _core.Model, classes: NDArray[Any]) -> None:
        self._model = model
        if isinstance(self, ClassifierMixin):
            self.classes_ = present_classes(classes, model.classes)
        self.n_features_in_ = model.features

    def _forget(self) -> None:
        """So that a fit that fails does not leave the last model beside the new data's shape."""
        if hasattr(self, "_model"):
            del self._model

    def _fitted(self) -> _core.Model:
        if not hasattr(self, "_model"):
            name = type(self).__name__
            raise NotFittedError(f"This {name} instance is not fitted yet. Call 'fit' first.")
        return self._model

    def _training_data(self, X: MatrixLike, y: Any) -> tuple[MatrixLike, NDArray[Any]]:
        """Checks both, and notes the width and the column names."""
        is_column = type(y) is np.ndarray and y.dtype.kind in "iubf" and is_plain(X)
        if (
            is_column
            and y.shape == X.shape[:1]
            and np.isfinite(y).all()
            and not hasattr(self, "feature_names_in_")
        ):
            return X, y
        X, y = validate_data(self, X, y, **FEATURE_RULES)
        return X, y

    def _query(self, X: MatrixLike) -> Packed:
        model = self._fitted()
        if not hasattr(X, "columns") and model.text_features:
            raise ValueError("the model has text features, so X must be a data frame")
        if is_plain(X) and X.shape[1] == model.features:
            if not hasattr(self, "feature_names_in_"):
                return pack(X)
        elif model.feature_names and set(model.feature_names) <= set(getattr(X, "columns", ())):
            X = X[model.feature_names]
            if model.text_features:
                return _encoded(model, X)
        return pack(validate_data(self, X, reset=False, **FEATURE_RULES))


def _encoded(model: _core.Model, frame: Any) -> Packed:
    texts = set(model.text_features)
    columns = [
        (name, _columns.texts(column) if name in texts else _columns.cells(column))
        for name, column in _columns.frame_columns(frame)
    ]
    features, doubts = model.encode(_columns.Table("X", columns))
    warn_about_data(doubts)
    return features


def present_classes(classes: NDArray[Any], present: list[Label]) -> NDArray[Any]:
    """Those of the sorted `classes` that a model has, in their own type."""
    if len(classes) == len(present):
        return classes
    return classes[[as_label(value) in present for value in classes]]
