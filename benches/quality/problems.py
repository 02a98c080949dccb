"""Simulated problems, of which any number of fresh rows can be drawn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Random = np.random.Generator
#: Draws so many rows, and their labels.
Draw = Callable[[Random, int], tuple[Any, Any]]


def shifted(features: int, shift: float, share: float = 0.5, classes: int = 2) -> Draw:
    """Normal rows, with each class but the first moved along a feature of its own."""

    def draw(random: Random, rows: int) -> tuple[Any, Any]:
        counts = np.arange(rows) % classes if classes > 2 else np.arange(rows) < round(share * rows)
        y = random.permutation(counts.astype(int))
        X = random.normal(size=(rows, features))
        X[y > 0, y[y > 0] - 1] += shift
        return X, y

    return draw


def waves(random: Random, rows: int) -> tuple[Any, Any]:
    """A winding boundary in two of four features, with a tenth of the labels drawn at random."""
    X = random.uniform(-1, 1, (rows, 4))
    y = np.sin(5 * X[:, 0]) * np.cos(3 * X[:, 1]) > 0
    return X, np.where(random.random(rows) < 0.1, random.random(rows) < 0.5, y).astype(int)


def friedman(tails: float = np.inf) -> Draw:
    """Friedman's first function, with Student's noise of so many degrees of freedom."""

    def draw(random: Random, rows: int) -> tuple[Any, Any]:
        X = random.random((rows, 6))
        noise = random.normal(size=rows) if np.isinf(tails) else random.standard_t(tails, rows)
        curve = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2
        return X, curve + 10 * X[:, 3] + 5 * X[:, 4] + 1.5 * noise

    return draw


def coarse(random: Random, rows: int) -> tuple[Any, Any]:
    """Three features of four levels, so that most rows equal others by chance."""
    X = random.integers(4, size=(rows, 3))
    y = (X[:, 0] + X[:, 1]) % 2 == (random.random(rows) < 0.85)
    return X.astype(float), y.astype(int)


@dataclass(frozen=True)
class Problem:
    draw: Draw
    #: The independent rows.
    rows: int
    metric: str = "error-rate"
    #: How often each is there, and the noise that tells those apart. Noisy ones come with `groups`.
    copies: tuple[int, float] = (1, 0.0)

    def sample(self, random: Random) -> tuple[Any, Any, Any]:
        """The features, the labels and any groups."""
        (X, y), (times, noise) = self.draw(random, self.rows), self.copies
        groups = random.permutation(np.repeat(np.arange(self.rows), times))
        X = X[groups] + noise * random.normal(size=(len(groups), X.shape[1]))
        return X, y[groups], groups if noise else None

    def fresh(self, random: Random, rows: int) -> tuple[Any, Any]:
        X, y = self.draw(random, rows)
        return X + self.copies[1] * random.normal(size=X.shape), y
