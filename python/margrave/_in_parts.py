"""What the estimators that can work partition by partition share."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score, r2_score

from margrave import _core, _dask
from margrave._arrays import MatrixLike
from margrave._machine import Machine

Method = TypeVar("Method", bound=Callable[..., Any])


def by_partition(method: Method) -> Method:
    """Makes a prediction on a Dask array or data frame a lazy array."""

    @functools.wraps(method)
    def predict(self: Any, X: MatrixLike, errors: Any = None) -> Any:
        if not _dask.is_lazy(X):
            return method(self, X, errors)
        self._fitted()
        return _dask.mapped(getattr(self, method.__name__), X, self.n_features_in_)

    return cast(Method, predict)


def score(self: Any, X: MatrixLike, y: Any, sample_weight: Any = None) -> float:
    """The accuracy, or in regression R². Of a Dask table, only the labels and predictions are gathered."""
    columns = self.predict(X), y, sample_weight
    predicted, y, weights = (each.compute() if _dask.is_lazy(each) else each for each in columns)
    metric = accuracy_score if isinstance(self, ClassifierMixin) else r2_score
    return float(metric(y, predicted, sample_weight=weights))


class InParts(Machine):
    def _fit_lazily(
        self, X: MatrixLike, y: Any, sample_weight: ArrayLike | None, others: dict[str, Any]
    ) -> None:
        self._check_parameters()
        self.__dict__.pop("_model", None)
        self.__dict__.pop("feature_names_in_", None)
        others |= {"probability": getattr(self, "probability", None) or None}
        others |= {"a preparation that scales": None if self._scale == "none" else True}
        if given := [name for name, value in others.items() if value is not None]:
            raise ValueError(
                f"{given[0]} needs all rows in one place; leave it out, or give an array in place of the Dask one"
            )
        with _dask.kept(_dask.parts_of(X, y, sample_weight)) as parts:
            table = _dask.Partitions(
                parts, isinstance(self, ClassifierMixin), self.n_jobs and self._run().threads
            )
            settings = self._settings(table.classes)
            if settings.class_weight == "balanced":
                settings = settings._replace(class_weight=table.balanced_weights())
            self._adopt(table.solve(self._draft(table, settings), self._run()), table.classes)
        if all(isinstance(name, str) for name in getattr(X, "columns", [0])):
            self.feature_names_in_ = np.array(X.columns, dtype=object)

    def _draft(self, table: _dask.Partitions, settings: Any) -> _core.Model:
        raise NotImplementedError
