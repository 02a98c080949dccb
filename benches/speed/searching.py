"""`tune` with the RBF kernel, against the peers' search of a grid."""

import statistics
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import model_selection, svm

import margrave
from speed import workloads
from speed.tools import PEER_CACHE_MB, timed

ROWS, SPLITS = 5000, 10
#: The first grid of `tune`, with gamma in units of its scale. A walk may leave it on every side.
CS, GAMMAS = 4.0 ** np.arange(-1, 4), 4.0 ** np.arange(-2, 2)


def tune_rbf(folder: Path | None) -> Iterator[str]:
    """The peer is timed on the first split. On the others margrave's exact search stands in for it."""
    from sklearnex import svm as intelex

    warnings.simplefilter("ignore")
    for source in workloads.present(folder, ["magic", "polarity"], ["simulated-narrow"]):
        X, y, new, truth = workloads.load(folder, source)
        X, y = np.vstack([X.toarray(), new.toarray()]).astype("f4"), np.concatenate([y, truth])
        grid = {"C": CS, "gamma": GAMMAS / (X.shape[1] * X.var())}
        times, tuned, searched, peers = [], [], [], {}
        for seed in range(SPLITS):
            train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [ROWS])
            rows = X[train], y[train]
            seconds, result = timed(partial(margrave.tune, *rows, kernel="rbf", random_state=seed))
            times.append(seconds)
            tuned.append(np.mean(result.predict(X[test]) == y[test]))
            exact = margrave.GridSearchCV(margrave.SVC(), grid).fit(*rows)
            searched.append(exact.score(X[test], y[test]))
            for name, module, jobs in [("scikit-learn", svm, -1), ("intelex", intelex, None)]:
                if seed == 0:
                    model = module.SVC(cache_size=PEER_CACHE_MB)
                    search = model_selection.GridSearchCV(model, grid, n_jobs=jobs)
                    peers[name] = timed(partial(search.fit, *rows))[0]
        ours, name = statistics.median(times), min(peers, key=peers.__getitem__)
        yield (
            f"{source}: {ours:.3f} s against {name}'s {peers[name]:.1f} s, {peers[name] / ours:.0f}×; "
            f"test accuracy {np.mean(tuned):.2%} against {np.mean(searched):.2%}"
        )
