"""What all support vector machines share, with a kernel or without."""

import sys
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin

from margrave import _arrays
from margrave._arrays import Floats, MatrixLike, Rows, Targets
from margrave._base import Estimator
from margrave._run import Run, warn_if_short


class Machine(Estimator):
    _learner: ClassVar[str]

    __metadata_request__fit: ClassVar = {"quality": True, "uncertainty": True}

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's arguments as they are."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    @property
    def violation_(self) -> float:
        return float(self._fitted().fact("violation"))

    @property
    def objective_(self) -> float:
        return float(self._fitted().fact("objective"))

    @property
    def duality_gap_(self) -> float | None:
        gap: float | None = self._fitted().fact("duality_gap")
        return gap

    def _examples(self, X: MatrixLike, y: Any) -> tuple[MatrixLike, NDArray[Any], Targets]:
        """The checked features, the classes if there are any, and the targets."""
        X, y = self._training_data(X, y)
        if isinstance(self, RegressorMixin):
            return X, np.empty(0), (np.ascontiguousarray(y, dtype=np.float64), 1)
        return X, *_arrays.encode(y)

    def _rows(
        self,
        X: MatrixLike,
        y: Any,
        sample_weight: ArrayLike | None = None,
        quality: ArrayLike | None = None,
        uncertainty: ArrayLike | None = None,
    ) -> tuple[NDArray[Any], Rows]:
        X, classes, targets = self._examples(X, y)
        return classes, Rows(
            _arrays.pack(X),
            targets,
            _arrays.weight_column(sample_weight, X.shape[0]),
            _arrays.quality_columns(quality, "quality", X.shape[0]),
            _arrays.quality_columns(uncertainty, "uncertainty", X.shape[0]),
        )

    def _announce(self) -> None:
        """Says how the fit ended, if that is asked for or is bad news."""
        if self.verbose:
            summary = f"{np.sum(self.n_iter_)} steps, violation {self.violation_:.3g}"
            print(f"[margrave] {self.status_}: {summary}", file=sys.stderr)
        warn_if_short(self.status_, depth=4)

    def _run(self) -> Run:
        raise NotImplementedError

    def _decision_values(self, X: MatrixLike) -> Floats:
        return self._fitted().decision_values(self._query(X), self._run())
