"""Learned feature weights and the squared loss. The tables are simulated."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.metrics.pairwise import laplacian_kernel

from margrave import SVC, SVR, NuSVC, NystroemSVC, load, tune
from support import fails, served


def steps(rows, seed=0, classes=2):
    """Two features that act by thresholds, and ten idle ones."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 12))).add_prefix("x")
    level = (X.x0 > 0.5) * 1.0 + (X.x1 > -0.3)
    if not classes:
        return X, level + 0.2 * random.normal(size=rows)
    y = np.where(random.random(rows) < 0.1, random.integers(3, size=rows), level).astype(int)
    return X, y if classes == 3 else y % 2


def test_a_squared_loss_without_a_tube_is_kernel_ridge_regression(random):
    X, weights = random.normal(size=(300, 4)), random.uniform(0.2, 3, 300)
    y, K = np.sin(X[:, 0]) + 5 + 0.2 * random.normal(size=300), laplacian_kernel(X, gamma=0.3)
    system = np.block([[K + np.diag(1 / (2 * 4 * weights)), np.ones((300, 1))], [np.ones(300), 0]])
    solved = np.linalg.solve(system, np.append(y, 0))
    model = SVR(kernel="laplacian", gamma=0.3, C=4, epsilon=0, loss="squared_epsilon_insensitive")
    found = model.fit(X, y, sample_weight=weights).predict(X)
    assert found == pytest.approx(K @ solved[:-1] + solved[-1], abs=3e-3)


@pytest.mark.parametrize("epsilon", [None, 0.5])
def test_a_squared_loss_matches_liblinears(epsilon, table):
    X, y = table(rows=300)
    shared = {"C": 0.5, "loss": "squared_hinge"}
    ours, peer = SVC, svm.LinearSVC
    if epsilon:
        shared |= {"loss": "squared_epsilon_insensitive", "epsilon": epsilon}
        ours, peer, y = SVR, svm.LinearSVR, y + X[:, 0]
    # With so large a constant feature the intercept is all but unpenalised.
    peer = peer(**shared, dual=False, tol=1e-10, intercept_scaling=100).fit(X, y)
    ours = ours(kernel="linear", **shared).fit(X, y)
    assert ours.coef_.ravel() == pytest.approx(peer.coef_.ravel(), abs=2e-3)
    assert ours.intercept_ == pytest.approx(peer.intercept_, abs=2e-3)


@pytest.mark.parametrize("kernel", ["laplacian", "rbf"])
@pytest.mark.parametrize("learner", [SVC, NuSVC, NystroemSVC, SVR])
def test_weights_find_the_features_that_matter(kernel, learner):
    (X, y), new = (steps(rows, rows, 2 * (learner is not SVR)) for rows in (600, 2000))
    plain = learner(kernel=kernel).fit(X, y)
    weighted = learner(kernel=kernel, feature_weights="learn").fit(X, y)
    assert weighted.feature_weights_.sum() == pytest.approx(1)
    assert weighted.feature_weights_[:2].sum() > 0.5
    assert weighted.score(*new) > plain.score(*new) + 0.05
    assert not hasattr(plain, "feature_weights_")


def test_weights_depend_on_neither_threads_nor_container():
    X, y = steps(900)
    X, model = X.to_numpy().clip(0), SVC(kernel="laplacian", feature_weights="learn")
    one, two = (clone(model).set_params(n_jobs=jobs).fit(X, y) for jobs in (1, 2))
    assert np.array_equal(one.decision_function(X), two.decision_function(X))
    thin = model.fit(sparse.csr_matrix(X), y)
    assert thin.decision_function(X) == pytest.approx(one.decision_function(X), abs=5e-3)


def test_weights_are_learned_in_each_fold():
    """Weights from all rows would find columns that fit the noise, and score far below a half."""
    errors = []
    for seed in range(4):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(120, 100)), np.arange(120) % 2
        errors.append(tune(X, y, kernel="laplacian", feature_weights="learn").error)
    assert np.mean(errors) > 0.43


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_tuned_table_is_one_model_in_every_form(classes, tmp_path, random):
    X, y = steps(400, classes=classes)
    X = X.assign(kind=random.choice(["a", "b", "c"], 400)).mask(random.random((400, 13)) < 0.05)
    result = tune(X, y, **{"probability": True} if classes == 3 else {})
    model, predicted = result.model, result.predict(X)
    assert model.feature_weights == "learn"
    assert set(list(result.feature_weights)[:2]) == {"x0", "x1"}
    result.save(tmp_path / "m.model")
    result.save(tmp_path / "m.onnx")
    for copy in load(tmp_path / "m.model"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(copy.predict(X), predicted)
    refitted = clone(load(tmp_path / "m.model")).fit(X, y).predict(X)
    graph = served(str(tmp_path / "m.onnx"), X.fillna({"kind": ""}))[0]
    for other in refitted, graph:
        assert other == pytest.approx(predicted, abs=5e-3)


def test_the_printed_setting_refits_the_model(command, binary, tmp_path):
    X, y = steps(400)
    X.assign(label=y).to_csv(tmp_path / "steps.csv", index=False)
    found = command("tune steps.csv -o tuned.model --report report.html")
    assert found["setting"]["feature_weights"] == "learn"
    assert "The learned weights" in (tmp_path / "report.html").read_text()
    flags = "--kernel {kernel} -C {C} --gamma {gamma} --feature-weights learn --loss {loss}"
    if "blend" in found["setting"]:
        flags += " --blend {blend} --blend-C {blend_C} --blend-gamma {blend_gamma}"
    command("train steps.csv -o again.model " + flags.format(**found["setting"]))
    tuned, again = (
        load(tmp_path / f"{name}.model").decision_function(X) for name in ("tuned", "again")
    )
    assert np.array_equal(tuned, again)
    assert "--kernel rbf" in fails(binary, tmp_path, "convert tuned.model -o tuned.libsvm")


def test_naming_the_kernel_restores_the_plain_search(command):
    found = command("tune cells.csv --label diagnosis --kernel rbf -o plain.model")
    assert {own["kernel"] for own in found["candidates"]} == {"rbf"}
    assert found["feature_weights"] is None
    assert command("convert plain.model -o plain.libsvm")["written"]


def test_a_screened_search_still_judges_the_votes(random):
    X, y = steps(1600)
    votes = np.where(random.random((1600, 3)) < 0.1, 1 - y[:, None], y[:, None])
    found = tune(X, votes=votes, kernel="laplacian").findings
    assert [own["chosen"] for own in found["candidates"] if not own["sample_rows"]] == [True]
    assert found["soft_labels"]["verdict"]


def test_embeddings_get_no_weights(random):
    X = random.normal(size=(200, 32))
    found = tune(X / np.linalg.norm(X, axis=1, keepdims=True), X[:, 0] > 0).findings
    assert {own["kernel"] for own in found["candidates"]} == {"rbf"}


def test_weights_go_with_quality_votes_error_bars_and_a_threshold(random):
    (X, y), (new, truth) = steps(500), steps(1000, 1)
    votes = np.where(random.random((500, 3)) < 0.1, 1 - y[:, None], y[:, None])
    for given in [
        {"y": y, "quality": random.random(500), "quality_mode": "weight"},
        {"votes": votes},
        {"y": y, "errors": {"x0": random.uniform(0.01, 0.1, 500)}, "errors_mode": "both"},
        {"y": y, "target": "recall=0.9"},
        {"y": y, "basis": 100},
    ]:
        result = tune(X, **given)
        errors = {"x0": np.full(1000, 0.05)} if "errors" in given else None
        assert result.model.feature_weights == "learn"
        assert np.mean(result.predict(new, errors) == truth) > 0.85
