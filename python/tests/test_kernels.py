"""The Laplacian and Tanimoto kernels, against scikit-learn with the same values precomputed."""

import subprocess
import sys

import numpy as np
import onnxruntime
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import laplacian_kernel, manhattan_distances

import margrave
from margrave import SVC, SVR, NystroemSVC, NystroemSVR

GAMMA = 0.04
both_kernels = pytest.mark.parametrize("kernel", ["laplacian", "tanimoto"])


def gram(kernel, U, V):
    if kernel == "laplacian":
        return laplacian_kernel(U, V, GAMMA)
    products = U @ V.T
    below = np.add.outer((U * U).sum(axis=1), (V * V).sum(axis=1)) - products
    return np.divide(products, below, out=np.ones_like(below), where=below != 0)


def rows(columns, density, count=700):
    """With both signs and rows of zeros. From row 600 on, the last column is in use too."""
    random = np.random.default_rng(columns)
    X = random.normal(0.3, 1, (count, columns)) * (random.random((count, columns)) < density)
    X[::97], X[:600, -1], X[601::2, -1] = 0, 0, -1.5
    signal = X @ random.normal(size=columns)
    return X, signal / signal.std() + random.normal(0, 0.3, count)


def decide(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@both_kernels
@pytest.mark.parametrize(("columns", "density"), [(8, 1), (70, 1), (60, 0.15), (5000, 0.005)])
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_every_formulation_matches_the_precomputed_kernel(kernel, columns, density, name):
    X, y = rows(columns, density)
    y = y if name.endswith("SVR") else np.digitize(y, [-0.5, 0.5])
    shape = {"decision_function_shape": "ovo"} if name.endswith("SVC") else {}
    given = sparse.csr_matrix(X) if density < 1 else X
    values = gram(kernel, X, X[:600])
    peer = getattr(svm, name)(kernel="precomputed", tol=1e-6, **shape).fit(values[:600], y[:600])
    model = getattr(margrave, name)(kernel=kernel, gamma=GAMMA, **shape).fit(given[:600], y[:600])
    assert model.status_ == "converged"
    assert model.duality_gap_ is not None
    for new in given, X:
        assert decide(model, new) == pytest.approx(decide(peer, values), abs=5e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_scale_is_one_over_the_mean_l1_distance(form):
    X, y = rows(12, 0.4, 200)
    weights = np.arange(200) % 3
    model = SVR(kernel="laplacian").fit(form(X), y, sample_weight=weights)
    assert model.gamma_ == pytest.approx(1 / manhattan_distances(X.repeat(weights, axis=0)).mean())
    assert SVR(kernel="laplacian", gamma="auto").fit(form(X), y).gamma_ == 1 / 12
    assert SVR(kernel="laplacian").fit(form(X * 0 + 0.1), y).gamma_ == 1


@pytest.mark.parametrize("density", [1, 0.15])
@pytest.mark.parametrize("outlier", [1e3, 1e12])
def test_offsets_and_outliers_cost_the_laplacian_kernel_no_accuracy(density, outlier):
    X, y = rows(60, density)
    X[:, 0] += 1e7
    X[[5, 6, 650], 1] = outlier
    values = gram("laplacian", X, X[:600])
    peer = svm.SVC(kernel="precomputed", tol=1e-6).fit(values[:600], y[:600] > 0)
    model = SVC(kernel="laplacian", gamma=GAMMA).fit(X[:600], y[:600] > 0)
    assert model.decision_function(X) == pytest.approx(peer.decision_function(values), abs=5e-3)


@pytest.mark.parametrize("columns", [8, 70])
@pytest.mark.parametrize("factor", [1e-60, 1e-25, 1e25])
def test_tanimoto_does_not_depend_on_the_unit(columns, factor):
    X, y = rows(columns, 1)
    plain, scaled = (SVR(kernel="tanimoto").fit(X * own, y).predict(X * own) for own in (1, factor))
    assert scaled == pytest.approx(plain, abs=5e-3)


def test_features_that_overflow_tanimoto_are_refused():
    X, y = rows(8, 1)
    with pytest.raises(ValueError, match="scale the features"):
        SVR(kernel="tanimoto").fit(X * 1e200, y)


@both_kernels
@pytest.mark.parametrize("density", [1, 0.15])
def test_a_reduced_basis_sums_the_same_kernel(kernel, density):
    X, y = rows(20, density)
    for kind, targets in (NystroemSVC, y > 0), (NystroemSVR, y):
        model = kind(150, kernel=kernel, gamma=GAMMA).fit(X, targets)
        sums = gram(kernel, X, model.support_vectors_) @ model.dual_coef_[0] + model.intercept_
        assert decide(model, X) == pytest.approx(sums, abs=1e-3)
        assert model.status_ == "converged"
        assert model.score(X, targets) > 0.7


@both_kernels
def test_a_reduced_basis_on_dask(kernel):
    dask = pytest.importorskip("dask.array")
    X, y = rows(20, 1)
    lazy = NystroemSVR(150, kernel=kernel).fit(
        dask.from_array(X, (200, 20)), dask.from_array(y, 200)
    )
    local = NystroemSVR(150, kernel=kernel).fit(X, y)
    assert lazy.gamma_ == pytest.approx(local.gamma_, rel=0.05)
    assert lazy.score(X, y) == pytest.approx(local.score(X, y), abs=0.03)


@both_kernels
@pytest.mark.parametrize("density", [1, 0.05])
def test_saved_forms(kernel, density, tmp_path):
    X, y = rows(90, density)
    X, y = X.astype(np.float32), np.digitize(y, [-0.5, 0.5])
    model = SVC(kernel=kernel, decision_function_shape="ovo").fit(X[:600], y[:600])
    for name in "m.model", "m.onnx":
        model.save(tmp_path / name)
    loaded, values = margrave.load(tmp_path / "m.model"), model.decision_function(X)
    assert loaded.kernel == kernel
    assert np.array_equal(loaded.decision_function(X), values)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for count in 0, 1, 7, 700:
        scores = session.run(["scores"], {"X": X[:count]})[0]
        assert scores == pytest.approx(values[:count], abs=1e-3)
    with pytest.raises(ValueError, match="which LIBSVM lacks; export to ONNX"):
        model.save(tmp_path / "m.libsvm")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak memory from /proc")
def test_a_laplacian_graph_needs_little_more_memory_than_its_input(tmp_path):
    X, y = rows(100, 1)
    model = SVR(kernel="laplacian", epsilon=0).fit(X, y)
    model.save(tmp_path / "m.onnx")
    script = """if True:
        import re, numpy, onnxruntime
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        session, before = onnxruntime.InferenceSession("m.onnx"), peak()
        session.run(None, {"X": numpy.ones((5000, 100), "float32")})
        print(peak() - before)"""
    kib = int(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path))
    all_differences = 5000 * 100 * len(model.support_) * 4
    assert 1024 * kib < all_differences / 10


@both_kernels
def test_tune_and_the_command_line(kernel, command):
    flags = f"--label diagnosis --kernel {kernel} --scale standard"
    found = command(f"tune cells.csv {flags} -o m.model")
    assert found["setting"]["kernel"] == kernel
    assert (found["setting"]["gamma"] is None) == (kernel == "tanimoto")
    assert found["error"] < 0.05


def test_fingerprints_are_not_scaled_by_default():
    X, y = rows(30, 0.3, 200)
    bits = 1.0 * (X > 0)
    model = margrave.tune(bits, y > 0, kernel="tanimoto", C=1).model
    plain = SVC(kernel="tanimoto").fit(bits, y > 0)
    assert model.decision_function(bits) == pytest.approx(plain.decision_function(bits), abs=5e-3)


def test_tune_centres_the_laplacian_grid_on_its_own_scale():
    X, y = rows(30, 1, 200)
    result = margrave.tune(X * 100, y > 0, kernel="laplacian", scale="none", feature_weights="none")
    scale = 1 / manhattan_distances(X * 100).mean()
    assert scale / 2**15 < result.model.gamma_ < scale * 2**5
    assert result.model.score(X * 100, y > 0) > 0.85
