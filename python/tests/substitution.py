"""A pytest plugin that puts margrave's classes in place of scikit-learn's, for its own tests."""

import pytest
from sklearn import model_selection, svm

import margrave

#: The tests that may fail, under the reason: a private detail, or a row of the table of deliberate
#: differences in docs/python.md.
REASONS = {
    "private: they set an attribute that begins with an underscore": [
        "test_tweak_params",
        "test_svc_raises_error_internal_representation",
    ],
    "tol: two fits agree within it, and exact ties stay ties": [
        "test_precomputed",
        "test_svc_clone_with_callable_kernel",
        "test_custom_kernel_not_array_input",
        "test_svc_ovr_tie_breaking",
    ],
    "sample_weight: a negative one is an error": [
        "test_negative_sample_weights_mask_all_samples",
        "test_negative_weights_svc_leave_just_one_label",
        "test_negative_weights_svc_leave_two_labels",
        "test_negative_weight_equal_coeffs",
    ],
    "sparse rows: any model takes them": ["test_bad_input", "test_sparse_precomputed"],
    "errors: they have their own words, and come from fit": [
        "test_svc_nonfinite_params",
        "test_svr_errors",
    ],
    "max_iter: it counts other steps": [
        "test_libsvm_convergence_warnings",
        "test_timeout",
        "test_linear_svm_convergence_warnings",
    ],
    "fitted attributes: they are read-only": ["test_liblinear_set_coef"],
    "penalty: with 'l1', equal columns may share their weight in any way": [
        "test_linearsvm_liblinear_sample_weight"
    ],
    "nu: one that leaves no margin is refused": ["test_n_iter_libsvm"],
    "probability: it is not deprecated": [
        "test_probability_raises_futurewarning",
        "test_svc_nusvc_probA_probB_deprecated",
    ],
}
EXCUSED = {test: reason for reason, tests in REASONS.items() for test in tests}


def pytest_configure():
    for name in "SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR":
        setattr(svm, name, getattr(margrave, name))
    model_selection.GridSearchCV = margrave.GridSearchCV


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := EXCUSED.get(item.originalname):
            item.add_marker(pytest.mark.xfail(reason=reason))
