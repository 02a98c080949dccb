"""What a fitted model's multipliers really give, in float64 and without any tool under test."""

from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

#: A multiplier this near its bound is at it: one peer returns them in float32.
AT_BOUND = 1e-6


def _kernel_times(X: Any, vectors: Any, params: dict[str, Any], weights: Any) -> Any:
    if params.get("kernel") == "linear":
        return np.asarray(X @ (vectors.T @ weights))
    if X.shape[1] < 1000:
        X, vectors = X.toarray(), vectors.toarray()
    parts = (X[start : start + 1000] for start in range(0, X.shape[0], 1000))
    gamma = params["gamma"]
    return np.vstack([pairwise_kernels(p, vectors, "rbf", gamma=gamma) @ weights for p in parts])


def _gap(values: Any, beta: Any, lower: Any, upper: Any) -> float:
    slack = AT_BOUND * np.max(upper - lower)
    can_grow = np.where(upper > 0, beta < upper - slack, beta < 0)
    can_shrink = np.where(lower < 0, beta > lower + slack, beta > 0)
    return float(values[can_grow].max(initial=-np.inf) - values[can_shrink].min(initial=np.inf))


def check(model: dict[str, Any], params: dict[str, Any], data: tuple[Any, ...]) -> dict[str, float]:
    """The largest violation over the pairs of classes, and the largest error of a decision value."""
    X, y, new, _ = data
    if params.get("gamma") == "scale":
        params = params | {"gamma": 1 / (X.shape[1] * (X.multiply(X).mean() - X.mean() ** 2))}
    support, coefficients = model["support_"], model["dual_coef_"]
    coefficients = coefficients.toarray() if sparse.issparse(coefficients) else coefficients
    classes = np.unique(y)
    pairs, own = list(combinations(range(len(classes)), 2)), np.searchsorted(classes, y[support])
    weights = np.array(
        [np.select([own == a, own == b], [coefficients[b - 1], coefficients[a]]) for a, b in pairs],
        dtype=np.float64,
    ).T
    sums, violation = _kernel_times(X, X[support], params, weights), 0.0
    for index, pair in enumerate(pairs):
        rows, beta = np.isin(y, classes[list(pair)]), np.zeros(len(y))
        beta[support] = weights[:, index]
        sign = np.where(y[rows] == classes[pair[len(classes) == 2]], 1.0, -1.0)
        bounds = np.minimum(sign * params["C"], 0), np.maximum(sign * params["C"], 0)
        violation = max(violation, _gap(sign - sums[rows, index], beta[rows], *bounds))
    exact = _kernel_times(new, X[support], params, weights) + model["intercept_"]
    error = np.abs(exact - model["decision"].reshape(exact.shape)).max()
    return {"violation": violation, "decision_error": float(error)}
