"""`tune` with the RBF kernel, against the peers' search of a grid."""

import statistics
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import model_selection, svm

import margrave
from speed import workloads
from speed.races import PEERS, entrants
from speed.tools import PEER_CACHE_MB, PROBE_ROWS, timed

ROWS, SPLITS = 5000, 10
#: The first grid of `tune`, with gamma in units of its scale. A walk may leave it on every side.
CS, GAMMAS = 4.0 ** np.arange(-1, 4), 4.0 ** np.arange(-2, 2)


def _faster_peer(grid: dict[str, Any], X: Any, y: Any) -> tuple[str, float]:
    from sklearnex import svm as intelex

    def seconds(name: str, rows: int) -> float:
        module, jobs = (intelex, None) if name == "intelex" else (svm, -1)
        search = model_selection.GridSearchCV(
            module.SVC(cache_size=PEER_CACHE_MB), grid, n_jobs=jobs
        )
        return timed(partial(search.fit, X[:rows], y[:rows]))[0]

    rivals = entrants({name: seconds(name, PROBE_ROWS // 2) for name in PEERS})
    return min(((name, seconds(name, ROWS)) for name in rivals), key=lambda own: own[1])


def tune_rbf(folder: Path | None) -> Iterator[str]:
    """The peer is timed on the first split. On the others margrave's exact search stands in for it."""
    warnings.simplefilter("ignore")
    for source in workloads.present(folder, ["magic", "polarity"], ["simulated-narrow"]):
        X, y, new, truth = workloads.load(folder, source)
        X, y = np.vstack([X.toarray(), new.toarray()]).astype("f4"), np.concatenate([y, truth])
        grid = {"C": CS, "gamma": GAMMAS / (X.shape[1] * X.var())}
        times, tuned, searched = [], [], []
        for seed in range(SPLITS):
            train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [ROWS])
            rows = X[train], y[train]
            seconds, result = timed(partial(margrave.tune, *rows, kernel="rbf", random_state=seed))
            times.append(seconds)
            tuned.append(np.mean(result.predict(X[test]) == y[test]))
            exact = margrave.GridSearchCV(margrave.SVC(), grid).fit(*rows)
            searched.append(exact.score(X[test], y[test]))
            if seed == 0:
                name, peer = _faster_peer(grid, *rows)
        ours = statistics.median(times)
        yield (
            f"{source}: {ours:.3f} s against {name}'s {peer:.1f} s, {peer / ours:.0f}×; "
            f"test accuracy {np.mean(tuned):.2%} against {np.mean(searched):.2%}"
        )
