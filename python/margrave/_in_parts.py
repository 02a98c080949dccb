"""What the estimators that can work partition by partition share."""

import functools
import pickle
import warnings
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import accuracy_score, r2_score

from margrave import _columns, _core, _dask, _lazy
from margrave._alignment import check_order
from margrave._arrays import MatrixLike
from margrave._machine import Machine

Method = TypeVar("Method", bound=Callable[..., Any])


def by_partition(method: Method) -> Method:
    """Makes a prediction on a Dask array or data frame a lazy array."""

    @functools.wraps(method)
    def predict(self: Any, X: MatrixLike, errors: Any = None) -> Any:
        if not _lazy.is_lazy(X):
            return method(self, X, errors)
        if errors is not None and not isinstance(errors, str):
            raise ValueError("on Dask, give the error bars as columns of X, and leave out errors")
        own = functools.partial(getattr(self, method.__name__), errors=errors)
        return _lazy.mapped(own, _as_table(X), _of_no_rows(self, method.__name__))

    return cast(Method, predict)


def _of_no_rows(model: Any, method: str) -> NDArray[Any]:
    """The type and the shape of a method's result."""
    classes = len(model._fitted().classes)
    if method == "predict":
        return np.asarray(model.classes_[:0]) if classes else np.empty(0)
    if method == "predict_proba":
        return np.empty((0, classes))
    is_by_pairs = getattr(model, "decision_function_shape", "") == "ovo"
    width = classes * (classes - 1) // 2 if is_by_pairs else classes
    return np.empty(0 if classes == 2 else (0, width))


def _as_table(X: Any) -> Any:
    """A lone column of vectors as a frame, under the name that it has in memory."""
    X = _lazy.unwrapped(X)
    if X.ndim == 1 and hasattr(X, "to_frame") and getattr(X.dtype, "kind", "O") not in "iubf":
        return X.to_frame(X.name if X.name and isinstance(X.name, str) else "vector")
    return X


def score(self: Any, X: MatrixLike, y: Any, sample_weight: Any = None, errors: Any = None) -> float:
    """The accuracy, or in regression R². `errors` are the error bars, as in `predict`."""
    known = {"y": y, "sample_weight": sample_weight}
    if _lazy.is_lazy(X) and isinstance(self, InParts) and errors is None:
        predicted, known = self._predict_beside(X, known)
    else:
        X, known = _lazy.gathered(X, known | {"errors": errors})
        for name in "y", "sample_weight":
            check_order(X, known[name], name)
        predicted = self.predict(X) if errors is None else self.predict(X, known["errors"])
    metric = accuracy_score if isinstance(self, ClassifierMixin) else r2_score
    return float(metric(known["y"], predicted, sample_weight=known["sample_weight"]))


def _predicted(model: Any, block: _lazy.Block) -> dict[str, NDArray[Any]]:
    X, known = block
    if not X.shape[0]:
        return {}
    columns = {name: _dask.column(own, name) for name, own in known.items() if np.ndim(own)}
    if columns["y"].dtype == object:
        columns["y"] = np.array(columns["y"].tolist())
    return columns | {"predicted": model.predict(X)}


class InParts(Machine):
    def _fit_lazily(
        self, X: MatrixLike, y: Any, sample_weight: ArrayLike | None, others: dict[str, Any]
    ) -> None:
        self._check_parameters()
        self.__dict__.pop("_model", None)
        self.__dict__.pop("feature_names_in_", None)
        others |= {"probability": getattr(self, "probability", None) or None}
        scales = getattr(self.preparation, "scale", "none") != "none"
        others |= {"a preparation that scales": scales or None}
        if given := [name for name, value in others.items() if value is not None]:
            raise ValueError(
                f"{given[0]} needs all rows in one place; leave it out, or give an array in place of the Dask one"
            )
        X, picked = _as_table(X), list(getattr(self.preparation, "features", None) or ())
        if picked and set(picked) <= set(getattr(X, "columns", ())):
            X = X[picked]
        if getattr(y, "ndim", 1) == 2 and y.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        with _dask.kept(_dask.parts_of(X, y, sample_weight)) as parts:
            table = _dask.Partitions(
                parts, isinstance(self, ClassifierMixin), self.n_jobs and self._run().threads
            )
            template = self._template(table)
            self._adopt(table.solve(template, self._run()), table.classes)
        if not self._model.feature_names and _columns.has_names(X):
            self.feature_names_in_ = np.array(X.columns, dtype=object)

    def _predict_beside(self, X: Any, known: dict[str, Any]) -> _lazy.Block:
        """The predictions, and what is known in the same order. The features stay where they are."""
        import dask

        self._fitted()
        shared = dask.delayed(pickle.loads)(pickle.dumps(self))
        blocks = _lazy.by_position(_as_table(X), known)
        found = [
            *filter(None, dask.compute(*(dask.delayed(_predicted)(shared, b) for b in blocks)))
        ]
        if not found:
            raise ValueError("X has no rows to score")
        columns = {name: np.concatenate([each[name] for each in found]) for name in found[0]}
        return columns.pop("predicted"), dict.fromkeys(known) | columns

    def _template(self, table: _dask.Partitions) -> _core.Model:
        raise NotImplementedError
