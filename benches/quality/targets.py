"""Whether the rates of an operating point, and the word "reached", hold on fresh rows."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from margrave import tune
from quality.problems import Problem, shifted, waves

SEEDS = 200
FRESH_ROWS = 30_000
RATES = ["precision", "recall", "false_positive_rate"]
KINDS = {
    "3% positive": (Problem(shifted(5, 1.5, share=0.03), 2000), "recall=0.8"),
    "overlapping": (Problem(shifted(5, 2), 300), "precision=0.9"),
    "small": (Problem(shifted(5, 2), 80), "recall=0.9"),
    "10% positive": (Problem(shifted(5, 2.5, share=0.1), 600), "false-positive-rate=0.02"),
    "hard": (Problem(waves, 500), "precision=0.8"),
    "groups": (Problem(shifted(5, 2), 60, copies=(4, 0.3)), "false-positive-rate=0.1"),
    "noise": (Problem(shifted(5, 0), 100), "precision=0.7"),
    "noise, 20% positive": (Problem(shifted(5, 0, share=0.2), 300), "precision=0.4"),
}


def plan(_: Path | None) -> list[tuple[str]]:
    return [(kind,) for kind in KINDS]


def trial(kind: str, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    (problem, target), random = KINDS[kind], np.random.default_rng([seed, *kind.encode()])
    X, y, groups = problem.sample(random)
    result = tune(X, y, groups=groups, target=target, n_jobs=1)
    point, (new, truth) = result.operating_point, problem.fresh(random, FRESH_ROWS)
    found = {"kind": f"{kind}, {problem.rows} rows, `{target}`", "reached": point["reached"]}
    if not point["reached"]:
        return found
    called, truth = result.predict(new) == 1, truth == 1
    fresh = dict(zip(RATES, [truth[called], called[truth], called[~truth]], strict=True))
    fresh = {rate: own.mean() for rate, own in fresh.items()} | {"error": np.mean(called != truth)}
    intervals = {rate: point[f"{rate}_interval"] for rate in RATES}
    for rate, (least, most) in (intervals | {"error": result.estimate["interval"]}).items():
        found[f"held: {rate}"] = least <= fresh[rate] <= most
    aim = point["target"].replace("-", "_")
    sign = -1 if aim == "false_positive_rate" else 1
    found["met outright"] = sign * (fresh[aim] - point["wanted"]) >= 0
    return found | {f"fresh {rate}": fresh[rate] for rate in RATES}


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """All but the first column are of the trials that reached the target."""
    means = results.set_index("kind").astype(float).groupby("kind", sort=False).mean()
    shown = means.map(lambda share: "" if np.isnan(share) else f"{share:.1%}")
    return shown.rename(columns=lambda name: name.replace("_", " "))
