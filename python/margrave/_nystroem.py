"""Approximate support vector machines on a reduced basis."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from margrave import _arrays, _core, _dask, _rules
from margrave._arrays import Floats, MatrixLike
from margrave._base import Preparation
from margrave._classifiers import SupportVectorClassifier
from margrave._in_parts import InParts, by_partition
from margrave._probabilities import ProbabilitiesInParts
from margrave._regressors import SupportVectorRegressor
from margrave._run import seed_of
from margrave._svm import RULES, SupportVectorMachine


class Reduced(InParts, SupportVectorMachine):
    _parameter_rules: ClassVar = RULES | {
        "n_components": _rules.integer(1),
        "C": _rules.POSITIVE,
        "kernel": _rules.words("rbf", "poly", "laplacian", "tanimoto"),
        "quality_mode": _rules.words("none", "weight", "margin"),
    }

    @property
    def dual_coef_(self) -> Any:
        """A row for each pair of classes, and a column for each row of the basis."""
        terms = self._parts.terms
        coefficients = np.zeros((len(terms), len(self.support_)))
        for line, (support, values) in zip(coefficients, terms, strict=True):
            line[support] = self._sign * values
        return _arrays.frozen(coefficients)

    def _settings(self, classes: NDArray[Any]) -> "_core.Options":
        basis = {"basis": self.n_components, "seed": seed_of(self.random_state or 0)}
        return super()._settings(classes) | basis

    @classmethod
    def _arguments_of(cls, model: _core.Model) -> dict[str, Any]:
        return super()._arguments_of(model) | {"n_components": model.setting["basis"]}

    def _template(self, table: _dask.Partitions) -> _core.Model:
        settings = self._settings(table.classes)
        pilot, positions = table.pilot(self.n_components, settings["seed"])
        totals = table.weights.tolist()
        return _core.svm_template(settings, pilot, positions, totals, table.variance, self._run())


class NystroemSVC(Reduced, ProbabilitiesInParts, SupportVectorClassifier):
    """An approximate `SVC` with at most `n_components` support vectors, and the squared hinge.

    Its time grows only as the rows do, and X may be a Dask array or data frame. `random_state`
    decides the basis, `max_iter` limits the passes over the rows, and the rest is as in `SVC`.
    """

    _learner = "svc"

    def __init__(
        self,
        n_components: int = 1000,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        feature_weights: str = "none",
        quality_mode: str = "weight",
        quality_strength: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep(locals())

    @by_partition
    def predict(self, X: MatrixLike, errors: Any = None) -> NDArray[Any]:
        """The class of each row, as in `SVC`. For a Dask X it is lazy."""
        return super().predict(X, errors)

    @by_partition
    def decision_function(self, X: MatrixLike, errors: Any = None) -> Floats:
        """The decision values, as in `SVC`. For a Dask X they are lazy."""
        return super().decision_function(X, errors)


class NystroemSVR(Reduced, SupportVectorRegressor):
    """An approximate `SVR` that squares the errors beyond `epsilon`; otherwise as `NystroemSVC`."""

    _learner = "svr"

    def __init__(
        self,
        n_components: int = 1000,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        random_state: int | np.random.RandomState | None = None,
        feature_weights: str = "none",
        quality_mode: str = "weight",
        quality_strength: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep(locals())

    @by_partition
    def predict(self, X: MatrixLike, errors: Any = None) -> Floats:
        """The predicted number of each row. For a Dask X it is lazy."""
        return super().predict(X, errors)
