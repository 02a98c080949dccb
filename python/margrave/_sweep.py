"""Scores many SVMs on many splits, in units that share their kernel."""

import time
import traceback
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_method_params

from margrave import _core
from margrave._arrays import Indices, MatrixLike
from margrave._base import present_classes
from margrave._run import Run
from margrave._svm import SupportVectorMachine

Split: TypeAlias = tuple[Indices, Indices]
#: One candidate on one split, as scikit-learn's searches record it.
Record: TypeAlias = dict[str, Any]

ROW_PARAMETERS = ("sample_weight", "quality", "uncertainty")


@dataclass
class Task:
    """What every unit of a search needs."""

    X: MatrixLike
    y: NDArray[Any]
    #: Of `ROW_PARAMETERS`, for the SVM.
    row_params: Mapping[str, Any]
    #: For the steps before it.
    step_params: Mapping[str, Any]
    scorer: Callable[..., Any]
    score_params: Mapping[str, Any]
    #: Whether the score is accuracy, which needs no model.
    is_accuracy: bool
    return_train_score: bool
    error_score: float | str


@dataclass
class Unit:
    """Candidates with the same earlier steps and stopping rule, on some splits."""

    steps: Pipeline | None
    candidates: Sequence[SupportVectorMachine]
    splits: Sequence[Split]
    run: Run
    doubts: list[str] = field(default_factory=list)


def score_unit(task: Task, unit: Unit) -> tuple[list[list[Record]], list[str]]:
    """The record of each candidate on each split, and warnings about the data."""
    try:
        records = _score_plain(task, unit) if unit.steps is None else _score_piped(task, unit)
    except Exception as error:  # noqa: BLE001 (a step of a pipeline may raise anything)
        records = [[failure(task, error, split) for split in unit.splits] for _ in unit.candidates]
    return records, unit.doubts


def failure(task: Task, error: Exception, split: Split) -> Record:
    if task.error_score == "raise":
        raise error
    return {
        "fit_error": "".join(traceback.format_exception(error)),
        "test_scores": task.error_score,
        "n_test_samples": len(split[1]),
        "fit_time": 0.0,
        "score_time": 0.0,
        **({"train_scores": task.error_score} if task.return_train_score else {}),
    }


def _score_plain(task: Task, unit: Unit) -> list[list[Record]]:
    return _sweep(task, unit, task.X, task.y, task.row_params, unit.splits)


def _score_piped(task: Task, unit: Unit) -> list[list[Record]]:
    """The earlier steps are fitted once for all candidates, so a unit has one split."""
    assert unit.steps is not None
    ((train, test),) = unit.splits
    params = _check_method_params(task.X, task.step_params, indices=train)
    learned = unit.steps.fit_transform(_safe_indexing(task.X, train), task.y[train], **params)
    parts = [learned, unit.steps.transform(_safe_indexing(task.X, test))]
    X = sparse.vstack(parts) if sparse.issparse(learned) else np.vstack(parts)
    order = np.concatenate([train, test])
    row_params = _check_method_params(task.X, task.row_params, indices=order)
    inner = np.arange(len(train)), np.arange(len(train), len(order))
    return _sweep(
        task, unit, X, task.y[order], row_params, [inner], getattr(learned, "columns", None)
    )


def _sweep(
    task: Task,
    unit: Unit,
    X: MatrixLike,
    y: NDArray[Any],
    row_params: Mapping[str, Any],
    splits: Sequence[Split],
    columns: Any = None,
) -> list[list[Record]]:
    """`splits` are the unit's own, as rows of `X`."""
    reader = type(unit.candidates[0])()
    classes, rows = reader._rows(X, y, **row_params)
    columns = getattr(reader, "feature_names_in_", columns)
    wants_models = not task.is_accuracy or task.return_train_score
    wants_models |= any(getattr(candidate, "break_ties", False) for candidate in unit.candidates)
    settings = [candidate._settings(classes) for candidate in unit.candidates]
    packed = [(train.astype(np.uintp), test.astype(np.uintp)) for train, test in splits]
    fits, unit.doubts = _core.sweep_svm(settings, rows, packed, unit.run, wants_models)

    def record(
        candidate: SupportVectorMachine, split: Split, fit: "_core.SweepFit | Exception"
    ) -> Record:
        if isinstance(fit, Exception):
            return failure(task, fit, split)
        (present, winners, status, seconds, model), started = fit, time.perf_counter()
        if model is None:
            predicted = present_classes(classes, present).take(winners.astype(np.intp))
            weights = task.score_params.get("sample_weight")
            weights = None if weights is None else np.asarray(weights)[split[1]]
            scores = {"test_scores": np.average(predicted == task.y[split[1]], weights=weights)}
        else:
            fitted = type(candidate)(**candidate.get_params())
            fitted._adopt(model, classes)
            if columns is not None and all(isinstance(name, str) for name in columns):
                fitted.feature_names_in_ = np.asarray(columns, dtype=object)
            whole = fitted if unit.steps is None else Pipeline([*unit.steps.steps, (" ", fitted)])
            scores = {"test_scores": _score(task, whole, split[1], split[0])}
            if task.return_train_score:
                scores["train_scores"] = _score(task, whole, split[0], split[0])
        times = {"fit_time": seconds, "score_time": time.perf_counter() - started}
        return (
            {"fit_error": None, "n_test_samples": len(split[1]), "status": status} | scores | times
        )

    return [
        [record(candidate, split, fit) for split, fit in zip(unit.splits, own, strict=True)]
        for candidate, own in zip(unit.candidates, fits, strict=True)
    ]


def _score(task: Task, estimator: Any, rows: Indices, train: Indices) -> Any:
    X = _safe_indexing(task.X, rows)
    if getattr(estimator, "kernel", None) == "precomputed":
        X = _safe_indexing(X, train, axis=1)
    params = _check_method_params(task.X, task.score_params, indices=rows)
    try:
        scores = task.scorer(estimator, X, task.y[rows], **params)
    except Exception:
        if task.error_score == "raise":
            raise
        scores = traceback.format_exc()

    def checked(score: Any) -> Any:
        # scikit-learn's scorer of several metrics gives a traceback in place of one that failed.
        if not isinstance(score, str):
            return score
        warnings.warn(f"Scoring failed, and counts as {task.error_score}:\n{score}", stacklevel=2)
        return task.error_score

    return (
        {k: checked(v) for k, v in scores.items()} if isinstance(scores, dict) else checked(scores)
    )
