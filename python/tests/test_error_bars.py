"""Error bars: what they gain, and the ways to give them. All data here is simulated."""

import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from sklearn.base import clone

from margrave import load, tune
from support import fails

FEATURES = ["a", "b", "c"]
ONE = {"C": 1, "gamma": 0.3}
FLAGS = "-C 1 --gamma 0.3 -o m.model"


@pytest.fixture
def measured():
    """Three readings of one quantity, each with its error bar, and the quantity's sign."""
    random = np.random.default_rng(1)
    true, sizes = random.normal(size=(900, 1)), 0.5 * random.lognormal(0, 1.2, (900, 3))
    X = true + sizes * random.normal(size=sizes.shape)
    return pd.DataFrame(X, columns=FEATURES), true[:, 0] > 0, pd.DataFrame(sizes, columns=FEATURES)


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
def test_error_bars_help_and_are_then_needed(measured, form, tmp_path):
    (X, y, sizes), train, test = measured, slice(300), slice(300, None)
    result = tune(form(X[train]), y[train], errors=form(sizes[train]))
    predicted = result.predict(form(X[test]), errors=form(sizes[test]))
    assert np.mean(predicted != y[test]) < 0.85 * np.mean(
        tune(X[train], y[train]).predict(X[test]) != y[test]
    )
    assert result.findings["error_bars"]["gain"] > 0 and result.model.n_features_in_ == 3
    result.save(tmp_path / "m.model")
    refitted = clone(result.model).fit(form(X[train]), y[train], errors=form(sizes[train]))
    for model in [load(tmp_path / "m.model"), pickle.loads(pickle.dumps(result.model)), refitted]:
        assert np.array_equal(model.predict(form(X[test]), errors=form(sizes[test])), predicted)
        with pytest.raises(ValueError, match=r"error bars"):
            model.predict(form(X[test]))


def test_every_way_to_name_error_bars_gives_one_model(measured, command, binary, tmp_path):
    X, y, sizes = measured
    wide = X.join(sizes.add_suffix("_err")).join(-sizes.add_suffix("_low")).assign(label=y, d=1)
    wide.to_csv(tmp_path / "t.csv", index=False)
    wanted = tune(X, y, errors=sizes, errors_mode="both", **ONE).model.decision_function(X, sizes)
    for errors in ["a_err,b_err,c_err", "{}_err,{}_low", "c=c_*,a=a_err,b=b_low", "{}_err"]:
        command(f"tune t.csv --features a,b,c --errors {errors} --errors-mode both {FLAGS}")
        np.testing.assert_allclose(
            load(tmp_path / "m.model").decision_function(wide), wanted, atol=1e-6
        )
    X.assign(b_err=1).to_csv(tmp_path / "bare.csv", index=False)
    assert 'lacks: "a_err", "c_err"' in fails(binary, tmp_path, "predict m.model bare.csv")
    assert "2 columns for 3 numeric features" in fails(
        binary, tmp_path, f"tune t.csv --features a,b,c --errors a_err,d {FLAGS}"
    )
    command(f"tune t.csv --features a,b,c --errors {{}}_err --errors-mode none {FLAGS}")
    assert command("predict m.model bare.csv")["rows"] == 900
    assert b"errors.of" not in (tmp_path / "m.model").read_bytes()


def test_a_missing_value_is_one_with_an_endless_error_bar(measured):
    X, y, sizes = measured
    gaps = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    model = tune(gaps, y, errors=sizes[["a", "b"]], errors_mode="shrink", **ONE).model
    missing = model.decision_function(X.assign(a=np.nan), errors=sizes[["a", "b"]])
    endless = model.decision_function(X, errors=sizes[["a", "b"]].assign(a=np.inf))
    np.testing.assert_allclose(missing, endless, atol=1e-6)


@pytest.mark.parametrize(
    "options", [{"scale": "quantile", **ONE}, {"learner": "linear-svc", "C": 1}]
)
@pytest.mark.parametrize("mode", ["shrink", "add", "both"])
def test_onnx_applies_the_transform(measured, options, mode, tmp_path):
    X, y, sizes = measured
    rows = X.assign(c=X["c"] + y).join(sizes[["a", "b"]].add_suffix("_err")).astype(np.float32)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.05)
    result = tune(rows, y, errors="{}_err", errors_mode=mode, **options)
    result.save(tmp_path / "m.onnx")
    _, scores = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"X": rows.to_numpy()})
    np.testing.assert_allclose(scores, result.model.decision_function(rows), atol=1e-3)


def test_error_bars_go_by_their_names_where_those_tell(measured):
    X, y, sizes = measured
    table = X.join(sizes[["c", "a", "b"]].add_suffix("_err")).join(sizes.add_prefix("low_"))
    pairs = tune(table, y, errors="*_err,low_*", **ONE).findings["errors"]
    assert len(pairs) == 6 and all(feature in error.split("_") for error, feature in pairs)
    assert tune(X, y, errors=table[["b_err"]], **ONE).findings["errors"] == [["b_err", "b"]]
    assert tune(X, y, errors=sizes.set_axis(["s", "t", "u"], axis=1), **ONE).findings["errors"][
        2
    ] == ["u", "c"]


def test_masked_cells_are_missing(measured):
    X, y, sizes = measured
    masked = np.ma.masked_greater(X.to_numpy(), 2)
    assert (
        tune(masked, y, errors=sizes, **ONE).error
        == tune(masked.filled(np.nan), y, errors=sizes, **ONE).error
    )
    votes = np.ma.masked_equal(np.c_[y, np.where(X["a"] > 0, y, -1)], -1)
    assert list(tune(X, votes=votes, **ONE).model.classes_) == [0, 1]
