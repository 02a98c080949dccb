"""What scripts that were written for scikit-learn rely on."""

import ast
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection, svm
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.pipeline import Pipeline

import margrave
from margrave import SVC, SVR, GridSearchCV, NoSolutionError, NuSVC, Perceptron, load, tune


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


@pytest.mark.parametrize("gamma", ["scale", "auto", 0.3])
def test_the_gamma_in_effect(table, gamma):
    ours, theirs = (home.SVR(gamma=gamma).fit(*table()) for home in (margrave, svm))
    assert ours.gamma_ == ours._gamma == pytest.approx(theirs._gamma)
    assert not hasattr(SVR(), "gamma_")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_an_edit_of_a_fitted_attribute_raises(table, form):
    X, y = table()
    for model in SVC(kernel="linear").fit(form(X), y), Perceptron().fit(form(X), y):
        for name in {"coef_", "intercept_", "dual_coef_", "support_vectors_"} & set(dir(model)):
            values = getattr(model, name)
            with pytest.raises(ValueError, match=r"read-only|WRITEABLE"):
                values[(0,) * values.ndim] += 1
            with pytest.raises(AttributeError):
                setattr(model, name, values)


@pytest.mark.parametrize("learner", ["svc", "perceptron"])
def test_a_clone_repeats_the_scaling_and_the_encoding(cells, tmp_path, learner):
    cells["size"] = np.where(cells["area_mean"] > 600, "large", "small")
    cells.loc[::9, "radius_se"] = np.nan
    tune(cells, "diagnosis", missing="median", learner=learner).save(tmp_path / "m")
    model, y = load(tmp_path / "m"), cells["diagnosis"]
    again = clone(model).fit(cells, y)
    assert_allclose(again.decision_function(cells), model.decision_function(cells), atol=1e-9)
    assert model_selection.cross_val_score(model, cells, y).mean() > 0.94
    assert GridSearchCV(model, {"random_state": [0]}).fit(cells, y).best_score_ > 0.94


def test_a_clone_scales_arrays_too(cells):
    X, y = cells.drop(columns="diagnosis").to_numpy(), cells["diagnosis"]
    assert model_selection.cross_val_score(tune(X, y).model, X, y).mean() > 0.96


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_scikit_learns_own_parameters_are_taken(table, name):
    model = getattr(margrave, name)(**getattr(svm, name)().get_params()).fit(*table())
    assert not hasattr(model, "predict_proba")
    assert not hasattr(SVC(probability="deprecated").fit(*table()), "predict_proba")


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


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_regression_with_an_infinite_c(table, kernel):
    X = table()[0]
    y = X[:, 0] + np.linspace(-0.09, 0.09, 150)
    model = SVR(C=np.inf, kernel=kernel).fit(X, y)
    assert np.abs(model.predict(X) - y).max() <= 0.102
    with pytest.raises(NoSolutionError, match="within epsilon"):
        model.fit(np.r_[X, X], np.r_[y, y + 1])


def test_probabilities_that_were_not_fitted(table):
    X, y = table()
    with pytest.raises(NotFittedError, match="fitted with probability=False"):
        SVC().fit(X, y).set_params(probability=True).predict_proba(X)


def test_too_small_a_nu_is_told_the_smallest_that_would_do(table):
    X, y = table(rows=300)
    with pytest.raises(NoSolutionError, match="the smallest that would do") as raised:
        NuSVC(kernel="linear", nu=0.05).fit(X, y)
    nu = float(str(raised.value).split()[-1])
    assert NuSVC(kernel="linear", nu=nu).fit(X, y).score(X, y) > 0.6
    with pytest.raises(NoSolutionError):
        NuSVC(kernel="linear", nu=nu - 0.01).fit(X, y)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"metric": len}, "'error-rate', 'balanced-error'"),
        ({"C": "large"}, "'C' parameter"),
        ({"folds": 2.5}, "'folds' parameter"),
        ({"nu": 0.1}, 'nu does not apply to learner="svc"'),
        ({"metric": "r2"}, "metric"),
        ({"class_weight": {"a": 1}}, "class_weight names"),
        ({"metric": "f1", "positive": "a"}, "positive is a"),
    ],
)
def test_messages_name_arguments(table, options, said):
    with pytest.raises(ValueError, match=said) as raised:
        tune(*table(), **options)
    assert not re.search("--|`", str(raised.value))


def test_warnings_and_the_summary_name_arguments(cells, tmp_path):
    cells = cells.assign(
        patient_id=np.arange(len(cells)), gap=np.r_[np.nan, np.ones(len(cells) - 1)]
    )
    with pytest.raises(ValueError, match='missing="median"'):
        tune(cells, "diagnosis")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = tune(cells, "diagnosis", missing="drop", degree=2, report=tmp_path / "r.html")
    said = f"{[str(w.message) for w in caught]}{result}{result.findings}"
    assert "degree has no effect" in said and 'kernel="rbf", C=' in said
    assert not re.search("--[a-z]|`", said + (tmp_path / "r.html").read_text())
    assert_array_equal(result.model.classes_, ["benign", "malignant"])


def test_the_package_uses_nothing_private_of_scikit_learn():
    texts = {path.stem: path.read_text() for path in Path(margrave.__file__).parent.glob("*.py")}
    nodes = [node for text in texts.values() for node in ast.walk(ast.parse(text))]
    imported = [
        f"{getattr(node, 'module', '')}.{alias.name}"
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    assert not [name for name in imported if re.search(r"sklearn.*\._", name)]
    # Only one module looks at its callers, and there at the public arguments of `fit`.
    inspects = re.compile(r"^\s*(import|from) inspect\b", re.MULTILINE).search
    assert [name for name, text in texts.items() if inspects(text)] == ["_pipelines"]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {node.id for node in nodes if isinstance(node, ast.Name)}
    own |= {n.attr for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)}
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    # Named tuples and Dask's collections document these.
    assert {name for name in used - own if re.match("_[a-z]", name)} == {"_replace", "_meta"}
