"""scikit-learn's grid search, with margrave's shared work underneath."""

import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import joblib
import numpy as np
import sklearn
from numpy.typing import ArrayLike
from sklearn import model_selection
from sklearn.base import clone, is_classifier
from sklearn.model_selection._validation import (
    _insert_error_scores,
    _warn_or_raise_about_fit_failures,
)
from sklearn.pipeline import Pipeline
from sklearn.utils import column_or_1d, indexable
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.parallel import Parallel, delayed

from margrave._arrays import MatrixLike
from margrave._load import MACHINES
from margrave._run import progress_printer, thread_count, warn_about_data, warn_if_short
from margrave._svm import SupportVectorMachine
from margrave._sweep import ROW_PARAMETERS, Record, Split, Task, Unit, failure, score_unit


class GridSearchCV(model_selection.GridSearchCV):  # type: ignore[misc]
    """scikit-learn's `GridSearchCV`, with the same parameters, attributes and choice.

    For margrave's SVMs, alone or as the last step of a `Pipeline`, candidates share their kernel
    values and start from each other's solutions. They run on `n_jobs` threads (None: every core),
    or on the workers of a cluster under joblib's Dask back end.

    `fit` takes `quality` and `uncertainty` for the estimator, and `strata` for the splitter, with
    metadata routing on or off.
    """

    def fit(self, X: MatrixLike, y: ArrayLike | None = None, **params: Any) -> "GridSearchCV":
        """Score every candidate on every split, and refit the best."""
        self._validate_params()
        grid = list(model_selection.ParameterGrid(self.param_grid))
        candidates = [clone(self.estimator).set_params(**clone(p, safe=False)) for p in grid]
        if not _is_routing() and isinstance(self.estimator, Pipeline):
            last = self.estimator.steps[-1][0]
            params = {
                f"{last}__{k}" if k in ROW_PARAMETERS[1:] else k: v for k, v in params.items()
            }
        if y is None or not candidates or not all(map(_can_share, candidates)):
            super().fit(X, y, **params)
            return self

        X, y = indexable(X, y)
        scorer, refit_metric = self._get_scorers()
        routed = self._get_routed_params_for_fit(params)
        cv = model_selection.check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = _checked_splits(cv.split(X, y, **routed.splitter.split), len(np.asarray(y)))
        task = Task(
            X,
            column_or_1d(y, warn=True),
            *_divide_params(self.estimator, routed.estimator.fit),
            scorer,
            routed.scorer.score,
            self.scoring in (None, "accuracy") and is_classifier(self.estimator),
            self.return_train_score,
            self.error_score,
        )
        records = self._score_all(task, grid, candidates, splits)
        _warn_or_raise_about_fit_failures(records, self.error_score)
        _insert_error_scores(records, self.error_score)
        for status, count in Counter(record.get("status", "") for record in records).items():
            warn_if_short(status, f"{count} of {len(records)} fits")

        self.n_splits_ = len(splits)
        self.multimetric_ = isinstance(records[0]["test_scores"], dict)
        if callable(self.scoring) and self.multimetric_:
            self._check_refit_for_multimetric(records[0]["test_scores"])
            refit_metric = self.refit
        self.scorer_ = getattr(scorer, "_scorers", scorer)
        self.cv_results_ = self._format_results(grid, len(splits), records)
        if self.refit or not self.multimetric_:
            self.best_index_ = self._select_best_index(self.refit, refit_metric, self.cv_results_)
            self.best_params_ = grid[self.best_index_]
            if not callable(self.refit):
                self.best_score_ = self.cv_results_[f"mean_test_{refit_metric}"][self.best_index_]
        if self.refit:
            started = time.perf_counter()
            self.best_estimator_ = clone(candidates[self.best_index_])
            self.best_estimator_.fit(X, y, **routed.estimator.fit)
            self.refit_time_ = time.perf_counter() - started
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
        return self

    def _get_routed_params_for_fit(self, params: dict[str, Any]) -> Any:
        if _is_routing() or "strata" not in params:
            return super()._get_routed_params_for_fit(params)
        others = {name: value for name, value in params.items() if name != "strata"}
        routed = super()._get_routed_params_for_fit(others)
        routed.splitter.split["strata"] = params["strata"]
        return routed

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
                _machine_of(candidate)._validate_params()
                groups[_sharing_key(candidate, grid[index], on_cluster)].append(index)
            except ValueError as error:
                records |= {
                    (index, s): failure(task, error, split) for s, split in enumerate(splits)
                }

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
        steps = clone(first[:-1]) if isinstance(first, Pipeline) else None
        return Unit(steps, [_machine_of(candidate) for candidate in candidates], splits, run)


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


def _can_share(candidate: Any) -> bool:
    """Subclasses may fit in ways of their own, so only the classes themselves qualify."""
    machine = _machine_of(candidate)
    if type(machine) not in MACHINES or callable(machine.kernel):
        return False
    if candidate is machine:
        return True
    is_plain = type(candidate) is Pipeline and len(candidate) > 1 and not candidate.transform_input
    return is_plain and machine.kernel != "precomputed"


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


def _checked_splits(splits: Iterator[tuple[ArrayLike, ArrayLike]], rows: int) -> list[Split]:
    """Indexing turns masks and negative positions into rows, and refuses what is out of range."""
    positions = np.arange(rows)
    try:
        checked = [(positions[np.asarray(a)], positions[np.asarray(b)]) for a, b in splits]
    except IndexError as error:
        raise ValueError(f"cv gave a split that does not fit the {rows} rows: {error}") from error
    if not checked:
        raise ValueError("No fits were performed: cv gave no splits.")
    return checked
