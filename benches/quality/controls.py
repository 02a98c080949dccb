"""How often `tune` says "helped" of knowledge that was shuffled, and of the same knowledge intact."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from margrave import tune
from quality.problems import friedman, shifted

SEEDS = 200
ROWS = 240
KINDS = ["quality", "quality, in regression", "error bars", "votes", "votes among the rows"]


def plan(_: Path | None) -> list[tuple[str, bool]]:
    return [(kind, is_shuffled) for kind in KINDS for is_shuffled in (True, False)][:-1]


def trial(kind: str, is_shuffled: bool, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    random = np.random.default_rng([seed, *kind.encode()])
    order = random.permutation(ROWS) if is_shuffled else np.arange(ROWS)
    if kind == "quality":
        X, y = shifted(10, 3, classes=4)(random, ROWS)
        chances = random.beta(0.3, 0.3, ROWS)
        y = np.where(random.random(ROWS) < chances, random.integers(4, size=ROWS), y)
        field, given = "quality", {"y": y, "uncertainty": chances[order]}
    elif kind.startswith("quality"):
        (X, y), sizes = friedman()(random, ROWS), np.where(random.random(ROWS) < 0.4, 15, 0.1)
        y = y + sizes * random.normal(size=ROWS)
        field, given = "quality", {"y": y, "uncertainty": sizes[order], "learner": "svr"}
    elif kind == "error bars":
        # Four measurements of one quantity.
        (X, y), sizes = shifted(1, 3)(random, ROWS), 2 * random.lognormal(0, 1.2, (ROWS, 4))
        X = X + sizes * random.normal(size=sizes.shape)
        field, given = "error_bars", {"y": y, "errors": sizes[order]}
    else:
        # Two careful annotators, and four who guess.
        X, y = shifted(10, 3, classes=4)(random, ROWS)
        is_careful = random.random((ROWS, 6)) < [0.8, 0.8, 0, 0, 0, 0]
        votes = np.where(is_careful, y[:, None], random.integers(4, size=(ROWS, 6)))
        if is_shuffled:
            votes = random.permuted(votes, axis=1) if kind == "votes" else votes[order]
        field, given = "soft_labels", {"votes": votes}
    effect = tune(X, **given, n_jobs=1).findings[field]
    return {
        "kind": kind,
        "knowledge": "shuffled" if is_shuffled else "intact",
        "helped": effect["verdict"] == "helped",
    }


def summary(results: pd.DataFrame) -> pd.DataFrame:
    shares = results.pivot_table("helped", "kind", "knowledge", sort=False)
    return shares.map(lambda share: "" if np.isnan(share) else f"{share:.1%}")
