"""LinearSVC and LinearSVR against scikit-learn's, by their objectives."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE, SelectFromModel

import margrave
from margrave import LinearSVC, LinearSVR

CLASSIFIERS = [
    {},
    {"loss": "hinge"},
    {"penalty": "l1"},
    {"multi_class": "crammer_singer"},
    {"C": 30, "fit_intercept": False},
    {"C": 0.02, "intercept_scaling": 5, "class_weight": {0: 3}},
    {"loss": "hinge", "class_weight": "balanced"},
]
REGRESSORS = [{}, {"epsilon": 0.3, "C": 5}, {"loss": "squared_epsilon_insensitive", "epsilon": 0.1}]


def objective(model, X, y, weights=1.0):
    constant = model.intercept_scaling if model.fit_intercept else 1
    w = np.column_stack(
        [
            np.atleast_2d(model.coef_),
            np.resize(model.intercept_, len(np.atleast_2d(model.coef_))) / constant,
        ]
    )
    penalty = np.abs(w).sum() if getattr(model, "penalty", "") == "l1" else (w**2).sum() / 2
    power, prices = 1 + model.loss.startswith("squared"), model.C * weights * np.ones(len(y))
    if not hasattr(model, "classes_"):
        return penalty + prices @ (np.abs(model.predict(X) - y) - model.epsilon).clip(0) ** power
    values, own = model.decision_function(X).reshape(len(y), -1), y[:, None] == model.classes_
    totals = (prices[:, None] * own).sum(axis=0)
    factors = (
        totals.mean() / totals
        if model.class_weight == "balanced"
        else np.array([(model.class_weight or {}).get(c, 1) for c in model.classes_])
    )
    if model.multi_class == "crammer_singer":
        if len(w) == 1:
            values, penalty = values * [-0.5, 0.5], penalty / 2
        return penalty + prices @ ((values + ~own).max(axis=1) - values[own])
    factors = (own @ factors)[:, None] if len(w) == 1 else np.where(own, factors, 1)
    shortfalls = (1 - np.where(own[:, -len(w) :], values, -values)).clip(0)
    return penalty + prices @ (factors * shortfalls**power).sum(axis=1)


def race(kind, params, X, y, weights=None):
    ours = getattr(margrave, kind)(**params).fit(X, y, sample_weight=weights)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        peer = getattr(svm, kind)(**params, random_state=0).fit(X, y, sample_weight=weights)
    own, other = (objective(m, X, y, 1.0 if weights is None else weights) for m in (ours, peer))
    assert own <= other * (1 + 2e-6)
    assert ours.status_ == "converged"
    assert ours.coef_.shape == peer.coef_.shape
    assert np.shape(ours.intercept_) == np.shape(peer.intercept_)
    return ours, own


@pytest.mark.parametrize("params", CLASSIFIERS, ids=str)
@pytest.mark.parametrize(
    ("rows", "columns", "classes"), [(60, 8, 2), (400, 20, 3), (150, 300, 2), (3000, 12, 12)]
)
def test_classifiers_reach_the_optimum(params, rows, columns, classes):
    X, y = make_classification(rows, columns, n_informative=6, n_classes=classes, random_state=0)
    weights = np.random.default_rng(0).integers(0, 3, rows) if rows == 400 else None
    model, value = race("LinearSVC", params, X / 4, y, weights)
    assert model.objective_ == pytest.approx(value, rel=1e-6)
    assert model.duality_gap_ <= 1e-4 * value


@pytest.mark.parametrize("params", REGRESSORS, ids=str)
@pytest.mark.parametrize("rows", [50, 800])
def test_regressors_reach_the_optimum(params, rows):
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, 10))
    model, value = race("LinearSVR", params, X, X[:, 0] + 3 + random.standard_normal(rows))
    assert model.objective_ == pytest.approx(value, rel=1e-6)


@pytest.mark.parametrize("params", CLASSIFIERS[:4], ids=str)
def test_sparse_rows(params):
    X = sparse.random(500, 3000, 0.005, "csr", random_state=0)
    y = (X @ np.random.default_rng(0).standard_normal((3000, 3))).argmax(axis=1)
    model, _ = race("LinearSVC", params, X, y)
    assert np.allclose(model.decision_function(X), model.decision_function(X.toarray()))


def with_times(X):
    return np.column_stack([X, np.random.default_rng(0).uniform(1.7e9, 1.73e9, len(X))])


@pytest.mark.parametrize("params", CLASSIFIERS[:4], ids=str)
@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize("change", [np.asarray, with_times])
def test_classifiers_converge_on_unscaled_features(params, load, change):
    X, y = load(return_X_y=True)
    model = LinearSVC(**params).fit(change(X), y)
    assert model.status_ == "converged"
    assert model.objective_ == pytest.approx(objective(model, change(X), y), rel=1e-6)
    assert model.score(change(X), y) > 0.95


@pytest.mark.parametrize("params", REGRESSORS, ids=str)
def test_regressors_converge_on_unscaled_features(params):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    assert race("LinearSVR", params, with_times(X), y)[0].score(with_times(X), y) > 0.4


def test_a_limit_warns(table):
    with pytest.warns(ConvergenceWarning):
        model = LinearSVC(loss="hinge", max_iter=2).fit(*table())
    assert (model.n_iter_, model.status_) == (2, "iteration-limit")


def test_threads_change_nothing():
    X, y = make_classification(4000, 60, n_informative=20, n_classes=8, random_state=0)
    first, second = (LinearSVC(n_jobs=jobs).fit(X, y).coef_ for jobs in (1, 7))
    assert np.array_equal(first, second)


def test_feature_selection(table):
    X, y = table(3)
    for select in lambda m: RFE(m, n_features_to_select=3), SelectFromModel:
        for kind, params in (
            ("LinearSVC", {}),
            ("LinearSVC", {"penalty": "l1", "C": 0.01}),
            ("LinearSVR", REGRESSORS[2]),
        ):
            ours, peer = (
                select(getattr(module, kind)(**params)).fit(X, y) for module in (margrave, svm)
            )
            if not params.get("penalty") or select is SelectFromModel:
                assert np.array_equal(ours.get_support(), peer.get_support())


@pytest.mark.parametrize(
    "model", [*(LinearSVC(**p) for p in CLASSIFIERS), LinearSVR(epsilon=0.2)], ids=str
)
def test_files(model, table, tmp_path):
    X, y = table(3)
    model.fit(X, y).save(tmp_path / "m.model")
    loaded = margrave.load(tmp_path / "m.model")
    assert loaded.get_params() | {"class_weight": 0} == model.get_params() | {"class_weight": 0}
    assert np.array_equal(loaded.coef_, model.coef_)
    assert np.array_equal(clone(loaded).fit(X, y).predict(X), model.predict(X))


def test_the_command_line_fits_the_same(command, cells, tmp_path):
    found = command("tune cells.csv --label diagnosis --learner linear-svc --penalty l1 -o m.model")
    result = margrave.tune(cells, "diagnosis", learner="linear-svc", penalty="l1")
    assert found["setting"] == result.setting
    assert found["error"] < 0.04
    assert np.allclose(margrave.load(tmp_path / "m.model").coef_, result.model.coef_)
    assert command("predict m.model cells.csv")["accuracy"] > 0.97
    assert command("inspect m.model")["nonzero_weights"] < 31
    command(
        "train cells.csv --label area_mean --features radius_* --learner linear-svr -C 100 -o r.model"
    )
    assert command("predict r.model cells.csv")["r2"] > 0.95


def test_quality_weights_rows(table, quality):
    X, y = table()
    assert not np.allclose(
        LinearSVC().fit(X, y, quality=quality).coef_, LinearSVC().fit(X, y).coef_
    )
