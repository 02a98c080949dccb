"""scikit-learn's own checks of an estimator."""

import pytest
from sklearn.utils import estimator_checks

from margrave import (
    SVC,
    SVR,
    GridSearchCV,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    NystroemSVC,
    NystroemSVR,
    OneClassSVM,
    Perceptron,
)

# In ν-SVC each class must hold the share ν/2 of a pair's weight.
INFEASIBLE = {
    "check_class_weight_classifiers": "class weights 10⁷ apart leave no feasible nu above 10⁻⁶",
    "check_sample_weight_equivalence_on_dense_data": "its weights make nu = 0.5 infeasible",
    "check_sample_weight_equivalence_on_sparse_data": "its weights make nu = 0.5 infeasible",
}


def expected_failures(estimator):
    if getattr(estimator, "probability", False):
        reason = "copies of a row fall into different folds; scikit-learn's fails too"
        return {name: reason for name in INFEASIBLE if "equivalence" in name}
    return INFEASIBLE if type(estimator) is NuSVC else {}


@estimator_checks.parametrize_with_checks(
    [
        SVC(),
        SVC(kernel="linear"),
        NuSVC(),
        SVR(),
        NuSVR(),
        OneClassSVM(),
        Perceptron(),
        LinearSVC(),
        LinearSVC(probability=True),
        LinearSVR(),
        NystroemSVC(tol=1e-8),
        NystroemSVR(tol=1e-8),
        SVC(probability=True),
        SVC(kernel="precomputed"),
        SVR(kernel="precomputed"),
        GridSearchCV(SVC(), {"C": [1, 10]}, cv=2, error_score="raise"),
        GridSearchCV(SVC(), {"C": [1, 10]}),
    ],
    expected_failed_checks=expected_failures,
)
def test_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", [name for name in INFEASIBLE if "equivalence" in name])
def test_weights_act_as_copies_under_a_feasible_nu(name):
    getattr(estimator_checks, name)("NuSVC", NuSVC(nu=0.2))
