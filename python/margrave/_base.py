"""What margrave's estimators share: a model on the Rust side, and its file."""

import json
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

from margrave import _columns, _core, _error_bars, _lazy, _rules, _skl2onnx
from margrave._arrays import (
    FEATURE_RULES,
    Floats,
    Label,
    MatrixLike,
    Packed,
    Rows,
    as_label,
    class_weights,
    is_plain,
    pack,
    unpack,
)
from margrave._run import Run, undisturbed, warn_about_data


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
    #: With a threshold: its class, the `target` of `tune` that it is found for, and whether that
    #: takes `groups`.
    positive: Label | None = None
    target: str | None = None
    by_groups: bool = False
    #: Whether the kernel is told which values were missing, and the columns that hold dates.
    marks_missing: bool = False
    dates: tuple[str, ...] = ()


_UNPREPARED = Preparation()
PREPARATION = _rules.instance("that of a tuned or loaded model", Preparation) | _rules.NONE

#: These belong to the computer at hand, and not to a model.
_UNSAVED = {"n_jobs", "cache_size", "verbose"}
#: A model holds these in other forms.
_HELD = {"preparation", "break_ties", "decision_function_shape"}
_DEFAULTS: dict[type, dict[str, Any]] = {}


def _defaults(kind: type) -> dict[str, Any]:
    """The parameters of margrave's class. A subclass may use other names as it likes."""
    if kind not in _DEFAULTS:
        own = next(base for base in kind.__mro__ if base.__module__.startswith("margrave."))
        _DEFAULTS[kind] = own().get_params()
    return _DEFAULTS[kind]


class Estimator(BaseEstimator):  # type: ignore[misc]
    _learner: ClassVar[str]
    #: For the parameters that are no options of a model, or that scikit-learn treats otherwise.
    _parameter_rules: ClassVar[Mapping[str, _rules.Rule]]
    _model: _core.Model
    preparation: Preparation | None = None
    """Set by `tune` and `load`: the scaling and encoding that a refit repeats."""
    classes_: NDArray[Any]
    """Of a classifier, the classes that it can predict, sorted."""
    n_features_in_: int
    """The number of features, without their error bars."""
    feature_names_in_: NDArray[np.object_]
    """The names of the features, if they had any."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `margrave.load` and the command line open.

        It is in LIBSVM's format if its name ends in `.libsvm`. If that ends in `.onnx`, it is an
        ONNX graph, which onnxruntime serves but margrave does not open.
        """
        names = getattr(self, "feature_names_in_", None)
        with undisturbed():
            notes = self._fitted().save(
                path, None if names is None else list(names), json.dumps(self._other_arguments())
            )
        warn_about_data(notes)

    def predict_interval(self, X: MatrixLike, coverage: float = 0.9, errors: Any = None) -> Floats:
        """For each row, the ends of an interval that holds its number with the chance `coverage`.

        Like `predict_set` and `novelty`, it needs a model from `tune`.
        """
        ends = self._fitted().intervals(self._query(X, errors), coverage, self._run())
        return ends.reshape(-1, 2)

    def predict_set(
        self, X: MatrixLike, coverage: float = 0.9, errors: Any = None
    ) -> NDArray[np.bool_]:
        """For each row and each of `classes_`, whether the class is in the row's set.

        The set holds the true class with the chance `coverage`. It may be empty.
        """
        model = self._fitted()
        members = model.sets(self._query(X, errors), coverage, self._run())
        return members.reshape(-1, len(model.classes))

    def novelty(self, X: MatrixLike, errors: Any = None) -> Floats:
        """For each row, the share of held-out rows that lay nearer to the training rows."""
        return self._fitted().novelties(self._query(X, errors), self._run())

    def _run(self) -> Run:
        return Run()

    def _settings(self, classes: NDArray[Any]) -> "_core.Options":
        """The options of the model. A parameter that has the name of one needs no code."""
        own = {
            name: getattr(self, name) for name in _defaults(type(self)) if name in _rules.OPTIONS
        }
        if "class_weight" in own:
            own["class_weight"] = class_weights(own["class_weight"], classes)
        preparation = self.preparation or _UNPREPARED
        scaling = {"scale": preparation.scale, "errors_mode": preparation.errors_mode}
        return own | scaling | {"learner": self._learner}

    @classmethod
    def _arguments_of(cls, model: _core.Model) -> dict[str, Any]:
        """The constructor's arguments, as far as the model knows them."""
        return {name: value for name, value in model.setting.items() if name in _defaults(cls)}

    def _other_arguments(self) -> dict[str, Label]:
        """Those that were given, and that the model itself does not know."""
        known = _UNSAVED | _HELD | self._arguments_of(self._fitted()).keys()
        defaults = {name: own for name, own in _defaults(type(self)).items() if name not in known}
        given = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in vars(self).items()
            if name in defaults and value != defaults[name]
        }
        return {name: value for name, value in given.items() if _is_json(value)}

    @property
    def status_(self) -> str:
        """How the fit ended: converged, precision-limit, iteration-limit or time-limit."""
        return self._fitted().status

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
        taken = _defaults(cls)
        others = {k: v for k, v in json.loads(model.arguments).items() if k in taken}
        if "break_ties" in taken:
            others["break_ties"], scores_pairs = model.readout
            others["decision_function_shape"] = "ovo" if scores_pairs else "ovr"
        estimator, names = cls(**(others | cls._arguments_of(model))), model.feature_names
        features = None if names is None else tuple(names)
        preparation = Preparation(model.scale, features, tuple(model.text_features), model.imputes)
        preparation = replace(
            preparation, marks_missing=model.marks_missing, dates=tuple(model.date_features)
        )
        if model.errors:
            pairs = tuple((feature, own) for own, feature in model.error_names)
            preparation = replace(preparation, errors_mode=model.errors_mode, errors=pairs)
        if model.threshold is not None:
            target, by_groups = model.target or (None, False)
            preparation = replace(
                preparation, positive=model.threshold[0], target=target, by_groups=by_groups
            )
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
        defaults = _defaults(type(self))
        own = {name: v for name, v in vars(self).items() if v is not defaults.get(name, v)}
        _rules.check(type(self).__name__, own, {**_rules.OPTIONS, **self._parameter_rules})

    def _begin_fit(self, X: MatrixLike, errors: Any = None) -> tuple[MatrixLike, Any]:
        """The features of X as numbers, and the schema of those that were picked by name.

        Any error bars become the last columns.
        """
        self._check_parameters()
        # A fit that fails must not leave the last model beside the new data's shape.
        if hasattr(self, "_model"):
            del self._model
        preparation = self.preparation or _UNPREPARED
        names, texts = list(preparation.features or ()), preparation.categorical
        X = _columns.as_frame(X)
        if not names and (_columns.has_vectors(X) or _columns.has_times(X)):
            names = list(X.columns)
        is_picked = bool(names) and set(names) <= set(getattr(X, "columns", ()))
        if is_picked or errors is not None:
            table, bars = _error_bars.table_of("X", X[names] if is_picked else X, errors, texts)
            _columns.count_dates(table, X, set(names) - {*texts, *preparation.dates})
            if table.features is not None:
                table.add("row", np.zeros(table.features[1][0]))
            bars = bars._replace(pairs=bars.pairs or preparation.errors * is_picked)
            packed, schema = _core.prepare(table, list(texts), preparation.imputes, bars)
            return unpack(packed), schema
        if texts:
            raise ValueError(f"the model has text features, so X must be a data frame with {names}")
        return X, None

    def _check_target(self, groups: Any) -> None:
        """Refuses a fit that could not find the threshold that the preparation asks for."""
        preparation = self.preparation if isinstance(self.preparation, Preparation) else _UNPREPARED
        change = "set preparation to dataclasses.replace(model.preparation, {})".format
        if preparation.positive is None:
            if groups is not None:
                raise ValueError(
                    "groups serve only to find a threshold again, and this model has none; "
                    "give them to the cross-validation"
                )
        elif preparation.target is None:
            raise ValueError(
                "the model has a threshold, but its file does not say for what target, so a fit "
                f"cannot find it again; {change('target=...')} with a target such as "
                "'recall=0.9', or with positive=None for no threshold"
            )
        elif preparation.by_groups and groups is None:
            raise ValueError(
                "the model's threshold was found on folds that keep groups together; give groups "
                f"to fit, or {change('by_groups=False')}"
            )

    def _aimed(self, model: _core.Model, rows: Rows, groups: Any) -> _core.Model:
        """The model, with any threshold that the preparation asks for."""
        preparation = self.preparation or _UNPREPARED
        if preparation.positive is None or preparation.target is None:
            return model
        if groups is not None:
            _, groups = _columns.texts(_columns.one_column(groups, "groups", rows.features[1][0]))
        positive = as_label(preparation.positive)
        aimed = model.aimed(preparation.target, positive, rows, groups, self._run())
        if aimed is None:
            fault = f"the target {preparation.target} is out of reach on these rows"
            warn_about_data([f"{fault}, so the model has no threshold"])
        return aimed or model

    def _predicted_classes(self, X: MatrixLike, errors: Any, run: Run) -> NDArray[Any]:
        """By the model's own rule, which its file and its graph follow too."""
        positions = self._fitted().vote(self._query(X, errors), run)
        return self.classes_.take(positions.astype(np.intp))

    def _prepared(self, rows: Rows, schema: Any) -> Rows:
        own = self.preparation or _UNPREPARED
        return rows._replace(schema=schema, imputes=own.imputes, marks_missing=own.marks_missing)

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
        model, X = self._fitted(), _columns.as_frame(_lazy.in_known_order(X))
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
            if model.text_features or model.has_times or _columns.has_durations(X):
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

    # skl2onnx looks for these three on a class that is not registered, such as a user's subclass.

    def onnx_parser(self) -> Any:
        """For skl2onnx: declares the outputs."""
        return _skl2onnx.parser(self)

    def onnx_shape_calculator(self) -> Any:
        """For skl2onnx: gives the types and shapes of the outputs."""
        return _skl2onnx.describe_outputs

    def onnx_converter(self) -> Any:
        """For skl2onnx: adds the graph of the model."""
        return _skl2onnx.convert


def _is_json(value: object) -> bool:
    return isinstance(value, int | str) or (isinstance(value, float) and bool(np.isfinite(value)))


def present_classes(classes: NDArray[Any], present: list[Label]) -> NDArray[Any]:
    """Those of the sorted `classes` that a model has, in their own type."""
    if len(classes) == len(present):
        return classes
    return classes[[as_label(value) in present for value in classes]]
