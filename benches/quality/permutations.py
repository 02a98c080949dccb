"""The time of a permutation test, beside scikit-learn's around its grid search."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn import model_selection, pipeline, preprocessing, svm

from margrave import tune
from quality.problems import shifted

#: The rows and the features of simulated tables.
SHAPES = [(60, 10), (300, 20), (100, 2000)]
PERMUTATIONS = 19


def speed(seed: int) -> Iterator[str]:
    """Both search the same nine settings on five folds, with all cores."""
    warnings.simplefilter("ignore")
    for rows, features in SHAPES:
        X, y = shifted(features, 1)(np.random.default_rng(seed), rows)
        grid = {"C": [0.25, 2, 16], "gamma": [own / features for own in (0.1, 0.5, 2.5)]}
        started = time.perf_counter()
        tune(X, y, permutations=PERMUTATIONS, **grid)
        own = time.perf_counter() - started
        steps = pipeline.make_pipeline(preprocessing.StandardScaler(), svm.SVC())
        search = model_selection.GridSearchCV(
            steps, {f"svc__{name}": each for name, each in grid.items()}
        )
        started = time.perf_counter()
        model_selection.permutation_test_score(search, X, y, n_permutations=PERMUTATIONS, n_jobs=-1)
        ratio = (time.perf_counter() - started) / own
        yield f"{rows} × {features}: {PERMUTATIONS} permutations in {own:.2f} s, {ratio:.0f}× as fast"
