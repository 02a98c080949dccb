"""Scores many SVMs on many splits, in units that share their kernel."""

import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.pipeline import Pipeline

from margrave import _core
from margrave._arrays import Indices, MatrixLike
from margrave._base import present_classes
from margrave._parts import Split, row_count, take, take_features, take_params
from margrave._results import Record
from margrave._run import Run
from margrave._svm import SupportVectorMachine


class IrregularError(Exception):
    """The data as a whole or a scorer has failed. What follows is for scikit-learn to say."""


@dataclass
class Task:
    """What every unit of a search needs."""

    X: MatrixLike
    y: Any
    #: The weights and the quality, for the SVM.
    row_params: Mapping[str, Any]
    #: For the steps before it.
    step_params: Mapping[str, Any]
    scorer: Callable[..., Any]
    score_params: Mapping[str, Any]
    #: Whether the score is accuracy, which needs no model.
    is_accuracy: bool
    return_train_score: bool
    raises: bool

    def failure(self, error: Exception) -> Record:
        if self.raises:
            raise error
        return Record(error="".join(traceback.format_exception(error)))


@dataclass
class Unit:
    """Candidates with the same earlier steps and stopping rule, on some splits."""

    #: The first candidate's, unfitted.
    pipeline: Pipeline | None
    candidates: Sequence[SupportVectorMachine]
    splits: Sequence[Split]
    run: Run
    doubts: list[str] = field(default_factory=list)


@dataclass
class _Rows:
    """The rows as the SVMs see them."""

    X: MatrixLike
    y: Any
    params: Mapping[str, Any]
    #: The unit's own, as rows of this `X`.
    splits: Sequence[Split]
    columns: Any


def score_unit(task: Task, unit: Unit) -> tuple[list[list[Record]], list[str]]:
    """The record of each candidate on each split, and warnings about the data."""
    try:
        records = _sweep(task, unit, _rows(task, unit))
    except IrregularError:
        raise
    except Exception as error:
        if unit.pipeline is None and not task.raises:
            raise IrregularError from error
        records = [[task.failure(error) for _ in unit.splits] for _ in unit.candidates]
    return records, unit.doubts


def _rows(task: Task, unit: Unit) -> _Rows:
    if unit.pipeline is None:
        return _Rows(task.X, task.y, task.row_params, unit.splits, None)
    # The earlier steps are fitted once for all candidates, so the unit has one split.
    ((train, test),), steps, total = unit.splits, unit.pipeline[:-1], row_count(task.X)
    params = take_params(task.step_params, train, total)
    learned = steps.fit_transform(take(task.X, train), take(task.y, train), **params)
    unit.pipeline.steps[:-1] = steps.steps
    parts, order = [learned, steps.transform(take(task.X, test))], np.concatenate([train, test])
    return _Rows(
        sparse.vstack(parts) if sparse.issparse(learned) else np.vstack(parts),
        np.asarray(task.y)[order],
        take_params(task.row_params, order, total),
        [(np.arange(len(train)), np.arange(len(train), len(order)))],
        getattr(learned, "columns", None),
    )


def _sweep(task: Task, unit: Unit, rows: _Rows) -> list[list[Record]]:
    reader = type(unit.candidates[0])()
    classes, packed = reader._rows(rows.X, rows.y, **rows.params)
    columns = getattr(reader, "feature_names_in_", rows.columns)
    settings: dict[int, _core.Options] = {}
    records: dict[int, list[Record]] = {}
    for index, candidate in enumerate(unit.candidates):
        try:
            settings[index] = candidate._settings(classes)
        except (TypeError, ValueError) as error:
            records[index] = [task.failure(error) for _ in unit.splits]
    wants_models = not task.is_accuracy or task.return_train_score
    # Only `predict` refuses these two together.
    wants_models |= any(getattr(each, "_readout", ()) == (True, True) for each in unit.candidates)
    splits = [(train.astype(np.uintp), test.astype(np.uintp)) for train, test in rows.splits]
    fits, unit.doubts = _core.sweep_svm(
        list(settings.values()), packed, splits, unit.run, wants_models
    )

    def record(candidate: SupportVectorMachine, split: Split, fit: "_core.SweepFit") -> Record:
        (present, winners, status, seconds, model), started = fit, time.perf_counter()
        scores: dict[str, Any]
        if model is None:
            predicted = present_classes(classes, present).take(winners.astype(np.intp))
            weights = task.score_params.get("sample_weight")
            scores = {"test": _accuracy(predicted, np.asarray(task.y), weights, split[1])}
        else:
            fitted: Any = type(candidate)(**candidate.get_params())
            fitted._adopt(model, classes)
            if columns is not None and all(isinstance(name, str) for name in columns):
                fitted.feature_names_in_ = np.asarray(columns, dtype=object)
            if unit.pipeline is not None:
                *earlier, (name, _) = unit.pipeline.steps
                fitted = Pipeline([*earlier, (name, fitted)])
            scores = {"test": _score(task, fitted, split[1], split[0])}
            if task.return_train_score:
                scores["train"] = _score(task, fitted, split[0], split[0])
        return Record(scores, seconds, time.perf_counter() - started, status)

    for index, own in zip(settings, fits, strict=True):
        records[index] = [
            task.failure(fit)
            if isinstance(fit, Exception)
            else record(unit.candidates[index], split, fit)
            for split, fit in zip(unit.splits, own, strict=True)
        ]
    return [records[index] for index in sorted(records)]


def _accuracy(predicted: NDArray[Any], y: NDArray[Any], weights: Any, rows: Indices) -> float:
    try:
        return float(
            np.average(
                predicted == y[rows], weights=None if weights is None else np.asarray(weights)[rows]
            )
        )
    except (IndexError, ZeroDivisionError) as error:
        raise IrregularError from error


def _score(task: Task, estimator: Any, rows: Indices, train: Indices) -> float | dict[str, float]:
    params = take_params(task.score_params, rows, row_count(task.X))
    try:
        scores = task.scorer(
            estimator, take_features(estimator, task.X, rows, train), take(task.y, rows), **params
        )
        if isinstance(scores, dict):
            return {name: float(score + 0) for name, score in scores.items()}
        return float(scores + 0)
    except Exception as error:
        raise IrregularError from error
