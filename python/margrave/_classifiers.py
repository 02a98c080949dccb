"""The support vector classifiers, under scikit-learn's conventions."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from margrave import _arrays, _core, _rules
from margrave._arrays import Floats, MatrixLike
from margrave._base import Preparation
from margrave._in_parts import score
from margrave._probabilities import Probabilities
from margrave._svm import RULES, Kernel, SupportVectorMachine


class SupportVectorClassifier(ClassifierMixin, Probabilities, SupportVectorMachine):  # type: ignore[misc]
    score = score

    def predict(self, X: MatrixLike, errors: Any = None) -> NDArray[Any]:
        """The class of each row: with probabilities, the largest probability times class weight."""
        self._fitted()
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        return self._predicted_classes(X, errors, self._run())

    def decision_function(self, X: MatrixLike, errors: Any = None) -> Floats:
        """One value for two classes, positive for the second; else as `decision_function_shape`."""
        model, classes = self._fitted(), len(self.classes_)
        if classes == 2:
            return self._decision_values(X, errors)
        if self.decision_function_shape == "ovo":
            return -self._decision_values(X, errors).reshape(-1, classes * (classes - 1) // 2)
        return model.class_scores(self._query(X, errors), self._run()).reshape(-1, classes)

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """The number of support vectors of each class."""
        return np.asarray(self._parts.support_counts, dtype=np.int32)

    @property
    def dual_coef_(self) -> MatrixLike:
        """α·y/D, in LIBSVM's layout: a column for each support vector, a row for each rival."""
        ends = self.n_support_.cumsum()
        coefficients = np.zeros((len(ends) - 1, ends[-1]))
        pairs = combinations(range(len(ends)), 2)
        for (a, b), (support, values) in zip(pairs, self._parts.terms, strict=True):
            coefficients[np.where(support < ends[a], b - 1, a), support] = self._sign * values
        return self._like_training_data(coefficients)

    @property
    def class_weight_(self) -> Any:
        """The factor on C of each class."""
        return _arrays.frozen(np.array(self._parts.class_weights))

    @property
    def n_iter_(self) -> NDArray[np.int64]:
        """The steps that each pair of classes took."""
        return np.array(self._parts.iterations)

    @property
    def probA_(self) -> Any:
        """With probabilities, A of each pair's sigmoid, as in LIBSVM."""
        return _arrays.frozen(np.array([-slope for slope, _ in self._parts.sigmoids]))

    @property
    def probB_(self) -> Any:
        """With probabilities, B of each pair's sigmoid, as in LIBSVM."""
        return _arrays.frozen(np.array([offset for _, offset in self._parts.sigmoids]))

    @property
    def _readout(self) -> tuple[bool, bool]:
        return bool(self.break_ties), self.decision_function_shape == "ovo"

    def _adopt(self, model: _core.Model, classes: NDArray[Any]) -> None:
        super()._adopt(model, classes)
        self._fitted()

    def _fitted(self) -> _core.Model:
        # As in scikit-learn, these two parameters may change after the fit.
        if super()._fitted().readout != self._readout:
            self._model = self._model.with_readout(*self._readout)
        return self._model


class SVC(SupportVectorClassifier):
    """C-support vector classification, with a quality for each row.

    The parameters and fitted attributes are those of `sklearn.svm.SVC`, and these:

    Parameters
    ----------
    C : float, default=1.0
        The penalty on a margin error. `numpy.inf` is the hard margin.
    kernel : str or callable, default="rbf"
        Also "laplacian", exp(−gamma·‖u − v‖₁), for which gamma="scale" is 1 / the mean L1
        distance between rows; and "tanimoto", u·v / (‖u‖² + ‖v‖² − u·v).
    loss : {"hinge", "squared_hinge"}, default="hinge"
        The squared hinge ranks rows better, and has more support vectors.
    feature_weights : {"none", "learn"}, default="none"
        For the "rbf" and "laplacian" kernels, whether to learn how much each feature counts. The
        result is `feature_weights_`.
    blend : float, default=0.0
        The share in each decision value of a second machine, with the plain "rbf" kernel.
    blend_C, blend_gamma : default=1.0, "scale"
        That machine's C and gamma.
    quality_mode : {"weight", "margin", "vq", "vq-quadratic", "none"}, default="weight"
        What the `quality` or `uncertainty` given to `fit` does.
    quality_strength : float, default=None
        How strongly. The default is 3 for "weight", and 1 for the others.
    time_limit : float, default=None
        Seconds after which the fit stops with a `ConvergenceWarning`.
    n_jobs : int, default=None
        Threads for fitting and predicting. None uses every core. Results do not depend on it.
    preparation : Preparation, default=None
        Set by `tune` and `load`: the scaling and encoding that a refit repeats.

    Attributes
    ----------
    multipliers_ : ndarray of shape (n_samples,)
        With two classes, α of every training row.
    gamma_ : float
        The gamma in effect.
    second_ : SVC
        In a blend, the second machine. The support vectors and coefficients here are the first's.
    status_, violation_, objective_, duality_gap_
        How the fit ended.
    """

    _learner = "svc"
    _parameter_rules: ClassVar = RULES | {"loss": _rules.words("hinge", "squared_hinge")}

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        loss: str = "hinge",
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

    @property
    def multipliers_(self) -> Floats:
        """With two classes, α of every training row."""
        if (multipliers := self._parts.multipliers) is None:
            raise AttributeError("multipliers_ is only available with two classes; see dual_coef_")
        return multipliers


class NuSVC(SupportVectorClassifier):
    """ν-support vector classification: `sklearn.svm.NuSVC`, with the additions of `SVC`.

    Class weights are honoured. Of the quality modes it takes "weight" and "none".
    """

    _learner = "nu-svc"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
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
