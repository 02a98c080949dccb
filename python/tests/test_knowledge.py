"""Votes, soft labels, error bars and the rows to review. All data here is simulated."""

import pickle
import subprocess

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from margrave import SVC, SVR, LinearSVC, load, tune

NAMES = np.array(["cat", "dog", "eel"])
FEATURES = ["a", "b", "c"]
ONE = {"C": 1, "gamma": 0.3}
FLAGS = "-C 1 --gamma 0.3 -o m.model"


@pytest.fixture
def crowd():
    """The features, the truth, and votes by three careful annotators, one careless and one biased."""
    random = np.random.default_rng(0)
    truth = random.integers(3, size=300)
    X = pd.DataFrame(2.5 * np.eye(3)[truth] + random.normal(size=(300, 3)), columns=FEATURES)
    votes = {}
    for name, attention in {"ann": 0.9, "bo": 0.85, "cy": 0.8, "di": 0.0, "ed": 0.3}.items():
        other = 0 if name == "ed" else random.integers(3, size=300)
        own = NAMES[np.where(random.random(300) < attention, truth, other)]
        votes[name] = np.where((random.random(300) < 0.7) | (name == "di"), own, None)
    return X, NAMES[truth], pd.DataFrame(votes)


@pytest.fixture
def measured():
    """Three readings of one quantity, each with its error bar, and the quantity's sign."""
    random = np.random.default_rng(1)
    true, sizes = random.normal(size=(900, 1)), 0.5 * random.lognormal(0, 1.2, (900, 3))
    X = true + sizes * random.normal(size=sizes.shape)
    return pd.DataFrame(X, columns=FEATURES), true[:, 0] > 0, pd.DataFrame(sizes, columns=FEATURES)


def fails(binary, folder, arguments):
    done = subprocess.run(
        [binary, *arguments.split()], cwd=folder, capture_output=True, text=True, check=False
    )
    assert done.returncode in (1, 2)
    return done.stderr


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_soft_labels_are_weighted_copies(crowd, form):
    X, shares = crowd[0].to_numpy(), 0.01 + 0.97 * np.random.default_rng(0).dirichlet([1] * 3, 300)
    own = SVC(**ONE, tol=1e-6).fit(
        form(X), soft_labels=pd.DataFrame(shares, columns=NAMES).iloc[:, ::-1]
    )
    peer = svm.SVC(**ONE, tol=1e-6).fit(X.repeat(3, axis=0), np.tile(NAMES, 300), shares.ravel())
    assert list(own.classes_) == list(NAMES)
    np.testing.assert_allclose(own.decision_function(X), peer.decision_function(X), atol=1e-4)


def test_every_way_to_give_votes_gives_one_model(crowd, command, tmp_path):
    X, truth, votes = crowd
    result = tune(X, votes=votes, **ONE)
    assert list(result.annotators)[:2] == ["di", "ed"] and "estimated accuracy" in str(result)
    assert np.mean(np.sort(result.review, order="row")["label"] == truth) > 0.88
    cast = votes.stack().dropna().rename_axis(["task", "worker"]).reset_index(name="label")
    cast.assign(task="t" + cast["task"].astype(str)).to_csv(tmp_path / "votes.csv", index=False)
    cells = (cast["worker"] + ":" + cast["label"]).groupby(cast["task"]).agg(";".join)
    X.join(votes).assign(cells=cells, key="t" + X.index.astype(str)).to_csv(
        tmp_path / "t.csv", index=False
    )
    for flags in ["--votes ann,bo,cy,di,ed", "--votes cells", "--votes-file votes.csv --id key"]:
        found = command(f"tune t.csv --features a,b,c {flags} {FLAGS} --report r.html")
        assert found["annotators"] == result.findings["annotators"]
        np.testing.assert_allclose(
            load(tmp_path / "m.model").decision_function(X),
            result.model.decision_function(X),
            atol=1e-9,
        )
        assert "estimated accuracy" in (tmp_path / "r.html").read_text()
    assert np.mean(LinearSVC().fit(X, votes=votes).predict(X) == truth) > 0.85


def test_votes_keep_their_type_and_rows_without_any_are_left_out(crowd):
    X, _, votes = crowd
    numbers = votes.map(lambda vote: {"cat": 3, "dog": 10, "eel": 20}.get(vote, np.nan)).to_numpy(
        copy=True
    )
    numbers[5] = np.nan
    with pytest.warns(UserWarning, match="no vote: 1"):
        result = tune(
            sparse.csr_matrix(X), votes=numbers, groups=np.arange(300) // 3, C=[1, 4], gamma=0.3
        )
    assert list(result.model.classes_) == [3, 10, 20] and 5 not in result.review["row"]
    assert "95% interval" in result.findings["soft_labels"]["sentence"]
    with pytest.raises(ValueError, match="only one"):
        tune(X, crowd[1], votes=votes)
    with pytest.raises(ValueError, match="need a classifier"):
        SVR().fit(X, votes=votes)


def test_soft_labels_on_the_command_line(crowd, command, binary, tmp_path):
    X, truth, _ = crowd
    shares = pd.get_dummies(truth) * 0.7 + 0.1
    X.join(shares).assign(truth=truth).to_csv(tmp_path / "t.csv", index=False)
    (X + 0.01).assign(truth=truth).to_csv(tmp_path / "new.csv", index=False)
    found = command(f"tune t.csv --soft-labels eel,cat,dog --test new.csv --truth truth {FLAGS}")
    assert found["error"] == pytest.approx(tune(X, soft_labels=shares, **ONE).error)
    assert found["test"]["error"] < 0.15 < found["error"]
    assert "line 2: row 0 has probabilities that sum to" in fails(
        binary, tmp_path, f"tune t.csv --soft-labels cat,dog {FLAGS}"
    )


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


def test_the_review_needs_no_quality(crowd, command, tmp_path):
    X, truth, _ = crowd
    wrong = X.query("a > 3 and c < 0").index[:5]
    table = X.assign(label=truth, key="=" + X.index.astype(str) + "x")
    table.loc[wrong, "label"] = "eel"
    table.to_csv(tmp_path / "t.csv", index=False)
    command("tune t.csv --id key --review r.csv -o m.model")
    review, own = pd.read_csv(tmp_path / "r.csv"), tune(table, "label", ids="key").review
    assert list(review) == ["row", "label", "suggested", "score", "key"] == list(own.dtype.names)
    assert set(wrong) <= set(review["row"][:8]) and review["score"].is_monotonic_decreasing
    assert list(review["row"]) == list(own["row"]) and list(review["key"]) == [
        "'" + key for key in own["key"]
    ]
    assert set(review.set_index("row").loc[wrong, "suggested"]) == {"cat"}


def test_the_review_of_many_classes_ranks_as_well_as_probabilities():
    X, y = make_classification(
        900, 10, n_informative=8, n_classes=15, n_clusters_per_class=1, flip_y=0, random_state=0
    )
    random = np.random.default_rng(0)
    is_wrong = random.random(900) < 0.05
    y = np.where(is_wrong, (y + random.integers(1, 15, 900)) % 15, y)
    review = np.sort(tune(X, y, C=2, gamma=0.1).review, order="row")
    peer = make_pipeline(StandardScaler(), CalibratedClassifierCV(svm.SVC(C=2, gamma=0.1), cv=3))
    shares = cross_val_predict(peer, X, y, method="predict_proba")[np.arange(900), y]
    own, wanted = (average_precision_score(is_wrong, each) for each in (review["score"], -shares))
    assert own > wanted - 0.02 > 0.5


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


def test_votes_of_unknown_annotators_and_malformed_ones(crowd):
    X, truth, votes = crowd
    lists = [list(own.dropna()) for _, own in votes.iterrows()]
    assert np.mean(SVC().fit(X, votes=lists).predict(X) == truth) > 0.8
    with pytest.raises(ValueError, match=r"row 0.*is not one vote"):
        tune(X, votes=pd.Series(["ann:cat,bo:dog"] * 300))


def test_votes_that_differ_only_in_case_get_a_warning(crowd):
    X, _, votes = crowd
    with pytest.warns(UserWarning, match='"CAT" and "cat" are taken as two classes'):
        tune(X, votes=votes.assign(loud="CAT")[["loud", *votes.columns]], **ONE)


def test_annotators_who_are_alike_do_not_overrule_the_majority():
    random = np.random.default_rng(0)
    truth = random.integers(2, size=600)
    says_one = np.where(truth == 1, 0.85, 0.45)[:, None]
    votes = pd.DataFrame((random.random((600, 3)) < says_one).astype(int))
    result = tune(truth[:, None] + random.normal(size=(600, 2)), votes=votes, **ONE)
    assert list(np.sort(result.review, order="row")["label"]) == list(votes.sum(axis=1) > 1)
