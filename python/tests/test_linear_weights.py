"""`coef_` and `intercept_` of a model that scales its input. The tables are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from margrave import load, tune

LINEAR = [
    "--learner linear-svc",
    "--learner linear-svc --scale whole --missing median",
    "--learner linear-svr",
    "--learner perceptron",
    "--kernel linear",
    "--kernel linear --learner nu-svc --nu 0.85",
    "--kernel linear --learner svr",
    "--kernel linear --learner one-class",
]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("flags", LINEAR)
def test_weights_are_in_the_units_of_the_input(flags, classes, table, command, tmp_path):
    X, y = table(classes)
    X = pd.DataFrame(X * [1, 10, 100, 0.1, 1, 1] + [5, -300, 0, 1, 1e4, 0], columns=list("abcdef"))
    (X if "one-class" in flags else X.assign(label=y)).to_csv(tmp_path / "t.csv", index=False)
    command(f"train t.csv {flags} -o m")
    model = load(tmp_path / "m")
    model.decision_function_shape = "ovo"
    scores = getattr(model, "decision_function", model.predict)(X)
    found = X[model.feature_names_in_].to_numpy() @ model.coef_.T + model.intercept_
    assert found.reshape(scores.shape) == pytest.approx(scores, abs=1e-3)


def test_weights_of_wide_sparse_rows_and_without_an_intercept(table):
    X, y = sparse.random(60, 2000, 0.01, "csr", random_state=0), np.arange(60) % 2
    model = tune(X, y, learner="linear-svc", C=1, scale="standard", folds=2).model
    assert (X @ model.coef_.T + model.intercept_).ravel() == pytest.approx(
        model.decision_function(X)
    )
    X, y = table()
    model.set_params(fit_intercept=False).fit(X + 9, y)
    assert (X @ model.coef_.T + model.intercept_).ravel() == pytest.approx(
        model.decision_function(X)
    )


@pytest.mark.parametrize("learner", [{"learner": "linear-svc"}, {"kernel": "linear"}], ids=str)
@pytest.mark.parametrize(
    ("column", "options", "cause"),
    [
        (1.0, {"scale": "quantile"}, "quantile scaling.*scale=.standard"),
        (["red", "blue"] * 75, {}, "categories.*a column"),
        (np.linspace(0.1, 2, 150), {"errors": "{}_err", "errors_mode": "both"}, "error bars"),
    ],
    ids=["quantile", "categories", "errors"],
)
def test_where_no_such_weights_exist(learner, column, options, cause, table):
    X, y = table()
    X = pd.DataFrame(X, columns=list("abcdef")).assign(a_err=column)
    model = tune(X, y, C=1, folds=2, **learner, **options).model
    for name in "coef_", "intercept_":
        with pytest.raises(AttributeError, match=cause):
            getattr(model, name)
