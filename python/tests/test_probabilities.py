"""Probabilities of classes, against LIBSVM's and on rare classes. All data here is simulated."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import make_blobs
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

from margrave import SVC, NuSVC, load, tune


@pytest.mark.parametrize("y", [[0, 0, 1, 1], [0, 1, 0, 1]])
def test_probabilities_rise_with_the_decision_value_and_give_the_prediction(y):
    X = np.arange(4.0)[:, None]
    model = SVC(probability=True).fit(X, y)
    shares = model.predict_proba(X)
    assert (np.diff(shares[np.argsort(model.decision_function(X)), 1]) > 0).all()
    assert_array_equal(model.predict(X), shares.argmax(axis=1))
    with pytest.warns(UserWarning, match="one or two rows"):
        model.fit(X, [0, 0, 0, 1])
    assert not hasattr(SVC(), "predict_proba")


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_as_good_as_libsvms_and_honour_weights(table, classes):
    X, y = table(classes, rows=2000)
    ours, theirs = (
        kind(probability=True, random_state=0).fit(X[:1000], y[:1000]) for kind in (SVC, svm.SVC)
    )
    shares = ours.predict_proba(X[1000:])
    assert log_loss(y[1000:], shares) < 1.02 * log_loss(y[1000:], theirs.predict_proba(X[1000:]))
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(ours.predict(X[1000:]), shares.argmax(axis=1))
    assert_allclose(ours.probA_, theirs.probA_, rtol=0.2)
    favoured = ours.fit(X[:1000], y[:1000], np.where(y[:1000] == 0, 5, 1)).predict_proba(X[1000:])
    assert favoured[:, 0].mean() > shares[:, 0].mean() + 0.04


def test_probabilities_that_were_not_fitted(table):
    X, y = table()
    with pytest.raises(NotFittedError, match="fitted with probability=False"):
        SVC().fit(X, y).set_params(probability=True).predict_proba(X)


@pytest.fixture
def rare(random):
    y = (np.arange(1000) < 50).astype(int)
    return random.standard_normal((1000, 2)) + y[:, None], y


@pytest.mark.parametrize("kind", [SVC, NuSVC])
def test_class_weights_hold_with_probabilities(rare, kind, tmp_path):
    X, y = rare
    plain = kind(class_weight="balanced").fit(X, y)
    model = kind(class_weight="balanced", probability=True).fit(X, y)
    shares, predicted = model.predict_proba(X), model.predict(X)
    assert predicted[y == 1].mean() == pytest.approx(plain.predict(X)[y == 1].mean(), abs=0.15)
    assert shares[:, 1].mean() == pytest.approx(0.05, abs=0.02)
    assert_array_equal(predicted, (shares * model.class_weight_).argmax(axis=1))
    model.save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").predict(X), predicted)
    with pytest.warns(UserWarning, match="svm-predict -b 1|keep it beside"):
        model.save(tmp_path / "m.libsvm")
    assert_array_equal(load(tmp_path / "m.libsvm").predict(X), predicted)


def test_probabilities_leave_the_choice_of_tune_alone(rare):
    plain, calibrated = (tune(*rare, metric="balanced-error", probability=p) for p in (False, True))
    assert calibrated.setting == plain.setting | {"probability": True}
    assert calibrated.error == plain.error
    assert calibrated.predict(rare[0])[:50].mean() > 0.5
    assert calibrated.model.predict_proba(rare[0]).shape == (1000, 2)


def test_probabilities_with_a_class_of_two_rows():
    X, y = make_blobs([40, 40, 2], centers=[[0, 0], [5, 0], [0, 9]], random_state=0)
    model = SVC(C=10, probability=True)
    with pytest.warns(UserWarning, match="one or two rows|least populated"):
        assert cross_val_score(model, X, y, cv=2, error_score="raise").min() > 0.9
    with pytest.warns(UserWarning, match="one or two rows"):
        bag = BaggingClassifier(model, random_state=0).fit(X, y)
    shares = bag.predict_proba(X)[:, 2]
    assert shares[y == 2].min() > 3 * shares[y != 2].mean()
    with pytest.warns(UserWarning, match="one or two rows"):
        assert tune(X, y, probability=True).error < 0.1
