"""`SVC` against scikit-learn's, and what it adds."""

import inspect
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from margrave import SVC, NoSolutionError, Perceptron, load

KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "coef0": 1},
    {"kernel": "sigmoid", "gamma": 0.01},
]
AND = np.array([[1.0, 1], [0, 0], [0, 1], [1, 0]]), [1, -1, -1, -1]


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["kernel"])
def test_values_and_attributes_are_scikit_learns(table, kernel, classes, form):
    X, y = table(classes)
    X, y = form(X), np.array(["d", "b", "c", "a"])[y]
    settings = {"C": 2, "tol": 1e-8, "class_weight": {"b": 2}, **kernel}
    ours, theirs = (kind(**settings).fit(X, y) for kind in (SVC, svm.SVC))
    for name in [
        "classes_",
        "support_",
        "n_support_",
        "class_weight_",
        "shape_fit_",
        "fit_status_",
    ]:
        assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)
    linear = ["coef_"] * (kernel["kernel"] == "linear")
    for name in ["support_vectors_", "dual_coef_", "intercept_", *linear]:
        mine, other = getattr(ours, name), getattr(theirs, name)
        assert sparse.issparse(mine) == sparse.issparse(other), name
        assert_allclose(dense(mine), dense(other), atol=2e-3, err_msg=name)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert hasattr(ours, "coef_") == bool(linear)
    for shape, ties in [("ovo", False), ("ovr", False), ("ovr", True)]:
        for model in ours, theirs:
            model.set_params(decision_function_shape=shape, break_ties=ties)
        assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
        assert_array_equal(ours.predict(X), theirs.predict(X))


def test_the_arguments_and_defaults_are_scikit_learns():
    ours, theirs = (inspect.signature(kind).parameters for kind in (SVC, svm.SVC))
    differing = {name for name in theirs if ours[name].default != theirs[name].default}
    assert differing <= {"cache_size", "probability"}


def test_every_container_gives_the_same_model(table):
    X, y = table()
    X = X.astype(np.float16).astype(np.float64)
    wide, unsorted = sparse.csr_matrix(X), sparse.csr_matrix(X[:, ::-1])
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    unsorted.indices = 5 - unsorted.indices
    forms = [np.asfortranarray(X), X.astype(np.float32), X.astype(np.float16), X.astype(">f8")]
    forms += [np.repeat(X, 2, axis=1)[:, ::2], X.tolist(), pd.DataFrame(X), wide, unsorted]
    forms += [sparse.coo_array(X), sparse.csc_matrix(X)]
    model = SVC().fit(X, y)
    for form in forms:
        assert_allclose(SVC().fit(form, y).decision_function(X), model.decision_function(X))
        assert_allclose(model.decision_function(form), model.decision_function(X))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_features_are_not_copied_by_python(dtype):
    X = np.random.default_rng(0).random((400, 5000)).astype(dtype)
    tracemalloc.start()
    SVC().fit(X, X[:, 0] > 0.5).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_precomputed_and_callable_kernels(table):
    (X, y), (new, _) = table(3), table(3, 20, seed=1)
    expected = SVC(gamma=1 / 6, tol=1e-7).fit(X, y).decision_function(new)
    given = SVC(kernel="precomputed", tol=1e-7).fit(rbf_kernel(X), y)
    assert_allclose(given.decision_function(rbf_kernel(new, X)), expected, atol=1e-5)
    called = pickle.loads(pickle.dumps(SVC(kernel=rbf_kernel, tol=1e-7).fit(X, y)))
    assert_allclose(called.decision_function(new), expected, atol=1e-5)


def test_the_variable_quality_problems_give_the_reference_values():
    model = SVC(C=2, kernel="linear", quality_mode="vq-quadratic").fit(*AND, quality=[0, 0, 1, 0])
    assert_allclose(model.multipliers_, [2, 0, 2, 0], atol=1e-6)
    assert_allclose(model.dual_coef_, [[-2 / 3, 2 / 3]], atol=1e-6)
    assert_allclose(model.intercept_, [-2])
    model.set_params(quality_mode="vq").fit(*AND, quality=[0, 0, 1, 0])
    assert_allclose(model.multipliers_, [2, 0, 1.2360680, 0.7639320], atol=1e-6)
    assert (model.status_, model.violation_ < 1e-6, model.duality_gap_ < 1e-6) == (
        "converged",
        1,
        1,
    )


def test_an_uncertainty_is_a_reversed_quality(table, quality):
    X, y = table()
    values = SVC().fit(X, y, quality=quality).decision_function(X)
    assert_array_equal(SVC().fit(X, y, uncertainty=1 / quality).decision_function(X), values)
    assert not np.allclose(SVC().fit(X, y).decision_function(X), values)
    with pytest.warns(UserWarning, match="1 quality value is missing"):
        SVC().fit(X, y, quality=pd.array([None, *quality[1:]], dtype="Float64"))


def test_bad_input_names_its_cause():
    X, y = AND
    for arguments, cause in [
        ({"sample_weight": [1, 1, -1, 1]}, "row 2"),
        ({"quality": [1, 2]}, "quality has the shape"),
        ({"uncertainty": list("abcd")}, "uncertainty must hold numbers"),
        ({"X": np.where(X == 0, np.nan, X)}, "row 1 has in column 0"),
        ({"y": [1, 1, 1, 1]}, "one class"),
    ]:
        with pytest.raises(ValueError, match=cause):
            SVC().fit(**{"X": X, "y": y, **arguments})
    with pytest.raises(NoSolutionError, match="not separable"):
        SVC(C=np.inf, kernel="linear").fit([[0], [1], [2]], [0, 1, 0])


def test_a_limit_warns_and_verbose_shows_progress(table, capfd):
    with pytest.warns(ConvergenceWarning, match="limit on steps"):
        model = SVC(max_iter=2, verbose=True).fit(*table())
    assert (model.status_, model.fit_status_) == ("iteration-limit", 1)
    assert "violation" in capfd.readouterr().err


@pytest.mark.parametrize("estimator", [SVC(), Perceptron(random_state=0)], ids=repr)
def test_pickles_and_files_give_the_same_outputs(table, tmp_path, estimator):
    X, y = table(3)
    model = estimator.fit(X, np.array(["x", "y", "z"])[y])
    model.save(tmp_path / "m")
    for copy in pickle.loads(pickle.dumps(model)), load(tmp_path / "m"):
        assert_array_equal(copy.decision_function(X), model.decision_function(X))
        assert_array_equal(copy.predict(X), model.predict(X))


def test_python_and_the_command_line_open_each_others_files(cells, command, tmp_path):
    command("train cells.csv --label diagnosis -C 3 -o theirs")
    expected = command("predict theirs cells.csv")["predictions"]
    assert load(tmp_path / "theirs").predict(cells.iloc[:, ::-1]).tolist() == expected

    X = cells.drop(columns="diagnosis").iloc[:, ::-2]
    model = SVC().fit(X, cells["diagnosis"])
    model.save(tmp_path / "ours")
    assert command("predict ours cells.csv")["predictions"] == model.predict(X).tolist()
    with pytest.raises(ValueError, match="not a margrave model"):
        load(tmp_path / "cells.csv")


def test_very_many_classes_predict_in_little_memory(tmp_path):
    X, y = make_blobs(1800, 10, centers=600, cluster_std=0.3, random_state=0)
    SVC(C=10).fit(X, y).save(tmp_path / "m")
    np.savez(tmp_path / "rows", X=X[:300], y=y[:300])
    script = """if True:
        import numpy, margrave
        peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        model, rows = margrave.load("m").set_params(n_jobs=2), numpy.load("rows.npz")
        before = peak()
        assert (model.predict(rows["X"]) == rows["y"]).all()
        assert (model.decision_function(rows["X"]).argmax(axis=1) == rows["y"]).all()
        print(peak() - before)"""
    if sys.platform != "linux":
        pytest.skip("the peak is read from /proc")
    grown = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert int(grown) < 2 * (tmp_path / "m").stat().st_size


def test_the_sizes_of_error_bars_count(table, quality):
    X, y = table()
    signed = SVC().fit(X, y, uncertainty=np.c_[quality, -quality])
    assert_array_equal(signed.dual_coef_, SVC().fit(X, y, uncertainty=quality).dual_coef_)
