"""What `tune` decides about a table when no flag says. The tables are simulated."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_regressor

from margrave import load, tune
from support import fails, served


def noise(random, rows=400):
    return pd.DataFrame(random.normal(size=(rows, 5))).add_prefix("x")


@pytest.mark.parametrize("column", ["x0", "kind"])
def test_being_missing_can_be_the_signal(column, random):
    X, y = noise(random).assign(kind=random.choice(["a", "b"], 400)), random.random(400) < 0.3
    X[column] = X[column].mask(y)
    result = tune(X, y)
    assert result.error < 0.02
    assert f"{column}: filled in and marked" in str(result)
    with pytest.raises(ValueError, match=column):
        tune(X, y, missing="error")


def test_a_gap_that_training_lacked_is_filled(command, binary, cells, tmp_path):
    command("tune cells.csv --label diagnosis -o m.model")
    new = cells[:3].copy()
    new.loc[1, "radius_se"] = np.nan
    # Spreadsheets leave rows of empty cells below a table.
    (tmp_path / "new.csv").write_text(new.to_csv(index=False) + "," * 30 + "\n")
    assert command("predict m.model new.csv")["predictions"] == list(new.diagnosis)
    assert command("predict m.model new.csv --missing drop")["predictions"][1] is None
    assert "radius_se" in fails(binary, tmp_path, "predict m.model new.csv --missing error")


@pytest.mark.parametrize(
    ("make", "is_measurement"),
    [
        (lambda x: x, True),
        (lambda x: np.round(40 + 6 * x).astype(int), True),
        (lambda x: np.round(np.exp(x + 9)).astype(int), True),
        (lambda x: np.round(45 + 12 * np.sin(40 * x) + 0.3 * x.index).astype(int) // 4, True),
        (lambda x: np.round(3 * x**2).astype(int), True),
        (lambda x: np.round(2.5 * x**2 + 7 * (x > 0)).astype(int) * 387_799 % 899_981, False),
        (lambda x: np.round(x).astype(int), False),
        (lambda x: (x > 0) * 0.5, False),
        (lambda x: x.rank().floordiv(25).mul(7).mod(17).astype(int), False),
    ],
    ids=[
        "fractions",
        "ages",
        "prices",
        "no signal",
        "counts",
        "codes",
        "grades",
        "two values",
        "numbered classes",
    ],
)
def test_a_measurement_means_regression(make, is_measurement, random):
    X = noise(random, 424)
    result = tune(X, make(X.x0), C=1, gamma=0.1)
    assert is_regressor(result.model) == is_measurement
    assert ("looks like a measurement" in str(result)) == is_measurement


def test_the_learner_overrides_the_guess(random):
    X = noise(random)
    assert not is_regressor(tune(X, np.round(4 * X.x0.clip(-2, 2)), learner="svc", C=1).model)


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M"])
def test_dates_give_the_weekday(form, random, tmp_path):
    days = pd.Series(
        pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(900, size=600), "D")
    )
    X = noise(random, 600).assign(day=days.dt.strftime(form) if form else days)
    y = days.dt.weekday >= 5
    result = tune(X[:400], y[:400])
    assert next(iter(result.feature_weights)) == "day"
    result.save(tmp_path / "m.model")
    for model in result, load(tmp_path / "m.model"), clone(result.model).fit(X[:400], y[:400]):
        assert np.array_equal(model.predict(X[400:]), y[400:])
    for other in days, days.dt.strftime("%d %b %Y"):
        assert np.array_equal(result.predict(X.assign(day=other)), y)
    result.save(tmp_path / "m.onnx")
    counted = X.assign(day=(days - pd.Timestamp(0)).dt.days)
    assert np.array_equal(served(str(tmp_path / "m.onnx"), counted)[0], y)
    assert "day" not in tune(X, y, time="day", C=1, gamma=0.1).findings["feature_names"]


def test_a_date_does_not_drift_against_itself(random):
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(900, size=400), "D")
    X = noise(random).assign(day=days)
    assert not tune(X, X.x0 > 0, C=1, gamma=0.1).findings["warnings"]


def test_a_cell_that_is_no_date_is_named(random):
    X = noise(random).assign(day=pd.date_range("2021-01-01", periods=400).strftime("%Y-%m-%d"))
    X.loc[7, "day"] = "0000-00-00"
    with pytest.warns(UserWarning) as said:
        tune(X, X.x0 > 0, C=1, gamma=0.1)
    assert any("0000-00-00" in str(own.message) for own in said)


def test_error_bars_leave_other_gaps_marked(random):
    X, y = noise(random), random.random(400) < 0.3
    X["kind"] = pd.Series(random.choice(["a", "b"], 400)).mask(y)
    assert tune(X, y, errors={"x0": np.full(400, 0.1)}, errors_mode="both").error < 0.02


def test_one_huge_value_does_not_spoil_its_column(random):
    X = noise(random)
    y, X.loc[5, "x0"] = X.x0 > 0.5, 9.96921e36
    assert tune(X, y).error < 0.03


def test_thousands_of_categories_are_no_refusal(random):
    codes = np.where(random.random(5000) < 0.5, np.arange(5000) % 4, random.integers(4, 2000, 5000))
    X = noise(random, 5000).assign(shop=[f"shop {code}" for code in codes])
    with pytest.warns(UserWarning, match="shop"):
        result = tune(X, codes < 2, folds=2, kernel="laplacian", C=1, gamma=0.1)
    assert result.error < 0.02
