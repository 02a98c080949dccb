"""Each learner's error on the test rows of one split, and the seconds that it took to learn."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics, model_selection

import margrave

#: LightGBM's learning rate, leaves and least rows in a leaf.
SETTINGS = [(0.03, 8, 10), (0.03, 31, 20), (0.1, 63, 5)]
MOST_TREES, PATIENCE = 2000, 30


@dataclass
class Split:
    X: pd.DataFrame
    #: Classes are numbered from 0.
    y: Any
    new: pd.DataFrame
    truth: Any
    is_regression: bool


def _scores(split: Split, outputs: Any, seconds: float) -> dict[str, float]:
    """`outputs` are predicted numbers, or a probability for each class."""
    if split.is_regression:
        return {"error": metrics.root_mean_squared_error(split.truth, outputs), "seconds": seconds}
    error = np.mean(outputs.argmax(axis=1) != split.truth)
    return {"error": error, "1 − AUC": _auc_error(split.truth, outputs), "seconds": seconds}


def _auc_error(truth: Any, scores: Any) -> float:
    """Of each class against the rest, averaged."""
    if scores.ndim == 1:
        return float(1 - metrics.roc_auc_score(truth, scores))
    return float(np.mean([_auc_error(truth == own, scores[:, own]) for own in np.unique(truth)]))


def _text_columns(X: pd.DataFrame) -> list[str]:
    return [name for name in X if X[name].dtype.kind not in "biuf"]


def catboost(split: Split) -> dict[str, float]:
    from catboost import CatBoostClassifier, CatBoostRegressor

    text = _text_columns(split.X)
    X, new = (own.assign(**own[text].fillna("").astype(str)) for own in (split.X, split.new))
    learner = CatBoostRegressor if split.is_regression else CatBoostClassifier
    model = learner(cat_features=text, verbose=False, allow_writing_files=False)
    started = time.perf_counter()
    model.fit(X, split.y)
    seconds = time.perf_counter() - started
    outputs = model.predict(new) if split.is_regression else model.predict_proba(new)
    return _scores(split, outputs, seconds)


def lightgbm(split: Split) -> dict[str, float]:
    """The setting and the number of trees are chosen by the loss on five folds."""
    import lightgbm

    types = {name: split.X[name].astype("category").dtype for name in _text_columns(split.X)}
    X, new = (
        own.astype(types).set_axis(range(own.shape[1]), axis=1) for own in (split.X, split.new)
    )
    shared: dict[str, Any] = {"verbose": -1, "feature_fraction": 0.8}
    if not split.is_regression:
        classes = split.y.max() + 1
        many = {"objective": "multiclass", "num_class": classes}
        shared |= {"objective": "binary"} if classes == 2 else many
    folds, tried = model_selection.KFold(5, shuffle=True, random_state=0), []
    started = time.perf_counter()
    for rate, leaves, least in SETTINGS:
        own = shared | {"learning_rate": rate, "num_leaves": leaves, "min_data_in_leaf": least}
        stop = [lightgbm.early_stopping(PATIENCE, verbose=False)]
        found = lightgbm.cv(own, lightgbm.Dataset(X, split.y), MOST_TREES, folds, callbacks=stop)
        losses = next(iter(found.values()))
        tried.append((losses[-1], len(losses), own))
    _, trees, best = min(tried, key=lambda own: own[0])
    model = lightgbm.train(best, lightgbm.Dataset(X, split.y), trees)
    seconds, outputs = time.perf_counter() - started, np.asarray(model.predict(new))
    if outputs.ndim == 1 and not split.is_regression:
        outputs = np.column_stack([1 - outputs, outputs])
    return _scores(split, outputs, seconds)


def _tuned(split: Split, *flags: str) -> tuple[Any, float, dict[str, Any]]:
    """The time is that of the whole command, with reading and writing."""
    command = [os.environ.get("MARGRAVE_COMMAND", "margrave"), "tune", "rows.csv", "-o", "m"]
    with tempfile.TemporaryDirectory() as folder:
        split.X.assign(label=split.y).to_csv(f"{folder}/rows.csv", index=False)
        started = time.perf_counter()
        done = subprocess.run(
            [*command, "--json", *flags], cwd=folder, capture_output=True, check=True
        )
        seconds = time.perf_counter() - started
        return margrave.load(f"{folder}/m"), seconds, json.loads(done.stdout)


def tune(split: Split) -> dict[str, Any]:
    model, seconds, findings = _tuned(split)
    found = {"seconds": seconds, "kernel": findings["setting"]["kernel"]}
    if split.is_regression:
        return found | _scores(split, model.predict(split.new), seconds)
    scores = _tuned(split, "--metric", "roc-auc")[0].decision_function(split.new)
    error = np.mean(model.predict(split.new) != split.truth)
    return found | {"error": error, "1 − AUC": _auc_error(split.truth, scores)}


LEARNERS = {"CatBoost": catboost, "margrave": tune, "LightGBM": lightgbm}
