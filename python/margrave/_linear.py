"""The linear machines, under the conventions of scikit-learn's."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin

from margrave import _arrays, _core, _dask, _rules
from margrave._arrays import Floats, MatrixLike, Rows, frozen
from margrave._base import Preparation
from margrave._in_parts import InParts, by_partition, score
from margrave._probabilities import ProbabilitiesInParts
from margrave._run import Run, progress_printer, thread_count
from margrave._svm import RULES

_SHARED = ["tol", "class_weight", "verbose", "random_state", "time_limit", "n_jobs", "preparation"]
_RULES = {
    **{name: RULES[name] for name in _SHARED},
    "C": _rules.POSITIVE,
    "dual": _rules.BOOLEAN | _rules.words("auto"),
    "fit_intercept": _rules.BOOLEAN,
    "intercept_scaling": _rules.POSITIVE,
    "max_iter": _rules.integer(0),
}


class LinearMachine(InParts):
    _is_sparsified = False

    def _solve(self, classes: NDArray[Any], rows: Rows) -> tuple[_core.Model, list[str]]:
        self.__dict__.pop("_is_sparsified", None)
        run = self._run()._replace(progress=progress_printer("classes") if self.verbose else None)
        return _core.fit_linear(self._settings(classes), rows, run)

    def _template(self, table: _dask.Partitions) -> _core.Model:
        settings, sample = self._settings(table.classes), table.pilot(None, 0)[0]
        return _core.linear_template(settings, sample, table.weights.tolist())

    @property
    def intercept_(self) -> Any:
        """The intercept of each output, or 0 if none was fitted."""
        biases = frozen(np.array(self._fitted().weights()[1]))
        # Centred features give an intercept even to a model that was fitted without one.
        is_fitted = self._model.setting["intercept_scaling"] != 0
        return biases if is_fitted or biases.any() else 0.0

    @property
    def n_iter_(self) -> int:
        """The most steps that an output took."""
        return _core.FitReport(self._fitted()).iterations

    def _weights(self) -> MatrixLike:
        return _arrays.unpack(self._fitted().weights()[0])

    def _settings(self, classes: NDArray[Any]) -> "_core.Options":
        constant = self.intercept_scaling if self.fit_intercept else 0.0
        own = {"loss": self.loss.replace("_", "-"), "intercept_scaling": constant}
        return super()._settings(classes) | own

    @classmethod
    def _arguments_of(cls, model: _core.Model) -> dict[str, Any]:
        arguments = super()._arguments_of(model)
        loss = arguments.pop("loss").replace("-", "_")
        arguments["multi_class" if loss == "crammer_singer" else "loss"] = loss
        if arguments["intercept_scaling"] == 0:
            del arguments["intercept_scaling"]
            arguments["fit_intercept"] = False
        return arguments

    def _refuse_dual(self, refused: bool, arguments: str) -> None:
        """`dual` changes nothing here, but a script that scikit-learn refuses is refused."""
        if self.dual != "auto" and bool(self.dual) == refused:
            raise ValueError(
                f"Unsupported set of arguments: {arguments} with dual={refused}; use dual='auto'"
            )

    def _run(self) -> Run:
        return Run(self.tol, self.max_iter, self.time_limit, threads=thread_count(self.n_jobs))


class LinearSVC(ClassifierMixin, ProbabilitiesInParts, LinearMachine):  # type: ignore[misc]
    """Linear support vector classification: `sklearn.svm.LinearSVC`.

    `tol` bounds each class's duality gap as a share of its objective, and `dual` has no effect.
    `probability=True` adds `predict_proba`, fitted on five folds that `random_state` decides.
    `quality_strength`, `time_limit`, `n_jobs` and `preparation` are as in `SVC`, and so are
    `status_`, `violation_`, `objective_` and `duality_gap_`.
    """

    _learner = "linear-svc"
    score = score
    _parameter_rules: ClassVar = _RULES | {
        "loss": _rules.words("hinge", "squared_hinge"),
        "multi_class": _rules.words("ovr", "crammer_singer"),
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
        probability: bool = False,
        quality_strength: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep(locals())

    @by_partition
    def decision_function(self, X: MatrixLike, errors: Any = None) -> Floats:
        """One value for two classes, positive for the second; else one for each class.

        Among over two classes, a model that has probabilities predicts by them, and gives them here.
        """
        model, classes = self._fitted(), len(self.classes_)
        is_calibrated = classes > 2 and "probability" in model.setting
        evaluate = model.probabilities if is_calibrated else model.decision_values
        values = evaluate(self._query(X, errors), self._run())
        return values if classes == 2 else values.reshape(-1, classes)

    @by_partition
    def predict(self, X: MatrixLike, errors: Any = None) -> NDArray[Any]:
        """The class of each row: with probabilities, the largest probability times class weight."""
        return self._predicted_classes(X, errors, self._run())

    @property
    def coef_(self) -> MatrixLike:
        """The weights, in the units of the input: one row for two classes, else one for each."""
        form = sparse.csr_matrix if self._is_sparsified else _arrays.dense
        return frozen(form(self._weights()))

    def sparsify(self) -> Any:
        """Make `coef_` a sparse matrix."""
        self._fitted()
        self._is_sparsified = True
        return self

    def densify(self) -> Any:
        """Make `coef_` an array again."""
        self._fitted()
        self._is_sparsified = False
        return self

    def _settings(self, classes: NDArray[Any]) -> "_core.Options":
        settings = super()._settings(classes)
        if self.multi_class == "crammer_singer":
            return settings | {"loss": "crammer-singer", "penalty": "l2"}
        arguments = f"penalty={self.penalty!r} and loss={self.loss!r}"
        if (self.penalty, self.loss) == ("l1", "hinge"):
            raise ValueError(
                f"Unsupported set of arguments: {arguments}, with dual={self.dual} or any other; "
                "change the penalty or the loss"
            )
        if (self.penalty, self.loss) != ("l2", "squared_hinge"):
            self._refuse_dual(self.penalty == "l1", arguments)
        return settings


class LinearSVR(RegressorMixin, LinearMachine):  # type: ignore[misc]
    """Linear support vector regression: `sklearn.svm.LinearSVR`.

    It has the additions of `LinearSVC`, except probabilities.
    """

    _learner = "linear-svr"
    score = score
    _parameter_rules: ClassVar = _RULES | {
        "loss": _rules.words("epsilon_insensitive", "squared_epsilon_insensitive")
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: bool | int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
        quality_strength: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        preparation: Preparation | None = None,
    ) -> None:
        self._keep(locals())

    @by_partition
    def predict(self, X: MatrixLike, errors: Any = None) -> Floats:
        """The predicted number of each row."""
        return self._decision_values(X, errors)

    @property
    def coef_(self) -> Any:
        """The weight of each feature, in the units of the input."""
        return frozen(_arrays.dense(self._weights())[0])

    def _settings(self, classes: NDArray[Any]) -> "_core.Options":
        if self.loss == "epsilon_insensitive":
            self._refuse_dual(False, f"loss={self.loss!r}")
        return super()._settings(classes)
