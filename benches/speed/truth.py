"""What a fitted model's multipliers really give, in float64 and without any tool under test."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

from speed.workloads import Workload

#: A multiplier this near its bound is at it: one peer returns them in float32.
AT_BOUND = 1e-6


def _kernel_times(X: Any, vectors: Any, params: dict[str, Any], weights: Any) -> Any:
    if params.get("kernel") == "linear":
        return np.asarray(X @ (vectors.T @ weights))
    if X.shape[1] < 1000:
        X, vectors = X.toarray(), vectors.toarray()
    parts = (X[start : start + 1000] for start in range(0, X.shape[0], 1000))
    kind = params.get("kernel", "rbf").replace("precomputed", "rbf")
    return np.vstack(
        [pairwise_kernels(p, vectors, kind, filter_params=True, **params) @ weights for p in parts]
    )


def _extremes(values: Any, beta: Any, sign: int, bound: float) -> tuple[float, float]:
    """On one side of 0: the largest value that can grow, and the smallest that can shrink."""
    rises, falls = np.abs(beta) < bound * (1 - AT_BOUND), beta != 0
    grows, shrinks = (rises, falls) if sign > 0 else (falls, rises)
    return values[grows].max(initial=-np.inf), values[shrinks].min(initial=np.inf)


def _by_pair(model: dict[str, Any], coefficients: Any, y: Any) -> tuple[Any, list[Any]]:
    """The coefficients with a column for each pair of classes, and each pair's signs by row."""
    classes = np.unique(y)
    pairs = list(combinations(range(len(classes)), 2))
    own, first = np.searchsorted(classes, y[model["support_"]]), 1 if len(classes) > 2 else -1
    weights = [
        np.select([own == a, own == b], [coefficients[b - 1], coefficients[a]]) for a, b in pairs
    ]
    return np.array(weights).T, [
        first * (1.0 * (y == classes[a]) - (y == classes[b])) for a, b in pairs
    ]


def _violation(workload: Workload, sums: Any, beta: Any, targets: Any) -> float:
    """Of one machine. `targets` are the numbers to learn, or signs with 0 for other classes."""
    kind, bound = workload.estimator, workload.params.get("C", np.abs(beta).max())
    if kind == "OneClassSVM":
        sides = [(-sums, beta, 1)]
    elif kind.endswith("SVR"):
        epsilon = workload.params.get("epsilon", 0.1)
        sides = [(targets - sums - s * epsilon, s * np.maximum(s * beta, 0), s) for s in (1, -1)]
    else:
        sides = [((s - sums)[targets == s], beta[targets == s], s) for s in (1, -1)]
    extremes = [_extremes(*side, bound) for side in sides]
    if kind.startswith("Nu"):
        return max(top - bottom for top, bottom in extremes)
    return max(top for top, _ in extremes) - min(bottom for _, bottom in extremes)


def check(model: dict[str, Any], workload: Workload, data: tuple[Any, ...]) -> dict[str, float]:
    """The largest violation of any machine, and the largest error of a decision value."""
    (X, y, new, _), params = data, workload.params
    if params.get("gamma") == "scale":
        params = params | {"gamma": 1 / (X.shape[1] * (X.multiply(X).mean() - X.mean() ** 2))}
    support, given = model["support_"], model["dual_coef_"]
    given = (given.toarray() if sparse.issparse(given) else given).astype(np.float64)
    weights, targets = (
        _by_pair(model, given, y) if workload.estimator.endswith("SVC") else (given.T, [y])
    )
    sums, beta = _kernel_times(X, X[support], params, weights), np.zeros((len(y), len(targets)))
    beta[support] = weights
    violation = max(
        _violation(workload, *each) for each in zip(sums.T, beta.T, targets, strict=True)
    )
    exact = _kernel_times(new, X[support], params, weights) + model["intercept_"]
    error = np.abs(exact - model["decision"].reshape(exact.shape)).max()
    return {"violation": float(violation), "decision_error": float(error)}
