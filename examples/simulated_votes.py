"""Writes digits.csv: images of digits, with the votes of five simulated annotators."""

import numpy as np
from sklearn.datasets import load_digits

digits, truth = load_digits(return_X_y=True, as_frame=True)
digits, truth, random = digits[:600].copy(), truth[:600], np.random.default_rng(0)
for number, attention in enumerate([0.9, 0.8, 0.7, 0.2, 0.1]):
    votes = truth.where(random.random(600) < attention, random.integers(10, size=600))
    digits[f"vote_{number}"] = votes.astype("Int64").where(
        (random.random(600) < 0.6) | (number == 3)
    )
digits.to_csv("digits.csv", index=False)
