"""The measurements that are no race on one of the workloads. Each yields lines of text."""

import multiprocessing
import resource
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

import margrave
from speed import files, kernels, large, searching, shipping, widths, workloads
from speed.tools import medians, timed


def _source(folder: Path | None, name: str, otherwise: str) -> str:
    return workloads.present(folder, [name], [otherwise])[0]


def variable_quality(folder: Path | None) -> Iterator[str]:
    from cvxopt import matrix, solvers, sparse, spdiag

    X, y, _, _ = workloads.load(folder, _source(folder, "magic", "simulated-narrow"), 2000)
    X, y = X.toarray(), np.where(y > y.min(), 1.0, -1.0)
    r = np.random.default_rng(0).uniform(0, 1e-3, len(y))

    def by_cvxopt() -> Any:
        Q = np.outer(y, y) * rbf_kernel(X, gamma=0.1) - np.add.outer(r, r)
        unit, limits = spdiag([1.0] * len(y)), np.repeat([0.0, 10.0], len(y))
        problem = matrix(Q), matrix(-np.ones(len(y))), sparse([-unit, unit]), matrix(limits)
        return solvers.qp(*problem, matrix(y[None]), matrix(0.0), options={"show_progress": False})

    modes = ["none", "vq", "vq-quadratic"]
    models = [margrave.SVC(C=10, gamma=0.1, quality_mode=mode) for mode in modes]
    peer, solution = timed(by_cvxopt)
    times = medians([partial(model.fit, X, y, quality=r) for model in models], 21)
    for mode, model, seconds in zip(modes, models, times, strict=True):
        yield f"{mode}: {seconds * 1e3:.1f} ms, {seconds / times[0]:.2f} of the standard fit, {model.status_}"
    yield f"CVXOPT: {peer:.2f} s, {solution['status']}; vq-quadratic is {peer / times[2]:.0f} times faster"
    yield f"objectives: CVXOPT {-solution['primal objective']:.3f}, margrave {models[2].objective_:.3f}"


def small_problems(folder: Path | None) -> Iterator[str]:
    for rows, columns, classes in [(150, 4, 3), (300, 13, 2), (569, 30, 2), (1000, 64, 10)]:
        shape = {"n_informative": max(3, columns // 2), "n_redundant": 0, "n_classes": classes}
        X, y = make_classification(rows, columns, **shape, random_state=0)
        for kernel in "rbf", "linear":
            models = [kind(kernel=kernel) for kind in (margrave.SVC, svm.SVC)]
            fit = medians([partial(model.fit, X, y) for model in models], 15)
            one = medians([partial(model.predict, X[:1]) for model in models], 101)
            yield (
                f"{rows} × {columns}, {classes} classes, {kernel}: fit {fit[0] * 1e3:.2f} ms, "
                f"{fit[1] / fit[0]:.1f} times scikit-learn's speed; one row {one[0] * 1e6:.0f} µs, "
                f"{one[1] / one[0]:.1f} times"
            )


def _fit_and_predict(model: Any, tables: list[tuple[Any, Any]]) -> None:
    for X, y in tables:
        model.fit(X[20:], y[20:]).predict(X[:20])


def many_small(folder: Path | None) -> Iterator[str]:
    from sklearnex import svm as intelex

    for rows, columns in (100, 30), (150, 10), (200, 30), (200, 100):
        tables = [
            make_classification(rows + 20, columns, random_state=seed) for seed in range(1000)
        ]
        for kernel in "linear", "rbf":
            models = [module.SVC(kernel=kernel) for module in (margrave, svm, intelex)]
            # The slower peer is found on a few of the tables.
            trial = medians([partial(_fit_and_predict, m, tables[:20]) for m in models[1:]], 3)
            rivals = models[0], models[1 + int(np.argmin(trial))]
            ours, peer = medians([partial(_fit_and_predict, m, tables) for m in rivals], 1)
            yield f"{rows} × {columns}, {kernel}: {ours:.3f} s against {peer:.3f} s, {peer / ours:.1f}×"


def linear_growth(folder: Path | None) -> Iterator[str]:
    random = np.random.default_rng(0)
    dense = random.standard_normal((1_000_000, 50))
    labels = dense @ random.standard_normal(50) + random.normal(0, 2, len(dense)) > 0
    source = _source(folder, "reuters-r8", "simulated-sparse")
    sets = {"simulated, 50 columns": (dense, labels), source: workloads.load(folder, source)[:2]}
    for name, (X, y) in sets.items():
        model, order = margrave.SVC(kernel="linear"), random.permutation(len(y))
        samples = [np.sort(order[: len(y) // part]) for part in (8, 4, 2, 1)]
        times = medians([partial(model.fit, X[rows], y[rows]) for rows in samples], 3)
        steps = ", ".join(
            f"{len(rows):,} rows {s:.3f} s" for rows, s in zip(samples, times, strict=True)
        )
        power = np.polyfit(np.log([len(rows) for rows in samples]), np.log(times), 1)[0]
        yield f"{name}: {steps}; time grows as rows^{power:.2f}; {model.status_}"


def _overlapping(columns: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    X = random.standard_normal((5000, columns))
    return X, X @ random.standard_normal(columns) / columns**0.5 + random.standard_normal(5000) > 0


def odd_shapes(folder: Path | None) -> Iterator[str]:
    random = np.random.default_rng(0)
    classes, sides = np.arange(3000) % 300, np.arange(5000) % 2
    many = random.standard_normal((300, 128))[classes] + random.standard_normal((3000, 128))
    fat, apart = (
        random.standard_normal((100, 20_000)),
        random.standard_normal((5000, 10)) + 6 * sides[:, None],
    )
    zeros = random.standard_normal((300, 5)) * (random.random((300, 5)) < 0.2)
    targets = zeros.sum(axis=1) + random.standard_normal(300)
    singular = {"kernel": "linear", "nu": 0.1}
    for name, kind, params, X, y in [
        ("linear, 3,000 × 128 in 300 classes", "SVC", {"kernel": "linear"}, many, classes),
        ("ν-SVR, 100 × 20,000", "NuSVR", {}, fat, fat[:, 0]),
        (
            "precomputed, 5,000 separated rows",
            "SVC",
            {"kernel": "precomputed"},
            apart @ apart.T,
            sides,
        ),
        (
            "linear ν-SVR, 300 × 5, mostly 0, C = 1e3",
            "NuSVR",
            singular | {"C": 1e3},
            zeros,
            targets,
        ),
        ("the same, C = 1e5", "NuSVR", singular | {"C": 1e5}, zeros, targets),
    ]:
        models = [getattr(module, kind)(**params) for module in (margrave, svm)]
        fit = medians([partial(model.fit, X, y) for model in models], 1 if "1e5" in name else 3)
        one = medians([partial(model.predict, X[:1]) for model in models], 9)
        yield (
            f"{name}: fit {fit[0]:.3f} s, {fit[1] / fit[0]:.1f} times scikit-learn's speed; "
            f"one row {one[0] * 1e3:.2f} ms, {one[1] / one[0]:.1f} times"
        )
    widths, model = [96, 200, 384, 768], margrave.SVC(kernel="linear")
    times = medians([partial(model.fit, *_overlapping(columns)) for columns in widths], 3)
    steps = ", ".join(f"{width} features {s:.2f} s" for width, s in zip(widths, times, strict=True))
    power = np.polyfit(np.log(widths), np.log(times), 1)[0]
    yield f"linear, 5,000 overlapping rows: {steps}; time grows as features^{power:.2f}"


def _fit_large() -> str:
    random = np.random.default_rng(0)
    X = random.standard_normal((500_000, 20))
    y = X[:, 0] + 0.15 * X[:, 1] * X[:, 2] > 0
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    seconds, model = timed(lambda: margrave.SVC(C=3, gamma=0.01, cache_size=1024).fit(X, y))
    peak, data = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, X.nbytes / 2**20
    return (
        f"500,000 × 20: {seconds:.1f} s, {model.status_}, {len(model.support_) / len(y):.1%} support "
        f"vectors; the process peaks at {peak:.0f} MiB ({before:.0f} before the fit); the budget "
        f"and three times the data are {1024 + 3 * data:.0f} MiB"
    )


def large_problem(folder: Path | None) -> Iterator[str]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as fresh:
        yield fresh.submit(_fit_large).result()


def probabilities(folder: Path | None) -> Iterator[str]:
    warnings.filterwarnings("ignore", "The `probability` parameter", FutureWarning)
    for name, other, gamma in (
        ("magic", "simulated-narrow", 0.1),
        ("letter", "simulated-classes", 0.42),
    ):
        X, y, new, truth = workloads.load(folder, source := _source(folder, name, other))
        found = []
        for kind in margrave.SVC, svm.SVC:
            model = kind(C=10, gamma=gamma, probability=True, random_state=0, cache_size=2000)
            seconds, _ = timed(partial(model.fit, X.toarray(), y))
            found.append(
                f"log loss {log_loss(truth, model.predict_proba(new.toarray())):.4f} in {seconds:.2f} s"
            )
        yield f"{source}: margrave {found[0]}; LIBSVM {found[1]}"


EXTRAS = {
    "probability": probabilities,
    "vq": variable_quality,
    "laplacian": kernels.laplacian,
    "tanimoto": kernels.tanimoto,
    "small": small_problems,
    "many-small": many_small,
    "widths": widths.steps,
    "tune-rbf": searching.tune_rbf,
    "growth": linear_growth,
    "shapes": odd_shapes,
    "large": large_problem,
    "linear-svc": shipping.linear_machines,
    "tune": shipping.tuning,
    "onnx": shipping.onnx_agreement,
    "onnx-speed": shipping.onnx_speed,
    "basis": large.million,
    "basis-exact": large.against_exact,
    "time-budget": large.time_budget,
    "files": files.reading,
    "parquet": files.parquet,
}
