"""The scores of a search, in the form of scikit-learn's `cv_results_`."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.exceptions import FitFailedWarning

from margrave._arrays import Floats


@dataclass
class Record:
    """One candidate on one split."""

    #: For "test" and perhaps "train": a score, or one for each metric.
    scores: Mapping[str, Any] = field(default_factory=dict)
    fit_time: float = 0.0
    score_time: float = 0.0
    status: str = ""
    #: The traceback, if the fit failed.
    error: str | None = None


def report_failures(records: Sequence[Record], error_score: Any) -> None:
    causes = Counter(record.error for record in records if record.error)
    details = "\n".join(
        f"{count} fits failed with the following error:\n{cause}" for cause, count in causes.items()
    )
    if causes:
        summary = f"\n{causes.total()} fits failed out of a total of {len(records)}."
        warnings.warn(
            f"{summary}\nThe score of each is set to {error_score}; error_score='raise' raises instead.\n{details}",
            FitFailedWarning,
            stacklevel=3,
        )


def tabulate(
    grid: list[dict[str, Any]], records: Sequence[Record], error_score: Any
) -> dict[str, Any]:
    """`records` are each candidate's, split after split. At least one has scores."""
    results: dict[str, Any] = {}

    def summarise(name: str, values: Sequence[float], by_split: bool) -> Floats:
        table = np.array(values, dtype=np.float64).reshape(len(grid), -1)
        if by_split:
            results.update({f"split{at}_{name}": column for at, column in enumerate(table.T)})
        with np.errstate(invalid="ignore"):
            results.update({f"mean_{name}": table.mean(axis=1), f"std_{name}": table.std(axis=1)})
        return np.asarray(results[f"mean_{name}"])

    summarise("fit_time", [record.fit_time for record in records], by_split=False)
    summarise("score_time", [record.score_time for record in records], by_split=False)
    for name in dict.fromkeys(name for params in grid for name in params):
        results[f"param_{name}"] = _parameter_column(grid, name)
    results["params"] = grid
    sample = next(record.scores for record in records if record.scores)
    for metric in sample["test"] if isinstance(sample["test"], dict) else [None]:
        for part in sample:
            own = [record.scores.get(part, error_score) for record in records]
            name = f"{part}_{metric or 'score'}"
            means = summarise(
                name, [s[metric] if isinstance(s, dict) else s for s in own], by_split=True
            )
            if not np.isfinite(means).all():
                warnings.warn(
                    f"One or more of the {part} scores are non-finite: {means}", stacklevel=3
                )
            if part == "test":
                order = np.where(np.isnan(means), np.inf, -means)
                results[f"rank_{name}"] = rankdata(order, method="min").astype(np.int32)
    return results


def _parameter_column(grid: list[dict[str, Any]], name: str) -> Any:
    """Masked where a candidate lacks the parameter, and of numbers only if all its values are."""
    given = {at: params[name] for at, params in enumerate(grid) if name in params}
    is_numeric = all(
        isinstance(value, int | float | np.number | np.bool_) for value in given.values()
    )
    kind = np.array(list(given.values())).dtype if is_numeric else object
    column: Any = np.ma.MaskedArray(np.empty(len(grid), kind), mask=True)
    for at, value in given.items():
        column[at] = value
    return column
