"""Tunes with and without each label's confidence, on digits whose labels have simulated noise."""

import numpy as np
from sklearn.datasets import load_digits

from margrave import hold_out, tune

X, y = load_digits(return_X_y=True)

print("error on clean test rows; one draw of the noise can go either way")
for seed in range(3):
    train, test = hold_out(X, y, (0.3, 0.7), random_state=seed)
    random = np.random.default_rng(seed)
    confidence = random.beta(1, 0.5, len(train))
    guesses = random.integers(10, size=len(train))
    labels = np.where(random.random(len(train)) < confidence, y[train], guesses)

    results = tune(X[train], labels), tune(X[train], labels, quality=confidence)
    plain, weighted = (np.mean(result.predict(X[test]) != y[test]) for result in results)
    print(f"draw {seed}: {plain:.1%} without the confidence, {weighted:.1%} with it")
