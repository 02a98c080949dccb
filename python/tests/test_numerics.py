"""Badly scaled features, and kernels of low rank or not quite symmetric. All are simulated."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel

from margrave import SVC, SVR, GridSearchCV, NuSVC, NuSVR, load, tune
from support import may_stop_short


@may_stop_short
@pytest.mark.parametrize("seed", range(3))
def test_a_kernel_of_low_rank_and_huge_values_ends(seed):
    random = np.random.default_rng(seed)
    X = random.normal(0, 10, (2000, 1))
    y = np.abs(X[:, 0]) + random.normal(0, 5, 2000) > 7
    settings = {"degree": 4, "gamma": 0.96, "C": 100, "tol": 0.01, "max_iter": 10**6}
    model = SVC(kernel="poly", class_weight={False: 1.05, True: 0.95}, **settings).fit(X, y)
    assert model.status_ in ("converged", "precision-limit")
    assert model.score(X, y) > 0.72


@may_stop_short
@pytest.mark.parametrize("kind", [SVR, NuSVR])
@pytest.mark.parametrize("C", [1, 1000])
def test_regression_on_a_huge_feature_and_tiny_targets(random, kind, C):
    X = random.standard_normal((300, 5))
    y = 0.001 * (X[:, 0] + 0.3 * random.standard_normal(300))
    X[:, 4] = 1e5 + 3e4 * X[:, 4]
    model = kind(kernel="linear", C=C, **({"epsilon": 1e-4} if kind is SVR else {})).fit(X, y)
    assert model.score(X, y) > 0.88


@may_stop_short
@pytest.mark.parametrize("unit", [1, 1e3, 1e9])
@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR])
def test_unix_times_as_a_feature(random, kind, unit, tmp_path):
    X = random.standard_normal((1000, 5))
    y = X[:, 0] + X[:, 4] + 0.42 * random.standard_normal(1000)
    y = y > 0 if kind in (SVC, NuSVC) else y
    X[:, 4] = unit * (1.715e9 + 5e6 * X[:, 4])
    model = kind(kernel="linear").fit(X, y)
    assert model.score(X, y) > 0.88
    outputs = getattr(model, "decision_function", model.predict)(X)
    assert_allclose(X @ model.coef_[0] + model.intercept_, outputs, atol=1e-6)
    assert_array_equal(model.support_vectors_, X[model.support_])
    model.save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").predict(X), model.predict(X))
    assert GridSearchCV(model, {"tol": [1e-3]}, cv=2).fit(X, y).best_score_ > 0.87


def test_a_nearly_symmetric_kernel_is_averaged(table, random):
    X, y = table()
    K = rbf_kernel(X) + random.uniform(0, 0.02, (150, 150))
    with pytest.warns(UserWarning, match=f"up to {np.abs(K - K.T).max():.4g}"):
        model = SVC(kernel="precomputed").fit(K, y)
    expected = SVC(kernel="precomputed").fit((K + K.T) / 2, y)
    assert_allclose(model.dual_coef_, expected.dual_coef_)
    with pytest.warns(UserWarning, match="not symmetric"):
        tune(K, y, kernel="precomputed")
    with pytest.raises(ValueError, match="same order"):
        SVC(kernel="precomputed").fit(random.permutation(K), y)
