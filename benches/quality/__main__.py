"""Compares `tune` with and without what is known of the rows, on unseen test rows, checks its promises, and prints Markdown."""

import argparse
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

from quality import (
    controls,
    coverage,
    decisions,
    estimates,
    knowledge,
    methods,
    outliers,
    permutations,
    review,
    targets,
    trials,
)
from quality.methods import BASELINE

PARTS = ["error bars", "votes", "real knowledge", "review", "column", "real column", "decisions"]
#: Each has a `plan` of trials, a `trial`, a `summary` of their results, and its usual `SEEDS`.
PROMISES = {
    "estimates": estimates,
    "targets": targets,
    "controls": controls,
    "coverage": coverage,
    "outliers": outliers,
}
PARTS += [*PROMISES, "permutations"]


def run(kind: str, table: str, seed: int, arguments: argparse.Namespace) -> dict[str, Any]:
    folder = arguments.data
    if kind == "review":
        found = review.precisions(table, seed, folder)
    elif kind == "real knowledge":
        case = knowledge.real(table, seed, folder)
        found = knowledge.errors(case, seed)
        # The crowd sets have one split, and CatBoost has no folds for the seed to change.
        if "errors" in case.given or seed == arguments.first_seed:
            found["CatBoost"] = knowledge.catboost_error(case)
    elif kind in PARTS[:2]:
        found = knowledge.errors(knowledge.simulated(table, kind, seed, folder), seed)
    else:
        is_real = kind == "real column"
        trial = (
            trials.real(table, seed, folder)
            if is_real
            else trials.simulated(table, kind, seed, folder)
        )
        found = methods.errors(trial, seed, arguments.methods)
    return {"kind": kind, "table": table, "seed": seed} | found


def line(title: str, results: pd.DataFrame, names: list[str]) -> list[str]:
    """The standard errors are over the seeds, of the change paired by trial."""
    by_seed = results.groupby("seed")[names].mean()
    changes = [by_seed[name] - by_seed[BASELINE] for name in names[1:]]
    cuts = results.groupby("table")[[BASELINE, "with"]].mean()
    cells = [
        f"{by_seed[BASELINE].mean():.2f}",
        *(f"{change.mean():+.2f} ± {change.sem():.2f}" for change in changes),
        f"{np.mean(1 - cuts['with'] / cuts[BASELINE]):.1%}",
        f"{np.mean(results['verdict'] == 'helped'):.0%}",
    ]
    return [title, *(cell.replace("-", "−") for cell in cells)]


def show(heads: list[str], lines: list[list[str]]) -> None:
    print(
        *(f"| {' | '.join(cells)} |" for cells in [heads, ["---"] * len(heads), *lines]),
        "",
        sep="\n",
        flush=True,
    )


def show_means(title: str, results: pd.DataFrame, names: list[str], digits: int) -> None:
    means = results.groupby("table", sort=False)[names].mean().dropna()
    show(
        [title, *names],
        [[table, *(f"{value:.{digits}f}" for value in row)] for table, row in means.iterrows()],
    )


def report(kind: str, results: pd.DataFrame) -> None:
    if kind == "review":
        return show_means("average precision", results, list(results.columns[3:]), 3)
    names = [name for name in [*methods.METHODS, "shuffled"] if name in results]
    lines = [line(table, rows, names) for table, rows in results.groupby("table", sort=False)]
    lines += [] if kind.startswith("real") else [line("**mean**", results, names)]
    show([kind, *names, 'cut by "with"', 'verdict "helped"'], lines)
    if "CatBoost" in results:
        show_means("test error with the knowledge", results, ["with", "CatBoost"], 2)
    if "inferred" in results:
        show_means(
            "labels that are right, in percent", results, ["majority", "crowd-kit", "inferred"], 2
        )


def check_promise(name: str, arguments: argparse.Namespace) -> None:
    part, first = PROMISES[name], arguments.first_seed
    seeds = range(first, first + (arguments.seeds or part.SEEDS))
    plan = [
        joblib.delayed(part.trial)(*own, seed)
        for own in part.plan(arguments.data)
        if not arguments.tables or str(own[0]).startswith(tuple(arguments.tables))
        for seed in seeds
    ]
    if plan:
        table = part.summary(pd.DataFrame(joblib.Parallel(-1)(plan)))
        show([name, *table], [[title, *cells] for title, cells in table.iterrows()])


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/run quality", description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="a folder that holds bench/, quality/ and tables/"
    )
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    parser.add_argument("--tables", nargs="+", help="only those whose names start so")
    parser.add_argument("--first-seed", type=int, default=200)
    parser.add_argument("--seeds", type=int, help="by default each part has its own number")
    parser.add_argument("--methods", nargs="+", default=methods.METHODS, choices=methods.METHODS)
    arguments = parser.parse_args()
    arguments.methods = list(dict.fromkeys([BASELINE, "with", *arguments.methods]))

    real = {"real knowledge": knowledge.REAL, "review": review.SETS, "real column": [*trials.REAL]}
    simulated = [*trials.BUNDLED, *trials.FROM_FILES * bool(arguments.data)]
    print(
        f"Test error in percent {BASELINE} the knowledge, and the change in points by each method.\n"
    )
    for kind in (
        kind for part in arguments.parts for kind in (trials.NOISES if part == "column" else [part])
    ):
        if kind in PROMISES:
            check_promise(kind, arguments)
            continue
        if kind == "permutations":
            print(*(f"- {line}" for line in permutations.speed(arguments.first_seed)), sep="\n")
            continue
        if kind == "decisions":
            for measure in (decisions.operating_points, decisions.importance) * bool(
                arguments.data
            ):
                print(
                    *(f"- {line}" for line in measure(arguments.data, arguments.first_seed)),
                    sep="\n",
                    flush=True,
                )
            continue
        tables = real[kind] * bool(arguments.data) if kind in real else simulated
        tables = [table for table in tables if table.startswith(tuple(arguments.tables or [""]))]
        seeds = range(arguments.seeds or 8)
        plan = [
            joblib.delayed(run)(kind, table, arguments.first_seed + seed, arguments)
            for table in tables
            for seed in seeds
        ]
        if plan:
            report(kind, pd.DataFrame(joblib.Parallel(-1)(plan)))


if __name__ == "__main__":
    main()
