"""Probabilities of classes, for every classifier that has the parameter `probability`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from margrave import _core
from margrave._arrays import Floats, MatrixLike
from margrave._in_parts import by_partition
from margrave._machine import Machine
from margrave._run import seed_of


def _wants_probabilities(model: Any) -> bool:
    return bool(model.probability) and model.probability != "deprecated"


def _has_probabilities(model: Any) -> bool:
    if not _wants_probabilities(model):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class Probabilities(Machine):
    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: MatrixLike, errors: Any = None) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        if "probability" not in self._fitted().setting:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        flat = self._fitted().probabilities(self._query(X, errors), self._run())
        return flat.reshape(-1, len(self.classes_))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: MatrixLike, errors: Any = None) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X, errors)))

    def _settings(self, classes: NDArray[Any]) -> "_core.Options":
        seed = seed_of(self.random_state or 0) if (wanted := _wants_probabilities(self)) else 0
        return super()._settings(classes) | {"probability": wanted, "seed": seed}


class ProbabilitiesInParts(Probabilities):
    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    @by_partition
    def predict_proba(self, X: MatrixLike, errors: Any = None) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return np.asarray(super().predict_proba(X, errors))
