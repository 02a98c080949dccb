"""The support vector classifier, under scikit-learn's conventions."""

import os
import sys
from collections.abc import Callable, Mapping
from itertools import combinations
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.class_weight import compute_class_weight

from margrave import _arrays, _core
from margrave._arrays import FEATURE_RULES, Floats, Label, MatrixLike, Packed, Rows
from margrave._base import Classifier
from margrave._run import Run, progress_printer, thread_count, warn_about_data, warn_if_short


class Settings(NamedTuple):
    kernel: str
    gamma: float | str
    degree: int
    coef0: float
    c: float
    class_weight: str | list[tuple[Label, float]] | None
    quality_mode: str
    quality_strength: float | None


class SVC(Classifier):
    """C-support vector classification, with a quality for each row.

    The parameters and fitted attributes are those of `sklearn.svm.SVC`, and these:

    Parameters
    ----------
    C : float, default=1.0
        The price of a margin error. `numpy.inf` is the hard margin.
    quality_mode : {"weight", "margin", "vq", "vq-quadratic", "none"}, default="weight"
        What the `quality` or `uncertainty` given to `fit` does.
    quality_strength : float, default=None
        How strongly. The default is 3 for "weight", and 1 for the others.
    time_limit : float, default=None
        Seconds after which the fit stops with a `ConvergenceWarning`.
    n_jobs : int, default=None
        Threads for fitting and predicting. None uses every core. Results do not depend on it.

    Attributes
    ----------
    multipliers_ : ndarray of shape (n_samples,)
        With two classes, α of every training row.
    status_, violation_, objective_, duality_gap_
        How the fit ended.
    """

    __metadata_request__fit: ClassVar = {"quality": True, "uncertainty": True}

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "C": [Interval(Real, 0, np.inf, closed="right")],
        "kernel": [StrOptions({"linear", "poly", "rbf", "sigmoid", "precomputed"}), callable],
        "degree": [Interval(Integral, 0, 2**32, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "shrinking": ["boolean"],
        "probability": ["boolean"],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "cache_size": [Interval(Real, 0, None, closed="neither")],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "verbose": ["verbose"],
        "max_iter": [Interval(Integral, -1, 2**63, closed="left")],
        "decision_function_shape": [StrOptions({"ovr", "ovo"})],
        "break_ties": ["boolean"],
        "random_state": ["random_state"],
        "quality_mode": [StrOptions({"none", "weight", "margin", "vq", "vq-quadratic"})],
        "quality_strength": [Interval(Real, None, None, closed="neither"), None],
        "time_limit": [Interval(Real, 0, None, closed="left"), None],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], ArrayLike] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 1024,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        quality_mode: str = "weight",
        quality_strength: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.quality_mode = quality_mode
        self.quality_strength = quality_strength
        self.time_limit = time_limit
        self.n_jobs = n_jobs

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        quality: ArrayLike | None = None,
        uncertainty: ArrayLike | None = None,
    ) -> "SVC":
        """Fit the model.

        `quality` is higher, and `uncertainty` lower, for more trustworthy rows. Each may have
        several columns, and NaN where a value is missing.
        """
        self._check_parameters()
        self._forget()
        if callable(self.kernel):
            self._training_X, X = X, self.kernel(X, X)
        classes, rows = self._rows(X, y, sample_weight, quality, uncertainty)
        run = self._run()._replace(progress=progress_printer("pairs") if self.verbose else None)
        model, doubts = _core.fit_svc(self._settings(classes), rows, run)
        self._adopt(model, classes)
        if callable(self.kernel):
            self.n_features_in_ = getattr(self._training_X, "shape", (0,))[-1]
        if self.verbose:
            summary = f"{self.n_iter_.sum()} steps, violation {self.violation_:.3g}"
            print(f"[margrave] {self.status_}: {summary}", file=sys.stderr)
        warn_about_data(doubts)
        warn_if_short(self.status_)
        return self

    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """The class of each row."""
        model = self._fitted()
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and len(self.classes_) > 2:
            return np.asarray(self.classes_.take(self.decision_function(X).argmax(axis=1)))
        return self.classes_.take(model.vote(self._query(X), self._run()).astype(np.intp))

    def decision_function(self, X: MatrixLike) -> Floats:
        """One value for two classes, positive for the second; else as `decision_function_shape`."""
        values = self._fitted().decision_values(self._query(X), self._run())
        classes = len(self.classes_)
        if classes == 2:
            return values
        values = -values.reshape(-1, classes * (classes - 1) // 2)
        return values if self.decision_function_shape == "ovo" else _one_vs_rest(values, classes)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `margrave.load` and the command line open."""
        if callable(self.kernel):
            raise TypeError("a model file cannot hold a callable kernel; pickle the model instead")
        super().save(path)

    @property
    def support_(self) -> NDArray[np.int32]:
        return np.asarray(self._fitted().fact("support_rows"), dtype=np.int32)

    @property
    def n_support_(self) -> NDArray[np.int32]:
        return np.asarray(self._fitted().fact("support_counts"), dtype=np.int32)

    @property
    def support_vectors_(self) -> MatrixLike:
        vectors = _arrays.unpack(self._fitted().fact("support_vectors"))
        return vectors if vectors.shape[1] else np.empty((0, 0))

    @property
    def dual_coef_(self) -> MatrixLike:
        """α·y/D, in LIBSVM's layout: a column for each support vector, a row for each rival."""
        ends = self.n_support_.cumsum()
        coefficients = np.zeros((len(ends) - 1, ends[-1]))
        pairs = combinations(range(len(ends)), 2)
        for (a, b), (support, values) in zip(pairs, self._model.fact("terms"), strict=True):
            coefficients[np.where(support < ends[a], b - 1, a), support] = self._sign * values
        return self._like_training_data(coefficients)

    @property
    def coef_(self) -> MatrixLike:
        if self._fitted().parameters()["kernel"] != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        weights = self._sign * _arrays.unpack(self._model.fact("linear_weights"))
        return self._like_training_data(weights)

    @property
    def intercept_(self) -> Floats:
        return np.array(self._fitted().fact("biases"), dtype=np.float64) * self._sign

    @property
    def class_weight_(self) -> Floats:
        return np.array(self._fitted().fact("class_weights"))

    @property
    def n_iter_(self) -> NDArray[np.int64]:
        return np.array(self._fitted().fact("iterations"))

    @property
    def fit_status_(self) -> int:
        return int(self.status_ != "converged")

    @property
    def shape_fit_(self) -> tuple[int, int]:
        return self._fitted().fact("training_rows"), self.n_features_in_

    @property
    def multipliers_(self) -> Floats:
        multipliers: Floats | None = self._fitted().fact("multipliers")
        if multipliers is None:
            raise AttributeError("multipliers_ is only available with two classes; see dual_coef_")
        return multipliers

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    @property
    def _sign(self) -> float:
        """scikit-learn counts a pair's first class as positive, unless there are only two."""
        return 1.0 if len(self.classes_) == 2 else -1.0

    def _like_training_data(self, matrix: MatrixLike) -> MatrixLike:
        was_sparse = self._model.fact("support_vectors")[2] is not None
        return sparse.csr_matrix(matrix) if was_sparse else _arrays.dense(matrix)

    def _check_parameters(self) -> None:
        self._validate_params()
        if self.probability:
            raise ValueError(
                "probability=True is not supported; wrap the model in scikit-learn's "
                "CalibratedClassifierCV instead"
            )

    def _rows(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        quality: ArrayLike | None = None,
        uncertainty: ArrayLike | None = None,
    ) -> tuple[NDArray[Any], Rows]:
        """Checks the training data, and notes its width and column names."""
        X, y = self._training_data(X, y)
        classes, targets = _arrays.encode(y)
        return classes, Rows(
            _arrays.pack(X),
            targets,
            _arrays.weight_column(sample_weight, X.shape[0]),
            _arrays.quality_columns(quality, "quality", X.shape[0]),
            _arrays.quality_columns(uncertainty, "uncertainty", X.shape[0]),
        )

    def _settings(self, classes: NDArray[Any]) -> Settings:
        given: Any = self.class_weight
        if isinstance(self.class_weight, Mapping):
            weights = compute_class_weight(self.class_weight, classes=classes, y=classes)
            given = [(_arrays.as_label(c), float(w)) for c, w in zip(classes, weights, strict=True)]
        return Settings(
            kernel="precomputed" if callable(self.kernel) else self.kernel,
            gamma=self.gamma,
            degree=self.degree,
            coef0=self.coef0,
            c=self.C,
            class_weight=given,
            quality_mode=self.quality_mode,
            quality_strength=self.quality_strength,
        )

    def _run(self) -> Run:
        max_iter = None if self.max_iter == -1 else self.max_iter
        return Run(self.tol, max_iter, self.time_limit, self.cache_size, thread_count(self.n_jobs))

    def _query(self, X: MatrixLike) -> Packed:
        if callable(self.kernel):
            return _arrays.pack(check_array(self.kernel(X, self._training_X), **FEATURE_RULES))
        return super()._query(X)


def _one_vs_rest(values: Floats, classes: int) -> Floats:
    """Each class's votes, plus its summed decision values squeezed into ±1/3."""
    first, second = np.triu_indices(classes, 1)
    firsts, seconds = (sparse.identity(classes, format="csr")[side] for side in (first, second))
    votes = (values > 0) @ firsts + (values <= 0) @ seconds
    sums = values @ (firsts - seconds)
    return np.asarray(votes + sums / (3 * (np.abs(sums) + 1)))
