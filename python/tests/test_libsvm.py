"""Models that go to LIBSVM itself, and come from it."""

import json

import numpy as np
import pandas as pd
import pytest
from libsvm import svm, svmutil
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel

from margrave import SVC, SVR, load

TYPES = ["svc", "nu-svc", "one-class", "svr", "nu-svr"]
KERNELS = ["linear", "poly", "rbf", "sigmoid"]


@pytest.fixture
def rows(table, tmp_path):
    """Writes train.svm and test.svm, with labels in no order."""

    def make(learner, classes):
        X, y = table(classes, rows=200)
        X[:, 0] += 3 * y
        X, y = X * (np.abs(X) > 0.3), np.array([7, -2, 3, 1])[y] + X[:, 0] * ("svr" in learner)
        for name, part in ("train", slice(120)), ("test", slice(120, None)):
            dump_svmlight_file(X[part], y[part], str(tmp_path / f"{name}.svm"), zero_based=False)
        return X[:120], y[:120], X[120:]

    return make


def theirs(model, X):
    """`svmutil.svm_predict` overruns a buffer on a ν-SVC of several classes."""
    is_kernel = model.param.kernel_type == svm.kernel_names.PRECOMPUTED
    nodes = (svm.gen_svm_nodearray(row, isKernel=is_kernel)[0] for row in X.tolist())
    return [svm.libsvm.svm_predict(model, row) for row in nodes]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("learner", TYPES)
def test_both_predict_the_same_from_each_others_models(
    rows, command, tmp_path, learner, kernel, classes
):
    X, y, new = rows(learner, classes)
    command(f"train train.svm --learner {learner} --kernel {kernel} --gamma 0.01 -o ours")
    assert command("convert ours -o ours.libsvm")["written"] == ["ours.libsvm"]
    exported = svmutil.svm_load_model(str(tmp_path / "ours.libsvm"))
    assert_allclose(
        command("predict ours test.svm")["predictions"], theirs(exported, new), atol=1e-4
    )

    trained = svmutil.svm_train(
        y, X, f"-q -s {TYPES.index(learner)} -t {KERNELS.index(kernel)} -g 0.01"
    )
    svmutil.svm_save_model(str(tmp_path / "theirs.txt"), trained)
    command("convert theirs.txt -o theirs")
    assert_allclose(
        command("predict theirs test.svm")["predictions"], theirs(trained, new), atol=1e-4
    )
    assert command("inspect theirs")["status"] == "imported"


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_carry_over(rows, command, tmp_path, classes):
    X, y, new = rows("svc", classes)
    command("train train.svm --probability -o ours")
    command("convert ours -o ours.libsvm")
    svmutil.svm_save_model(str(tmp_path / "theirs.libsvm"), svmutil.svm_train(y, X, "-q -b 1"))
    command("convert theirs.libsvm -o theirs")
    for name in "ours", "theirs":
        model = svmutil.svm_load_model(str(tmp_path / f"{name}.libsvm"))
        found = command(f"predict {name} test.svm --probability")["predictions"]
        shares = [[row[f"probability_{label}"] for label in model.get_labels()] for row in found]
        labels, _, expected = svmutil.svm_predict([], new, model, "-q -b 1")
        assert_allclose(shares, expected, atol=1e-5)
        assert_array_equal([row["prediction"] for row in found], labels)


def test_a_precomputed_kernel_carries_over(rows, command, tmp_path):
    X, y, new = rows("svc", 3)
    kernels = [np.c_[np.arange(1, len(part) + 1), rbf_kernel(part, X)] for part in (X, new)]
    for name, kernel, labels in zip(["train", "test"], kernels, [y, y[:80]], strict=True):
        dump_svmlight_file(kernel, labels, str(tmp_path / f"{name}.svm"))
    command("train train.svm --kernel precomputed -o ours")
    command("convert ours -o ours.libsvm")
    command("convert ours.libsvm -o again")
    expected = theirs(svmutil.svm_load_model(str(tmp_path / "ours.libsvm")), kernels[1])
    assert command("predict ours test.svm")["predictions"] == expected
    assert command("predict again test.svm")["predictions"] == expected


def test_scaling_and_text_labels_go_beside_the_model(cells, command, tmp_path):
    command("train cells.csv --label diagnosis -o ours")
    expected = command("predict ours cells.csv")["predictions"]
    assert len(command("convert ours -o m.libsvm")["written"]) == 3
    _, low, high = np.loadtxt(tmp_path / "m.libsvm.range", skiprows=2).T
    scaled = 2 * (cells.drop(columns="diagnosis").to_numpy() - low) / (high - low) - 1
    labels = theirs(svmutil.svm_load_model(str(tmp_path / "m.libsvm")), scaled)
    classes = json.loads((tmp_path / "m.libsvm.json").read_text())["classes"]
    assert [classes[int(label)] for label in labels] == expected
    command("convert m.libsvm -o again")
    assert command("predict again cells.csv")["predictions"] == expected


def test_an_unknown_line_of_a_libsvm_model_is_named(table, tmp_path):
    SVC().fit(*table()).save(path := tmp_path / "m.libsvm")
    lines = path.read_text().splitlines(keepends=True)
    for at, line in [(0, "weights 1 2"), (2, "normalised"), (3, "gamma 7")]:
        path.write_text("".join([*lines[:at], line + "\n", *lines[at:]]))
        with pytest.raises(ValueError, match=f"line {at + 1}: .?{line.split()[0]}"):
            load(path)


@pytest.mark.filterwarnings("ignore:.*keep it beside")
@pytest.mark.parametrize("model", [SVC(), SVR(epsilon=9)])
def test_the_width_survives_libsvms_format(table, model, tmp_path):
    X, y = table()
    X[:, -2:] = 0
    model.fit(X, y).save(tmp_path / "m.libsvm")
    assert_allclose(load(tmp_path / "m.libsvm").predict(X), model.predict(X))


def test_exported_labels_keep_their_values(table, command, tmp_path):
    X, y = table()
    pd.DataFrame(X).add_prefix("x").assign(label=2.0 + 3 * y).to_csv(
        tmp_path / "t.csv", index=False
    )
    command("train t.csv --scale none -o m")
    command("convert m -o m.libsvm")
    theirs = svmutil.svm_predict([], X, svmutil.svm_load_model(str(tmp_path / "m.libsvm")), "-q")[0]
    assert theirs == [float(label) for label in command("predict m t.csv")["predictions"]]
    with pytest.raises(ValueError, match="whole numbers"):
        SVC().fit(X, np.array(["1.5", "2.5"])[y]).save(tmp_path / "m.libsvm")
    dump_svmlight_file(X, y, str(tmp_path / "t.svm"), zero_based=True)
    command("train t.svm --scale standard -o m")
    with pytest.raises(AssertionError, match="drops index 0"):
        command("convert m -o m.libsvm")
