"""One trial: rows to tune on, with a quality, and test rows that tuning never sees."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets

from margrave import hold_out

TRAINING_ROWS = 400
MOST_TEST_ROWS = 3000
BUNDLED = {"breast-cancer": datasets.load_breast_cancer, "digits": datasets.load_digits}
FROM_FILES = ["svmguide1", "magic", "cod-rna", "usps"]
NOISES = ["feature noise", "label noise", "control"]
#: For each set with a real quality: its column or pattern, and whether higher is better.
REAL = {
    "music-genre-crowd": ("q_agreement", True),
    "medrel-cause-crowd": ("q_crowd_confidence", True),
    "medrel-treat-crowd": ("q_crowd_confidence", True),
    "kepler-koi": ("q_snr", True),
    "sdss-qso-highz": ("q_err_", False),
}
MOST_REAL_ROWS = 4000


@dataclass
class Trial:
    X: Any
    y: Any
    #: Positive, and higher for more trustworthy rows.
    quality: Any
    new: Any
    truth: Any
    groups: Any = None
    scale: str = "standard"
    #: Of a real set, where its training and its test rows stand.
    rows: Any = None


@functools.cache
def table(name: str, folder: Path | None) -> tuple[Any, Any]:
    if name in BUNDLED:
        return BUNDLED[name](return_X_y=True)
    assert folder is not None
    X, y = datasets.load_svmlight_file(next(folder.glob(f"bench/{name}.train.svm*")))
    return X.toarray(), y


def simulated(name: str, noise: str, seed: int, folder: Path | None) -> Trial:
    """A real table with simulated noise of known size in the training rows. Test rows are clean."""
    X, y = table(name, folder)
    train, test = hold_out(X, y, (TRAINING_ROWS, len(y) - TRAINING_ROWS), random_state=seed)
    random = np.random.default_rng(seed)
    test = random.permutation(test)[:MOST_TEST_ROWS]
    trial = Trial(X[train], y[train], None, X[test], y[test])
    if noise == "feature noise":
        # In standard deviations of each feature: the median row has 0.6, and one in six over 1.6.
        sizes = 0.6 * random.lognormal(0, 1, len(train))
        trial.X += sizes[:, None] * X.std(axis=0) * random.standard_normal(trial.X.shape)
        trial.quality = 1 / (1 + sizes**2)
        return trial
    # The chance that a row's label was drawn at random: a third on average, and mostly low or high.
    chances = random.beta(0.5, 1, len(train))
    guesses = random.choice(np.unique(y), len(train))
    trial.y = np.where(random.random(len(train)) < chances, guesses, trial.y)
    trial.quality = 1 - (random.permutation(chances) if noise == "control" else chances)
    return trial


@functools.cache
def read(name: str, folder: Path) -> pd.DataFrame:
    return pd.read_csv(next(folder.glob(f"quality/{name}.csv*")), low_memory=False)


def real(name: str, seed: int, folder: Path) -> Trial:
    frame = read(name, folder)
    column, is_quality = REAL[name]
    values = frame.filter(regex=f"^{column}").mean(axis=1)
    values = values.fillna(values.median()).to_numpy()
    quality = values if is_quality else 1 / values.clip(1e-3)
    X, y, truth, groups = frame.filter(regex="^f_").to_numpy(), frame["label"], frame["label"], None
    if name.startswith("music"):
        train, truth = frame[column].notna(), frame["gold"]
        train, test = np.flatnonzero(train), np.flatnonzero(~train)
    elif name.startswith("medrel"):
        truth = frame["gold"]
        train, test = np.flatnonzero(truth.isna()), np.flatnonzero(truth.notna())
    else:
        rows = np.flatnonzero(y != "CANDIDATE")
        groups = frame["group"].to_numpy() if "group" in frame else None
        shares = MOST_REAL_ROWS, len(rows) - MOST_REAL_ROWS
        own = None if groups is None else groups[rows]
        parts = hold_out(rows, y.iloc[rows], shares, groups=own, random_state=seed)
        train, test = (rows[part] for part in parts)
    y, truth = np.array(y.iloc[train].tolist()), np.array(truth.iloc[test].tolist())
    own = None if groups is None else groups[train]
    scale = "quantile" if name == "kepler-koi" else "standard"
    return Trial(X[train], y, quality[train], X[test], truth, own, scale, (train, test))
