"""Votes, soft labels and the rows to review. All data here is simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from margrave import SVC, SVR, LinearSVC, load, tune
from support import fails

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


def test_the_review_needs_no_quality(crowd, command, tmp_path):
    X, truth, _ = crowd
    # They lie apart. Together they would look like a further cluster of eels.
    wrong = [(X - at).abs().sum(axis=1).idxmin() for at in [(3, -1, 0), (3, 0, -1), (0, 3, -1)]]
    table = X.assign(label=truth, key="=" + X.index.astype(str) + "x")
    table.loc[wrong, "label"] = "eel"
    table.to_csv(tmp_path / "t.csv", index=False)
    command("tune t.csv --id key --review r.csv -o m.model")
    review, own = pd.read_csv(tmp_path / "r.csv"), tune(table, "label", ids="key").review
    assert list(review) == ["row", "label", "suggested", "score", "key"] == list(own.dtype.names)
    assert set(wrong) <= set(review["row"][:12]) and review["score"].is_monotonic_decreasing
    assert list(review["row"]) == list(own["row"]) and list(review["key"]) == [
        "'" + key for key in own["key"]
    ]
    assert list(review.set_index("row").loc[wrong, "suggested"]) == list(truth[wrong])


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
