"""How often intervals and sets hold fresh rows of real tables, beside MAPIE's around the same model."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.model_selection import KFold

from margrave import tune

COVERAGE = 0.9
TRAINING_ROWS, TEST_ROWS = 2000, 3000
#: A label with more values is a measurement.
MOST_CLASSES = 10
SEEDS = 5


class ByPosition(BaseEstimator):
    """A model that is given the positions of a frame's rows, since MAPIE takes no text."""

    def __init__(self, model: Any, frame: Any) -> None:
        self.model, self.frame = model, frame

    def fit(self, X: Any, y: Any) -> Any:
        self.model_ = clone(self.model).fit(self.frame.iloc[X[:, 0]], y)
        self.classes_, self.n_features_in_ = np.unique(y), 1
        return self

    def predict(self, X: Any) -> Any:
        return self.model_.predict(self.frame.iloc[X[:, 0]])


class Regressor(RegressorMixin, ByPosition):
    pass


class Classifier(ClassifierMixin, ByPosition):
    def predict_proba(self, X: Any) -> Any:
        return self.model_.predict_proba(self.frame.iloc[X[:, 0]])


def peer_width(model: Any, X: Any, y: Any, train: Any, test: Any) -> float:
    from mapie.classification import CrossConformalClassifier
    from mapie.regression import CrossConformalRegressor

    options = {"confidence_level": COVERAGE, "cv": KFold(5, shuffle=True, random_state=0)}
    if hasattr(model, "classes_"):
        peer = CrossConformalClassifier(
            Classifier(clone(model).set_params(probability=True), X), **options
        )
        sets = peer.fit_conformalize(train[:, None], y[train]).predict_set(test[:, None])[1]
        return float(sets.sum(axis=1).mean())
    peer = CrossConformalRegressor(Regressor(model, X), **options)
    ends = peer.fit_conformalize(train[:, None], y[train]).predict_interval(test[:, None])[1]
    return float(np.mean(ends[:, 1] - ends[:, 0]))


def plan(folder: Path | None) -> list[tuple[Path]]:
    return [(path,) for path in sorted(folder.glob("tables/*.csv*"))] if folder else []


def trial(path: Path, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    X = pd.read_csv(path)
    y = X.pop("label").to_numpy()
    is_regression = len(np.unique(y)) > MOST_CLASSES
    y = y if is_regression else np.unique(y, return_inverse=True)[1]
    order = np.random.default_rng(seed).permutation(len(y))
    train, test = np.split(order, [min(TRAINING_ROWS, len(y) * 2 // 3)])
    test, result = test[:TEST_ROWS], tune(X.iloc[train], y[train], n_jobs=1)
    new, truth = X.iloc[test], y[test]
    if is_regression:
        lower, upper = result.predict_interval(new, COVERAGE).T
        held, width = (lower <= truth) & (truth <= upper), np.mean(upper - lower)
    else:
        sets = result.predict_set(new, COVERAGE)
        held = (sets & (result.model.classes_ == truth[:, None])).any(axis=1)
        width = sets.sum(axis=1).mean()
    return {
        "table": path.name.split(".")[0],
        "held": held.mean(),
        "novel": held[np.argsort(result.novelty(new))[-len(test) // 10 :]].mean(),
        "width": width / peer_width(result.model, X, y, train, test),
    }


def summary(results: pd.DataFrame) -> pd.DataFrame:
    means = results.groupby("table").mean()
    means.loc["**mean**"] = means.mean()
    return pd.DataFrame(
        {
            "held": means.held.map("{:.1%}".format),
            "of the most novel tenth": means.novel.map("{:.1%}".format),
            "width or size, over MAPIE's": means.width.map("{:.2f}".format),
        }
    )
