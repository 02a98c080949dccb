"""Blends of two machines. The tables are simulated."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection
from sklearn.base import clone

from margrave import SVC, SVR, GridSearchCV, load, tune
from support import fails, served

BLEND = {"kernel": "laplacian", "feature_weights": "learn", "blend": 0.25, "blend_C": 4}


def step_and_slope(rows, seed=0, classes=0):
    """A step in one feature, and a bowl across six others."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 7))).add_prefix("x")
    y = (X.x0 > 0) + X.iloc[:, 1:].sum(axis=1) ** 2 / 8 + 0.1 * random.normal(size=rows)
    return X, pd.qcut(y, classes, labels=False) if classes else y


@pytest.mark.parametrize("learner", [SVC, SVR])
def test_a_blend_is_the_mean_of_its_machines(learner):
    X, y = step_and_slope(200, classes=2 * (learner is SVC))
    y = np.array(["no", "yes"])[y] if learner is SVC else y
    blend, second = learner(**BLEND).fit(X, y), learner(C=4).fit(X, y)
    first = clone(blend).set_params(blend=0).fit(X, y)
    values = learner.decision_function if learner is SVC else learner.predict
    assert values(blend, X) == pytest.approx(0.75 * values(first, X) + 0.25 * values(second, X))
    assert np.array_equal(blend.dual_coef_, first.dual_coef_)
    assert np.array_equal(blend.second_.dual_coef_, second.dual_coef_)
    assert np.array_equal(blend.second_.predict(X), second.predict(X))
    assert not hasattr(first, "second_")


def test_tune_blends_where_that_gains():
    (X, y), new = step_and_slope(600), step_and_slope(2000, 1)
    blended, alone = tune(X, y), tune(X, y, blend=0)
    assert 0 < blended.setting["blend"] < 1
    assert not any("blend" in own for own in alone.findings["candidates"])
    assert 1 - blended.model.score(*new) < 0.9 * (1 - alone.model.score(*new))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("mode", ["none", "both"])
def test_a_blend_is_the_same_in_every_form(classes, mode, tmp_path, random):
    X, y = step_and_slope(200, classes=classes)
    X = X.mask(random.random(X.shape) < 0.05).assign(bar=random.uniform(0.01, 0.1, 200))
    options = BLEND | {"errors": "x1=bar", "errors_mode": mode, "probability": classes == 3}
    result = tune(X, y, **options)
    result.save(tmp_path / "m.model")
    result.save(tmp_path / "m.onnx")
    loaded, predicted = load(tmp_path / "m.model"), result.predict(X)
    assert (loaded.blend, loaded.blend_C) == (0.25, 4)
    for copy in loaded, pickle.loads(pickle.dumps(result.model)):
        assert np.array_equal(copy.predict(X), predicted)
    assert clone(loaded).fit(X, y).predict(X) == pytest.approx(predicted, abs=5e-3)
    graph = served(str(tmp_path / "m.onnx"), X if mode == "both" else X.drop(columns="bar"))
    assert graph[0] == pytest.approx(predicted, abs=5e-3)
    if classes:
        assert graph[1].ravel() == pytest.approx(loaded.decision_function(X).ravel(), abs=5e-3)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_a_grid_of_blends_scores_as_scikit_learns_search(scoring):
    X, y = step_and_slope(200, classes=2)
    grid = {"blend": [0, 0.5], "blend_gamma": [0.03, 0.3], "C": [1, 4]}
    ours, peer = (
        search(SVC(**BLEND, tol=1e-5), grid, cv=2, scoring=scoring).fit(X, y).cv_results_
        for search in (GridSearchCV, model_selection.GridSearchCV)
    )
    assert ours["mean_test_score"] == pytest.approx(peer["mean_test_score"], abs=1e-3)


def test_the_command_shows_a_blend_and_libsvm_refuses_it(command, binary, tmp_path):
    found = command("train cells.csv --label diagnosis --blend 0.5 --blend-gamma 0.01 -o m")
    assert found == found | {"blend": 0.5, "blend_C": 1, "blend_gamma": 0.01}
    model = load(tmp_path / "m")
    assert found["support_vectors"] == len(model.support_) + len(model.second_.support_)
    assert "--blend 0" in fails(binary, tmp_path, "convert m -o m.libsvm")
