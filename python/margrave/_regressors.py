"""Support vector regression, under scikit-learn's conventions."""

from typing import Any, ClassVar

from sklearn.base import RegressorMixin

from margrave import _rules
from margrave._arrays import Floats, MatrixLike
from margrave._base import Preparation
from margrave._in_parts import score
from margrave._svm import RULES, Kernel, SupportVectorMachine


class SupportVectorRegressor(RegressorMixin, SupportVectorMachine):  # type: ignore[misc]
    score = score

    def predict(self, X: MatrixLike, errors: Any = None) -> Floats:
        """The predicted number of each row."""
        return self._decision_values(X, errors)


class SVR(SupportVectorRegressor):
    """ε-support vector regression: `sklearn.svm.SVR`, with the additions of `SVC`.

    Of the quality modes it takes "weight", "none", and "margin", which widens the tube of
    doubtful rows. `loss` may be "squared_epsilon_insensitive", which with `epsilon=0` is kernel
    ridge regression.
    """

    _learner = "svr"
    _parameter_rules: ClassVar = RULES | {
        "loss": _rules.words("epsilon_insensitive", "squared_epsilon_insensitive")
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        loss: str = "epsilon_insensitive",
        feature_weights: str = "none",
        blend: float = 0.0,
        blend_C: float = 1.0,
        blend_gamma: float | str = "scale",
        quality_mode: str = "weight",
        quality_strength: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep(locals())


class NuSVR(SupportVectorRegressor):
    """ν-support vector regression: `sklearn.svm.NuSVR`, with the additions of `SVC`.

    Of the quality modes it takes "weight" and "none".
    """

    _learner = "nu-svr"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        feature_weights: str = "none",
        quality_mode: str = "weight",
        quality_strength: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep(locals())
