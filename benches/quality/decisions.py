"""Whether an operating point holds on unseen rows, and importance beside scikit-learn's."""

import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import stats
from sklearn import inspection, svm

from margrave import tune
from quality import trials

SPLITS = 20
POSITIVE = "CONFIRMED"


def operating_points(folder: Path, first_seed: int) -> Iterator[str]:
    warnings.simplefilter("ignore")
    found = []
    for seed in range(first_seed, first_seed + SPLITS):
        trial = trials.real("kepler-koi", seed, folder)
        options = {"groups": trial.groups, "scale": trial.scale, "random_state": seed}
        result = tune(trial.X, trial.y, target="precision=0.95", positive=POSITIVE, **options)
        called, truth, point = (
            result.predict(trial.new) == POSITIVE,
            trial.truth == POSITIVE,
            result.operating_point,
        )
        found.append(
            [point["reached"], np.mean(truth[called]), np.mean(called[truth]), point["recall"]]
        )
    reached, precision, recall, expected = np.array(found).T
    yield (
        f"Kepler, precision=0.95, reached in {reached.sum():.0f} of {SPLITS} splits: test precision {precision.mean():.2%} "
        f"± {stats.sem(precision):.2%}, and recall {recall.mean():.2%} where {expected.mean():.2%} was expected"
    )


def importance(folder: Path, seed: int) -> Iterator[str]:
    """The peer shuffles a fifth of the rows five times, and its fit is not timed. All of margrave's work is."""
    for name, setting in {
        "magic": {"C": 10, "gamma": 0.1},
        "cod-rna": {"C": 10, "gamma": 0.56},
    }.items():
        X, y = trials.table(name, folder)
        order, seconds = np.random.default_rng(seed).permutation(len(y)), []
        X, y, cut = X[order], y[order], len(y) * 4 // 5
        for wanted in (False, True):
            started = time.perf_counter()
            result = tune(X, y, scale="none", importance=wanted, **setting)
            seconds.append(time.perf_counter() - started)
        model, started = svm.SVC(**setting).fit(X[:cut], y[:cut]), time.perf_counter()
        peer = inspection.permutation_importance(
            model, X[cut:], y[cut:], random_state=seed
        ).importances_mean
        ratio = (time.perf_counter() - started) / (seconds[1] - seconds[0])
        own = [
            each["importance"]
            for each in sorted(result.importance, key=lambda each: int(each["column"]))
        ]
        yield f"{name}: rank correlation {stats.spearmanr(own, peer)[0]:.3f}, {ratio:.0f}× as fast"
