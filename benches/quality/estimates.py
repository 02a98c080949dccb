"""How often the interval of `tune`'s estimate holds the error on fresh rows."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from margrave import tune
from quality.problems import Problem, coarse, friedman, shifted, waves

SEEDS = 200
FRESH_ROWS = 10_000
NOISE, EASY, SIGNAL = shifted(5, 0), shifted(3, 3.4), shifted(5, 2)
RARE = shifted(5, 2, share=0.04)
REGRESSION = ["rmse", "mae", "r2", "mse", "max-error"]
#: Its candidates are screened by rough fits, and only the best are cross-validated in full.
WALKED = "plain RBF"
KINDS = {
    "noise": [Problem(NOISE, rows) for rows in (40, 100, 300)],
    "easy": [Problem(EASY, rows) for rows in (30, 100, 1000)],
    "overlapping": [Problem(SIGNAL, rows) for rows in (30, 300, 3000)],
    "hard": [Problem(waves, rows) for rows in (100, 300, 1000)],
    "five classes": [Problem(shifted(5, 2.5, classes=5), rows) for rows in (50, 200)],
    "groups": [
        Problem(shifted(5, 1.4), 20, copies=(15, 0.1)),
        Problem(SIGNAL, 60, copies=(4, 0.3)),
    ],
    "copies": [Problem(NOISE, 100, copies=(2, 0)), Problem(SIGNAL, 50, copies=(3, 0))],
    "equal by chance": [Problem(coarse, 300)],
    "rare class": [Problem(RARE, rows) for rows in (150, 1000)],
    "rmse": [Problem(friedman(), rows, "rmse") for rows in (30, 200, 1000)],
    "heavy tails": [Problem(friedman(4), 200, "rmse")],
    **{
        metric: [Problem(friedman(), rows, metric) for rows in (40, 200)]
        for metric in REGRESSION[1:]
    },
    **{
        metric: [Problem(SIGNAL, 60, metric), Problem(RARE, 400, metric)]
        for metric in ["balanced-error", "f1", "roc-auc", "average-precision"]
    },
    "log-loss": [Problem(SIGNAL, rows, "log-loss") for rows in (40, 150)],
    WALKED: [Problem(SIGNAL, 3000), Problem(waves, 3000), Problem(NOISE, 4000)],
}


def fresh_error(result: Any, problem: Problem, X: Any, y: Any) -> float:
    model, metric = result.model, problem.metric
    if metric == "log-loss":
        return float(metrics.log_loss(y, model.predict_proba(X)))
    if metric in ("roc-auc", "average-precision"):
        score = metrics.roc_auc_score if metric == "roc-auc" else metrics.average_precision_score
        return float(1 - score(y, model.decision_function(X)))
    predicted = model.predict(X)
    return float(
        {
            "error-rate": lambda: np.mean(predicted != y),
            "balanced-error": lambda: 1 - metrics.balanced_accuracy_score(y, predicted),
            "f1": lambda: 1 - metrics.f1_score(y, predicted),
            "rmse": lambda: metrics.root_mean_squared_error(y, predicted),
            "mae": lambda: metrics.mean_absolute_error(y, predicted),
            "mse": lambda: metrics.mean_squared_error(y, predicted),
            "r2": lambda: 1 - metrics.r2_score(y, predicted),
            # The estimate is of as many rows as a fold has.
            "max-error": lambda: np.max((predicted - y)[: problem.rows // 5] ** 2),
        }[metric]()
    )


def trial(kind: str, number: int, seed: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    problem, random = KINDS[kind][number], np.random.default_rng([seed, number, *kind.encode()])
    X, y, groups = problem.sample(random)
    learner = "svr" if problem.metric in REGRESSION else "svc"
    options = {"learner": learner, "kernel": "rbf" if kind == WALKED else None}
    result = tune(X, y, groups=groups, metric=problem.metric, n_jobs=1, **options)
    (least, most), own = result.estimate["interval"], result.error
    return {
        "kind": kind,
        "rows": problem.rows,
        "fresh": fresh_error(result, problem, *problem.fresh(random, FRESH_ROWS)),
        "estimate": result.estimate["error"],
        "least": least,
        "most": most,
        "own": own,
        "standard error": result.standard_error,
    }


def plan(_: Path | None) -> list[tuple[str, int]]:
    return [(kind, number) for kind, own in KINDS.items() for number in range(len(own))]


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """The bias is in the estimate's standard errors, each a quarter of its interval."""
    results = results.assign(
        held=results.fresh.between(results.least, results.most),
        held_before=(results.fresh - results.own).abs() <= 2 * results["standard error"],
        width=results.most - results.least,
        miss=results.estimate - results.fresh,
    )
    means = results.groupby(["kind", "rows"], sort=False).mean().reset_index()
    means["bias"] = 4 * means.miss / means.width
    means["ratio"] = (means.width / (4 * means["standard error"])).where(means.rows >= 1000)

    def line(own: pd.DataFrame) -> dict[str, str]:
        return {
            "rows": ", ".join(map(str, own.rows)) if own.kind.nunique() == 1 else "",
            "held": f"{own.held.mean():.1%}",
            "least at one size": f"{own.held.min():.1%}",
            "bias": f"{own.bias.mean():+.2f}",
            "width": f"{own.ratio.max():.2f}" if own.ratio.notna().any() else "",
            "held by error ± 2 standard errors": f"{own.held_before.mean():.1%}",
        }

    lines = {kind: line(own) for kind, own in means.groupby("kind", sort=False)}
    return pd.DataFrame(lines | {"**all**": line(means)}).T
