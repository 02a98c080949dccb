"""Parameters, fitted attributes and clones behave as in scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import model_selection, svm
from sklearn.base import clone

import margrave
from margrave import SVC, SVR, GridSearchCV, Perceptron, load, tune


@pytest.mark.parametrize("gamma", ["scale", "auto", 0.3])
def test_the_gamma_in_effect(table, gamma):
    ours, theirs = (home.SVR(gamma=gamma).fit(*table()) for home in (margrave, svm))
    assert ours.gamma_ == ours._gamma == pytest.approx(theirs._gamma)
    assert not hasattr(SVR(), "gamma_")


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_an_edit_of_a_fitted_attribute_raises(table, form):
    X, y = table()
    for model in SVC(kernel="linear").fit(form(X), y), Perceptron().fit(form(X), y):
        for name in {"coef_", "intercept_", "dual_coef_", "support_vectors_"} & set(dir(model)):
            values = getattr(model, name)
            with pytest.raises(ValueError, match=r"read-only|WRITEABLE"):
                values[(0,) * values.ndim] += 1
            with pytest.raises(AttributeError):
                setattr(model, name, values)


@pytest.mark.parametrize("learner", ["svc", "perceptron"])
def test_a_clone_repeats_the_scaling_and_the_encoding(cells, tmp_path, learner):
    cells["size"] = np.where(cells["area_mean"] > 600, "large", "small")
    cells.loc[::9, "radius_se"] = np.nan
    tune(cells, "diagnosis", missing="median", learner=learner).save(tmp_path / "m")
    model, y = load(tmp_path / "m"), cells["diagnosis"]
    again = clone(model).fit(cells, y)
    assert_allclose(again.decision_function(cells), model.decision_function(cells), atol=1e-9)
    assert model_selection.cross_val_score(model, cells, y).mean() > 0.94
    assert GridSearchCV(model, {"random_state": [0]}).fit(cells, y).best_score_ > 0.94


def test_a_clone_scales_arrays_too(cells):
    X, y = cells.drop(columns="diagnosis").to_numpy(), cells["diagnosis"]
    assert model_selection.cross_val_score(tune(X, y).model, X, y).mean() > 0.96


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_scikit_learns_own_parameters_are_taken(table, name):
    model = getattr(margrave, name)(**getattr(svm, name)().get_params()).fit(*table())
    assert not hasattr(model, "predict_proba")
    assert not hasattr(SVC(probability="deprecated").fit(*table()), "predict_proba")
