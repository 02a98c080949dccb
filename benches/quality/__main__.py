"""Compares `tune` with and without a quality column on unseen test rows, and prints Markdown."""

import argparse
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from quality import methods, trials
from quality.methods import BASELINE


def run(kind: str, table: str, seed: int, arguments: argparse.Namespace) -> dict[str, Any]:
    if kind == "real":
        trial = trials.real(table, seed, arguments.data)
    else:
        trial = trials.simulated(table, kind, seed, arguments.data)
    is_early = seed < arguments.first_seed + arguments.rival_seeds
    found = methods.errors(trial, seed, arguments.methods if is_early else ["with"])
    return {"kind": kind, "table": table, "seed": seed} | found


def line(title: str, results: pd.DataFrame, names: list[str]) -> str:
    """The standard errors are over the seeds, of the change paired by trial."""
    by_seed = results.groupby("seed")[names].mean()
    cells = [f"{by_seed[BASELINE].mean():.2f}"]
    for name in names[1:]:
        change = by_seed[name] - by_seed[BASELINE]
        cells.append(f"{change.mean():+.2f} ± {change.sem():.2f}".replace("-", "−"))
    cut = f"{1 - by_seed['with'].mean() / by_seed[BASELINE].mean():.1%}".replace("-", "−")
    helped = np.mean(results["verdict"] == "helped")
    return f"| {title} | {' | '.join(cells)} | {cut} | {helped:.0%} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run quality", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder that holds bench/ and quality/")
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--seeds", type=int, default=40, help="for simulated noise")
    parser.add_argument("--real-seeds", type=int, default=8)
    parser.add_argument("--rival-seeds", type=int, default=8, help='for all methods but "with"')
    parser.add_argument("--methods", nargs="+", default=methods.METHODS, choices=methods.METHODS)
    arguments = parser.parse_args()
    names = arguments.methods = list(dict.fromkeys([BASELINE, "with", *arguments.methods]))

    first, tables = (
        arguments.first_seed,
        [*trials.BUNDLED, *trials.FROM_FILES * bool(arguments.data)],
    )
    plan = [
        (n, t, first + s) for n in trials.NOISES for t in tables for s in range(arguments.seeds)
    ]
    if arguments.data:
        plan += [("real", t, first + s) for t in trials.REAL for s in range(arguments.real_seeds)]
    results = pd.DataFrame(joblib.Parallel(-1)(joblib.delayed(run)(*p, arguments) for p in plan))

    print(
        f"Test error in percent {BASELINE} the column, and the change in points by each method.\n"
    )
    heads = ["data", *names, 'cut by "with"', 'verdict "helped"']
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    for kind, own in results.groupby("kind", sort=False):
        for table, rows in own.groupby("table", sort=False):
            print(line(f"{kind}: {table}", rows, names))
        if kind != "real":
            print(line(f"**{kind}**", own, names))
    print(line("**both noises**", results[results["kind"].str.endswith("noise")], names))


if __name__ == "__main__":
    main()
