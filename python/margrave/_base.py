"""What margrave's estimators share: a model on the Rust side, and its file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from margrave import _columns, _core, _error_bars, _rules, _skl2onnx
from margrave._arrays import (
    FEATURE_RULES,
    Label,
    MatrixLike,
    Packed,
    Rows,
    as_label,
    is_plain,
    pack,
    unpack,
)
from margrave._run import undisturbed, warn_about_data


@dataclass(frozen=True)
class Preparation:
    """What a tuned or loaded model does to its input, so that a clone of it does the same."""

    scale: str = "none"
    #: The columns to take from a data frame, and those of them that hold categories.
    features: tuple[str, ...] | None = None
    categorical: tuple[str, ...] = ()
    imputes: bool = False
    errors_mode: str = "both"
    #: The names of features, and of the columns that hold their error bars.
    errors: tuple[tuple[str, str], ...] = ()


PREPARATION = _rules.instance("that of a tuned or loaded model", Preparation) | _rules.NONE


class Estimator(BaseEstimator):  # type: ignore[misc]
    _parameter_rules: ClassVar[Mapping[str, _rules.Rule]]
    _model: _core.Model
    preparation: Preparation | None = None
    classes_: NDArray[Any]
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `margrave.load` and the command line open.

        It is in LIBSVM's format if its name ends in `.libsvm`. If that ends in `.onnx`, it is an
        ONNX graph, which any ONNX runtime serves but margrave does not open.
        """
        names = getattr(self, "feature_names_in_", None)
        with undisturbed():
            notes = self._fitted().save(path, None if names is None else list(names))
        warn_about_data(notes)

    @property
    def status_(self) -> str:
        """How the fit ended: converged, precision-limit, iteration-limit or time-limit."""
        return str(self._fitted().fact("status"))

    @property
    def threshold_(self) -> tuple[Label, float] | None:
        """If `tune` was given a target: the positive class, and the score that it needs."""
        return self._fitted().threshold

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = bool(getattr(self.preparation, "imputes", False))
        return tags

    @classmethod
    def _from_model(cls, model: _core.Model) -> Any:
        """An estimator around a model that was fitted elsewhere."""
        estimator, names = cls(**model.parameters()), model.feature_names
        features = None if names is None else tuple(names)
        preparation = Preparation(model.scale, features, tuple(model.text_features), model.imputes)
        if model.errors:
            pairs = tuple((feature, own) for own, feature in model.error_names)
            preparation = replace(preparation, errors_mode=model.errors_mode, errors=pairs)
        estimator.preparation = None if preparation == Preparation() else preparation
        estimator._adopt(model, np.array(model.classes))
        return estimator

    def _adopt(self, model: _core.Model, classes: NDArray[Any]) -> None:
        self._model = model
        if isinstance(self, ClassifierMixin):
            self.classes_ = present_classes(classes, model.classes)
        self.n_features_in_ = model.features - len(model.errors)
        if (names := model.feature_names) is not None:
            self.feature_names_in_ = np.array(names[: len(names) - len(model.errors)], dtype=object)

    def _check_parameters(self) -> None:
        _rules.check(type(self).__name__, vars(self), self._parameter_rules)

    def _begin_fit(self, X: MatrixLike, errors: Any = None) -> tuple[MatrixLike, Any]:
        """The features of X as numbers, and the schema of those that were picked by name.

        Any error bars become the last columns.
        """
        self._check_parameters()
        # A fit that fails must not leave the last model beside the new data's shape.
        if hasattr(self, "_model"):
            del self._model
        preparation = self.preparation or Preparation()
        names, texts = list(preparation.features or ()), preparation.categorical
        X = _columns.as_frame(X)
        if not names and _columns.has_vectors(X):
            names = list(X.columns)
        is_picked = bool(names) and set(names) <= set(getattr(X, "columns", ()))
        if is_picked or errors is not None:
            table, bars = _error_bars.table_of("X", X[names] if is_picked else X, errors, texts)
            if table.features is not None:
                table.add("row", np.zeros(table.features[1][0]))
            bars = bars._replace(pairs=bars.pairs or preparation.errors * is_picked)
            packed, schema = _core.prepare(table, list(texts), preparation.imputes, bars)
            return unpack(packed), schema
        if texts:
            raise ValueError(f"the model has text features, so X must be a data frame with {names}")
        return X, None

    def _prepared(self, rows: Rows, schema: Any) -> Rows:
        return rows._replace(schema=schema, imputes=(self.preparation or Preparation()).imputes)

    @property
    def _scale(self) -> str:
        return (self.preparation or Preparation()).scale

    @property
    def _errors_mode(self) -> str:
        return (self.preparation or Preparation()).errors_mode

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

    def _query(self, X: MatrixLike, errors: Any = None) -> Packed:
        model, X = self._fitted(), _columns.as_frame(X)
        if not hasattr(X, "columns") and model.text_features:
            raise ValueError("the model has text features, so X must be a data frame")
        if model.errors:
            rows = _error_bars.query(model, X, errors)
            return self._encoded(rows) if isinstance(rows, _columns.Table) else pack(rows)
        if model.has_vectors and not hasattr(X, "columns"):
            return pack(check_array(X, **FEATURE_RULES))
        if model.has_vectors or (not model.feature_names and _columns.has_vectors(X)):
            return self._encoded(X)
        if is_plain(X) and X.shape[1] == model.features:
            if not hasattr(self, "feature_names_in_"):
                return pack(X)
        elif model.feature_names and set(model.feature_names) <= set(getattr(X, "columns", ())):
            X = X[model.feature_names]
            if model.text_features:
                return self._encoded(X)
        # Rows of another width never reach the Rust side, so their values are checked here.
        is_misfit = is_plain(X) and X.shape[1] != model.features and not model.imputes
        rules = FEATURE_RULES | {"ensure_all_finite": is_misfit}
        return pack(validate_data(self, X, reset=False, **rules))

    def _encoded(self, rows: Any) -> Packed:
        """From a data frame or a table."""
        if not isinstance(rows, _columns.Table):
            rows = _columns.table_of("X", rows, self._model.text_features)
        features, doubts = self._model.encode(rows)
        warn_about_data(doubts)
        return features

    # skl2onnx looks for these three on a model that it does not know.

    def onnx_parser(self) -> Any:
        return _skl2onnx.parser(self)

    def onnx_shape_calculator(self) -> Any:
        return _skl2onnx.keep_shapes

    def onnx_converter(self) -> Any:
        return _skl2onnx.convert


def present_classes(classes: NDArray[Any], present: list[Label]) -> NDArray[Any]:
    """Those of the sorted `classes` that a model has, in their own type."""
    if len(classes) == len(present):
        return classes
    return classes[[as_label(value) in present for value in classes]]
