"""What the five support vector machines with a kernel share."""

import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array

from margrave import _arrays, _core, _rules
from margrave._arrays import FEATURE_RULES, Floats, MatrixLike, Packed, Rows, frozen
from margrave._base import PREPARATION
from margrave._machine import Machine
from margrave._run import Run, progress_printer, thread_count

Kernel: TypeAlias = str | Callable[[Any, Any], ArrayLike]

RULES = {
    "kernel": _rules.OPTIONS["kernel"] | _rules.CALLABLE,
    "shrinking": _rules.BOOLEAN,
    "tol": _rules.POSITIVE,
    "cache_size": _rules.POSITIVE | _rules.NONE,
    "verbose": _rules.BOOLEAN | _rules.integer(0),
    "max_iter": _rules.integer(-1),
    "time_limit": _rules.NOT_NEGATIVE | _rules.NONE,
    "n_jobs": _rules.JOBS,
    "preparation": PREPARATION,
    # This is what scikit-learn's own default has become.
    "probability": _rules.BOOLEAN | _rules.words("deprecated"),
    "class_weight": _rules.words("balanced") | _rules.instance("a dict", dict) | _rules.NONE,
    "decision_function_shape": _rules.words("ovr", "ovo"),
    "random_state": _rules.SEED,
}


class SupportVectorMachine(Machine):
    _parameter_rules = RULES
    kernel: Kernel

    def _kernel_rows(self, X: MatrixLike) -> MatrixLike:
        if not callable(self.kernel):
            return X
        self._training_X = X
        return self.kernel(X, X)

    def _solve(self, classes: NDArray[Any], rows: Rows) -> tuple[_core.Model, list[str]]:
        run = self._run()._replace(progress=progress_printer("parts") if self.verbose else None)
        return _core.fit_svm(self._settings(classes), rows, run)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `margrave.load` and the command line open."""
        if callable(self.kernel):
            raise TypeError("a model file cannot hold a callable kernel; pickle the model instead")
        super().save(path)

    @property
    def support_(self) -> NDArray[np.int32]:
        """The training rows that are support vectors."""
        return np.asarray(self._parts.support_rows, dtype=np.int32)

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """The number of support vectors, as an array of one."""
        return np.array([len(self.support_)], dtype=np.int32)

    @property
    def support_vectors_(self) -> MatrixLike:
        """The support vectors, after any encoding and scaling. A precomputed kernel has none."""
        vectors = _arrays.unpack(self._parts.support_vectors)
        return frozen(vectors if vectors.shape[1] else np.empty((0, 0)))

    @property
    def dual_coef_(self) -> MatrixLike:
        """The coefficient of each support vector in the decision function, as one row."""
        return self._like_training_data(self._parts.terms[0][1][np.newaxis])

    @property
    def coef_(self) -> MatrixLike:
        """Under the linear kernel, the weights of each decision function, in the units of the input."""
        if not self._is_linear:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._like_training_data(self._sign * _arrays.unpack(self._model.weights()[0]))

    @property
    def intercept_(self) -> Floats:
        """The constant of each decision function."""
        biases = self._fitted().weights()[1] if self._is_linear else self._parts.biases
        intercepts: Floats = frozen(np.array(biases) * self._sign)
        return intercepts

    @property
    def _is_linear(self) -> bool:
        return self._fitted().setting["kernel"] == "linear"

    @property
    def gamma_(self) -> float:
        """The gamma in effect; 0 under a kernel that has none."""
        return self._parts.gamma or 0.0

    #: The name under which exporters look for it.
    _gamma = gamma_

    @property
    def n_iter_(self) -> Any:
        """The steps that the solver took."""
        return self._parts.iterations[0]

    @property
    def fit_status_(self) -> int:
        """0 if the fit converged, and 1 if a limit stopped it."""
        return int(self.status_ not in ("converged", "imported"))

    @property
    def shape_fit_(self) -> tuple[int, int]:
        """The rows and the features of the training data."""
        return self._parts.training_rows, self.n_features_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    @property
    def _sign(self) -> float:
        """scikit-learn counts a pair's first class as positive, unless there are only two."""
        return 1.0 if len(self._fitted().classes) <= 2 else -1.0

    def _like_training_data(self, matrix: MatrixLike) -> MatrixLike:
        was_sparse = self._parts.is_sparse
        return frozen(sparse.csr_matrix(matrix) if was_sparse else _arrays.dense(matrix))

    def _settings(self, classes: NDArray[Any]) -> "_core.Options":
        kernel = "precomputed" if callable(self.kernel) else self.kernel
        settings = super()._settings(classes) | {"kernel": kernel}
        return settings | ({"loss": self.loss.replace("_", "-")} if "loss" in settings else {})

    @classmethod
    def _arguments_of(cls, model: _core.Model) -> dict[str, Any]:
        arguments = super()._arguments_of(model)
        # A fit without quality has this mode, whichever was asked for.
        if arguments["quality_mode"] == "none":
            del arguments["quality_mode"]
        if "loss" in arguments:
            arguments["loss"] = arguments["loss"].replace("-", "_")
        return arguments

    @property
    def feature_weights_(self) -> Floats:
        """With `feature_weights="learn"`, each feature's share of the distance between two rows."""
        if (weights := self._fitted().feature_weights) is None:
            raise AttributeError('feature_weights_ is only available with feature_weights="learn"')
        return np.array(weights)

    @property
    def second_(self) -> Any:
        """With `blend`, the second machine, as a fitted estimator of its own."""
        if (model := self._parts.second) is None:
            raise AttributeError("second_ is only available with a blend above 0")
        second = self._from_model(model)
        second._adopt(model, getattr(self, "classes_", np.empty(0)))
        return second

    @property
    def _parts(self) -> _core.SvmParts:
        return _core.SvmParts(self._fitted())

    def _run(self) -> Run:
        max_iter = None if self.max_iter == -1 else self.max_iter
        return Run(self.tol, max_iter, self.time_limit, self.cache_size, thread_count(self.n_jobs))

    def _query(self, X: MatrixLike, errors: Any = None) -> Packed:
        if callable(self.kernel):
            return _arrays.pack(check_array(self.kernel(X, self._training_X), **FEATURE_RULES))
        return super()._query(X, errors)
