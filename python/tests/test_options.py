"""The table of options reaches the estimators, `tune`, the command line and the manual."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import margrave
from margrave import SVC, LinearSVC, NuSVR, Perceptron, _core, load, tune


@pytest.mark.parametrize(
    ("model", "said"),
    [
        (SVC(C=0), "'C' parameter of SVC must be a positive number"),
        (SVC(C="1"), "'C' parameter"),
        (SVC(C=np.ones(1)), "'C' parameter"),
        (SVC(C=None), "'C' parameter"),
        (SVC(gamma=-1), "one of 'scale', 'auto' or a number that is finite and not negative"),
        (SVC(degree=2.5), "a whole number"),
        (SVC(kernel="cubic"), "one of 'rbf', .* or a callable"),
        (SVC(quality_strength=np.inf), "finite or None"),
        (NuSVR(nu=2), "above 0 and at most 1"),
        (LinearSVC(penalty="l0"), "one of 'l2', 'l1'"),
        (Perceptron(target_error=-1), "'target_error' parameter"),
    ],
)
def test_a_bad_value_is_both_kinds_of_error(table, model, said):
    with pytest.raises(ValueError, match=said) as raised:
        model.fit(*table())
    assert isinstance(raised.value, TypeError)


def test_numpy_scalars_are_numbers(table):
    X, y = table()
    plain = SVC(kernel="poly", C=2, degree=2, gamma=0.5, break_ties=True).fit(X, y)
    scalars = {"C": np.int8(2), "degree": np.int64(2), "gamma": np.float32(0.5)}
    found = SVC(kernel=np.str_("poly"), break_ties=np.True_, **scalars).fit(X, y)
    np.testing.assert_array_equal(found.decision_function(X), plain.decision_function(X))


def test_a_subclass_may_use_the_name_of_an_option(table):
    class Own(SVC):
        def __init__(self, basis="gaussian", scale=2.0):
            super().__init__()
            self.basis, self.scale = basis, scale

    X, y = table()
    np.testing.assert_array_equal(Own().fit(X, y).support_, SVC().fit(X, y).support_)


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVR"])
def test_the_signatures_have_the_defaults_of_the_table(table, name):
    X, y = table()
    model = getattr(margrave, name)()
    if hasattr(model, "kernel"):
        model.kernel = "poly"
    rows = model._rows(X, y)[1]
    fit = _core.fit_svm if hasattr(model, "kernel") else _core.fit_linear
    bare = {"learner": model._learner, "kernel": getattr(model, "kernel", None)}
    assert fit(bare, rows, model._run())[0].setting == model.fit(X, y)._model.setting


def test_a_loaded_model_has_its_arguments(table, tmp_path):
    given = {"kernel": "poly", "C": 3.0, "degree": 2, "gamma": 0.25, "coef0": 1.0, "tol": 0.01}
    NuSVR(nu=0.25, **given).fit(*table()).save(tmp_path / "m")
    assert load(tmp_path / "m").get_params() == NuSVR(nu=0.25, **given).get_params()


def test_tune_and_the_manual_have_every_option():
    manual = (Path(__file__).parents[2] / "docs/command-line.md").read_text()
    flags = {option.name for option in _core.OPTIONS} - {"break_ties"}
    assert not {name for name in flags if not re.search(f"-{name.replace('_', '-')}\\b", manual)}
    of_perceptron = {"steps", "target_error", "order", "no_threshold"}
    assert flags - inspect.signature(tune).parameters.keys() == of_perceptron | {"seed"}
