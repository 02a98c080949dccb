"""`tune` with votes or error bars, against `tune` without them."""

import dataclasses
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from margrave import hold_out, tune
from quality import trials

MOST_TRAINING_ROWS = 1000
ANNOTATORS, VOTES_PER_ROW = 12, 3
TRANSIT = ["period", "impact", "duration", "depth"]
REAL = [
    "music-genre-crowd",
    "kepler-koi",
    "kepler-koi, standard scaling",
    "sdss-qso-highz",
    "medrel-cause-crowd",
    "medrel-treat-crowd",
]


@dataclass
class Case:
    X: Any
    #: What there is to learn without the knowledge.
    y: Any
    #: The knowledge, as arguments of `tune`.
    given: dict[str, Any]
    new: Any
    truth: Any
    new_errors: Any = None
    options: dict[str, Any] = field(default_factory=dict)
    #: The true classes of the training rows, where they are known.
    reference: Any = None


def simulated(table: str, kind: str, seed: int, folder: Path | None) -> Case:
    X, y = trials.table(table, folder)
    rows, random = min(MOST_TRAINING_ROWS, len(y) * 2 // 3), np.random.default_rng(seed)
    train, test = hold_out(X, y, (rows, len(y) - rows), random_state=seed)
    test = random.permutation(test)[: trials.MOST_TEST_ROWS]
    if kind == "error bars":
        sizes = 0.3 * random.lognormal(0, 1.2, X.shape) * X.std(axis=0)
        X = X + sizes * random.standard_normal(X.shape)
        return Case(X[train], y[train], {"errors": sizes[train]}, X[test], y[test], sizes[test])
    y = np.unique(y, return_inverse=True)[1]
    votes = _votes(y[train], random)
    counts = np.stack([(votes == each).sum(axis=1) for each in range(y.max() + 1)], axis=1)
    majority = (counts + random.random(counts.shape) / 2).argmax(axis=1)
    return Case(
        X[train], majority, {"votes": pd.DataFrame(votes)}, X[test], y[test], reference=y[train]
    )


def _votes(y: Any, random: np.random.Generator) -> Any:
    """A third of the annotators are careful, a third careless, and a third lean to one class."""
    classes, votes = y.max() + 1, np.empty((len(y), ANNOTATORS))
    for annotator in range(ANNOTATORS):
        is_careless, is_biased = annotator % 3 == 1, annotator % 3 == 2
        attention = random.uniform(0, 0.2) if is_careless else random.uniform(0.7, 0.95)
        own = np.where(random.random(len(y)) < attention, y, random.integers(classes, size=len(y)))
        leans = is_biased & (random.random(len(y)) < 0.6)
        votes[:, annotator] = np.where(leans, random.integers(classes), own)
    return np.where(random.random(votes.shape).argsort(axis=1) < VOTES_PER_ROW, votes, np.nan)


def real(name: str, seed: int, folder: Path) -> Case:
    source, _, variant = name.partition(",")
    trial, frame = trials.real(source, seed, folder), trials.read(source, folder)
    train, test = (frame.iloc[rows] for rows in trial.rows)
    X, new = train.filter(regex="^f_"), test.filter(regex="^f_")
    options = {"groups": trial.groups, "scale": "standard" if variant else trial.scale}
    case = Case(X, trial.y, {}, new, trial.truth, options=options)
    if name.startswith("music"):
        cells = train["q_annotations"].str.split(";")
        case.given["votes"] = pd.DataFrame([dict(vote.split(":") for vote in own) for own in cells])
        case.reference = train["gold"].to_numpy()
    elif name.startswith("medrel"):
        confidence = train["q_crowd_confidence"].to_numpy()
        positive = 0.5 + np.where(trial.y > 0, confidence, -confidence) / 2
        case.given["soft_labels"] = pd.DataFrame({-1: 1 - positive, 1: positive})
    else:
        bars = {f"f_{own}": [f"q_{own}_err1", f"q_{own}_err2"] for own in TRANSIT}
        if name.startswith("sdss"):
            bars = {f"f_{band}": [f"q_err_{band}"] for band in "ugriz"}
        case.given["errors"], case.new_errors = (
            {feature: part[columns].to_numpy() for feature, columns in bars.items()}
            for part in (train, test)
        )
    return case


def shuffled(case: Case, seed: int) -> Case:
    """The control. Error bars go to other rows, votes to other annotators, and doubt to other rows."""
    random, ((name, given),) = np.random.default_rng(seed), case.given.items()

    def moved(errors: Any) -> Any:
        if not isinstance(errors, dict):
            return random.permutation(errors)
        return {feature: random.permutation(sizes) for feature, sizes in errors.items()}

    if name == "errors":
        return dataclasses.replace(
            case, given={name: moved(given)}, new_errors=moved(case.new_errors)
        )
    if name == "votes":
        given = pd.DataFrame(random.permuted(given.to_numpy(), axis=1))
    else:
        surest = random.permutation(given.max(axis=1).to_numpy())
        positive = np.where(case.y > 0, surest, 1 - surest)
        given = pd.DataFrame({-1: 1 - positive, 1: positive})
    return dataclasses.replace(case, given={name: given})


def errors(case: Case, seed: int) -> dict[str, Any]:
    """Test errors in percent. With votes, also those of the inferred labels and of crowd-kit's."""
    warnings.simplefilter("ignore")
    shared = case.options | {"random_state": seed, "n_jobs": 1}

    def informed(case: Case) -> tuple[Any, float]:
        result = tune(case.X, case.y if "errors" in case.given else None, **case.given, **shared)
        return result, 100 * np.mean(result.predict(case.new, case.new_errors) != case.truth)

    found = {
        "without": 100 * np.mean(tune(case.X, case.y, **shared).predict(case.new) != case.truth)
    }
    result, found["with"] = informed(case)
    found["verdict"] = (result.findings["error_bars"] or result.findings["soft_labels"])["verdict"]
    found["shuffled"] = informed(shuffled(case, seed))[1]
    if "votes" in case.given:
        inferred = np.sort(result.review, order="row")["label"]
        for name, labels in {
            "majority": case.y,
            "inferred": inferred,
            "crowd-kit": _dawid_skene(case.given["votes"]),
        }.items():
            found[name] = 100 * np.mean(labels == case.reference)
    return found


def catboost_error(case: Case) -> float:
    """CatBoost's defaults, with error bars as features, crowd-kit's labels, or soft labels."""
    from catboost import CatBoostClassifier

    X, y, new, options = np.asarray(case.X), case.y, np.asarray(case.new), {}
    if "errors" in case.given:
        bars = case.given["errors"], case.new_errors
        X, new = (
            np.hstack([own, *errors.values()]) for own, errors in zip((X, new), bars, strict=True)
        )
    elif "votes" in case.given:
        y = _dawid_skene(case.given["votes"])
    else:
        y, options = case.given["soft_labels"][1], {"loss_function": "CrossEntropy"}
    model = CatBoostClassifier(verbose=False, allow_writing_files=False, thread_count=1, **options)
    predicted = model.fit(X, y).predict(new).ravel()
    return float(100 * np.mean((2 * predicted - 1 if options else predicted) != case.truth))


def _dawid_skene(votes: pd.DataFrame) -> Any:
    from crowdkit.aggregation import DawidSkene

    cast = votes.stack().dropna().rename_axis(["task", "worker"]).reset_index(name="label")
    return DawidSkene().fit_predict(cast).sort_index().to_numpy()
