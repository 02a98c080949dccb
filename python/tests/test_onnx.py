"""Exported graphs, in onnxruntime, against the models themselves."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from skl2onnx import to_onnx
from sklearn.base import clone, is_regressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import margrave
from margrave import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM, Perceptron

MODELS = [
    SVC(C=10),
    SVC(probability=True, class_weight={1: 3}),
    SVC(kernel="linear", probability=True),
    SVC(kernel="poly", degree=5, coef0=1),
    SVC(kernel="sigmoid", gamma=0.01),
    NuSVC(nu=0.4),
    SVR(),
    NuSVR(kernel="linear"),
    OneClassSVM(nu=0.2),
    OneClassSVM(kernel="linear"),
    LinearSVC(),
    LinearSVR(),
    Perceptron(random_state=0),
]


def run(graph, inputs):
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} <= {"", "ai.onnx.ml"}
    return onnxruntime.InferenceSession(graph.SerializeToString()).run(None, inputs)


@pytest.fixture
def exported(tmp_path):
    def export(model):
        model.save(tmp_path / "m.onnx")
        graph = onnx.load(tmp_path / "m.onnx")
        assert {node.domain for node in graph.graph.node} == {""}
        return graph

    return export


def assert_same(outputs, model, X):
    expected = [model.predict(X), getattr(model, "decision_function", model.predict)(X)]
    expected += [model.predict_proba(X)] if hasattr(model, "predict_proba") else []
    assert [each.shape for each in outputs] == [each.shape for each in expected]
    assert is_regressor(model) or np.array_equal(outputs[0], expected[0])
    for found, wanted in list(zip(outputs, expected, strict=True))[not is_regressor(model) :]:
        assert np.abs(found - wanted).max() < 1e-3


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("classes", [2, 4])
def test_every_model(model, classes, table, exported):
    X, y = table(classes, 300)
    model, new = clone(model).fit(X[:200], y[:200]), X[200:].astype(np.float32)
    assert_same(run(exported(model), {"X": new}), model, new)


@pytest.mark.parametrize(
    "model", [SVC(gamma=0.2, C=100), SVC(kernel="linear"), SVR(gamma=0.2)], ids=str
)
def test_features_far_from_zero(model, table, exported):
    X, y = table(3, 300)
    X = (X + 1e5 * np.arange(6)).astype(np.float32)
    assert_same(run(exported(model.fit(X[:200], y[:200])), {"X": X[200:]}), model, X[200:])


@pytest.mark.parametrize("scale", ["standard", "quantile", "whole"])
@pytest.mark.parametrize("learner", ["svc", "linear-svc"])
def test_scaling_and_filled_values(scale, learner, table, exported):
    X, y = table(3, 300)
    X = (np.exp(X) + 1e4).astype(np.float32)
    X[::7, 2] = np.nan
    model = margrave.tune(
        X[:200], y[:200] > 0, learner=learner, C=4, scale=scale, missing="median"
    ).model
    assert_same(run(exported(model), {"X": X[200:]}), model, X[200:])


def test_sparse_models(exported):
    X = sparse.random(200, 2000, 0.004, "csr", np.float32, random_state=0)
    y = np.array(["ä", "b", "=c"])[np.arange(200) % 3]
    for model in SVC(gamma=0.3), SVC(kernel="linear"), LinearSVC(penalty="l1"):
        graph, new = exported(model.fit(X[:150], y[:150])), X[150:].toarray()
        assert_same(run(graph, {"X": new}), model, new)
        assert graph.ByteSize() < 100_000


@pytest.mark.filterwarnings("ignore:.*categories that training lacked")
def test_text_features_are_inputs_of_their_own(table, exported):
    X, y = table(3, 300)
    X, colours = X.astype(np.float32), np.array(["red", "green", None])[y * (X[:, 0] > 0)]
    frame = pd.DataFrame({"scores": X[:, 0], "colour": colours, "vector": list(X[:, 1:])})
    model = margrave.tune(frame[:200], y[:200], C=4, missing="median", probability=True).model
    frame.loc[250, "colour"] = "new"
    inputs = {
        "scores": X[:, :1],
        "colour": frame[["colour"]].fillna("").to_numpy(object),
        "vector": X[:, 1:],
    }
    assert_same(run(exported(model), inputs), model, frame)


def test_the_command_line(command, cells, tmp_path):
    command("train cells.csv --label diagnosis --probability -o m.model")
    assert command("convert m.model -o m.onnx")["written"] == ["m.onnx"]
    X = cells.drop(columns="diagnosis").astype(np.float32)
    assert_same(
        run(onnx.load(tmp_path / "m.onnx"), {"X": X.to_numpy()}),
        margrave.load(tmp_path / "m.model"),
        X,
    )


def test_a_precomputed_kernel_is_refused(table, tmp_path):
    X, y = table()
    with pytest.raises(ValueError, match="precomputed"):
        SVC(kernel="precomputed").fit(X @ X.T, y).save(tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("model", [*MODELS[:2], SVR(), OneClassSVM(), LinearSVC()], ids=str)
@pytest.mark.parametrize("options", [None, {"zipmap": False}])
def test_pipelines_convert_through_skl2onnx(model, options, table):
    X, y = table(3, 300)
    X = X.astype(np.float32)
    pipeline = make_pipeline(StandardScaler(), clone(model)).fit(X[:200], y[:200])
    graph = to_onnx(pipeline, X[:1], options=options and {id(pipeline[-1]): options})
    assert_same(run(graph, {"X": X[200:]}), pipeline, X[200:])
