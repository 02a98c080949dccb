"""From embeddings to a served model: the linear machines, `tune`, and ONNX."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import model_selection, svm

import margrave
from speed import workloads
from speed.tools import PEER_CACHE_MB, medians, timed

PEER_GRID = {"C": [1, 10, 100], "gamma": [0.5, 1, 2]}


def _rows(folder: Path | None, source: str) -> tuple[Any, Any, Any, Any]:
    X, y, new, truth = workloads.load(folder, source)
    form = "csr float64" if X.nnz < 0.15 * X.shape[0] * X.shape[1] else "dense float32"
    return workloads.in_form(X, form), y, workloads.in_form(new, form), truth


def _objective(model: Any, X: Any, y: Any) -> float:
    values = model.decision_function(X).reshape(len(y), -1)
    own = (y[:, None] == model.classes_)[:, -values.shape[1] :]
    losses = (1 - np.where(own, values, -values)).clip(0) ** 2
    return float(losses.sum() + ((model.coef_**2).sum() + (model.intercept_**2).sum()) / 2)


def linear_machines(folder: Path | None) -> Iterator[str]:
    for source in workloads.present(
        folder,
        ["polarity", "banking77", "reuters-r8", "a9a"],
        ["simulated-wide", "simulated-sparse"],
    ):
        X, y, new, truth = _rows(folder, source)
        models = [margrave.LinearSVC(), margrave.LinearSVC(n_jobs=1), svm.LinearSVC()]
        ours, alone, peer = medians([partial(model.fit, X, y) for model in models], 3)
        excess = _objective(models[0], X, y) / _objective(models[2], X, y) - 1
        yield (
            f"{source}: {ours:.3f} s against {peer:.2f} s, {peer / ours:.1f}× ({peer / alone:.1f}× on one thread); "
            f"objective {excess:+.1e} of the peer's; accuracy {models[0].score(new, truth):.2%} and {models[2].score(new, truth):.2%}"
        )


def tuning(folder: Path | None) -> Iterator[str]:
    (source,) = workloads.present(folder, ["banking77"], ["simulated-wide"])
    X, y, new, truth = _rows(folder, source)
    ours, result = timed(partial(margrave.tune, X, y))
    search = model_selection.GridSearchCV(svm.SVC(cache_size=PEER_CACHE_MB), PEER_GRID, n_jobs=-1)
    peer, _ = timed(partial(search.fit, X, y))
    yield (
        f"{source}: {len(result.findings['candidates'])} settings in {ours:.0f} s, accuracy "
        f"{np.mean(result.predict(new) == truth):.2%}; scikit-learn's 9 on every core in {peer:.0f} s, "
        f"{search.score(new, truth):.2%}; {ours / peer:.2f} of its time"
    )


def _session(model: Any) -> Any:
    import onnxruntime

    with tempfile.TemporaryDirectory() as place:
        model.save(path := Path(place, "model.onnx"))
        return onnxruntime.InferenceSession(path.read_bytes())


def onnx_agreement(folder: Path | None) -> Iterator[str]:
    for workload in workloads.listed(folder):
        if workload.estimator == "GridSearchCV" or workload.params.get("kernel") == "precomputed":
            continue
        X, y, new, _ = workloads.data_of(folder, workload)
        X = workloads.in_form(X, workloads.natural_form(workload, X))
        model, new = (
            getattr(margrave, workload.estimator)(**workload.params).fit(X, y),
            workloads.in_form(new, "dense float32"),
        )
        labels, scores = _session(model).run(None, {"X": new})
        misses = np.abs(scores - getattr(model, "decision_function", model.predict)(new))
        # A class's score counts its votes, so it jumps where a pair's value is 0 within rounding.
        jumps = misses > 0.5
        agreement = f"labels {np.mean(labels == model.predict(new)):.2%}, " * (
            labels.dtype != np.float32
        )
        yield f"{workload.name}: {agreement}scores within {misses[~jumps].max():.1e}, but for {jumps.sum()} of {jumps.size} tied votes"


def onnx_speed(folder: Path | None) -> Iterator[str]:
    import onnxruntime
    import skl2onnx

    warnings.simplefilter("ignore", FutureWarning)
    for source in workloads.present(folder, ["polarity", "banking77"], ["simulated-wide"]):
        X, y, new, _ = _rows(folder, source)
        params = {"C": 10, "gamma": 1 / (X.shape[1] * X.var())}
        graph = skl2onnx.to_onnx(
            svm.SVC(**params, cache_size=PEER_CACHE_MB, decision_function_shape="ovo").fit(X, y),
            X[:1],
            options={"zipmap": False},
        )
        sessions = (
            _session(margrave.SVC(**params).fit(X, y)),
            onnxruntime.InferenceSession(graph.SerializeToString()),
        )
        for rows in 1000, 1:
            ours, peer = medians(
                [partial(each.run, None, {"X": new[:rows]}) for each in sessions], 7, pause=0.1
            )
            yield f"{source}, {rows} rows: {ours * 1e3:.2f} ms against {peer * 1e3:.2f} ms, {peer / ours:.1f}×"
