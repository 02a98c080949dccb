"""The error that `tune` says to expect, on simulated rows whose true error is known."""

import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.calibration import CalibratedClassifierCV

from margrave import SVC, StratifiedFolds, tune


def shifted(random, rows, features=5, shift=0.0, share=0.5):
    y = random.permutation(np.arange(rows) < round(share * rows)).astype(int)
    X = random.normal(size=(rows, features))
    X[:, 0] += shift * y
    return X, y


def trials(count, shape, copies=(1, 0.0)):
    """For each seed: the estimate, the ends of its interval, and the error on fresh rows."""
    found, (rows, *rest), (times, noise) = [], shape, copies
    for seed in range(count):
        random = np.random.default_rng(seed)
        (X, y), groups = shifted(random, rows, *rest), np.repeat(np.arange(rows), times)
        X = X[groups] + noise * random.normal(size=(len(groups), X.shape[1]))
        result = tune(X, y[groups], groups=groups if noise else None)
        new, truth = shifted(random, 2000, *rest)
        fresh = np.mean(result.predict(new) != truth)
        found.append([result.estimate["error"], *result.estimate["interval"], fresh])
    return np.array(found).T


@pytest.mark.parametrize(
    ("shape", "copies"),
    [
        ((40, 5, 0.0), (1, 0.0)),
        ((30, 3, 3.0), (1, 0.0)),
        ((20, 5, 1.4), (15, 0.1)),
        ((100, 5, 0.0), (2, 0.0)),
    ],
    ids=["noise", "easy", "groups", "copies"],
)
def test_the_estimate_comes_true(shape, copies):
    error, least, most, fresh = trials(20, shape, copies)
    assert np.sum((least <= fresh) & (fresh <= most)) >= 17
    assert abs(error.mean() - fresh.mean()) < 0.065
    assert np.all(most - least > 0.1)


def test_copies_share_a_fold_in_cv_too(command, tmp_path):
    X, y = shifted(np.random.default_rng(0), 100)
    pd.concat([pd.DataFrame(X).add_prefix("x").assign(label=y)] * 2).to_csv(
        tmp_path / "twice.csv", index=False
    )
    found = command("cv twice.csv -C 100 --gamma 2 --predictions held.csv")
    folds = pd.read_csv(tmp_path / "held.csv").fold.to_numpy()
    assert np.array_equal(folds[:100], folds[100:])
    assert (found["groups"], found["copied_rows"]) == (100, 100)
    assert found["estimate"]["error"] > 0.35


def test_standard_errors_count_groups():
    X, y = shifted(np.random.default_rng(0), 60, shift=1.5)
    groups = np.repeat(np.arange(60), 9)
    once = tune(X, y, C=1, gamma=0.1).standard_error
    often = tune(
        X[groups] + 1e-6 * np.arange(540)[:, None], y[groups], groups=groups, C=1 / 9, gamma=0.1
    )
    assert 0.8 < often.standard_error / once < 1.25


def test_the_opening_has_the_metric_as_people_say_it(cells):
    result = tune(cells, "diagnosis", metric="roc-auc")
    said = re.search(
        r"expect an ROC AUC of ([\d.]+) \(95% interval ([\d.]+) to ([\d.]+)\)", str(result)
    )
    ends = 1 - np.array([result.estimate["error"], *result.estimate["interval"][::-1]])
    assert np.allclose([float(text) for text in said.groups()], ends, atol=6e-4)
    assert list(result.out_of_fold["label"]) == list(cells.diagnosis)


def test_a_target_steers_the_search():
    """The best possible false-positive rate is 0.26."""
    alarms, held = [], 0
    for seed in range(4):
        random = np.random.default_rng(seed)
        rows = shifted(random, 2000, shift=1.5, share=0.03)
        result = tune(
            *rows, target="recall=0.8", gamma=[0.02, 1], C=[0.1, 1], class_weight="balanced"
        )
        assert result.findings["selection_metric"] == "partial-roc-auc"
        new, truth = shifted(random, 5000, shift=1.5, share=0.03)
        alarms.append(np.mean(result.predict(new)[truth == 0]))
        least, most = result.operating_point["false_positive_rate_interval"]
        held += least <= alarms[-1] <= most
    assert np.mean(alarms) < 0.35
    assert held >= 3


@pytest.mark.filterwarnings("ignore:the target is out of reach")
def test_noise_does_not_reach_a_precision():
    points = [
        tune(*shifted(np.random.default_rng(seed), 100), target="precision=0.7").operating_point
        for seed in range(20)
    ]
    assert sum(point["reached"] for point in points) <= 1


def test_weights_that_neglect_hard_rows_are_not_chosen():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (600, 2))
    is_hard = X[:, 0] > 0.3
    y = np.where(is_hard, -3 * X[:, 1], X[:, 1]) + 0.3 * random.normal(size=600)
    result = tune(
        X, y, learner="svr", kernel="linear", uncertainty=is_hard + 0.1 * random.random(600)
    )
    errors = pd.DataFrame(result.findings["candidates"]).groupby("quality_mode").error.min()
    assert result.error <= errors["none"] < errors["weight"]


def test_like_annotators_never_helped():
    for seed in range(3):
        random = np.random.default_rng(seed)
        y = random.integers(4, size=240)
        X = 3 * np.eye(4)[y] + random.normal(size=(240, 4))
        votes = np.where(
            random.random((240, 6)) < 0.3, y[:, None], random.integers(4, size=(240, 6))
        )
        assert (
            tune(X, votes=votes, C=[0.25, 1], gamma=0.1).findings["soft_labels"]["verdict"]
            != "helped"
        )


def test_calibration_uses_the_groups():
    (X, y), groups = shifted(np.random.default_rng(0), 30), np.repeat(np.arange(30), 6)
    X, y, folds = X[groups], y[groups], StratifiedFolds()

    def calibrated(cv, **given):
        model = CalibratedClassifierCV(SVC(C=100, gamma=2), ensemble=False, cv=cv)
        return model.fit(X, y, **given).predict_proba(X)

    with sklearn.config_context(enable_metadata_routing=True):
        routed = calibrated(folds, groups=groups)
    assert np.array_equal(routed, calibrated(list(folds.split(X, y, groups))))
    with pytest.raises(ValueError, match="groups"):
        calibrated(folds, groups=groups)
