"""scikit-learn's grid search, with margrave's shared work underneath."""

import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import joblib
import numpy as np
import sklearn
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import model_selection
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils import indexable
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from margrave import _alignment, _columns, _held_out, _lazy
from margrave._arrays import Indices, MatrixLike
from margrave._load import MACHINES
from margrave._parts import Split, checked_splits, row_count, take, take_params
from margrave._results import Record, report_failures, tabulate
from margrave._run import progress_printer, thread_count, warn_about_data, warn_if_short
from margrave._svm import SupportVectorMachine
from margrave._sweep import IrregularError, Task, Unit, score_unit

#: Whether scikit-learn's own search, with routing off, gives `sample_weight` to the scorer too.
_WEIGHS_SCORES = tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 7)
#: What `fit` hands to the last step of a pipeline without being told its name.
_KNOWLEDGE = ("quality", "uncertainty", "soft_labels", "votes", "abstain", "errors")


class _Routed(NamedTuple):
    fit: Mapping[str, Any]
    split: Mapping[str, Any]
    score: Mapping[str, Any]


def _taking_errors(name: str) -> Any:
    """scikit-learn's method of this name, with the rows' error bars as a further argument."""
    inherited = getattr(model_selection.GridSearchCV, name)

    def method(self: Any, X: MatrixLike, errors: Any = None) -> Any:
        if errors is None:
            return inherited(self, X)
        check_is_fitted(self)
        return getattr(_held_out.with_errors(self.best_estimator_, errors), name)(X)

    def is_available(self: Any) -> bool:
        try:
            return bool(getattr(super(GridSearchCV, self), name))
        except AttributeError as error:
            # The reason is its cause, which is where scikit-learn's users look for it.
            raise (error.__cause__ or error) from None

    method.__name__, method.__doc__ = name, inherited.__doc__
    return available_if(is_available)(method)


class GridSearchCV(model_selection.GridSearchCV):  # type: ignore[misc]
    """scikit-learn's `GridSearchCV`, with the same parameters, attributes and choice.

    For margrave's SVMs, alone or as the last step of a `Pipeline`, candidates share their kernel
    values and start from each other's solutions. They run on `n_jobs` threads (None: every core),
    or on the workers of a cluster under joblib's Dask back end.

    `fit` takes `quality`, `uncertainty`, `errors`, `votes` and `soft_labels` for the estimator, and
    `strata` for the splitter, with metadata routing on or off. Held-out rows are scored with their
    error bars, and against `y`, or without it the label that their votes give them. After a search with `errors`, the
    methods that predict and `score` take those too.
    """

    cv: Any

    def fit(self, X: MatrixLike, y: ArrayLike | None = None, **params: Any) -> "GridSearchCV":
        """Score every candidate on every split, and refit the best."""
        if _lazy.is_lazy(X) and hasattr(X, "columns"):
            X, params = _lazy.gathered(X, params | {"y": y})
            y = params.pop("y")
        if not _is_routing() and isinstance(self.estimator, Pipeline):
            last = self.estimator.steps[-1][0]
            params = {f"{last}__{k}" if k in _KNOWLEDGE else k: v for k, v in params.items()}
        _alignment.check_order(X, y, "y")
        params = _alignment.in_order(X, params)
        if _held_out.needs_more_than_y(params):
            X, y = indexable(X, y)
            self._fit_one_by_one(X, y, params)
            return self
        candidates = self._sharing_candidates(X, y, params)
        if not candidates and (_is_routing() or "strata" not in params):
            super().fit(X, y, **params)
            return self
        X, y = indexable(X, y)
        routed = self._route(params)
        cv = model_selection.check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = checked_splits(cv.split(X, y, **routed.split), row_count(X))
        if candidates and 0 < len(splits) == cv.get_n_splits(X, y, **routed.split):
            try:
                self._fit_sharing(X, y, candidates, splits, routed)
            except IrregularError:
                pass
            else:
                return self
        self._fit_plainly(X, y, splits, params)
        return self

    def score(self, X: MatrixLike, y: ArrayLike | None = None, **params: Any) -> Any:
        """The search's score of `best_estimator_`, on rows that may have `errors` or `votes`."""
        _alignment.check_order(X, y, "y")
        if not _held_out.needs_more_than_y(params):
            return super().score(X, y, **params)
        check_is_fitted(self, "best_estimator_")
        params = _alignment.in_order(X, params)
        truth, has_truth = _held_out.truth_of(X, y, params)
        rows = np.flatnonzero(has_truth)
        own = take_params(params, rows, row_count(X))
        scorer = self.scorer_[self.refit] if isinstance(self.scorer_, dict) else self.scorer_
        score = scorer(
            _held_out.with_errors(self.best_estimator_, own.get("errors")),
            take(X, rows),
            None if truth is None else take(truth, rows),
            **{name: value for name, value in own.items() if name not in _KNOWLEDGE},
        )
        return score[self.refit] if isinstance(score, dict) else score

    predict = _taking_errors("predict")
    """The predictions, from `best_estimator_`. It takes `X`, and any error bars as `errors`."""
    decision_function = _taking_errors("decision_function")
    """The decision values, from `best_estimator_`. It takes `X`, and any error bars as `errors`."""
    predict_proba = _taking_errors("predict_proba")
    """The probabilities, from `best_estimator_`. It takes `X`, and any error bars as `errors`."""
    predict_log_proba = _taking_errors("predict_log_proba")
    """The logarithms of the probabilities, from `best_estimator_`. It takes `X`, and any error bars as `errors`."""
    score_samples = _taking_errors("score_samples")
    """The scores of the rows, from `best_estimator_`. It takes `X`, and any error bars as `errors`."""

    def _fit_one_by_one(self, X: MatrixLike, y: Any, params: Mapping[str, Any]) -> None:
        """Each fit infers its own labels or shrinks its own values, so there is nothing to share."""
        routed, grid = self._route(params), list(model_selection.ParameterGrid(self.param_grid))
        candidates = [clone(self.estimator).set_params(**clone(p, safe=False)) for p in grid]
        truth, has_truth = _held_out.truth_of(X, y, params)
        cv = model_selection.check_cv(self.cv, truth, classifier=is_classifier(self.estimator))
        splits = checked_splits(cv.split(X, truth, **routed.split), row_count(X))
        trial, scorer = (
            _held_out.Trial(X, y, routed.fit),
            check_scoring(self.estimator, self.scoring),
        )

        def score(model: Any, features: MatrixLike, rows: Indices) -> Any:
            own = take_params(routed.score, rows, row_count(X))
            return scorer(model, features, None if truth is None else take(truth, rows), **own)

        def parts(train: Indices, test: Indices) -> dict[str, Indices]:
            wanted = {"test": test, "train": train} if self.return_train_score else {"test": test}
            return {name: rows[has_truth[rows]] for name, rows in wanted.items()}

        raises = self.error_score == "raise"
        records = Parallel(
            n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch, verbose=self.verbose
        )(
            delayed(trial.record)(candidate, train, score, parts(train, test), raises)
            for candidate in candidates
            for train, test in splits
        )
        if all(record.error for record in records):
            cause = records[0].error if records else "there is no candidate or no split"
            raise ValueError(f"All the {len(records)} fits failed, the first with:\n{cause}")
        self._conclude(X, y, (grid, candidates), records, routed)

    def _sharing_candidates(self, X: MatrixLike, y: Any, params: Mapping[str, Any]) -> list[Any]:
        """None, unless all is ordinary. The rest is scikit-learn's, with its messages."""
        is_table = isinstance(X, np.ndarray | list) or sparse.issparse(X) or hasattr(X, "columns")
        is_column = isinstance(y, list) or len(getattr(y, "shape", ())) == 1
        is_table = is_table and not _columns.has_times(X)
        is_weighted = not _is_routing() and params.get("sample_weight") is not None
        is_ordinary = (
            (is_table and is_column and np.ndim(y) == 1)
            and isinstance(self.param_grid, dict | list)
            and (isinstance(self.error_score, Real) or self.error_score == "raise")
            and (isinstance(self.refit, bool | str) or callable(self.refit))
            and isinstance(self.n_jobs, Integral | None)
            and (self.scoring is None or isinstance(self.scoring, str) or not is_weighted)
            and not _has_callbacks(self)
            and type(_machine_of(self.estimator)) in MACHINES
        )
        grid = model_selection.ParameterGrid(self.param_grid) if is_ordinary else []
        candidates = [clone(self.estimator).set_params(**clone(p, safe=False)) for p in grid]
        return candidates if all(_can_share(each, X) for each in candidates) else []

    def _route(self, params: Mapping[str, Any]) -> _Routed:
        if _is_routing():
            routed = process_routing(self, "fit", **params)
            return _Routed(routed.estimator.fit, routed.splitter.split, routed.scorer.score)
        split = {"groups": None} | {k: params[k] for k in ("groups", "strata") if k in params}
        fit = {name: value for name, value in params.items() if name not in split}
        is_weighted = _WEIGHS_SCORES and fit.get("sample_weight") is not None
        return _Routed(fit, split, {"sample_weight": fit["sample_weight"]} if is_weighted else {})

    def _fit_plainly(
        self, X: MatrixLike, y: Any, splits: list[Split], params: Mapping[str, Any]
    ) -> None:
        """scikit-learn's search, on splits that are drawn already."""
        given, self.cv = self.cv, splits
        try:
            super().fit(X, y, **{k: v for k, v in params.items() if k not in ("groups", "strata")})
        finally:
            self.cv = given

    def _fit_sharing(
        self, X: MatrixLike, y: Any, candidates: list[Any], splits: list[Split], routed: _Routed
    ) -> None:
        grid = list(model_selection.ParameterGrid(self.param_grid))
        task = Task(
            X,
            y,
            *_divide_params(self.estimator, routed.fit),
            check_scoring(self.estimator, self.scoring),
            routed.score,
            self.scoring in (None, "accuracy") and is_classifier(self.estimator),
            self.return_train_score,
            self.error_score == "raise",
        )
        records = self._score_all(task, grid, candidates, splits)
        if all(record.error for record in records):
            raise IrregularError
        self._conclude(X, y, (grid, candidates), records, routed)

    def _conclude(
        self,
        X: MatrixLike,
        y: Any,
        tried: tuple[list[dict[str, Any]], list[Any]],
        records: list[Record],
        routed: _Routed,
    ) -> None:
        """Sets the attributes, and refits the best."""
        grid, candidates = tried
        report_failures(records, self.error_score)
        for status, count in Counter(record.status for record in records).items():
            warn_if_short(status, f"{count} of {len(records)} fits")
        sample = next(record.scores["test"] for record in records if record.scores)
        self.multimetric_ = isinstance(sample, dict)
        if self.multimetric_ and not (
            self.refit is False or callable(self.refit) or self.refit in sample
        ):
            raise ValueError(
                "For multi-metric scoring, the parameter refit must be set to a scorer key, a "
                f"callable or False. The keys are {list(sample)}, and {self.refit!r} was passed."
            )
        self.n_splits_ = len(records) // len(grid)
        self.scorer_ = check_scoring(self.estimator, self.scoring)
        if self.multimetric_ and not callable(self.scoring):
            named = self.scoring if isinstance(self.scoring, dict) else {n: n for n in self.scoring}
            self.scorer_ = {
                name: check_scoring(self.estimator, each) for name, each in named.items()
            }
        self.cv_results_ = tabulate(grid, records, self.error_score)
        if self.refit or not self.multimetric_:
            self._choose(self.refit if self.multimetric_ else "score")
        if self.refit:
            started = time.perf_counter()
            self.best_estimator_ = clone(candidates[self.best_index_])
            self.best_estimator_.fit(X, _held_out.learned_from(y, routed.fit), **routed.fit)
            self.refit_time_ = time.perf_counter() - started
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_

    def _choose(self, metric: str) -> None:
        results = self.cv_results_
        if not callable(self.refit):
            self.best_index_ = results[f"rank_test_{metric}"].argmin()
            self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]
        elif not isinstance(index := self.refit(results), Integral):
            raise TypeError("best_index_ returned is not an integer")
        elif not 0 <= int(index) < len(results["params"]):
            raise IndexError("best_index_ index out of range")
        else:
            self.best_index_ = index
        self.best_params_ = results["params"][self.best_index_]

    def _score_all(
        self,
        task: Task,
        grid: Sequence[Mapping[str, Any]],
        candidates: Sequence[Any],
        splits: list[Split],
    ) -> list[Record]:
        """Each candidate's records, split after split."""
        records: dict[tuple[int, int], Record] = {}
        on_cluster = _is_cluster()
        groups: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        for index, candidate in enumerate(candidates):
            try:
                _machine_of(candidate)._check_parameters()
                groups[_sharing_key(candidate, grid[index], on_cluster)].append(index)
            except ValueError as error:
                records |= {(index, s): task.failure(error) for s in range(len(splits))}

        together = not on_cluster and not isinstance(self.estimator, Pipeline)
        batches = [list(range(len(splits)))] if together else [[s] for s in range(len(splits))]
        plan = [(members, batch) for members in groups.values() for batch in batches]
        units = [
            self._unit([candidates[m] for m in members], [splits[s] for s in batch], on_cluster)
            for members, batch in plan
        ]
        if on_cluster:
            parallel = Parallel(
                n_jobs=self.n_jobs, pre_dispatch="all", batch_size=1, verbose=self.verbose
            )
            results = parallel(delayed(_score_on_worker)(task, unit) for unit in units)
        else:
            results = [score_unit(task, unit) for unit in units]
        for (members, batch), (scored, _) in zip(plan, results, strict=True):
            for index, own in zip(members, scored, strict=True):
                records |= {(index, s): record for s, record in zip(batch, own, strict=True)}
        if not self.refit and results:
            warn_about_data(results[0][1])
        return [records[key] for key in sorted(records)]

    def _unit(self, candidates: Sequence[Any], splits: list[Split], on_cluster: bool) -> Unit:
        first = candidates[0]
        run = _machine_of(first)._run()
        if self.n_jobs is not None:
            run = run._replace(threads=thread_count(self.n_jobs))
        if self.verbose and not on_cluster:
            run = run._replace(progress=progress_printer("fits"))
        pipeline = clone(first) if isinstance(first, Pipeline) else None
        return Unit(pipeline, [_machine_of(candidate) for candidate in candidates], splits, run)


def _score_on_worker(task: Task, unit: Unit) -> tuple[list[list[Record]], list[str]]:
    unit.run = unit.run._replace(threads=thread_count(unit.candidates[0].n_jobs))
    return score_unit(task, unit)


def _is_routing() -> bool:
    return bool(sklearn.get_config()["enable_metadata_routing"])


def _is_cluster() -> bool:
    """Whether joblib's back end is other than those for one machine."""
    backend = joblib.parallel.get_active_backend()[0]
    return type(backend).__module__ != "joblib._parallel_backends"


def _machine_of(candidate: Any) -> SupportVectorMachine:
    machine: SupportVectorMachine = (
        candidate.steps[-1][1] if isinstance(candidate, Pipeline) else candidate
    )
    return machine


def _has_callbacks(estimator: Any) -> bool:
    """scikit-learn offers no way to ask, but keeps them in a list."""
    lists = (value for value in vars(estimator).values() if isinstance(value, list))
    return any(hasattr(each, "on_fit_task_begin") for values in lists for each in values)


def _can_share(candidate: Any, X: MatrixLike) -> bool:
    """Subclasses may fit in ways of their own, so only the classes themselves qualify."""
    machine = _machine_of(candidate)
    if type(machine) not in MACHINES or not isinstance(machine, SupportVectorMachine):
        return False
    if callable(machine.kernel) or machine.preparation:
        return False
    if candidate is machine:
        shape: Any = getattr(X, "shape", ())
        return machine.kernel != "precomputed" or (len(shape) == 2 and shape[0] == shape[1])
    is_plain = type(candidate) is Pipeline and len(candidate) > 1 and not candidate.transform_input
    return is_plain and machine.kernel != "precomputed" and not _has_callbacks(candidate)


def _sharing_key(candidate: Any, params: Mapping[str, Any], by_kernel: bool) -> tuple[Any, ...]:
    """Equal for candidates that can be fitted in one call."""
    machine = _machine_of(candidate)
    earlier: list[Hashable] = []
    if candidate is not machine:
        last = candidate.steps[-1][0]
        earlier = [
            (name, id(value)) for name, value in params.items() if name.split("__")[0] != last
        ]
    kernel: Any = (
        (machine.kernel, machine.gamma, machine.degree, machine.coef0) if by_kernel else None
    )
    return type(machine), tuple(earlier), machine._run(), kernel


def _divide_params(
    estimator: Any, params: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fit parameters of the SVM, and those of the steps before it."""
    if not isinstance(estimator, Pipeline):
        return dict(params), {}
    last = estimator.steps[-1][0]
    if _is_routing():
        wanted = estimator[:-1].get_metadata_routing().consumes("fit_transform", params)
        own = process_routing(estimator, "fit", **params)[last].fit
        return dict(own), {name: params[name] for name in wanted}
    prefix = f"{last}__"
    own = {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}
    return own, {k: v for k, v in params.items() if not k.startswith(prefix)}
