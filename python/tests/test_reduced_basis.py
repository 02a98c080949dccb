"""Reduced-basis machines. All data here is simulated."""

import resource
import subprocess
import sys

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import pairwise_kernels

from margrave import SVC, NystroemSVC, NystroemSVR, load


@pytest.mark.parametrize("kernel", [{"metric": "rbf"}, {"metric": "poly", "degree": 2, "coef0": 1}])
@pytest.mark.parametrize("kind", [NystroemSVC, NystroemSVR])
def test_it_reaches_the_optimum_of_its_problem(table, kind, kernel):
    (X, y), weights = table(rows=3000), np.random.default_rng(0).integers(4, size=3000)
    settings = {"kernel" if name == "metric" else name: value for name, value in kernel.items()}
    model = kind(20, C=2, gamma=0.1, tol=1e-6, **settings).fit(X, y, weights)
    values = pairwise_kernels(X, model.support_vectors_, gamma=0.1, **kernel)
    gram = values[model.support_] * (1 + 1e-5 * np.eye(20))

    def objective(x):
        f = values @ x[:-1] + x[-1]
        excess = 1 - (2 * y - 1) * f if kind is NystroemSVC else abs(y - f) - 0.1
        return x[:-1] @ gram @ x[:-1] / 2 + 2 * weights @ excess.clip(0) ** 2

    own = objective(np.r_[model.dual_coef_[0], model.intercept_])
    assert own <= optimize.minimize(objective, np.zeros(21)).fun * (1 + 1e-6)
    assert model.objective_ == pytest.approx(own, rel=1e-5) and weights[model.support_].all()


@pytest.mark.parametrize("classes", [2, 4])
def test_it_is_near_the_exact_model_whatever_the_threads_or_the_form(table, classes):
    X, y = table(classes, rows=6000)
    model = NystroemSVC(150, n_jobs=1).fit(X[:4000], y[:4000])
    assert (
        model.score(X[4000:], y[4000:])
        > SVC().fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]) - 0.01
    )
    assert_array_equal(
        NystroemSVC(150, n_jobs=7).fit(X[:4000], y[:4000]).dual_coef_, model.dual_coef_
    )
    assert (
        np.mean(
            NystroemSVC(150).fit(sparse.csr_matrix(X[:4000]), y[:4000]).predict(X)
            == model.predict(X)
        )
        > 0.999
    )


def test_many_classes_share_the_basis():
    X, y = make_classification(
        6000,
        12,
        n_informative=10,
        n_classes=40,
        n_clusters_per_class=1,
        class_sep=2,
        random_state=0,
    )
    model = NystroemSVC(300).fit(X[:4000], y[:4000])
    assert len(model.support_) == 300 and 0 < np.count_nonzero(model.dual_coef_[0]) < 300
    assert (
        model.score(X[4000:], y[4000:])
        > SVC().fit(X[:4000], y[:4000]).score(X[4000:], y[4000:]) - 0.03
    )


def test_quality_mutes_wrong_labels(table):
    X, y = table(rows=2000)
    is_wrong = (X[:, 0] > 0) & (np.arange(2000) % 3 > 0)
    plain, weighted = (
        NystroemSVC(50, quality_strength=8).fit(X, y ^ is_wrong, quality=q)
        for q in (None, 1.0 - is_wrong)
    )
    assert weighted.score(X, y) > plain.score(X, y) + 0.1


@pytest.mark.parametrize("classes", [2, 4])
def test_it_saves_exports_and_says_what_it_is(table, classes, command, binary, tmp_path):
    X, y = table(classes, rows=900)
    pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    assert command("train t.csv --basis 60 --probability --scale none -o m.model")["basis"] == 60
    model, own = load(tmp_path / "m.model"), NystroemSVC(60, probability=True).fit(X, y)
    frame = pd.DataFrame(X).add_prefix("x")
    assert type(model) is NystroemSVC and model.n_components == 60
    assert_allclose(model.predict_proba(frame), own.predict_proba(X), atol=2e-3)
    own.save(tmp_path / "m.onnx")
    _, _, shares = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(
        None, {"X": X.astype(np.float32)}
    )
    assert_allclose(shares, own.predict_proba(X), atol=1e-3)
    with pytest.warns(UserWarning, match="approximate"):
        own.save(tmp_path / "m.libsvm")
    assert_allclose(load(tmp_path / "m.libsvm").predict_proba(X), own.predict_proba(X), atol=1e-3)
    for arguments in [
        "inspect m.model",
        "predict m.model t.csv",
        "tune t.csv --basis 30 -C 1 -o m.model",
    ]:
        done = subprocess.run(
            [binary, *arguments.split()], cwd=tmp_path, capture_output=True, text=True, check=True
        )
        assert "approximate" in done.stdout + done.stderr


def test_a_rare_class_has_its_place_in_the_basis():
    random = np.random.default_rng(0)
    X = random.normal(size=(6500, 8))
    y = (X[:, 0] + X[:, 1] * X[:, 2] + random.normal(scale=0.7, size=6500) > 0) * 1
    X[:515], y[:515] = 0.6 * X[:515] + [0, 0, 0, 3, 3, 0, 0, 0], 2
    exact = SVC().fit(X[500:], y[500:]).score(X[:500], y[:500])
    for seed in range(3):
        model = NystroemSVC(60, random_state=seed).fit(X[500:], y[500:])
        assert model.n_support_[2] >= 10 and model.score(X[:500], y[:500]) > exact - 0.05


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@pytest.mark.parametrize("verb", ["train", "tune"])
def test_a_basis_that_memory_cannot_hold_is_refused(binary, tmp_path, verb):
    X = np.random.default_rng(0).normal(size=(30_000, 3))
    np.savez(tmp_path / "t.npz", X=X, label=X[:, 0] > 0)
    done = subprocess.run(
        [binary, verb, "t.npz", "--basis", "20000", "--threads", "2", "-o", "m.model"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30)),
    )
    assert done.returncode > 0 and "20000 rows needs about 11.5 GB of memory" in done.stderr


def test_a_regression_within_its_tube_stays_in_the_middle(table):
    X, _ = table()
    assert_allclose(NystroemSVR(20).fit(X, np.full(150, 3.0)).predict(X), 3)
    assert abs(NystroemSVR(20, epsilon=10).fit(X, 1000 + X[:, 0]).predict(X) - 1000).max() < 1
