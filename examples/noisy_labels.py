"""Tunes with and without each label's confidence, on digits whose labels have simulated noise."""

import numpy as np
from sklearn.datasets import load_digits

from margrave import hold_out, tune

X, y = load_digits(return_X_y=True)
train, test = hold_out(X, y, (0.3, 0.7), random_state=0)

random = np.random.default_rng(0)
confidence = random.beta(1, 0.5, len(train))
labels = np.where(
    random.random(len(train)) < confidence, y[train], random.integers(10, size=len(train))
)

plain = tune(X[train], labels)
weighted = tune(X[train], labels, quality=confidence)
print(weighted.findings["quality"]["sentence"])
for name, result in [("without", plain), ("with", weighted)]:
    error = np.mean(result.predict(X[test]) != y[test])
    print(f"error on clean test rows, {name} the confidence: {error:.1%}")
