"""Reduced-basis machines, time budgets and Dask. All data here is simulated."""

import os
import signal
import subprocess
import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics.pairwise import pairwise_kernels

from margrave import SVC, LinearSVC, LinearSVR, NystroemSVC, NystroemSVR, _dask, load, tune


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


def test_a_time_budget_leaves_a_model_whose_score_holds(table, tmp_path):
    X, y = table(rows=130_000)
    result = tune(X[:120_000], y[:120_000], time_budget=2, report=tmp_path / "r.html")
    assert "only on samples" in result.findings["time_budget"] in str(result)
    assert abs(np.mean(result.predict(X[120_000:]) != y[120_000:]) - result.error) < 0.02
    assert tune(X[:300], y[:300], time_budget=600).setting == tune(X[:300], y[:300]).setting
    assert tune(X, y, learner="linear-svc", time_budget=1e-3).error < 0.4


def test_a_long_tune_says_so_and_ctrl_c_leaves_a_model(binary, tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(300_000, 10))
    np.savez(tmp_path / "t.npz", X=X, label=(X[:, 0] > 0) ^ (random.random(len(X)) < 0.2))
    with subprocess.Popen(
        [binary, "tune", "t.npz", "-o", "m.model"],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as child:
        try:
            assert "--basis" in child.stderr.readline()
            child.send_signal(signal.SIGINT)
            assert "interrupted" in child.communicate(timeout=60)[1]
        finally:
            child.kill()
    assert child.returncode == -signal.SIGINT
    assert load(tmp_path / "m.model").n_features_in_ == 10


ESTIMATORS = [
    NystroemSVC(40, class_weight="balanced"),
    NystroemSVR(40, C=3),
    LinearSVC(class_weight={0: 2}, tol=1e-8),
    LinearSVC(loss="hinge", tol=1e-6),
    LinearSVR(epsilon=0.5, tol=1e-6),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)
@pytest.mark.parametrize("is_frame", [False, True])
def test_partitions_give_the_model_of_one_machine(table, estimator, is_frame):
    is_classifier = hasattr(estimator, "decision_function")
    X, y = table(3, rows=2000) if is_classifier else make_friedman1(2000, noise=1, random_state=0)
    X, y, weights = X[np.argsort(y)], np.sort(y), 1.0 + np.arange(2000) % 3
    lazy = [da.from_array(X, chunks=(700, 4)), da.from_array(y, chunks=450), weights]
    if is_frame:
        X = pd.DataFrame(X).add_prefix("x")
        frame = dd.from_pandas(X.assign(y=y, w=weights), npartitions=3)
        lazy = [frame[list(X)], frame["y"], frame["w"]]
    method = "decision_function" if is_classifier else "predict"
    wanted = getattr(estimator.fit(X, y, weights), method)(X)
    found = getattr(estimator.fit(*lazy), method)(lazy[0])
    assert isinstance(found, da.Array) and estimator.score(*lazy) > 0.5
    assert np.quantile(abs(found.compute() - wanted), 0.99) < 0.01


def test_a_cluster_survives_a_lost_worker(table, monkeypatch):
    from distributed import Client, LocalCluster

    X, y = table(rows=20_000)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        solve, passes, pilots = _dask._core.solve_draft, [], []

        def solve_and_kill(draft, rows, unit, sums, run):
            def counted(request):
                passes.append(request)
                if len(passes) == 3:
                    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
                    time.sleep(0.2)
                return sums(request)

            pilots.append(len(draft.fact("support_rows")))
            return solve(draft, rows, unit, counted, run)

        monkeypatch.setattr(_dask._core, "solve_draft", solve_and_kill)
        lazy = da.from_array(X, chunks=(2500, -1))
        predicted = (
            NystroemSVC(100)
            .fit(lazy, da.from_array(y, chunks=2500))
            .decision_function(lazy)
            .compute()
        )
    assert len(passes) > 3 and pilots == [100]
    assert_allclose(predicted, NystroemSVC(100).fit(X, y).decision_function(X), atol=1e-3)


def test_what_needs_all_rows_in_one_place_is_refused(table):
    X, y = table()
    lazy = da.from_array(X, chunks=50)
    with pytest.raises(ValueError, match="all rows in one place"):
        LinearSVC(penalty="l1").fit(lazy, y)
    with pytest.raises(ValueError, match="quality needs all rows in one place"):
        NystroemSVC().fit(lazy, y, quality=y)
    X[120, 2] = np.nan
    with pytest.raises(ValueError, match="row 120 has in column 2 the value NaN"):
        LinearSVC().fit(da.from_array(X, chunks=50), y)


def test_a_regression_within_its_tube_stays_in_the_middle(table):
    X, _ = table()
    assert_allclose(NystroemSVR(20).fit(X, np.full(150, 3.0)).predict(X), 3)
    assert abs(NystroemSVR(20, epsilon=10).fit(X, 1000 + X[:, 0]).predict(X) - 1000).max() < 1


def test_partitions_take_arrays_that_start_at_any_byte(table, monkeypatch):
    def shifted(values):
        return np.frombuffer(b"." + values.tobytes(), values.dtype, offset=1).reshape(values.shape)

    def received(part, first, shared, asked, sums=_dask._sums):
        (bend, cap, points), run = asked
        request = (bend, cap, [point and (shifted(point[0]), point[1]) for point in points])
        part = _dask.Part(shifted(part.X), shifted(part.y), shifted(part.weights))
        return shifted(sums(part, first, shared, (request, run)))

    X, y = table()
    lazy = da.from_array(X, chunks=(len(X), -1))
    wanted = NystroemSVC(20).fit(lazy, y).decision_function(X)
    monkeypatch.setattr(_dask, "_sums", received)
    assert_allclose(NystroemSVC(20).fit(lazy, y).decision_function(X), wanted)
