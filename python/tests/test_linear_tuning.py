"""A linear learner's probabilities, and its verdict on quality. All data here is simulated."""

import io
import subprocess

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

from margrave import LinearSVC, load, tune


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("multi_class", ["ovr", "crammer_singer"])
def test_probabilities_are_as_good_as_scikit_learns_calibration(table, classes, multi_class):
    X, y = table(classes, rows=2000)
    (known, labels), (new, truth) = (X[:1000], y[:1000]), (X[1000:], y[1000:])
    ours = LinearSVC(C=0.1, multi_class=multi_class, probability=True).fit(known, labels)
    theirs = CalibratedClassifierCV(svm.LinearSVC(C=0.1), ensemble=False).fit(known, labels)
    shares = ours.predict_proba(new)
    assert log_loss(truth, shares) < 1.03 * log_loss(truth, theirs.predict_proba(new))
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(ours.predict(new), shares.argmax(axis=1))
    assert classes == 2 or np.array_equal(ours.decision_function(new), shares)
    plain = LinearSVC(C=0.1, multi_class=multi_class).fit(known, labels)
    assert_array_equal(ours.coef_, plain.coef_)
    assert not hasattr(plain, "predict_proba")
    with pytest.raises(NotFittedError, match="probability=False"):
        plain.set_params(probability=True).predict_proba(new)


def test_weights_the_seed_and_the_file(table, tmp_path):
    X, y = table(3, rows=300)
    model = LinearSVC(probability=True, random_state=5, class_weight={0: 1, 1: 4, 2: 1}).fit(X, y)
    shares = model.predict_proba(X)
    assert_array_equal(model.predict(X), (shares * [1, 4, 1]).argmax(axis=1))
    model.save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    assert_array_equal(loaded.predict_proba(X), shares)
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert (model.set_params(random_state=6).fit(X, y).predict_proba(X) != shares).any()
    with pytest.warns(UserWarning, match="one or two rows"):
        LinearSVC(probability=True).fit(X, np.r_[3, y[1:]])


def test_soft_labels(table):
    X, y = table(rows=600)
    shares = LinearSVC(probability=True).fit(X, y).predict_proba(X)
    again = LinearSVC(probability=True).fit(X, soft_labels=shares).predict_proba(X)
    assert np.abs(again - shares).mean() < 0.03


def test_the_command_line(command, binary, cells, tmp_path):
    flags = "cells.csv --label diagnosis --learner linear-svc"
    assert command(f"train {flags} --probability -o m")["probability"]
    printed = subprocess.run(
        [binary, "predict", "m", "cells.csv", "--probability"],
        cwd=tmp_path,
        capture_output=True,
        check=True,
    )
    found = pd.read_csv(io.BytesIO(printed.stdout)).filter(like="probability")
    assert_allclose(found, load(tmp_path / "m").predict_proba(cells), atol=1e-6)
    assert command(f"cv {flags} -C 0.1 --metric log-loss")["error"] < 0.15


@pytest.mark.parametrize("options", [{}, {"time_budget": 20}, {"metric": "log-loss"}])
def test_a_tuned_model_has_probabilities(table, options):
    X, y = table(3, rows=600)
    result = tune(X[:300], y[:300], learner="linear-svc", probability=True, **options)
    assert result.setting["probability"]
    assert log_loss(y[300:], result.model.predict_proba(X[300:])) < np.log(3)
    assert "time_budget" in options or "probability_2" in result.out_of_fold
    covered = result.predict_set(X[300:], 0.9)[np.arange(300), y[300:]]
    assert 0.84 < covered.mean() < 0.97


def test_a_target_among_three_classes_is_met_on_the_probabilities(table):
    X, y = table(3, rows=1500)
    aim = {"target": "recall=0.9", "positive": 1}
    result = tune(X[:700], y[:700], learner="linear-svc", probability=True, **aim)
    assert 0 < result.model.threshold_[1] < 1
    assert 0.83 < np.mean(result.predict(X[700:])[y[700:] == 1] == 1) < 0.97


@pytest.fixture
def noisy(random):
    """Rows of low quality have their labels from another rule."""
    X, quality = random.normal(size=(800, 5)), random.random(800)
    return X, np.where(quality < 0.35, X[:, 1] > 0, X[:, 0] > 0), quality


def test_the_verdict_on_quality(noisy, random):
    X, y, quality = noisy
    result = tune(X, y, quality=quality, learner="linear-svc")
    assert result.findings["quality"]["verdict"] == "helped"
    assert result.setting["quality_mode"] == "weight"
    assert "Weighting by the quality column helped" in str(result)
    shuffled = tune(X, y, quality=random.permutation(quality), learner="linear-svc")
    assert shuffled.findings["quality"]["verdict"] != "helped"
    assert shuffled.setting["quality_mode"] == "none"


def test_a_given_quality_mode_is_kept_and_judged(noisy, random):
    X, y, quality = noisy
    given = {"learner": "linear-svc", "quality": random.permutation(quality)}
    result = tune(X, y, quality_mode="weight", **given)
    assert result.setting["quality_mode"] == "weight"
    assert result.findings["quality"]["verdict"] != "helped"
    assert tune(X, y, quality_mode="none", **given).findings["quality"] is None
