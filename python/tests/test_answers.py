"""Inputs, all simulated, on which SVM tools are known to give wrong answers."""

import os
import signal
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from libsvm import svmutil
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file, make_blobs, make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score

from margrave import SVC, SVR, GridSearchCV, NuSVC, NuSVR, OneClassSVM, load, tune

may_stop_short = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def random():
    return np.random.default_rng(0)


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


@pytest.mark.parametrize("gamma", ["scale", 1e-4, 1.0])
@pytest.mark.parametrize(("rows", "nu"), [(50, 0.01), (300, 0.002), (2000, 0.01), (2000, 0.3)])
def test_at_most_the_share_nu_are_outliers(random, rows, nu, gamma):
    X = random.standard_normal((rows, 30))
    model = OneClassSVM(nu=nu, gamma=gamma).fit(X)
    assert (model.predict(X) == -1).sum() <= nu * rows
    assert_array_equal(model.predict(X) == 1, model.decision_function(X) >= 0)


@may_stop_short
@pytest.mark.parametrize("seed", range(3))
def test_a_kernel_of_low_rank_and_huge_values_ends(seed):
    random = np.random.default_rng(seed)
    X = random.normal(0, 10, (2000, 1))
    y = np.abs(X[:, 0]) + random.normal(0, 5, 2000) > 7
    settings = {"degree": 4, "gamma": 0.96, "C": 100, "tol": 0.01, "max_iter": 10**6}
    model = SVC(kernel="poly", class_weight={False: 1.05, True: 0.95}, **settings).fit(X, y)
    assert model.status_ in ("converged", "precision-limit")
    assert model.score(X, y) > 0.72


@may_stop_short
@pytest.mark.parametrize("kind", [SVR, NuSVR])
@pytest.mark.parametrize("C", [1, 1000])
def test_regression_on_a_huge_feature_and_tiny_targets(random, kind, C):
    X = random.standard_normal((300, 5))
    y = 0.001 * (X[:, 0] + 0.3 * random.standard_normal(300))
    X[:, 4] = 1e5 + 3e4 * X[:, 4]
    model = kind(kernel="linear", C=C, **({"epsilon": 1e-4} if kind is SVR else {})).fit(X, y)
    assert model.score(X, y) > 0.88


@may_stop_short
@pytest.mark.parametrize("unit", [1, 1e3, 1e9])
@pytest.mark.parametrize("kind", [SVC, NuSVC, SVR, NuSVR])
def test_unix_times_as_a_feature(random, kind, unit, tmp_path):
    X = random.standard_normal((1000, 5))
    y = X[:, 0] + X[:, 4] + 0.42 * random.standard_normal(1000)
    y = y > 0 if kind in (SVC, NuSVC) else y
    X[:, 4] = unit * (1.715e9 + 5e6 * X[:, 4])
    model = kind(kernel="linear").fit(X, y)
    assert model.score(X, y) > 0.88
    outputs = getattr(model, "decision_function", model.predict)(X)
    assert_allclose(X @ model.coef_[0] + model.intercept_, outputs, atol=1e-6)
    assert_array_equal(model.support_vectors_, X[model.support_])
    model.save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").predict(X), model.predict(X))
    assert GridSearchCV(model, {"tol": [1e-3]}, cv=2).fit(X, y).best_score_ > 0.87


@may_stop_short
@pytest.mark.parametrize("steps", [1, 30, 300])
def test_a_fit_that_stops_short_is_no_worse_than_a_constant(random, steps):
    X = random.standard_normal((500, 4)) * [1, 1, 30, 300]
    y = X[:, 0] + random.standard_normal(500)
    model = SVR(kernel="poly", gamma=1, degree=2, C=1000, epsilon=0, max_iter=steps).fit(X, y)
    assert np.abs(model.predict(X) - y).mean() <= 1.001 * np.abs(np.median(y) - y).mean()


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


def test_a_nearly_symmetric_kernel_is_averaged(table, random):
    X, y = table()
    K = rbf_kernel(X) + random.uniform(0, 0.02, (150, 150))
    with pytest.warns(UserWarning, match=f"up to {np.abs(K - K.T).max():.4g}"):
        model = SVC(kernel="precomputed").fit(K, y)
    expected = SVC(kernel="precomputed").fit((K + K.T) / 2, y)
    assert_allclose(model.dual_coef_, expected.dual_coef_)
    with pytest.warns(UserWarning, match="not symmetric"):
        tune(K, y, kernel="precomputed")
    with pytest.raises(ValueError, match="same order"):
        SVC(kernel="precomputed").fit(random.permutation(K), y)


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


@pytest.mark.parametrize("name", ["m.pmml", "m.PKL", "m.json"])
def test_a_suffix_is_never_a_false_promise(table, command, tmp_path, name):
    model = SVC().fit(*table())
    model.save(tmp_path / "m")
    with pytest.raises(ValueError, match="cannot be written in the format"):
        model.save(tmp_path / name)
    data = "cells.csv --label diagnosis"
    for start in "convert m -o", f"train {data} -o", f"tune {data} -o", f"cv {data} --predictions":
        with pytest.raises(AssertionError, match="cannot be written in the format"):
            command(f"{start} {name}")
    assert not (tmp_path / name).exists()


def test_long_whole_numbers_stay_apart(command, tmp_path):
    rows = [f"{2**53 + row % 4},{row},{row % 3 // 2}" for row in range(48)]
    (tmp_path / "t.csv").write_text("\n".join(["id,x,label", *rows]))
    assert command(f"train t.csv --where id={2**53 + 1} -o m")["rows"] == 12
    assert command(f"train t.csv --where id!={2**53} --ignore id -o m")["rows"] == 36
    assert len(command("folds t.csv --stratify id")["strata"][0]["levels"]) == 4


@may_stop_short
def test_every_pair_and_the_model_itself_get_some_of_the_time():
    X, y = make_blobs(3000, 8, centers=10, random_state=0)
    for probability in False, True:
        model = SVC(C=100, time_limit=0, probability=probability).fit(X, y)
        assert model.n_iter_.min() > 0
        assert model.score(X, y) > 0.9


def test_tune_chooses_and_judges_by_fits_that_converged(random):
    X = random.standard_normal((15_000, 4))
    y = X[:, 0] + random.standard_normal(15_000) > 0
    options = {"C": 0.25, "quality": random.random(15_000), "quality_mode": ["none", "weight"]}
    with pytest.warns(UserWarning, match="samples of|candidates before"):
        result = tune(X, y, max_iter=2600, quality_strength=1, **options)
    assert (result.model.status_, result.findings["status"]) == ("converged", "converged")
    assert 1 - result.model.score(X, y) == pytest.approx(result.error, abs=0.01)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = tune(X[:900], y[:900], max_iter=5, quality=options["quality"][:900])
    said = " ".join(str(warning.message) for warning in caught)
    assert "cannot tell which is best" in said and "cannot be judged" in said
    assert result.findings["quality"] is None
    assert any(warning.category is ConvergenceWarning for warning in caught)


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


@pytest.mark.parametrize(("nu", "kept"), [(0.2, 0.2), ([0.2, 0.01], 0.2)])
def test_one_class_tuning_without_outliers_keeps_nu(table, nu, kept):
    with pytest.warns(UserWarning, match="nothing to choose"):
        result = tune(table()[0], np.ones(150, int), learner="one-class", nu=nu)
    assert (result.setting["nu"], len(result.findings["candidates"])) == (kept, 1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("writer", ["command", "python"])
def test_a_signal_during_a_write_leaves_nothing_behind(binary, tmp_path, writer, number):
    SVC().fit(*make_classification(300, 2000, random_state=0)).save(tmp_path / "source")
    folder = tmp_path / "out"
    folder.mkdir()
    script = "import margrave; margrave.load('source').save('out/m')"
    arguments = {
        "command": [binary, "convert", "source", "-o", "out/m"],
        "python": [sys.executable, "-c", script],
    }
    process = subprocess.Popen(arguments[writer], cwd=tmp_path, stderr=subprocess.DEVNULL)
    while process.poll() is None and not os.listdir(folder):
        pass
    process.send_signal(number)
    process.wait()
    assert os.listdir(folder) in ([], ["m"])
    assert all(load(path).n_features_in_ == 2000 for path in folder.iterdir())
