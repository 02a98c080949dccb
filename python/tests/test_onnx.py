"""Exported graphs, in onnxruntime, against the models themselves."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_regressor

import margrave
from margrave import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM, Perceptron

MODELS = [
    SVC(C=10),
    SVC(probability=True, class_weight={1: 3}),
    SVC(kernel="linear", probability=True),
    SVC(kernel="poly", degree=5, coef0=1),
    SVC(kernel="sigmoid", gamma=0.01),
    SVC(kernel="laplacian", probability=True),
    SVC(kernel="tanimoto"),
    NuSVC(nu=0.4),
    SVR(),
    NuSVR(kernel="linear"),
    OneClassSVM(nu=0.2),
    OneClassSVM(kernel="linear"),
    LinearSVC(),
    LinearSVC(probability=True, class_weight={1: 3}),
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
    "model",
    [SVC(gamma=0.2, C=100), SVC(kernel="linear"), SVR(gamma=0.2), SVR(kernel="laplacian")],
    ids=str,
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


LABELS = {
    "numbers": np.arange(4),
    "text": np.array(["", "a", "b", "c"]),
    "floats": np.arange(4.0),
}


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize(("classes", "labels"), [(2, "text"), (2, "floats"), (4, "numbers")])
def test_a_row_with_nan_or_infinity_gets_no_prediction(model, classes, labels, table, exported):
    X, y = table(classes, 80)
    model = clone(model).set_params(
        **{"class_weight": None} if "class_weight" in vars(model) else {}
    )
    model.fit(X, y if is_regressor(model) else LABELS[labels][y])
    new = X[:9].astype(np.float32)
    new[0, 1], new[1, 5], new[2, 0] = np.nan, np.inf, -np.inf
    first, *numbers = outputs = run(exported(model), {"X": new})
    assert_same([each[3:] for each in outputs], model, new[3:])
    assert all(np.isnan(each[:3]).all() for each in numbers)
    if is_regressor(model):
        assert np.isnan(first[:3]).all()
    else:
        assert not set(first[:3]) & set(getattr(model, "classes_", [-1, 1]))


def test_a_graph_that_fills_in_gaps_still_stops_at_infinity(table, exported):
    X, y = table(2, 80)
    model = margrave.tune(X, y > 0, C=1, gamma=0.1, scale="quantile", missing="median").model
    graph, new = exported(model), X[:5].astype(np.float32)
    new[0, 0] = np.nan
    assert_same(run(graph, {"X": new}), model, new)
    new[1, 0] = np.inf
    with pytest.raises(Exception, match="without_nan_or_infinity"):
        run(graph, {"X": new})


def input_type(graph):
    return onnx.helper.tensor_dtype_to_np_dtype(graph.graph.input[0].type.tensor_type.elem_type)


@pytest.mark.parametrize("scale", ["none", "standard", "quantile", "whole"])
@pytest.mark.parametrize("learner", ["svc", "linear-svc"])
@pytest.mark.filterwarnings("ignore")
def test_the_input_is_as_precise_as_the_rows_need(scale, learner, exported, tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 2)) * 20
    settings = {"learner": learner, "scale": scale, "C": 1, "folds": 2}
    settings |= {"gamma": 0.01} if learner == "svc" else {}
    assert input_type(exported(margrave.tune(X + 100, X[:, 0] > X[:, 1], **settings).model)) == "f4"
    margrave.tune(X + 1.7e9, X[:, 0] > X[:, 1], **settings).save(tmp_path / "m")
    model = margrave.load(tmp_path / "m")
    assert_same(run(exported(model), {"X": X + 1.7e9}), model, X + 1.7e9)


def test_quantile_knots_that_float32_would_merge(exported):
    random = np.random.default_rng(0)
    near, far = 1 + 1e-9 * random.random(150), 100 * random.random(150)
    X, y = np.r_[near, far][:, None], np.r_[near > np.median(near), far > 50]
    model = margrave.tune(X, y, C=10, gamma=2, scale="quantile", folds=2).model
    assert_same(run(exported(model), {"X": X}), model, X)


def test_predicted_numbers_far_from_zero_keep_their_digits(table, exported):
    X = table()[0].astype(np.float32)
    model = SVR(C=100).fit(X, 1.7e9 + 20 * X[:, 0].astype(float))
    assert_same(run(exported(model), {"X": X}), model, X)


@pytest.mark.parametrize("classes", [2, 3])
def test_decision_values_that_are_all_tiny(classes, table, exported):
    X, y = table(classes, 300)[0].astype(np.float32), np.arange(300) % classes
    model = SVC(gamma=1e-8).fit(X[:180], y[:180])
    assert len(set(model.predict(X))) == classes
    assert_same(run(exported(model), {"X": X[180:]}), model, X[180:])


@pytest.mark.parametrize("classes", [2, 3])
def test_labels_that_rounding_decides_are_refused(classes, table, exported):
    # The variance of all values together leaves gamma at about 1e-19.
    X, y = table()[0] + [1.7e9, 0, 0, 0, 0, 0], np.arange(150) % classes
    with pytest.raises(ValueError, match="rounding decides its labels; scale the features"):
        exported(SVC().fit(X, y))


def test_the_rows_are_a_named_dimension(table, exported):
    graph = exported(SVC(probability=True).fit(*table(3))).graph
    shapes = [each.type.tensor_type.shape for each in [*graph.input, *graph.output]]
    assert [shape.dim[0].dim_param for shape in shapes] == ["N"] * 4
