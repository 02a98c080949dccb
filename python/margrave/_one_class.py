"""The one-class support vector machine, under scikit-learn's conventions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import OutlierMixin
from sklearn.utils.validation import validate_data

from margrave._arrays import FEATURE_RULES, Floats, Label, MatrixLike, Targets, frozen
from margrave._base import Preparation
from margrave._svm import Kernel, SupportVectorMachine


class OneClassSVM(OutlierMixin, SupportVectorMachine):  # type: ignore[misc]
    """Outlier detection: `sklearn.svm.OneClassSVM`, with the additions of `SVC`.

    Of the quality modes it takes "weight" and "none". In `fit`, `y` plays no part.
    """

    _learner = "one-class"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        quality_mode: str = "weight",
        quality_strength: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep(locals())

    def predict(self, X: MatrixLike, errors: Any = None) -> NDArray[np.intp]:
        """1 for each row inside the region, and −1 for each outside."""
        return np.where(self._fitted().vote(self._query(X, errors), self._run()), 1, -1)

    def decision_function(self, X: MatrixLike, errors: Any = None) -> Floats:
        """Positive inside the region."""
        return self._decision_values(X, errors)

    def score_samples(self, X: MatrixLike, errors: Any = None) -> Floats:
        """The decision values without the intercept."""
        return self._decision_values(X, errors) + self.offset_

    @property
    def offset_(self) -> Floats:
        """`score_samples` less `decision_function`, which is −`intercept_`."""
        offset: Floats = frozen(-np.array(self._parts.biases))
        return offset

    def _examples(self, X: MatrixLike, y: Any) -> tuple[MatrixLike, NDArray[Any], Targets]:
        X = validate_data(self, X, **FEATURE_RULES)
        labels: list[Label] = [-1, 1]
        return X, np.array(labels), (labels, np.ones(X.shape[0], dtype=np.uintp))
