"""Validation forward in time, and on the caller's own splits. The rows are simulated."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_score,
)

from margrave import SVC, TimeFolds, tune


def bookings(rows=900, turn=1.2, seed=0, path=lambda days: np.sin(days / 60)):
    """The boundary swings with time, which the feature `price` gives away. The rows are in no order."""
    random = np.random.default_rng(seed)
    days = random.integers(700, size=rows)
    a, b, angle = *random.normal(size=(2, rows)), turn * path(days)
    dates = pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D")
    label = a * np.cos(angle) + b * np.sin(angle) > 0.3 * random.normal(size=rows)
    price = turn * days / 100 + 0.1 * random.normal(size=rows)
    return pd.DataFrame({"booked": dates, "a": a, "b": b, "price": price, "label": label})


def test_each_fold_is_later_than_its_training_rows():
    frame = bookings()
    splits = list(TimeFolds(4, time="booked").split(frame))
    assert len(splits) == 4
    for train, test in splits:
        assert frame.booked[train].max() < frame.booked[test].min()
        assert len(train) + len(test) == np.sum(frame.booked <= frame.booked[test].max())
    by_index = TimeFolds(4).split(frame.set_index("booked"))
    assert all(np.array_equal(a[1], b[1]) for a, b in zip(splits, by_index, strict=True))


def test_rows_in_order_get_the_folds_of_scikit_learn():
    X = np.zeros((47, 1))
    for own, peer in zip(TimeFolds(5).split(X), TimeSeriesSplit(5).split(X), strict=True):
        assert [list(part) for part in own] == [list(part) for part in peer]


def test_a_group_is_not_trained_on_where_it_is_tested():
    frame = bookings()
    groups = (frame.booked.dt.dayofyear // 20 + 100 * frame.booked.dt.year).to_numpy()
    for train, test in TimeFolds(time=frame.booked).split(frame, groups=groups):
        assert not set(groups[train]) & set(groups[test])
    with pytest.raises(ValueError, match="none is left to train on"):
        tune(frame, "label", time="booked", groups=np.arange(900) % 7)


def test_later_labels_do_not_reach_earlier_folds():
    frame, setting = bookings(), {"C": 4, "gamma": 0.3, "time": "booked"}
    held = tune(frame, "label", **setting).out_of_fold
    last = held["row"][held["fold"] == 4]
    frame.loc[last, ["a", "label"]] = frame.loc[last[::-1], ["b", "label"]].to_numpy()
    assert np.array_equal(
        tune(frame, "label", **setting).out_of_fold["decision"][held["fold"] < 4],
        held["decision"][held["fold"] < 4],
    )


def test_the_estimate_holds_later_where_shuffled_folds_flatter():
    turning = partial(bookings, path=lambda days: days / 150)
    new, held = turning(20_000, seed=99).query("booked >= '2024-08-01'"), []
    for seed in range(10):
        past = turning(1500, seed=seed).query("booked < '2024-08-01'")
        forward = tune(past, "label", time="booked")
        later = np.mean(forward.predict(new) != new.label)
        held.append(forward.estimate["interval"][0] <= later <= forward.estimate["interval"][1])
    # The boundary turns on to where it has never been, so some periods are harder than all before.
    assert sum(held) >= 6
    assert forward.findings["feature_names"] == ["a", "b", "price"]
    assert str(forward).startswith("On later rows")
    with pytest.warns(UserWarning, match=r"drift.*time=.booked"):
        assert tune(past, "label", ignore="booked").estimate["interval"][1] < later


def test_steady_rows_get_no_warning():
    for seed in range(10):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            tune(bookings(300, turn=0, seed=seed), "label", ignore="booked", C=1, gamma=0.3)


def test_a_turning_boundary_alone_is_drift():
    with pytest.warns(UserWarning, match="drift"):
        tune(bookings(), "label", features=["a", "b"], C=1, gamma=0.3)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y %I:%M %p", "%d %b %Y", "%Y%m%d"]
)
def test_the_command_agrees_however_dates_are_written(command, tmp_path, form):
    frame = bookings(300)
    frame.assign(booked=frame.booked.dt.strftime(form)).to_csv(tmp_path / "rows.csv", index=False)
    found = command("tune rows.csv --time booked -o m --report r.html --nested --importance")
    assert found["fold_errors"] == tune(frame, "label", time=frame.booked).findings["fold_errors"]
    assert (found["time"], found["features"]) == ("booked", 3)


@pytest.mark.parametrize(
    ("cells", "fault"),
    [
        (["1/2/2024", "2/1/2024", "3/1/2024"], "the day or the month first"),
        (["2024-01-01", None, "2024-01-03"], "the time is missing"),
        (["2024-01-01", "soon", "2024-01-03"], '"soon" is no date'),
        ([7, 7, 7], "different times"),
    ],
)
def test_times_that_give_no_order_are_refused(cells, fault):
    with pytest.raises(ValueError, match=fault):
        tune(bookings(30).assign(booked=cells * 10), "label", time="booked")


def test_first_periods_of_one_class_are_not_validated_on():
    frame = bookings().sort_values("booked", ignore_index=True)
    frame.loc[:200, "label"] = False
    assert tune(frame, "label", time="booked", C=1, gamma=0.3).findings["folds"] == 4


@pytest.mark.parametrize(
    "cv",
    [
        KFold(4),
        GroupKFold(3),
        TimeFolds(3),
        ShuffleSplit(3, random_state=0),
        [(range(100), range(100, 150))],
    ],
)
@pytest.mark.filterwarnings("ignore:.*group")
def test_tune_takes_any_splitter(table, cv, tmp_path):
    (X, y), groups = table(), np.arange(150) // 5
    result = tune(
        X, y, cv=cv, groups=groups, C=1, gamma=0.1, scale="none", report=tmp_path / "r.html"
    )
    scores = cross_val_score(SVC(gamma=0.1), X, y, groups=groups, cv=cv)
    assert np.allclose(result.findings["fold_errors"], 1 - scores)


@pytest.mark.filterwarnings("ignore:rows left out")
def test_given_splits_follow_the_rows_that_stay():
    frame = bookings(200).drop(columns="booked")
    frame.loc[::7, "a"] = np.nan
    held = tune(frame, "label", cv=KFold(4), missing="drop", C=1, gamma=0.3).out_of_fold
    assert np.array_equal(held["fold"], held["row"] // 50)


def test_splits_that_leak_are_named(table):
    X, y = table()
    with pytest.warns(UserWarning, match="others of their group"):
        tune(X, y, cv=KFold(3), groups=np.arange(150) % 10, C=1, gamma=0.1)
    with pytest.raises(ValueError, match="both trains and tests"):
        tune(X, y, cv=[(range(100), range(90, 150))])
    with pytest.raises(ValueError, match="each give the folds"):
        tune(X, y, cv=KFold(3), time=np.arange(150))
