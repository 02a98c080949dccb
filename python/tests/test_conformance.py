"""scikit-learn's own checks of an estimator."""

from margrave import SVC, Perceptron
from sklearn.utils.estimator_checks import parametrize_with_checks


@parametrize_with_checks([SVC(), SVC(kernel="linear"), Perceptron()])
def test_estimator(estimator, check):
    check(estimator)
