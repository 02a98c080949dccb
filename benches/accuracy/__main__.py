"""Compares `margrave tune` with boosted trees on ordinary tables, and prints Markdown."""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import margrave
from accuracy.learners import LEARNERS, Split
from quality.coverage import MOST_CLASSES
from speed.large import simulated
from speed.tools import timed

SMALL, LARGE, MOST_TEST_ROWS = 2000, 5000, 3000
#: A table is also run with `LARGE` training rows if that leaves so many to test on.
FEWEST_TEST_ROWS = 1000
MEASURES = ["error", "1 − AUC", "seconds"]


def split_of(table: pd.DataFrame, rows: int, seed: int) -> Split:
    X = table.sample(frac=1, random_state=seed)
    y = X.pop("label")
    is_regression = y.dtype.kind in "iuf" and y.nunique() > MOST_CLASSES
    y = y.to_numpy() if is_regression else np.unique(y, return_inverse=True)[1]
    train, test = slice(rows), slice(rows, rows + MOST_TEST_ROWS)
    return Split(X[train], y[train], X[test], y[test], is_regression)


def trials(path: Path, is_large: bool, seeds: range) -> list[dict[str, Any]]:
    table, found = pd.read_csv(path), []
    rows = LARGE if is_large else min(SMALL, len(table) * 2 // 3)
    if is_large and len(table) < LARGE + FEWEST_TEST_ROWS:
        return found
    for seed in seeds:
        split = split_of(table, rows, seed)
        for name, learner in LEARNERS.items():
            found.append({"table": path.name.split(".")[0], "learner": name} | learner(split))
            print(rows, seed, found[-1], file=sys.stderr, flush=True)
    return found


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """CatBoost's means over the splits, and the ratios of the others' means to those."""
    means = results.groupby(["learner", "table"])[MEASURES].mean()
    cells = means.loc["CatBoost"].map("{:.3g}".format).add_prefix("CatBoost: ")
    cells.loc["**geometric mean**"] = ""
    for learner in list(LEARNERS)[1:]:
        ratios = means.loc[learner] / means.loc["CatBoost"]
        ratios.loc["**geometric mean**"] = np.exp(np.log(ratios).mean())
        cells = cells.join(ratios.map("{:.3f}".format).add_prefix(f"{learner}: "))
    return cells.replace("nan", "")


def million() -> str:
    """Simulated rows with 14 idle features, on which `tune` has a basis."""
    parts = [simulated(rows, seed) for seed, rows in enumerate([1_000_000, 100_000])]
    (X, y), (new, truth) = ((pd.DataFrame(X).add_prefix("x"), y) for X, y in parts)
    learners = {
        "margrave": lambda: margrave.tune(X, y, basis=1000).model,
        "HistGradientBoostingClassifier": lambda: HistGradientBoostingClassifier().fit(X, y),
    }
    lines = []
    for name, learn in learners.items():
        seconds, model = timed(learn)
        lines.append(f"- a million rows, {name}: {model.score(new, truth):.2%} in {seconds:.0f} s")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run accuracy", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder that holds tables/")
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    paths = sorted(arguments.data.glob("tables/*.csv*"))
    for is_large, title in [(False, f"up to {SMALL:,} rows"), (True, f"{LARGE:,} rows")]:
        results = pd.DataFrame([own for path in paths for own in trials(path, is_large, seeds)])
        if len(results):
            table = summary(results.reindex(columns=["table", "learner", *MEASURES]))
            lines = [[title, *table], ["---"] * (1 + table.shape[1])]
            lines += [[name, *cells] for name, cells in table.iterrows()]
            print(*(f"| {' | '.join(cells)} |" for cells in lines), "", sep="\n", flush=True)
    print(million())


if __name__ == "__main__":
    main()
