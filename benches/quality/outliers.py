"""One-class `tune` beside an isolation forest. A table's largest class is the ordinary one."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

from margrave import tune
from quality import trials

#: The default was set on other tables.
TABLES = ["digits", "a9a", "w8a", "mnist10k", "kepler-koi", "sdss-qso-highz", "splice", "cmc"]
TRAINING_ROWS, TEST_ROWS, LABELLED_OUTLIERS = 1000, 2000, 50
SEEDS = 5


def table(name: str, folder: Path | None) -> tuple[Any, Any]:
    if folder and name in trials.REAL:
        frame = trials.read(name, folder)
        features = frame.filter(regex="^f_")
        return features.fillna(features.median()).to_numpy(), frame.label.to_numpy()
    if folder and (path := next(folder.glob(f"tables/{name}.csv*"), None)):
        frame = pd.read_csv(path)
        return pd.get_dummies(
            frame.drop(columns="label"), dtype=float
        ).to_numpy(), frame.label.to_numpy()
    return trials.table(name, folder)


def plan(folder: Path | None) -> list[tuple[str, Path | None]]:
    return [(name, folder) for name in (TABLES if folder else TABLES[:1])]


def trial(name: str, folder: Path | None, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    (X, y), random = table(name, folder), np.random.default_rng(seed)
    classes, counts = np.unique(y, return_counts=True)
    sign = np.where(y == classes[counts.argmax()], 1, -1)
    good, bad = (random.permutation(np.flatnonzero(sign == own)) for own in (1, -1))
    train, good = np.split(good, [min(TRAINING_ROWS, len(good) * 2 // 3)])
    labelled, bad = np.r_[train, bad[:LABELLED_OUTLIERS]], bad[LABELLED_OUTLIERS:]
    test = np.r_[good[:TEST_ROWS], bad[:TEST_ROWS]]
    forest = IsolationForest(random_state=seed).fit(X[train])
    found = {
        "table": name,
        "AUC: isolation forest": roc_auc_score(sign[test], forest.score_samples(X[test])),
    }
    options = {"learner": "one-class", "target": "false-positive-rate=0.02", "n_jobs": 1}
    for way, result in {
        "`tune`": tune(X[train], **options),
        f"with {LABELLED_OUTLIERS} outliers": tune(X[labelled], sign[labelled], **options),
    }.items():
        found[f"AUC: {way}"] = roc_auc_score(sign[test], result.model.decision_function(X[test]))
        found[f"false alarms: {way}"] = np.mean(result.predict(X[good[:TEST_ROWS]]) == -1)
    return found


def summary(results: pd.DataFrame) -> pd.DataFrame:
    means = results.groupby("table", sort=False).mean()
    means.loc["**mean**"] = means.mean()
    names = sorted(means, key=lambda name: name[0])
    return means[names].apply(
        lambda own: own.map(("{:.3f}" if "AUC" in own.name else "{:.1%}").format)
    )
