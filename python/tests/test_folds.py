"""Folds, hold-out parts, and how metadata reaches them."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from margrave import SVC, GridSearchCV, Perceptron, StratifiedFolds, hold_out, validate

SITES = np.array(list("abcdefghij")).repeat(15)


def held_out(splits):
    return [test.tolist() for _, test in splits]


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def test_strata_may_come_in_any_container(table, quality):
    X, y = table()
    frame = pd.DataFrame({"site": SITES, "quality": quality})
    folds = StratifiedFolds(3, shuffle=True, random_state=1)
    expected = held_out(folds.split(X, y, strata=frame))
    assert all(
        np.unique(SITES[test], return_counts=True)[1].tolist() == [5] * 10 for test in expected
    )
    for strata in (
        [SITES, quality],
        frame.to_numpy(),
        dict(frame),
        frame.astype({"site": "category"}),
    ):
        assert held_out(folds.split(X, y, strata=strata)) == expected
    assert (
        held_out(StratifiedFolds(3, shuffle=True, random_state=1, strata=frame).split(X, y))
        == expected
    )
    assert folds.get_n_splits(X, y, strata=frame) == 3


def test_a_seed_gives_the_folds_of_the_command_line(cells, command):
    folds = np.array(command("folds cells.csv --stratify diagnosis,area_se --seed 4")["folds"][0])
    splits = StratifiedFolds(shuffle=True, random_state=4).split(
        cells, cells["diagnosis"], strata=cells["area_se"]
    )
    assert held_out(splits) == [np.flatnonzero(folds == fold).tolist() for fold in range(5)]


def test_impossible_requests_are_value_errors(table):
    X, y = table()
    with pytest.raises(ValueError, match="200 folds cannot be made of 150 rows"):
        StratifiedFolds(200).split(X, y)
    with pytest.raises(ValueError, match="strata has a column of the shape"):
        StratifiedFolds().split(X, y, strata=[1, 2, 3])


def test_hold_out_parts(table):
    X, y = table()
    parts = hold_out(X, y, (3, 1, 1), strata=SITES, random_state=0)
    assert_array_equal(np.sort(np.concatenate(parts)), np.arange(150))
    assert [np.sum(SITES[part] == "c") for part in parts] == [9, 3, 3]
    train, test = hold_out(X, y, groups=SITES)
    assert not set(SITES[train]) & set(SITES[test])


def by_hand(X, y, quality, splits):
    def score(train, test):
        model = make_pipeline(StandardScaler(), SVC())
        with sklearn.config_context(enable_metadata_routing=False):
            return model.fit(X[train], y[train], svc__quality=quality[train]).score(
                X[test], y[test]
            )

    return [score(*split) for split in splits]


def scores_of(search):
    return [search.cv_results_[f"split{fold}_test_score"][0] for fold in range(search.n_splits_)]


def test_quality_and_strata_arrive_with_routing_on(table, quality, routing):
    X, y = table()
    pipeline, folds = make_pipeline(StandardScaler(), SVC()), StratifiedFolds(3)
    expected = by_hand(X, y, quality, folds.split(X, y, strata=SITES))
    given = {"quality": quality, "strata": SITES}
    found = model_selection.cross_validate(pipeline, X, y, cv=folds, params=given)
    assert_allclose(found["test_score"], expected)
    for kind in GridSearchCV, model_selection.GridSearchCV:
        assert_allclose(
            scores_of(kind(pipeline, {"svc__C": [1]}, cv=folds).fit(X, y, **given)), expected
        )


def test_quality_and_strata_arrive_with_routing_off(table, quality):
    X, y = table()
    pipeline, folds = make_pipeline(StandardScaler(), SVC()), StratifiedFolds(3, strata=SITES)
    expected = by_hand(X, y, quality, folds.split(X, y))
    found = model_selection.cross_validate(
        pipeline, X, y, cv=folds, params={"svc__quality": quality}
    )
    assert_allclose(found["test_score"], expected)
    search = GridSearchCV(pipeline, {"svc__C": [1]}, cv=StratifiedFolds(3))
    assert_allclose(scores_of(search.fit(X, y, quality=quality, strata=SITES)), expected)


def test_validate_gives_the_perceptron_errors_that_yaplf_documents():
    X, y = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([[0, 0], [1, 0], [1, 0], [1, 0]])
    start = {"coef_init": [[-0.08, -0.05], [0, 0]], "intercept_init": [0.05, -1]}
    found = validate(Perceptron(n_steps=500), X, y, cv=StratifiedFolds(2).split(X), **start)
    assert (found.fold_errors.tolist(), found.error) == ([0.5, 1], 0.75)


def test_validate_takes_any_estimator_error_and_aggregate(table):
    X, y = table()
    worst = validate(
        LinearRegression(),
        X,
        y,
        params={"fit_intercept": True},
        fixed={"fit_intercept": False},
        error=lambda truth, predicted: np.abs(truth - predicted).mean(),
        aggregate=max,
    )
    scores = model_selection.cross_val_score(
        LinearRegression(fit_intercept=False),
        X,
        y,
        cv=StratifiedFolds(),
        scoring="neg_mean_absolute_error",
    )
    assert worst.error == pytest.approx(-scores.min())
    train, test = hold_out(X, y, random_state=0)
    area = roc_auc_score(y[test], SVC().fit(X[train], y[train]).decision_function(X[test]))
    assert validate(SVC(), X, y, cv=[(train, test)], error="roc-auc").error == pytest.approx(
        1 - area
    )
