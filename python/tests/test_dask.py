"""Dask arrays and frames as users get them, with and without a cluster. All data here is simulated."""

import contextlib
import os
import signal
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.exceptions import DataConversionWarning

from margrave import (
    SVC,
    GridSearchCV,
    LinearSVC,
    LinearSVR,
    NystroemSVC,
    NystroemSVR,
    Perceptron,
    _dask,
    tune,
    validate,
)

FEATURES = list("abce")
LOOPBACK = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}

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
    X, y, weights = X[np.argsort(y, kind="stable")], np.sort(y), 1.0 + np.arange(2000) % 3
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
    X, y = table(rows=20_000)
    with LocalCluster(n_workers=2, **LOOPBACK) as cluster, Client(cluster) as client:
        solve, passes, pilots = _dask._core.solve_template, [], []

        def solve_and_kill(template, rows, unit, sums, run):
            def counted(request):
                passes.append(request)
                if len(passes) == 3:
                    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
                    time.sleep(0.2)
                return sums(request)

            pilots.append(len(_dask._core.SvmParts(template).support_rows))
            return solve(template, rows, unit, counted, run)

        monkeypatch.setattr(_dask._core, "solve_template", solve_and_kill)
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


@pytest.fixture
def frames(tmp_path):
    """Makes a frame of 1,200 rows or fewer, whose label y is the sign of a + b."""
    left = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 4)), columns=FEATURES)
    right = pd.DataFrame({"y": (left.a + left.b > 0) * 1, "w": 1 + (left.a > 0) * 1.0})
    left, right = left.reset_index(names="id"), right.reset_index(names="id")

    def make(kind):
        halves = left, right.sample(frac=1, random_state=0).reset_index(drop=True)
        merged = dd.merge(*(dd.from_pandas(half, npartitions=4) for half in halves), on="id")
        if kind == "merge":
            return merged[merged.c > -2]
        dd.from_pandas(left.merge(right), npartitions=4).to_parquet(tmp_path / "t")
        read = dd.read_parquet(tmp_path / "t")
        return {
            "parquet": read,
            "shuffle": read.shuffle("id"),
            "filter": read[read.id >= 700],
        }[kind]

    return make


@pytest.mark.parametrize("has_cluster", [False, True])
@pytest.mark.parametrize("kind", ["parquet", "merge", "shuffle", "filter"])
def test_rows_keep_their_labels(frames, kind, has_cluster):
    cluster = (
        Client(processes=False, protocol="tcp", n_workers=2, **LOOPBACK) if has_cluster else None
    )
    with cluster or contextlib.nullcontext():
        d = frames(kind)
        whole = d.compute()
        wanted = LinearSVC(C=0.01).fit(whole[FEATURES], whole.y, whole.w)
        model = LinearSVC(C=0.01).fit(d[FEATURES], d.y, d.w)
        score = model.score(d[FEATURES], d.y, d.w)
        beside = d.assign(predicted=model.predict(d[FEATURES])).compute()
    assert_allclose(model.coef_, wanted.coef_, atol=0.01)
    assert score == model.score(whole[FEATURES], whole.y, whole.w) > 0.95
    assert len(beside) == len(whole)
    assert_array_equal(beside.predicted, model.predict(beside[FEATURES]))


def test_every_learner_and_output_follows_a_shuffle(frames):
    d = frames("merge")
    for learner in SVC(), Perceptron():
        assert learner.fit(d[FEATURES], d.y).score(d[FEATURES], d.y) > 0.9
    model = NystroemSVC(20, probability=True).fit(*dask.compute(d[FEATURES], d.y))
    rows, shares = dask.compute(d[FEATURES], model.predict_proba(d[FEATURES]))
    assert_allclose(shares, model.predict_proba(rows), atol=1e-4)


def test_rows_that_cannot_be_matched_are_refused(frames):
    d = frames("merge")
    labels = d.y.compute()
    for model in LinearSVC(), SVC():
        for X, y in (d[FEATURES].values, d.y.values), (d[FEATURES], labels):
            with pytest.raises(ValueError, match=r"X and y cannot be matched.*persist"):
                model.fit(X, y)
    with pytest.raises(ValueError, match="X and y cannot be matched"):
        SVC().fit(d[FEATURES].compute(), d.y)
    d = d.persist()
    assert LinearSVC().fit(d[FEATURES].values, d.y.values).score(d[FEATURES].values, d.y) > 0.95


def test_features_may_be_made_partition_by_partition(frames):
    d = frames("parquet")
    X = d.map_partitions(lambda part: part[FEATURES] * 2)
    assert LinearSVC().fit(X, d.y).score(X, d.y) > 0.95


def test_labels_whose_index_is_in_another_order_are_refused(frames):
    whole = frames("parquet").compute()
    whole = whole.set_axis("t" + whole["id"].astype(str))
    X = dd.from_pandas(whole[FEATURES], npartitions=3)
    for y in whole.y, dd.from_pandas(whole.y, npartitions=2, sort=False):
        with pytest.raises(ValueError, match="index of y is that of X in another order"):
            LinearSVC().fit(X, y)
    assert LinearSVC().fit(X, whole.y.sort_index()).score(whole[FEATURES], whole.y) > 0.95


def test_what_works_in_memory_keeps_the_rows_in_step_too(frames):
    d = frames("merge")
    search = GridSearchCV(SVC(), {"C": [1, 2]}, cv=2).fit(d[FEATURES], d.y, sample_weight=d.w)
    assert search.best_score_ > 0.9
    assert validate(SVC(), d[FEATURES], d.y, cv=2, error="error-rate").error < 0.1
    with pytest.raises(ValueError, match=r"predictions could not be matched.*persist"):
        search.predict(d[FEATURES])
    d = d.persist()
    assert np.mean(search.predict(d[FEATURES]) == d.y.compute()) > 0.9
    with pytest.raises(ValueError, match="feature names should match"):
        search.predict(d[FEATURES[::-1]])
    with pytest.raises(ValueError, match="groups is a Dask collection"):
        tune(*dask.compute(d[FEATURES], d.y), groups=d.w)


def test_labels_may_be_cut_otherwise(frames):
    d = frames("filter")
    whole = d.compute()
    wanted = LinearSVC(C=0.01).fit(whole[FEATURES], whole.y, whole.w).coef_
    other = dd.from_pandas(whole.reset_index(drop=True), npartitions=d.npartitions)
    for y, w in (other.y, other[["w"]]), (list(whole.y), da.from_array(whole.w.to_numpy(), 77)):
        assert_allclose(LinearSVC(C=0.01).fit(d[FEATURES], y, w).coef_, wanted, atol=0.01)
    with pytest.warns(DataConversionWarning):
        model = LinearSVC(C=0.01).fit(d[FEATURES], d[["y"]], d.w)
    assert_allclose(model.coef_, wanted, atol=0.01)
    assert model.score(d[FEATURES], d[["y"]]) == model.score(whole[FEATURES], whole.y)
    with pytest.raises(ValueError, match="X has 500 rows, but y has 499"):
        model.fit(d[FEATURES], whole.y[1:])
    with pytest.raises(ValueError, match="y must be one column, but it has 2"):
        model.fit(d[FEATURES], d[["y", "w"]])


@pytest.mark.parametrize("model", [LinearSVC(tol=1e-8), NystroemSVC(30)], ids=str)
def test_a_column_of_vectors(table, model, tmp_path):
    X, y = table(rows=300)
    frame = pd.DataFrame({"vector": list(X[:, 1:].round(4)), "a": X[:, 0], "y": y})
    frame.to_parquet(tmp_path / "t.parquet", row_group_size=100)
    read = dd.read_parquet(tmp_path / "t.parquet", split_row_groups=True)
    for d, names in (read, ["vector", "a"]), (dd.from_pandas(frame, npartitions=2), "vector"):
        wanted, found = clone(model).fit(frame[names], y), clone(model).fit(d[names], d.y)
        values = wanted.decision_function(frame[names])
        assert_allclose(found.decision_function(d[names]).compute(), values, atol=0.01)
        assert_allclose(found.decision_function(frame[names]), values, atol=0.01)
        assert_array_equal(found.feature_names_in_, wanted.feature_names_in_)


class DataArray:
    """As much of xarray's as matters here. That has Dask's methods even around a NumPy array."""

    dims = ("row", "column")

    def __init__(self, data):
        self.data, self.shape, self.ndim = data, data.shape, data.ndim

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.data, dtype)

    def __dask_graph__(self):
        return getattr(self.data, "dask", None)


@pytest.mark.parametrize("inner", [np.asarray, lambda values: da.from_array(values, 50)])
def test_a_wrapped_array_counts_as_what_it_holds(table, inner):
    X, y = table()
    model = LinearSVC(tol=1e-8).fit(DataArray(inner(X)), DataArray(inner(y)))
    assert_array_equal(model.predict(DataArray(inner(X))), clone(model).fit(X, y).predict(X))


def test_arrays_may_start_at_any_byte(table, monkeypatch):
    def shifted(values):
        return np.frombuffer(b"." + values.tobytes(), values.dtype, offset=1).reshape(values.shape)

    def received(part, first, shared, asked, sums=_dask._sums):
        (corner, unit, points), run = asked
        request = (corner, unit, [point and (shifted(point[0]), point[1]) for point in points])
        part = _dask.Part(shifted(part.X), shifted(part.y), shifted(part.weights))
        return shifted(sums(part, first, shared, (request, run)))

    X, _ = table()
    given = X, X[:, 0].copy(), np.arange(150.0)
    wanted = NystroemSVR(20).fit(*given).predict(X)
    assert_array_equal(NystroemSVR(20).fit(*map(shifted, given)).predict(shifted(X)), wanted)
    monkeypatch.setattr(_dask, "_sums", received)
    found = NystroemSVR(20).fit(da.from_array(X, -1), *given[1:]).predict(X)
    assert_allclose(found, wanted, atol=0.01)


@pytest.mark.parametrize("wild", [[], [99999999], [-9.97e36, 1e300, 1e9]])
def test_wild_targets_do_not_move_a_linear_regression(wild):
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 5))
    y = X @ np.arange(1, 6) + random.normal(scale=0.1, size=500)
    y[: len(wild)] = wild
    # Beyond the tube, only a target's side counts.
    wanted = LinearSVR(tol=1e-8).fit(X, y.clip(-100, 100))
    model = LinearSVR().fit(da.from_array(X, chunks=(125, -1)), y)
    assert model.status_ == "converged" and model.n_iter_ < 40
    assert_allclose(model.coef_, wanted.coef_, atol=0.005)


@pytest.mark.parametrize("seed", range(4))
def test_balanced_classes_get_one_basis(table, seed):
    X, y = table(3, rows=2000, seed=seed)
    weights = np.random.default_rng(seed).random(2000) * (1 + 3 * y)
    model = NystroemSVC(60, class_weight="balanced", random_state=seed)
    wanted, found = clone(model).fit(X, y, weights), model.fit(da.from_array(X, 700), y, weights)
    assert_array_equal(found.support_, wanted.support_)
    assert_allclose(found.class_weight_, wanted.class_weight_)
