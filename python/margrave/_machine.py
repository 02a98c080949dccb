"""What all support vector machines share, with a kernel or without."""

import sys
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import validate_data

from margrave import _alignment, _arrays, _core, _crowd, _lazy, _pipelines
from margrave._arrays import FEATURE_RULES, Floats, MatrixLike, Rows, Targets
from margrave._base import Estimator
from margrave._parts import row_count
from margrave._run import warn_about_data, warn_if_short


class Machine(Estimator):
    __metadata_request__fit: ClassVar = dict.fromkeys(
        ["quality", "uncertainty", "soft_labels", "votes", "errors", "abstain"], True
    ) | {"groups": False}

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        quality: ArrayLike | None = None,
        uncertainty: ArrayLike | None = None,
        soft_labels: Any = None,
        votes: Any = None,
        errors: Any = None,
        abstain: Any = None,
        groups: ArrayLike | None = None,
    ) -> Any:
        """Fit the model.

        `quality` is higher, and `uncertainty` lower, for more trustworthy rows. Each may have
        several columns, and NaN where a value is missing.

        A classifier takes `soft_labels` (rows × classes; a data frame's columns name them) or
        `votes` (rows × annotators, with a missing value or `abstain` where there is no vote; or a
        list for each row) in place of `y`.

        `errors` are the standard errors of the values in X, as in `tune`. Rows to predict then
        need theirs too.

        `y` and `sample_weight` go by position, as in scikit-learn. The others are matched to the rows
        of X by their pandas index, if both have one.

        A tuned model that has a threshold finds it again by cross-validation, in which rows with
        the same value in `groups` share a fold.
        """
        self._check_target(groups)
        if _lazy.is_lazy(X) and hasattr(self, "_fit_lazily"):
            others = {"quality": quality, "uncertainty": uncertainty, "soft_labels": soft_labels}
            others |= {"a threshold": getattr(self.preparation, "positive", None)}
            self._fit_lazily(X, y, sample_weight, others | {"votes": votes, "errors": errors})
            self._announce()
            return self
        known = {"y": y, "sample_weight": sample_weight, "quality": quality, "errors": errors}
        known |= {"uncertainty": uncertainty, "soft_labels": soft_labels, "votes": votes}
        known["groups"] = groups
        # Arrays have no index and are in memory. Finding that out at length would slow a small fit.
        if (
            not {type(X), *map(type, known.values())} <= {np.ndarray, type(None)}
            or errors is not None
        ):
            X, known = _lazy.gathered(X, known)
            known = _alignment.in_order(_pipelines.original_rows(self, X, known), known)
        groups = known.pop("groups")
        X, schema = self._begin_fit(X, known.pop("errors"))
        features = self._kernel_rows(X)
        classes, rows = self._rows(features, **known, abstain=abstain)
        rows = self._prepared(rows, schema)
        model, doubts = self._solve(classes, rows)
        self._adopt(self._aimed(model, rows, groups), classes)
        if features is not X:
            self.n_features_in_ = getattr(X, "shape", (0,))[-1]
        warn_about_data(doubts)
        self._announce()
        return self

    def _kernel_rows(self, X: MatrixLike) -> MatrixLike:
        return X

    def _solve(self, classes: NDArray[Any], rows: Rows) -> tuple[_core.Model, list[str]]:
        raise NotImplementedError

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's arguments as they are."""
        for name in arguments.keys() - {"self"}:
            setattr(self, name, arguments[name])

    @classmethod
    def _arguments_of(cls, model: _core.Model) -> dict[str, Any]:
        arguments, setting = super()._arguments_of(model), model.setting
        if model.status != "imported":
            arguments["tol"] = _core.FitReport(model).tol
        if "probability" in setting or "basis" in setting:
            arguments["random_state"] = setting["seed"]
        return arguments

    @property
    def violation_(self) -> float:
        """How far from optimal the fit ended, on the scale of `tol`."""
        return _core.FitReport(self._fitted()).violation

    @property
    def objective_(self) -> float:
        """The objective at the end of the fit, summed over its problems."""
        return _core.FitReport(self._fitted()).objective

    @property
    def duality_gap_(self) -> float | None:
        """The primal less the dual objective, or None where that is not defined."""
        return _core.FitReport(self._fitted()).duality_gap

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
        soft_labels: Any = None,
        votes: Any = None,
        abstain: Any = None,
    ) -> tuple[NDArray[Any], Rows]:
        has_vote = None
        if soft_labels is None and votes is None:
            X, classes, targets = self._examples(X, y)
        elif isinstance(self, ClassifierMixin):
            X = validate_data(self, X, **FEATURE_RULES)
            labels, shares, has_vote, doubts = _crowd.infer(
                row_count(X), y, votes, soft_labels, abstain
            )
            classes, targets = np.array(labels), (labels, shares.ravel())
            warn_about_data(doubts)
        else:
            raise ValueError("soft_labels and votes need a classifier; give y")
        weights = _arrays.weight_column(sample_weight, X.shape[0])
        if has_vote is not None and not has_vote.all():
            weights = has_vote * (np.ones(len(has_vote)) if weights is None else weights)
        return classes, Rows(
            _arrays.pack(X),
            targets,
            weights,
            _arrays.quality_columns(quality, "quality", X.shape[0]),
            _arrays.quality_columns(uncertainty, "uncertainty", X.shape[0]),
        )

    def _announce(self) -> None:
        """Says how the fit ended, if that is asked for or is bad news."""
        if self.verbose:
            summary = f"{np.sum(self.n_iter_)} steps, violation {self.violation_:.3g}"
            print(f"[margrave] {self.status_}: {summary}", file=sys.stderr)
        warn_if_short(self.status_, depth=4)

    def _decision_values(self, X: MatrixLike, errors: Any = None) -> Floats:
        return self._fitted().decision_values(self._query(X, errors), self._run())
