"""A model, its file, its pickle, its graph and its clone are one model. The tables are simulated."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_regressor
from sklearn.model_selection import cross_val_score

import margrave
from margrave import SVC, LinearSVC, load, tune
from support import served

FIXTURES = Path(__file__).parents[2] / "crates/margrave-model/tests/fixtures"


def random_table(random, rows):
    """Features of many sizes and offsets, and two numbers that they explain."""
    hidden = random.normal(size=(rows, random.integers(2, 6)))
    shapes = [
        lambda x: x,
        lambda x: x * 1e-4,
        lambda x: np.exp(2 * x),
        lambda x: np.round(2 * x),
        lambda x: x.clip(0),
        lambda x: 1.7e9 + 20 * x,
    ]
    X = pd.DataFrame({f"x{at}": random.choice(shapes)(x) for at, x in enumerate(hidden.T)})
    return X, hidden, hidden[:, :2] + 0.7 * random.normal(size=(rows, 2))


def random_labels(random, signals):
    classes = random.integers(2, 6)
    angles = np.arctan2(*signals.T).argsort().argsort()
    names = [np.arange(5) - 2, np.arange(5.0), np.array(["z", "9", "10", "é", "a b"])]
    names += [np.array([True, False])] * int(classes == 2)
    return names[random.integers(len(names))][angles * classes // len(angles)]


def random_estimator(random, rows):
    def pick(*choices):
        return choices[random.integers(len(choices))]

    X, hidden, signals = random_table(random, rows)
    name = pick(
        "SVC", "SVC", "SVC", "NuSVC", "NystroemSVC", "LinearSVC", "Perceptron", "OneClassSVM"
    )
    model = getattr(
        margrave, pick(name, name, name, pick("SVR", "NuSVR", "LinearSVR", "NystroemSVR"))
    )()
    y = signals[:, 0] * pick(1, 1e3) if is_regressor(model) else random_labels(random, signals)
    options = {
        "C": pick(0.1, 1, 30),
        "kernel": pick("rbf", "poly", *["linear", "sigmoid"] * ("n_components" not in vars(model))),
        "n_components": 25,
        "probability": pick(False, False, True),
        "class_weight": pick(None, "balanced", {y[0]: 4.0}),
        "n_steps": 1000,
        "random_state": 1,
    }
    options |= pick({}, {"break_ties": True}, {"decision_function_shape": "ovo"})
    if name == "NuSVC":
        options |= {"kernel": "rbf", "gamma": 2.0, "nu": 0.2}
    model.set_params(**{key: value for key, value in options.items() if key in vars(model)})
    X = (
        pd.DataFrame(hidden, columns=X.columns)
        if options["kernel"] != "rbf" or "nu" in options
        else X
    )
    return model.fit(X[:90], y[:90]), X


def random_tuned(random, rows):
    X, hidden, signals = random_table(random, rows)
    y, learner = random_labels(random, signals), str(random.choice(["svc", "svc", "linear-svc"]))
    options = {"scale": str(random.choice(["standard", "quantile", "whole"])), "C": 2, "folds": 2}
    if learner == "svc":
        options |= {"gamma": 0.3, "probability": bool(random.integers(2))}
    if random.integers(2):
        options |= {"target": "recall=0.9", "positive": y[0].item()}
    if random.integers(2):
        options |= {"class_weight": "balanced"}
    if random.integers(3) == 0:
        X["colour"] = np.array(["red", "green", "blue"])[np.digitize(hidden[:, 0], [-0.5, 0.5])]
    elif random.integers(3) == 0:
        X["x0_err"] = X["x0"].std() * random.random(rows)
        options |= {"errors": "{}_err", "errors_mode": "both"}
    if random.integers(2):
        X.loc[::9, "x1"] = np.nan
        options |= {"missing": "median"}
    model = tune(X[:90], y[:90], learner=learner, **options).model
    if learner == "svc":
        model.break_ties = bool(random.integers(2))
    return model, X


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", [*range(40), 101, 105, 111])
@pytest.mark.parametrize("make", [random_estimator, random_tuned])
def test_every_copy_gives_the_same_labels(make, seed, tmp_path):
    model, X = make(np.random.default_rng(seed), 300)
    model.save(tmp_path / "m.model")
    labels, score = model.predict(X), "predict" if is_regressor(model) else "decision_function"
    scores = getattr(model, score)(X)
    for copy in load(tmp_path / "m.model"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(copy.predict(X), labels)
        assert np.array_equal(getattr(copy, score)(X), scores)

    try:
        model.save(tmp_path / "m.onnx")
    except ValueError as refusal:
        assert "rounding decides" in str(refusal) and model.gamma_ < 1e-17
        return
    found, found_scores = served(tmp_path / "m.onnx", X)
    assert found_scores.shape == scores.shape
    if is_regressor(model):
        assert found == pytest.approx(labels, rel=1e-5, abs=1e-3 * max(1, labels.std()))
        return
    # Rounding may decide for a row on a boundary: a one-class model has its support vectors there.
    is_clear = np.abs(scores) > 2e-3 if scores.ndim == 1 else np.full(len(X), True)
    assert np.array_equal(found[is_clear], labels[is_clear])


@pytest.fixture
def tied():
    """Noise in many classes, on which votes often tie."""
    random = np.random.default_rng(0)
    return pd.DataFrame(random.normal(size=(400, 3)), columns=list("abc")), np.arange(400) % 10


def test_broken_ties_stay_broken(tied, command, tmp_path):
    X, y = tied
    model = SVC(break_ties=True).fit(X, y)
    labels = model.predict(X)
    assert np.array_equal(labels, model.decision_function(X).argmax(axis=1))
    plain = SVC().fit(X, y)
    assert (plain.predict(X) != labels).sum() > 3
    for each in model, plain.set_params(break_ties=True):
        each.save(tmp_path / "m.model")
        assert np.array_equal(load(tmp_path / "m.model").predict(X), labels)
    X.to_csv(tmp_path / "x.csv", index=False)
    assert command("predict m.model x.csv")["predictions"] == labels.tolist()
    command("convert m.model -o m.onnx")
    assert np.array_equal(served(tmp_path / "m.onnx", X)[0], labels)
    with pytest.raises(ValueError, match=r"break_ties.*ONNX"):
        model.save(tmp_path / "m.libsvm")


def test_a_search_scores_with_ties_broken(tied):
    search = margrave.GridSearchCV(SVC(), {"break_ties": [False, True]}, cv=2).fit(*tied)
    expected = [cross_val_score(SVC(break_ties=b), *tied, cv=2).mean() for b in (False, True)]
    assert expected[0] != expected[1]
    assert search.cv_results_["mean_test_score"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "model",
    [
        SVC(gamma=0.5, decision_function_shape="ovo", max_iter=10**6, quality_mode="none"),
        SVC(gamma=0.5, break_ties=True, shrinking=False, time_limit=600.0, random_state=3, coef0=2),
        LinearSVC(dual=False, max_iter=77, fit_intercept=False, intercept_scaling=3),
    ],
    ids=str,
)
def test_a_file_keeps_the_arguments(model, table, tmp_path):
    clone(model).fit(*table(4)).save(tmp_path / "m")
    assert load(tmp_path / "m").get_params() == model.get_params()


def test_libsvm_files_keep_the_shape_of_the_scores(table, tmp_path):
    X, y = table(4)
    SVC(decision_function_shape="ovo").fit(X, y).save(tmp_path / "m.libsvm")
    assert load(tmp_path / "m.libsvm").decision_function(X).shape == (150, 6)


@pytest.fixture
def rare():
    random = np.random.default_rng(0)
    y = np.where(np.arange(1200) % 8 == 0, "ill", "well")
    return random.normal(size=(1200, 3)) + np.outer(y == "ill", [1.5, 0, 0]), y


@pytest.mark.parametrize("learner", [{"gamma": 0.05}, {"learner": "linear-svc"}], ids=str)
def test_a_refit_finds_the_threshold_for_its_target(learner, rare, tmp_path):
    X, y = rare
    tuned = tune(X[:300], y[:300], C=1, target="recall=0.9", positive="ill", **learner).model
    tuned.save(tmp_path / "m")
    for model in tuned, load(tmp_path / "m"):
        again = clone(model).fit(X[600:], y[600:])
        assert again.threshold_[0] == "ill" and again.threshold_ != tuned.threshold_
        assert 0.8 < np.mean(again.predict(X[:600])[y[:600] == "ill"] == "ill") < 1
    again.save(tmp_path / "m")
    assert load(tmp_path / "m").preparation.target == "recall=0.9"
    again.preparation = replace(again.preparation, positive=None)
    assert np.mean(again.fit(X[600:], y[600:]).predict(X)[y == "ill"] == "ill") < 0.6


def test_a_threshold_that_was_found_by_groups_needs_them_again(rare, tmp_path):
    (X, y), groups = rare, np.arange(300) // 5
    settings = {"C": 1, "gamma": 0.05, "target": "recall=0.9", "positive": "ill"}
    tune(X[:300], y[:300], **settings).model.fit(X[:300], y[:300], groups=groups).save(
        tmp_path / "m"
    )
    model = clone(load(tmp_path / "m"))
    with pytest.raises(ValueError, match="give groups"):
        model.fit(X[:300], y[:300])
    levels = {model.fit(X[:300], y[:300], groups=own).threshold_ for own in (groups, groups % 7)}
    assert len(levels) == 2


def test_a_threshold_without_its_target_refuses_a_refit():
    model, table = (
        load(FIXTURES / "version-2-errors.model"),
        pd.read_csv(FIXTURES / "version-2-errors.csv"),
    )
    X, y = table.drop(columns="label"), table["label"]
    with pytest.raises(ValueError, match="does not say for what target"):
        clone(model).fit(X, y)
    model.preparation = replace(model.preparation, target="recall=1")
    assert model.fit(X, y).threshold_[0] == "yes"


@pytest.mark.parametrize("learner", ["svc", "linear-svc"])
def test_class_weights_find_labels_that_look_like_numbers(learner, table, command, tmp_path):
    X, y = table(3)
    X, y = pd.DataFrame(X, columns=list("abcdef")), np.array(["z", "9", "10"])[y]
    X.assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    command(f"train t.csv --learner {learner} --class-weight 9=5,z=2 -o m")
    model = load(tmp_path / "m")
    again = clone(model).fit(X, y)
    assert np.mean(again.predict(X) == model.predict(X)) > 0.99
    assert (
        np.mean(again.set_params(class_weight=None).fit(X, y).predict(X) == model.predict(X)) < 0.97
    )
