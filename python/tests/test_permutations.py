"""The p-value of a whole search, on simulated rows."""

import numpy as np
import pytest

from margrave import tune

GRID = {"C": [1, 16], "gamma": [0.05, 0.5]}


def test_a_signal_has_the_least_p_value(command, cells):
    found = command("tune cells.csv --label diagnosis -C 1,4 --gamma 0.03 --permutations 9 -o m")
    assert found["p_value"] == 0.1
    result = tune(cells, "diagnosis", learner="linear-svc", C=0.1, permutations=4)
    assert "0.2: 0 of 4 searches" in str(result)
    assert tune(cells, "diagnosis", C=1, gamma=0.03).p_value is None


@pytest.mark.parametrize("times", [1, 6])
def test_noise_has_even_p_values_even_in_groups(times):
    found = []
    for seed in range(24):
        random, groups = np.random.default_rng(seed), np.repeat(np.arange(30), times)
        X = random.normal(size=(30, 4))[groups] + 0.05 * random.normal(size=(len(groups), 4))
        found.append(tune(X, groups % 2, groups=groups, permutations=9, **GRID).p_value)
    assert 0.4 < np.mean(found) < 0.75
    assert np.sum(np.array(found) <= 0.1) <= 6


@pytest.mark.parametrize("is_within", [False, True])
def test_a_signal_shows_between_groups_and_within_them(is_within):
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), random.integers(2, 9, 30))
    y = (np.arange(len(groups)) if is_within else groups) % 2
    X = random.normal(size=(30, 3))[groups] + 3 * y[:, None] + random.normal(size=(len(y), 3))
    assert tune(X, y, groups=groups, permutations=19, **GRID).p_value == 0.05


def test_shared_products_give_the_p_value_of_plain_fits():
    """Repeated columns make the rows wide enough to share products, and only scale the distances."""
    random = np.random.default_rng(1)
    X, y = random.normal(size=(60, 6)), random.normal(size=60)
    wide = np.hstack([X] * 25)
    options = {"learner": "svr", "C": [0.5, 2], "permutations": 30}
    narrow = tune(X, y, gamma=[0.1, 0.4], **options).p_value
    assert 0.1 < narrow < 1
    assert tune(wide, y, gamma=[0.1 / 25, 0.4 / 25], **options).p_value == narrow


def test_a_time_budget_is_refused(table):
    with pytest.raises(ValueError, match="repeats the whole search"):
        tune(*table(), permutations=9, time_budget=5)
