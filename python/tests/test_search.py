"""`GridSearchCV` against scikit-learn's, and `tune` against the command."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from margrave import SVC, GridSearchCV, Perceptron, tune

GRID = {"C": [10, 0.1, 1], "gamma": [0.05, "scale"]}
PIPELINE = make_pipeline(StandardScaler(), PCA(), SVC(tol=1e-7))
SEARCHES = {
    "plain": (SVC(tol=1e-7), GRID, {}),
    "kernels": (SVC(tol=1e-7), [GRID, {"kernel": ["linear"]}], {"return_train_score": True}),
    "scorers": (SVC(tol=1e-7), GRID, {"scoring": ["f1_macro", "accuracy"], "refit": "f1_macro"}),
    "splitter": (SVC(tol=1e-7), GRID, {"cv": model_selection.ShuffleSplit(3, random_state=0)}),
    "pipeline": (PIPELINE, {"svc__C": [1, 10], "pca__n_components": [2, 4]}, {}),
    "scored pipeline": (PIPELINE, {"svc__C": [1, 10]}, {"scoring": "balanced_accuracy"}),
    "other": (Perceptron(random_state=0), {"n_steps": [10, 500]}, {}),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_the_results_are_those_of_independent_fits(table, name):
    (X, y), (estimator, grid, options) = table(3), SEARCHES[name]
    X = pd.DataFrame(X, columns=list("abcdef"))
    kinds = GridSearchCV, model_selection.GridSearchCV
    ours, theirs = (kind(estimator, grid, **options).fit(X, y) for kind in kinds)
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key in (key for key in ours.cv_results_ if "_test_" in key or "_train_" in key):
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], err_msg=key)
    assert (ours.best_params_, ours.best_score_) == (theirs.best_params_, theirs.best_score_)
    assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(X), theirs.predict(X))


@pytest.mark.parametrize("name", ["plain", "pipeline"])
def test_only_the_refit_is_a_fit_of_its_own(table, monkeypatch, name):
    fits, fit = [], SVC.fit
    monkeypatch.setattr(SVC, "fit", lambda *given: fits.append(1) or fit(*given))
    GridSearchCV(*SEARCHES[name][:2]).fit(*table())
    assert len(fits) == 1


def test_a_candidate_that_fails_is_marked(table):
    search = GridSearchCV(SVC(kernel="linear"), {"C": [np.inf, -1, 1]})
    with (
        pytest.warns(UserWarning, match="non-finite"),
        pytest.warns(FitFailedWarning, match="not separable"),
    ):
        search.fit(*table())
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [True, True, False]
    with pytest.raises(ValueError, match="not separable"):
        search.set_params(param_grid={"C": [np.inf]}, error_score="raise").fit(*table())


def test_tune_is_the_command(cells, command, tmp_path):
    expected = command("tune cells.csv --label diagnosis --uncertainty radius_se -o theirs")
    X = cells.drop(columns=["diagnosis", "radius_se"])
    for result in [
        tune(cells, "diagnosis", uncertainty="radius_se"),
        tune(X, cells["diagnosis"], uncertainty=cells["radius_se"].to_numpy()),
    ]:
        result.save(tmp_path / "ours")
        assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()
        assert result.findings["candidates"] == expected["candidates"]
        assert expected["quality"]["sentence"] in str(result)
        wrong = result.out_of_fold["prediction"] != cells["diagnosis"]
        assert wrong.mean() == pytest.approx(result.error, abs=1e-3)
        assert result.model.score(cells, cells["diagnosis"]) > 0.97


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [[False, True], [10.0, 2.0], ["10", "9"]], ids=str)
def test_tune_takes_arrays_and_keeps_the_type_of_the_labels(table, form, classes):
    X, y = table(rows=300)
    X, y = form(X), np.array(classes)[y]
    result = tune(
        X[:200],
        y[:200],
        groups=np.arange(200) // 4,
        C=[1, 10],
        gamma="scale",
        test=(X[200:], y[200:]),
    )
    assert result.predict(X).dtype == y.dtype and len(result.findings["candidates"]) == 2
    assert result.findings["test"]["error"] == np.mean(result.predict(X[200:]) != y[200:]) < 0.25


def test_tune_refuses_bad_options(table):
    for options, cause in [
        ({"C": []}, "empty"),
        ({"metric": "best"}, "metric"),
        ({"groups": [1, 2]}, "groups has a column"),
        ({"gamma": "wide"}, "gamma"),
    ]:
        with pytest.raises(ValueError, match=cause):
            tune(*table(), **options)


class Aligning(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        assert X.index.equals(y.index)
        self.fitted_ = True
        return self

    def transform(self, X):
        return X


def test_steps_and_scorers_get_the_users_series_and_names(table):
    X, y = table()
    X, y = (
        kind(values, index=np.arange(150)[::-1])
        for kind, values in [(pd.DataFrame, X), (pd.Series, y)]
    )

    def scorer(pipeline, X, y):
        assert list(pipeline.named_steps) == ["align", "mine"]
        return (pd.Series(pipeline.predict(X), X.index) == y.loc[X.index[::-1]][::-1]).mean()

    pipeline, grid = Pipeline([("align", Aligning()), ("mine", SVC())]), {"mine__C": [0.01, 1, 10]}
    ours, theirs = (
        kind(pipeline, grid, scoring=scorer, error_score="raise").fit(X, y).cv_results_
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"])


@pytest.mark.parametrize("bad", [{7: 1}, {0: -1}, {0: "heavy"}, "even"])
def test_one_invalid_class_weight_fails_alone(table, bad):
    search = GridSearchCV(SVC(), {"class_weight": [None, bad, "balanced"]})
    with pytest.warns(UserWarning, match="non-finite"), pytest.warns(FitFailedWarning):
        search.fit(*table())
    assert np.isnan(search.cv_results_["mean_test_score"]).tolist() == [False, True, False]


@pytest.mark.parametrize("scoring", [None, "f1", "neg_max_error"])
@pytest.mark.filterwarnings("ignore:The scoring")
def test_weights_reach_the_scorer_as_in_scikit_learn(table, quality, scoring):
    ours, theirs = (
        kind(SVC(), {"C": [1, 10]}, scoring=scoring).fit(*table(), sample_weight=quality)
        for kind in (GridSearchCV, model_selection.GridSearchCV)
    )
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])


@pytest.mark.skipif(not hasattr(GridSearchCV, "set_callbacks"), reason="they came with 1.9")
def test_callbacks_are_called(table):
    calls = []

    class Counter:
        def setup(self, estimator, context):
            pass

        def on_fit_task_begin(self, estimator, context):
            calls.append(context.task_name)

        def on_fit_task_end(self, estimator, context):
            pass

        def teardown(self, estimator, context):
            pass

    clone(GridSearchCV(SVC(), {"C": [1, 10]}).set_callbacks(Counter())).fit(*table())
    assert len(calls) >= 10
