"""Operating points, scores, the baseline and importance. All data here is simulated."""

import pickle
import subprocess
import sys

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import inspection, metrics

from margrave import SVC, load, tune

ONE = {"C": 1, "gamma": 0.2}
RATES = {
    "precision": lambda truth, called: np.mean(truth[called]),
    "recall": lambda truth, called: np.mean(called[truth]),
    "false-positive-rate": lambda truth, called: np.mean(called[~truth]),
}


@pytest.mark.parametrize("target", ["precision=0.93", "recall=0.97", "false-positive-rate=0.03"])
@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, ONE),
        (2, ONE | {"probability": True}),
        (3, ONE),
        (3, ONE | {"probability": True}),
        (2, {"learner": "linear-svc", "C": 1}),
    ],
)
def test_the_threshold_meets_its_target_wherever_the_model_goes(
    table, target, classes, options, tmp_path
):
    (X, y), (name, wanted) = table(classes, rows=6000), target.split("=")
    X, train, test = X.astype(np.float32), slice(3000), slice(3000, None)
    result = tune(X[train], y[train], target=target, positive=0, **options)
    point, predicted = result.operating_point, result.predict(X[test])
    own = RATES[name](y[train] == 0, result.out_of_fold["prediction"] == 0)
    assert point[name.replace("-", "_")] == pytest.approx(float(wanted), abs=0.015)
    # The threshold was chosen on these rows, and aims higher by what that flatters.
    assert own == pytest.approx(float(wanted), abs=0.04)
    assert own <= float(wanted) if name == "false-positive-rate" else own >= float(wanted)
    assert RATES[name](y[test] == 0, predicted == 0) == pytest.approx(float(wanted), abs=0.04)
    assert point["precision_interval"][0] < point["precision"] < point["precision_interval"][1]
    for suffix in ["model", "onnx"]:
        result.save(tmp_path / f"m.{suffix}")
    for model in [load(tmp_path / "m.model"), pickle.loads(pickle.dumps(result.model))]:
        assert_array_equal(model.predict(X[test]), predicted)
    served = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"X": X[test]})[0]
    assert np.mean(served == predicted) >= 0.999


def test_a_target_may_be_out_of_reach(table):
    X, y = table(rows=600)
    with pytest.warns(UserWarning, match="out of reach"):
        result = tune(X, np.random.default_rng(0).permutation(y), target={"precision": 0.99}, **ONE)
    assert not result.operating_point["reached"] and result.model.threshold_ is None
    with pytest.raises(ValueError, match="name it with positive"):
        tune(*table(3), target="recall=0.9")
    with pytest.raises(ValueError, match="a share from 0 to 1"):
        tune(X, y, target="precision=95")


def test_the_command_applies_the_threshold_and_writes_the_scores(command, cells, tmp_path):
    cells.assign(key=cells.index + 1000).to_csv(tmp_path / "t.csv", index=False)
    flags = "--label diagnosis --id key --positive benign --probability -C 1 --gamma 0.03"
    found = command(
        f"tune t.csv {flags} --target precision=0.995 -o m.model --predictions p.csv --report r.html"
    )
    own, level = pd.read_csv(tmp_path / "p.csv"), found["operating_point"]["threshold"]
    assert_array_equal(own["key"], own["row"] + 1000)
    assert_array_equal(own["score"], -own["decision"])
    assert_array_equal(own["score_benign"] >= level, own["prediction"] == "benign")
    assert_allclose(own["probability_benign"] + own["probability_malignant"], 1)
    said = pd.DataFrame(command("predict m.model t.csv --decision-values")["predictions"])
    assert_array_equal(-said["decision"] >= level, said["prediction"] == "benign")
    assert level > 0.2 and command("inspect m.model")["operating_point"]["threshold"] == level
    assert all(
        f'id="{name}"' in (tmp_path / "r.html").read_text()
        for name in ["precision-recall", "reliability"]
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_the_metrics_are_scikit_learns(table, classes):
    X, y = table(classes, rows=400)
    for name in ["average-precision", "log-loss"]:
        result = tune(X, y, metric=name, positive=1, **ONE)
        folds = pd.DataFrame(result.out_of_fold).assign(y=y).groupby("fold")
        if name == "log-loss":
            wanted = [
                metrics.log_loss(own["y"], own.filter(like="probability_")) for _, own in folds
            ]
        else:
            wanted = [
                1 - metrics.average_precision_score(own["y"] == 1, own["score"]) for _, own in folds
            ]
        assert_allclose(result.findings["fold_errors"], wanted, atol=1e-9)
    with pytest.raises(ValueError, match="does not apply"):
        tune(X, y, metric="log-loss", learner="perceptron")


def test_the_opening_sets_the_result_beside_guessing(table):
    X, y = table(rows=400)
    useless = tune(X, np.where(np.arange(400) % 4, "no", "yes"), **ONE)
    assert (
        "always guessing no would get 25.0%, so the model is not clearly better."
        in str(useless).splitlines()[0]
    )
    assert tune(X, y, **ONE).findings["baseline"]["is_beaten"]
    baseline = tune(X[:, 1:], X[:, 0], learner="svr", **ONE).findings["baseline"]
    assert (baseline["guess"], baseline["error"]) == pytest.approx(
        (X[:, 0].mean(), X[:, 0].std()), rel=0.02
    )


def test_importance_ranks_as_scikit_learn_does():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 6))
    y = X @ [0, 3, 1, 0.5, 2, 1.5] + random.normal(size=3000) > 0
    own = {int(each["column"]): each for each in tune(X, y, importance=True, **ONE).importance}
    peer = inspection.permutation_importance(
        SVC(**ONE).fit(X[:2000], y[:2000]), X[2000:], y[2000:], random_state=0
    )
    assert (
        stats.spearmanr([own[at]["importance"] for at in range(6)], peer.importances_mean)[0] > 0.99
    )
    assert abs(own[0]["importance"]) < 3 * own[0]["standard_error"] < own[2]["importance"]


@pytest.mark.parametrize("learner", ["--kernel rbf --gamma 0.5", "--learner linear-svc"])
def test_importance_takes_any_width(learner, command, tmp_path):
    """The rows are simulated, and their hashed features have indices up to four billion."""
    random = np.random.default_rng(0)
    lines = (
        f"{row % 2} 7:{2 * (row % 2) - 1} {random.integers(8, 4 * 10**9)}:1" for row in range(40)
    )
    (tmp_path / "t.svm").write_text("\n".join(lines))
    found = command(f"cv t.svm {learner} --importance")["importance"]
    assert len(found) == 41 and found[0]["column"] == "7" and found[0]["importance"] > 0.3


def test_a_category_or_a_vector_counts_as_one_column(tmp_path):
    random = np.random.default_rng(0)
    kinds, vectors = random.integers(4, size=400), random.normal(size=(400, 5))
    X = pd.DataFrame(
        {
            "noise": random.normal(size=400),
            "kind": np.array(list("abcd"))[kinds],
            "v": list(vectors),
        }
    )
    result = tune(
        X,
        4 * (kinds % 2) + vectors.sum(axis=1) / 2,
        learner="svr",
        importance=True,
        report=tmp_path / "r.html",
    )
    assert [each["column"] for each in result.importance] == ["kind", "v", "noise"]
    assert "if shuffled" in str(result) and 'id="importance"' in (tmp_path / "r.html").read_text()


def test_the_package_carries_the_command(command, tmp_path):
    entry = "import sys, _margrave_command as c; status = c.main(); assert 'sklearn' not in sys.modules; sys.exit(status)"
    arguments = [
        "tune",
        "cells.csv",
        "--label",
        "diagnosis",
        "-C",
        "1",
        "-o",
        "m.model",
        "--report",
        "r.html",
    ]
    subprocess.run(
        [sys.executable, "-c", entry, *arguments], cwd=tmp_path, check=True, capture_output=True
    )
    assert "margrave " + " ".join(arguments) in (tmp_path / "r.html").read_text()
    assert command("inspect m.model")["rows"] == 569
