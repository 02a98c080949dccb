"""The ways to use a quality column, each giving its error on a trial's test rows."""

import warnings
from typing import Any

import numpy as np
from sklearn import model_selection, preprocessing, svm

from margrave import tune
from quality.trials import Trial

BASELINE = "without"
#: Each is also what `tune` is given, besides the quality.
MODES: dict[str, dict[str, Any]] = {
    "with": {},
    "weight": {"quality_mode": "weight"},
    "margin": {"quality_mode": "margin"},
    "vq": {"quality_mode": "vq"},
    "vq-quadratic": {"quality_mode": "vq-quadratic"},
}
METHODS = [BASELINE, *MODES, "sample_weight"]


def errors(trial: Trial, seed: int, methods: list[str]) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    shared = {"groups": trial.groups, "scale": trial.scale, "random_state": seed, "n_jobs": 1}
    plain = tune(trial.X, trial.y, **shared)
    predicted, found = {BASELINE: plain.predict(trial.new)}, {}
    quality = trial.quality / trial.quality.mean()
    for name in MODES.keys() & methods:
        result = tune(trial.X, trial.y, quality=quality, **shared, **MODES[name])
        predicted[name] = result.predict(trial.new)
        if name == "with":
            found["verdict"] = result.findings["quality"]["verdict"]
    if "sample_weight" in methods:
        predicted["sample_weight"] = _by_scikit_learn(trial, quality, plain.setting)
    return found | {name: 100 * np.mean(each != trial.truth) for name, each in predicted.items()}


def _by_scikit_learn(trial: Trial, weights: Any, setting: dict[str, Any]) -> Any:
    """It searches C around the choice of plain `tune`, at the same gamma."""
    scaler = preprocessing.StandardScaler()
    ranked = preprocessing.QuantileTransformer(n_quantiles=256).fit(trial.X).transform
    prepare = ranked if trial.scale == "quantile" else np.asarray
    X = scaler.fit_transform(prepare(trial.X))
    grid = {"C": [setting["C"] * factor for factor in (0.25, 1, 4)]}
    folds = model_selection.StratifiedKFold(3, shuffle=True, random_state=0)
    model = svm.SVC(kernel=setting["kernel"], gamma=setting["gamma"] or "scale")
    search = model_selection.GridSearchCV(model, grid, cv=folds)
    return search.fit(X, trial.y, sample_weight=weights).predict(
        scaler.transform(prepare(trial.new))
    )
