"""Regression, the ν forms and one-class, against scikit-learn's and at their extremes."""

import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets, model_selection, svm
from sklearn.preprocessing import scale

import margrave
from margrave import SVC, SVR, GridSearchCV, NoSolutionError, NuSVC, NuSVR, OneClassSVM, load, tune

CLASSES = {
    "iris": datasets.load_iris(return_X_y=True),
    "wine": datasets.load_wine(return_X_y=True),
    "cancer": datasets.load_breast_cancer(return_X_y=True),
}
NUMBERS = {
    "diabetes": datasets.load_diabetes(return_X_y=True),
    "friedman": datasets.make_friedman1(300, noise=1, random_state=0),
    "large": datasets.make_friedman1(1700, 5, noise=1, random_state=1),
}
SETTINGS = {
    "NuSVC": {"nu": 0.313},
    "OneClassSVM": {"nu": 0.2},
    "SVR": {"C": 3, "epsilon": 0.5},
    "NuSVR": {"C": 3, "nu": 0.4},
}
CASES = [(kind, name) for kind in SETTINGS for name in (NUMBERS if "SVR" in kind else CLASSES)]


def examples(name):
    X, y = (CLASSES | NUMBERS)[name]
    return scale(X) + 0.5, y


def outputs(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(("kind", "name"), CASES)
def test_outputs_and_attributes_are_scikit_learns(kind, name, kernel):
    X, y = examples(name)
    if (kind, kernel) == ("OneClassSVM", "linear"):
        # Around the origin w is 0, and LIBSVM crawls. With a whole ν·n, the bias is not unique.
        X, y = X[1:] + 2, y[1:]
    settings = {"kernel": kernel, "coef0": 1, "degree": 2, "tol": 1e-7, **SETTINGS[kind]}
    settings |= {"decision_function_shape": "ovo"} if kind == "NuSVC" else {}
    ours, theirs = (getattr(home, kind)(**settings).fit(X, y) for home in (margrave, svm))
    expected = outputs(theirs, X)
    # LIBSVM keeps kernel values in float32.
    near = {"atol": 2e-4 * max(1, np.abs(expected).max())}
    assert_allclose(outputs(ours, X), expected, **near)
    assert_allclose(ours.intercept_, theirs.intercept_, **near)
    assert ours.n_support_.shape == theirs.n_support_.shape
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    if kernel == "linear":
        assert_allclose(ours.coef_, theirs.coef_, **near)
    if kernel == "rbf" and name != "iris":
        assert_array_equal(ours.support_, theirs.support_)
        assert_allclose(
            ours.dual_coef_, theirs.dual_coef_, atol=5e-3 * abs(theirs.dual_coef_).max()
        )


@pytest.mark.parametrize("kind", SETTINGS)
def test_the_defaults_are_scikit_learns_and_files_keep_everything(kind, tmp_path):
    ours, theirs = (inspect.signature(getattr(home, kind)).parameters for home in (margrave, svm))
    assert {n for n in theirs if ours[n].default != theirs[n].default} <= {
        "cache_size",
        "probability",
    }
    X, y = examples("wine")
    model = getattr(margrave, kind)(**SETTINGS[kind]).fit(sparse.csr_array(X), y)
    model.save(tmp_path / "m")
    for copy in pickle.loads(pickle.dumps(model)), load(tmp_path / "m"):
        assert type(copy) is type(model) and SETTINGS[kind].items() <= copy.get_params().items()
        assert_array_equal(outputs(copy, X), outputs(model, X))


@pytest.mark.parametrize("factor", [1e-9, 1e7])
def test_a_target_of_any_size_is_solved_as_well(factor):
    X, y = examples("friedman")
    for kind, settings in (SVR, {"C": 3, "epsilon": 0.5}), (NuSVR, {"C": 3}):
        scaled = kind(**{name: value * factor for name, value in settings.items()})
        found = scaled.fit(X, (y + 1000) * factor).predict(X) / factor - 1000
        assert_allclose(found, kind(**settings, tol=1e-7).fit(X, y).predict(X), atol=0.01)


@pytest.mark.parametrize("kind", [NuSVC, OneClassSVM])
def test_a_tiny_nu_is_solved_as_well(kind):
    X, y = examples("cancer")
    exact = kind(nu=1e-6, tol=1e-8).fit(X, y).decision_function(X)
    assert_allclose(kind(nu=1e-6).fit(X, y).decision_function(X), exact, atol=0.01 * np.ptp(exact))


def test_a_nu_that_cannot_be_met_says_what_can():
    X, y = np.arange(10.0)[:, None], [0] * 8 + [1] * 2
    with pytest.raises(ValueError, match=r"at most 0\.4"):
        NuSVC(nu=0.5).fit(X, y)
    assert NuSVC(nu=0.4).fit(X, y).status_ == "converged"
    with pytest.raises(margrave.NoSolutionError, match="raise nu"):
        NuSVC(nu=0.1, kernel="linear").fit(X, [0, 1] * 5)


def test_class_weights_on_nu_svc_are_honoured():
    X, y = examples("cancer")
    values = NuSVC(nu=0.3, class_weight={0: 3}).fit(X, y).decision_function(X)
    assert_allclose(
        values, NuSVC(nu=0.3, gamma=1 / 30).fit(X, y, 3 - 2 * y).decision_function(X), atol=5e-3
    )
    assert np.abs(values - NuSVC(nu=0.3).fit(X, y).decision_function(X)).max() > 0.1


def test_quality_modes_apply_or_are_refused():
    X, y = examples("friedman")
    quality = np.random.default_rng(0).permutation(300)
    ranks = (quality + 0.5) / 300
    model = SVR(C=1e4, epsilon=1, quality_mode="margin", quality_strength=2).fit(
        X, y, quality=quality
    )
    tubes = np.exp(-2 * (ranks - 0.5))
    assert_allclose(np.abs(model.predict(X) - y)[model.support_], tubes[model.support_], atol=3e-3)
    weights = np.exp(3 * ranks) / np.exp(3 * ranks).mean()
    for kind in SVR, NuSVR, OneClassSVM:
        weighted = kind(gamma=0.1, tol=1e-7).fit(X, y, weights)
        found = kind(gamma=0.1, tol=1e-7).fit(X, y, quality=quality)
        assert_allclose(outputs(found, X), outputs(weighted, X), atol=1e-5)
    for kind, mode in (SVR, "vq"), (NuSVR, "margin"), (NuSVC, "margin"), (OneClassSVM, "margin"):
        with pytest.raises(ValueError, match="does not apply"):
            kind(quality_mode=mode).fit(X, y > 14, quality=quality)


@pytest.mark.parametrize(
    ("estimator", "grid", "scoring"),
    [
        (SVR(), {"C": [1, 10], "epsilon": [0.1, 0.4]}, None),
        (NuSVR(), {"C": [1, 10], "nu": [0.6, 0.2]}, "neg_mean_absolute_error"),
        (NuSVC(), {"nu": [0.3, 0.6, 0.2]}, "neg_mean_squared_error"),
        (OneClassSVM(), {"nu": [0.1, 0.5, 0.3]}, "roc_auc"),
        (SVC(probability=True), {"C": [1, 10]}, "neg_log_loss"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_fast_search_gives_the_scores_of_independent_fits(table, estimator, grid, scoring):
    X, y = table(rows=400)
    ours, theirs = (
        kind(estimator.set_params(tol=1e-6), grid, scoring=scoring).fit(X, y).cv_results_
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"], atol=1e-4)


def test_tune_takes_every_learner():
    X, y = examples("friedman")
    for learner in "svr", "nu-svr":
        result = tune(X, y * 1e6, learner=learner, metric="r2")
        assert result.error < 0.25 and result.model.score(X, y * 1e6) > 0.8
    X, y = examples("cancer")
    assert tune(X, y, learner="nu-svc", probability=True).model.predict_proba(X).shape == (569, 2)
    assert tune(X, y, learner="one-class", positive=1, metric="roc-auc").error < 0.4


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_regression_with_an_infinite_c(table, kernel):
    X = table()[0]
    y = X[:, 0] + np.linspace(-0.09, 0.09, 150)
    model = SVR(C=np.inf, kernel=kernel).fit(X, y)
    assert np.abs(model.predict(X) - y).max() <= 0.102
    with pytest.raises(NoSolutionError, match="within epsilon"):
        model.fit(np.r_[X, X], np.r_[y, y + 1])


def test_too_small_a_nu_is_told_the_smallest_that_would_do(table):
    X, y = table(rows=300)
    with pytest.raises(NoSolutionError, match="the smallest that would do") as raised:
        NuSVC(kernel="linear", nu=0.05).fit(X, y)
    nu = float(str(raised.value).split()[-1])
    assert NuSVC(kernel="linear", nu=nu).fit(X, y).score(X, y) > 0.6
    with pytest.raises(NoSolutionError):
        NuSVC(kernel="linear", nu=nu - 0.01).fit(X, y)


@pytest.mark.parametrize("gamma", ["scale", 1e-4, 1.0])
@pytest.mark.parametrize(("rows", "nu"), [(50, 0.01), (300, 0.002), (2000, 0.01), (2000, 0.3)])
def test_at_most_the_share_nu_are_outliers(random, rows, nu, gamma):
    X = random.standard_normal((rows, 30))
    model = OneClassSVM(nu=nu, gamma=gamma).fit(X)
    assert (model.predict(X) == -1).sum() <= nu * rows
    assert_array_equal(model.predict(X) == 1, model.decision_function(X) >= 0)
