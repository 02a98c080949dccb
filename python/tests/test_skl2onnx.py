"""skl2onnx converts our estimators as it does scikit-learn's."""

import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from skl2onnx import to_onnx
from sklearn import ensemble, model_selection, svm
from sklearn.base import clone, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import margrave
from margrave import SVC, SVR, GridSearchCV, LinearSVC, LinearSVR, NystroemSVC, Perceptron

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
NAMES = np.array(["ant", "bee", "cät"])


def run(model, X, **options):
    """The outputs by name."""
    graph = to_onnx(model, X[:1], **options)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, {"X": X}), strict=True))


@pytest.fixture
def rows(table):
    def make(classes):
        X, y = table(classes, 60)
        return X.astype(np.float32), y

    return make


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("SVC", {"probability": False}, None),
        ("SVC", {"probability": False}, {"raw_scores": True}),
        ("SVC", {"probability": False}, {"output_class_labels": True}),
        ("NuSVC", {"probability": False, "decision_function_shape": "ovo"}, None),
        ("LinearSVC", {}, None),
        ("LinearSVC", {}, {"raw_scores": True}),
        ("SVR", {}, None),
        ("OneClassSVM", {}, None),
    ],
)
def test_the_outputs_are_those_of_scikit_learn(name, arguments, options, classes, rows):
    X, y = rows(classes)
    ours, theirs = (
        run(getattr(home, name)(tol=1e-6, **arguments).fit(X[:40], y[:40]), X[40:], options=options)
        for home in (margrave, svm)
    )
    assert list(ours) == list(theirs)
    for own, other in zip(ours.values(), theirs.values(), strict=True):
        assert (own.shape, own.dtype) == (other.shape, other.dtype)
        assert own == pytest.approx(other, abs=0.01)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_text_labels_and_their_options(classes, rows):
    X, y = rows(classes)
    model = make_pipeline(StandardScaler(), SVC(probability=True)).fit(X, NAMES[y])
    labels, shares = model.predict(X), pytest.approx(model.predict_proba(X), abs=1e-3)

    def outputs(**options):
        return run(model, X, options={id(model[-1]): options})

    found = outputs()
    assert list(found["output_label"]) == list(labels)
    assert (
        np.array([[row[c] for c in model.classes_] for row in found["output_probability"]])
        == shares
    )
    found = outputs(zipmap=False)
    assert list(found["label"]) == list(labels) and found["probabilities"] == shares
    assert np.column_stack(list(outputs(zipmap="columns").values())[1:]) == shares
    assert list(NAMES[outputs(nocl=True)["output_label"]]) == list(labels)
    scores = outputs(zipmap=False, raw_scores=True)["probabilities"]
    scores = scores[:, 1] if classes == 2 else scores
    assert scores == pytest.approx(model.decision_function(X), abs=1e-3)


LIKELY = SVC(probability=True)
WRAPPED = [
    CalibratedClassifierCV(SVC(), cv=2),
    CalibratedClassifierCV(LinearSVC(), cv=2),
    CalibratedClassifierCV(LIKELY, cv=2),
    OneVsRestClassifier(SVC()),
    OneVsRestClassifier(LinearSVC()),
    OneVsRestClassifier(LIKELY),
    ensemble.VotingClassifier(
        [("a", LIKELY), ("b", LogisticRegression())], voting="soft", flatten_transform=False
    ),
    ensemble.VotingClassifier(
        [
            ("a", SVC(probability=True, class_weight={0: 9})),
            ("b", LinearSVC()),
            ("c", make_pipeline(StandardScaler(), SVC())),
        ],
        flatten_transform=False,
    ),
    ensemble.BaggingClassifier(LIKELY, 2, max_features=4, random_state=0),
    ensemble.StackingClassifier([("a", SVC()), ("b", LIKELY), ("c", LinearSVC())], cv=2),
    ensemble.BaggingRegressor(SVR(), 2, random_state=0),
    ensemble.VotingRegressor([("a", SVR()), ("b", LinearSVR())]),
    GridSearchCV(LIKELY, {"C": [1, 4]}, cv=2),
    GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1, 4]}, cv=2),
    model_selection.GridSearchCV(SVC(), {"C": [1, 4]}, cv=2),
    NystroemSVC(20),
    Perceptron(random_state=0, n_steps=500),
    type("Subclass", (SVC,), {"__module__": __name__})(probability=True),
]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("model", WRAPPED, ids=lambda model: type(model).__name__)
def test_estimators_within_others(model, classes, rows):
    X, y = rows(classes)
    model = clone(model).fit(X, y if is_regressor(model) else NAMES[y])
    first, *rest = run(model, X).values()
    if is_regressor(model):
        assert first.ravel() == pytest.approx(model.predict(X), abs=1e-3)
        return
    # For these skl2onnx goes by the probabilities, and scikit-learn by the scores.
    by_shares = isinstance(model, OneVsRestClassifier) and hasattr(model, "predict_proba")
    expected = NAMES[model.predict_proba(X).argmax(axis=1)] if by_shares else model.predict(X)
    assert list(first) == list(expected)
    if hasattr(model, "predict_proba"):
        shares = [list(row.values()) if isinstance(row, dict) else row for row in rest[0]]
        assert np.array(shares) == pytest.approx(model.predict_proba(X), abs=1e-3)


def test_bagging_without_probabilities(rows):
    X, y = rows(3)
    model = ensemble.BaggingClassifier(SVC(), 3, random_state=0).fit(X, y)
    with pytest.raises(ValueError, match="give target_opset=12"):
        run(model, X)
    assert list(run(model, X, target_opset=12)["output_label"]) == list(model.predict(X))


@pytest.mark.parametrize("operator_set", [12, 13, 18])
def test_operator_sets(operator_set, rows):
    X, y = rows(3)
    model = margrave.tune(X, y, C=1, gamma=0.2, scale="quantile", probability=True, folds=2).model
    graph = to_onnx(model, X[:1], target_opset=operator_set)
    onnx.checker.check_model(graph)
    assert max(each.version for each in graph.opset_import) <= operator_set
    assert list(run(model, X, target_opset=operator_set)["output_label"]) == list(model.predict(X))
    with pytest.raises(ValueError, match="target_opset of 12"):
        to_onnx(model, X[:1], target_opset=9)


def test_float32_is_refused_where_it_would_blur_a_feature(table):
    X, y = table()
    X += 1.7e9
    model = SVC().fit(X, y)
    with pytest.raises(ValueError, match="sample of float64"):
        to_onnx(model, X[:1].astype(np.float32))
    assert list(run(model, X)["label"]) == list(model.predict(X))
    model.set_params(probability=True).fit(X, y > 0)
    assert list(run(model, X)["output_label"]) == list(model.predict(X))


def test_skl2onnx_may_be_imported_after_the_fit():
    script = """
import sys, numpy, margrave, sklearn.multiclass
X = numpy.eye(3, dtype="f")
model = sklearn.multiclass.OneVsRestClassifier(margrave.SVC()).fit(X, [0, 1, 2])
assert "skl2onnx" not in sys.modules
import skl2onnx
skl2onnx.to_onnx(model, X)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("kernel", ["laplacian", "tanimoto"])
@pytest.mark.parametrize("operator_set", [12, 18])
def test_kernels_that_scikit_learn_lacks(kernel, operator_set, rows):
    X, y = rows(3)
    model = make_pipeline(StandardScaler(), SVR(kernel=kernel)).fit(X, y)
    (found,) = run(model, X, target_opset=operator_set).values()
    assert found.ravel() == pytest.approx(model.predict(X), abs=1e-3)
