"""The kernels that scikit-learn lacks: against its ways around that, and against our own RBF."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.metrics.pairwise import laplacian_kernel

import margrave
from speed import workloads
from speed.tools import PEER_CACHE_MB, medians, timed

ROWS = 10_000
PUBLIC = {"laplacian": ["magic", "a9a", "usps"], "tanimoto": ["a9a", "w8a"]}
SIMULATED = {
    "laplacian": ["simulated-narrow", "simulated-table", "simulated-sparse"],
    "tanimoto": ["simulated-sparse"],
}


def tanimoto_kernel(U: Any, V: Any) -> Any:
    products = U @ V.T
    below = np.add.outer((U * U).sum(axis=1), (V * V).sum(axis=1)) - products
    return np.divide(products, below, out=np.ones_like(below), where=below != 0)


def _tables(folder: Path | None, kernel: str) -> Iterator[tuple[str, Any, Any, Any]]:
    """The name, the rows as they come, the same as an array, and the labels."""
    public = [name for name in PUBLIC[kernel] if folder and any(folder.rglob(f"{name}.train.*"))]
    for source in public + SIMULATED[kernel]:
        X, y, _, _ = workloads.load(folder, source, ROWS)
        form = workloads.natural_form(workloads.Workload(source, "", source, {}), X)
        yield f"{source}, {X.shape[0]} × {X.shape[1]}", workloads.in_form(X, form), X.toarray(), y


def _against_peer(model: Any, seconds: float, function: Callable[..., Any], X: Any, y: Any) -> str:
    """A callable kernel is only a precomputed one that the fit computes, so both take this time."""
    peer = svm.SVC(kernel="precomputed", cache_size=PEER_CACHE_MB)
    computing, values = timed(lambda: function(X, X))
    fitting = timed(lambda: peer.fit(values, y))[0]
    agreement = np.mean(peer.predict(values[:1000]) == model.predict(X[:1000]))
    return (
        f"{seconds:.3f} s, {model.status_}; scikit-learn {computing:.2f} s for the matrix and "
        f"{fitting:.2f} s to fit, {(computing + fitting) / seconds:.1f} times as long; "
        f"{agreement:.1%} of the predictions agree"
    )


def laplacian(folder: Path | None) -> Iterator[str]:
    for name, X, dense, y in _tables(folder, "laplacian"):
        models = [margrave.SVC(kernel=kernel) for kernel in ("laplacian", "rbf")]
        own, rbf = medians([partial(model.fit, X, y) for model in models], 5)
        # A fit needs the values between its support vectors and all rows.
        ratio = own / len(models[0].support_) / (rbf / len(models[1].support_))
        function = partial(laplacian_kernel, gamma=models[0].gamma_)
        yield (
            f"{name}: {_against_peer(models[0], own, function, dense, y)}; "
            f"{ratio:.2f} times RBF's time for each kernel value"
        )


def tanimoto(folder: Path | None) -> Iterator[str]:
    for name, X, dense, y in _tables(folder, "tanimoto"):
        model = margrave.SVC(kernel="tanimoto")
        (seconds,) = medians([partial(model.fit, X, y)], 5)
        yield f"{name}: {_against_peer(model, seconds, tanimoto_kernel, dense, y)}"
