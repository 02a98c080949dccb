"""The tools under test. Each lives in a process of its own, and runs while the others sleep."""

import importlib
import multiprocessing
import os
import statistics
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.metrics import r2_score
from sklearn.model_selection import StratifiedKFold

from speed import workloads
from speed.workloads import Workload

MODULES = {
    "margrave": "margrave",
    "margrave, AVX2": "margrave",
    "margrave, 1 thread": "margrave",
    "scikit-learn": "sklearn.svm",
    "intelex": "sklearnex.svm",
    "LinearSVC": "sklearn.svm",
}
PEER_CACHE_MB = 2000
PROBE_ROWS = 2500


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def medians(works: list[Callable[[], Any]], repeats: int, pause: float = 0) -> list[float]:
    """Of interleaved runs. A pause lets the threads of the one before stop spinning."""

    def after_pause(work: Callable[[], Any]) -> float:
        if pause:
            time.sleep(pause)
        return timed(work)[0]

    rounds = [[after_pause(work) for work in works] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


class Tool:
    def __init__(self, name: str, folder: Path | None) -> None:
        self.name, self.folder = name, folder
        self.process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start, (name,))

    def offers(self, workload: Workload) -> bool:
        if self.name == "LinearSVC":
            return workload.group == "linear"
        if "AVX2" in self.name:
            # Not imported above: a tool's own process must first choose its instruction set.
            return bool(importlib.import_module("margrave._core").INSTRUCTION_SET == "avx512")
        # intelex hands these to scikit-learn.
        is_passed_on = (
            workload.estimator == "OneClassSVM" or workload.params.get("kernel") == "precomputed"
        )
        return self.name != "intelex" or not is_passed_on

    def run(self, workload: Workload, form: str, rows: int | None = None) -> dict[str, Any]:
        # Some thread pools spin for a while after their work.
        time.sleep(0.25)
        return self.process.submit(_run, self.name, self.folder, workload, form, rows).result()

    def peak(self) -> float:
        """margrave's multiply-adds a second on one core, in a loop that does nothing else."""
        return self.process.submit(_peak).result()

    def best_form(self, workload: Workload) -> tuple[float, str]:
        """margrave takes the data as it comes. A peer takes what it is fastest with on a sample.

        A peer's time on that sample comes first.
        """
        X = workloads.data_of(self.folder, workload)[0]
        if self.name.startswith("margrave"):
            return 0, workloads.natural_form(workload, X)
        layouts = ["dense"] * (X.shape[1] < 5000) + ["csr"] * (
            X.nnz < 0.5 * X.shape[0] * X.shape[1]
        )
        # LIBSVM and LIBLINEAR convert to float64 in any case.
        precisions = ["float32", "float64"] if self.name == "intelex" else ["float64"]
        forms = [f"{layout} {precision}" for layout in layouts for precision in precisions]
        rows = PROBE_ROWS // 2 if workload.estimator == "GridSearchCV" else PROBE_ROWS
        self.run(workload, forms[0], 200)
        return min((self.run(workload, form, rows)["fit"], form) for form in forms)


def _start(name: str) -> None:
    warnings.simplefilter("ignore")
    if "AVX2" in name:
        os.environ["MARGRAVE_SIMD"] = "avx2"


def _peak() -> float:
    measure = importlib.import_module("margrave._core").multiply_add_peak
    return statistics.median(measure() for _ in range(9))


def _estimator(name: str, workload: Workload) -> Any:
    module, is_ours = importlib.import_module(MODULES[name]), name.startswith("margrave")
    options: dict[str, Any] = {} if is_ours else {"cache_size": PEER_CACHE_MB}
    options |= {"n_jobs": 1} if "1 thread" in name else {}
    if name == "LinearSVC":
        return module.LinearSVC(C=workload.params["C"], loss="hinge")
    if workload.estimator == "GridSearchCV":
        search = module if is_ours else importlib.import_module("sklearn.model_selection")
        jobs = -1 if name == "scikit-learn" else None
        return search.GridSearchCV(
            module.SVC(**options), workload.params, cv=StratifiedKFold(5), n_jobs=jobs, refit=False
        )
    if workload.estimator.endswith("SVC"):
        options["decision_function_shape"] = "ovo"
    return getattr(module, workload.estimator)(**workload.params, **options)


def _run(
    name: str, folder: Path | None, workload: Workload, form: str, rows: int | None
) -> dict[str, Any]:
    X, y, new, truth = workloads.data_of(folder, workload)
    if rows:
        sample = np.random.default_rng(0).permutation(len(y))[:rows]
        X, y = X[sample], y[sample]
    (X, new), estimator = workloads.inputs(workload, X, new, form), _estimator(name, workload)
    found: dict[str, Any] = {"fit": timed(lambda: estimator.fit(X, y))[0]}
    if workload.estimator == "GridSearchCV":
        if name == "scikit-learn" and not rows:
            # Idle workers would keep this process from ending for five minutes.
            get_reusable_executor(reuse=True).shutdown()
        return found | {"scores": estimator.cv_results_["mean_test_score"]}
    if rows:
        return found
    found["predict"], predicted = timed(lambda: estimator.predict(new))
    truth = 1 if workload.estimator == "OneClassSVM" else truth
    is_regression = workload.estimator.endswith("SVR")
    found["score"] = 100 * (
        r2_score(truth, predicted) if is_regression else np.mean(predicted == truth)
    )
    if name != "LinearSVC":
        found["model"] = {
            key: getattr(estimator, key) for key in ("support_", "dual_coef_", "intercept_")
        }
        decide = estimator.predict if is_regression else estimator.decision_function
        found["model"]["decision"] = decide(new[:1000])
    return found
