"""Anomaly detection from start to end, on simulated rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from margrave import load, tune


def ordinary(random, rows):
    """Two clusters, with heavy tails."""
    return random.standard_t(4, (rows, 4)) + 6 * random.integers(2, size=(rows, 1))


@pytest.mark.parametrize(("target", "rate"), [(None, 0.01), ("false-positive-rate=0.05", 0.05)])
def test_the_false_alarm_rate_holds_without_labels(target, rate):
    alarms, held = [], 0
    for seed in range(8):
        random = np.random.default_rng(seed)
        result = tune(ordinary(random, 800), learner="one-class", target=target)
        alarms.append(np.mean(result.predict(ordinary(random, 10_000)) == -1))
        least, most = result.operating_point["false_positive_rate_interval"]
        held += least <= alarms[-1] <= most
        assert result.predict([[30, -20, 3, 3]]) == -1
    assert np.mean(alarms) == pytest.approx(rate, rel=0.35)
    assert held >= 7


def test_labelled_outliers_only_score():
    random = np.random.default_rng(0)
    faults = 0.3 * random.normal(size=(300, 4)) + [6, 0, 6, 0]
    X, y = np.r_[ordinary(random, 600), faults[:200]], np.repeat(["good", "bad"], [600, 200])
    result = tune(X, y, learner="one-class", positive="good")
    assert result.model.support_.max() < 600
    new, truth = np.r_[ordinary(random, 1000), faults[200:]], np.repeat([1, -1], [1000, 100])
    assert roc_auc_score(truth, result.model.decision_function(new)) > 0.97
    assert np.mean(result.predict(new[:1000]) == -1) < 0.03
    point = tune(X, y, learner="one-class", positive="good", target="recall=0.9").operating_point
    assert (point["positive"], point["reached"]) == (-1, True)


def test_a_given_nu_is_the_boundary():
    X = ordinary(np.random.default_rng(0), 400)
    result = tune(X, learner="one-class", nu=0.2)
    assert result.operating_point is None
    assert np.mean(result.predict(X) == -1) == pytest.approx(0.2, abs=0.03)


def test_few_rows_get_the_lowest_rate_that_they_show():
    X = ordinary(np.random.default_rng(0), 40)
    with pytest.warns(UserWarning, match="too few"):
        result = tune(X, learner="one-class", target="false-positive-rate=0.001")
    assert not result.operating_point["reached"]
    assert np.mean(result.predict(X) == -1) < 0.1
    with pytest.raises(ValueError, match="false-positive-rate"):
        tune(X, learner="one-class", target="recall=0.9")


def test_every_copy_of_the_model_raises_the_same_alarms(command, tmp_path):
    random = np.random.default_rng(0)
    rows, new = (pd.DataFrame(ordinary(random, size)).add_prefix("x") for size in (500, 3000))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    command("tune rows.csv --learner one-class -o m --report r.html --predictions p.csv")
    command("convert m -o m.libsvm")
    result = tune(rows, learner="one-class")
    alarms = result.predict(new)
    assert 0 < np.mean(alarms == -1) < 0.03
    for model in load(tmp_path / "m"), load(tmp_path / "m.libsvm"):
        assert np.array_equal(model.predict(new), alarms)
    assert np.mean(clone(result.model).fit(rows).predict(new) != alarms) < 0.01


@pytest.mark.parametrize(("nu", "kept"), [(0.2, 0.2), ([0.2, 0.01], 0.2)])
def test_one_class_tuning_without_outliers_keeps_nu(table, nu, kept):
    with pytest.warns(UserWarning, match="nothing to choose"):
        result = tune(table()[0], np.ones(150, int), learner="one-class", nu=nu)
    assert (result.setting["nu"], len(result.findings["candidates"])) == (kept, 1)
