"""Fits that a limit on steps or time stops short. All data here is simulated."""

import warnings

import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

from margrave import SVC, SVR, tune
from support import may_stop_short


@may_stop_short
@pytest.mark.parametrize("steps", [1, 30, 300])
def test_a_fit_that_stops_short_is_no_worse_than_a_constant(random, steps):
    X = random.standard_normal((500, 4)) * [1, 1, 30, 300]
    y = X[:, 0] + random.standard_normal(500)
    model = SVR(kernel="poly", gamma=1, degree=2, C=1000, epsilon=0, max_iter=steps).fit(X, y)
    assert np.abs(model.predict(X) - y).mean() <= 1.001 * np.abs(np.median(y) - y).mean()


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
