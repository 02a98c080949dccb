"""`tune` under a time budget, and after Ctrl-C. All data here is simulated."""

import signal
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from margrave import _core, load, tune


def test_a_time_budget_leaves_a_model_whose_score_holds(table, tmp_path):
    X, y = table(rows=130_000)
    result = tune(X[:120_000], y[:120_000], time_budget=2, report=tmp_path / "r.html")
    assert "only on samples" in result.findings["time_budget"] in str(result)
    assert abs(np.mean(result.predict(X[120_000:]) != y[120_000:]) - result.error) < 0.02
    assert tune(X[:300], y[:300], time_budget=600).setting == tune(X[:300], y[:300]).setting
    assert tune(X, y, learner="linear-svc", time_budget=1e-3).error < 0.4


def test_samples_keep_a_rare_class_rare():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(20_000, 4)), random.random(20_000) < 0.01
    X[y, 0] += 1.5
    result = tune(X, y, probability=True, time_budget=1e-3)
    assert "only on samples" in result.findings["time_budget"]
    assert 0.005 < result.model.predict_proba(X)[:, 1].mean() < 0.02
    assert abs(result.error - np.mean(result.predict(X) != y)) < 0.002


def test_a_short_budget_searches_among_few_of_many_classes():
    random = np.random.default_rng(0)
    y = random.integers(100, size=20_000)
    X = 3 * random.normal(size=(100, 10))[y] + random.normal(size=(20_000, 10))
    result = tune(X, y, time_budget=1e-3)
    assert "of the 8 largest classes" in result.findings["time_budget"]
    assert len(result.model.classes_) == 100
    assert abs(result.error - np.mean(result.predict(X[:2000]) != y[:2000])) < 0.05


def test_ctrl_c_leaves_a_model_and_spares_earlier_files(binary, tmp_path):
    random = np.random.default_rng(0)
    X = random.normal(size=(300_000, 10))
    np.savez(tmp_path / "t.npz", X=X, label=(X[:, 0] > 0) ^ (random.random(len(X)) < 0.2))
    earlier = ["m.model", "m.interrupted.model", "r.html", "p.csv"]
    for name in earlier:
        (tmp_path / name).write_text("earlier")
    outputs = "-o m.model --report r.html --predictions p.csv --review new.csv"
    with subprocess.Popen(
        [binary, "tune", "t.npz", *outputs.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as child:
        try:
            assert "--basis" in child.stderr.readline()
            child.send_signal(signal.SIGINT)
            said = child.communicate(timeout=120)[1]
        finally:
            child.kill()
    assert child.returncode == -signal.SIGINT
    assert all((tmp_path / name).read_text() == "earlier" for name in earlier)
    for name in "m.interrupted-2.model", "r.interrupted.html", "p.interrupted.csv":
        assert name in said and (tmp_path / name).exists()
    assert load(tmp_path / "m.interrupted-2.model").n_features_in_ == 10
    assert (tmp_path / "new.csv").exists()


def test_an_interrupted_call_spares_an_earlier_report(table, tmp_path, monkeypatch):
    def interrupted(*arguments, whole=_core.tune):
        model, found = whole(*arguments)
        fields = {name: getattr(found, name) for name in dir(found) if not name.startswith("_")}
        return model, SimpleNamespace(**fields | {"interruption": KeyboardInterrupt()})

    monkeypatch.setattr(_core, "tune", interrupted)
    (tmp_path / "r.html").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        tune(*table(), C=1, gamma=1, report=tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text() == "earlier"
    assert "<html" in (tmp_path / "r.interrupted.html").read_text()
