"""Intervals, sets of classes and novelty, on simulated rows."""

import pickle
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification

from margrave import SVC, load, tune


@pytest.fixture(scope="module")
def curve():
    """The noise grows towards the rare rows, far from the middle."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(5200, 3)), columns=["a", "b", "c"])
    y = np.sin(X.a) + 0.05 * (X**2).sum(axis=1) * random.normal(size=len(X))
    return tune(X[:1200], y[:1200], learner="svr"), X[1200:], y[1200:].to_numpy()


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_intervals_hold_fresh_rows(curve, coverage):
    result, X, y = curve
    lower, upper = result.predict_interval(X, coverage).T
    assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(
        coverage, abs=0.08 * (1.1 - coverage) + 0.01
    )
    assert np.allclose((lower + upper) / 2, result.predict(X))


def test_novel_rows_get_wider_intervals(curve):
    result, X, y = curve
    (lower, upper), novelty = result.predict_interval(X, 0.9).T, result.novelty(X)
    assert np.allclose(np.quantile(novelty, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.04)
    is_novel = novelty > 0.9
    assert np.mean(((lower <= y) & (y <= upper))[is_novel]) > 0.84
    assert (upper - lower)[is_novel].min() > 2 * np.median(upper - lower)
    assert result.novelty(X[:1] + 10) == 1


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {}),
        (2, {"probability": True, "target": "recall=0.95"}),
        (4, {}),
        (4, {"probability": True}),
        (4, {"metric": "log-loss"}),
        (4, {"learner": "linear-svc"}),
        (3, {"learner": "perceptron"}),
        (3, {"basis": 50}),
    ],
)
def test_sets_hold_fresh_rows(classes, options):
    X, y = make_classification(
        4000, 8, n_informative=5, n_classes=classes, flip_y=0.15, random_state=1
    )
    setting = {} if "learner" in options else {"C": [1, 4], "gamma": 0.1}
    result = tune(X[:1000], y[:1000], **setting, **options)
    sets = result.predict_set(X[1000:], 0.9)
    assert sets.shape == (3000, classes)
    assert 0.87 < sets[np.arange(3000), y[1000:]].mean() < 0.95
    assert sets.sum(axis=1).mean() < (0.95 if "learner" in options else 0.7) * classes


def test_the_file_alone_gives_the_same(binary, cells, tmp_path):
    cells = cells.assign(site=np.array(["north", "south", None])[np.arange(len(cells)) % 3])
    result = tune(cells, "diagnosis", missing="median")
    result.save(tmp_path / "m")
    cells.to_csv(tmp_path / "new.csv", index=False)
    arguments = [binary, "predict", "m", "new.csv", "--coverage", "0.99", "--novelty"]
    with (tmp_path / "out.csv").open("w") as out:
        subprocess.run(arguments, cwd=tmp_path, stdout=out, check=True)
    written, sets = pd.read_csv(tmp_path / "out.csv"), result.predict_set(cells, 0.99)
    assert list(written.classes.fillna("")) == [
        "|".join(result.model.classes_[own]) for own in sets
    ]
    assert np.allclose(written.novelty, result.novelty(cells))
    for model in load(tmp_path / "m"), pickle.loads(pickle.dumps(result.model)):
        assert np.array_equal(model.predict_set(cells, 0.99), sets)
        assert np.array_equal(model.novelty(cells[5:9]), result.novelty(cells)[5:9])


def test_the_command_adds_the_ends(command, curve, tmp_path):
    result, X, _ = curve
    result.save(tmp_path / "m")
    X[:20].to_csv(tmp_path / "new.csv", index=False)
    rows = pd.DataFrame(command("predict m new.csv --coverage 0.8")["predictions"])
    assert np.allclose(rows[["lower", "upper"]], result.predict_interval(X[:20], 0.8))


def test_sparse_rows_are_as_novel_as_dense_ones():
    X = sparse.random(300, 40, density=0.15, random_state=0, format="csr")
    result = tune(X[:200], np.arange(200) % 2, C=1, gamma=0.5)
    assert np.array_equal(result.novelty(X[200:]), result.novelty(X[200:].toarray()))
    assert 0.4 < result.novelty(X[200:]).mean() < 0.6


def test_error_bars_go_with_the_rows(table):
    X, y = table()
    errors = np.random.default_rng(0).random(X.shape)
    result = tune(X, y, errors=errors, errors_mode="add", C=1, gamma=0.1)
    assert result.novelty(X, errors).mean() < result.novelty(X, 0.001 * errors).mean()
    assert result.predict_set(X, 0.8, errors).shape == (150, 2)


def test_what_cannot_be_given_is_refused_with_the_remedy(table, curve):
    (X, y), (regression, rows, _) = table(), curve
    result = tune(X, y, C=1, gamma=0.1)
    kernel = tune(X @ X.T, y, kernel="precomputed", C=1)
    assert kernel.predict_set(X @ X.T, 0.9).any()
    for call, remedy in [
        (lambda: SVC().fit(X, y).predict_set(X, 0.9), "make it with tune"),
        (lambda: clone(result.model).fit(X, y).novelty(X), "make it with tune"),
        (lambda: result.predict_interval(X, 0.9), "use predict_set"),
        (lambda: regression.predict_set(rows, 0.9), "use predict_interval"),
        (lambda: result.predict_set(X, 90), "between 0 and 1"),
        (lambda: result.predict_set(X, 0.999), "at most 0.9933"),
        (lambda: result.novelty(X * np.nan), "NaN"),
        (lambda: kernel.novelty(X @ X.T), "tune on features"),
        (lambda: tune(X, learner="one-class").predict_set(X, 0.9), "false-positive-rate"),
    ]:
        with pytest.raises(ValueError, match=remedy):
            call()
