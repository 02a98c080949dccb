"""How well the rows to review find wrong labels, beside cleanlab."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from cleanlab.rank import get_label_quality_scores
from sklearn import linear_model, metrics, model_selection, pipeline, preprocessing

from margrave import tune
from quality import trials

SETS = [name for name in trials.REAL if name.endswith("crowd")]


def precisions(name: str, seed: int, folder: Path) -> dict[str, Any]:
    """Average precision, on the rows that have a reference label. All labelled rows are learned from."""
    warnings.simplefilter("ignore")
    frame = trials.read(name, folder).dropna(subset=trials.REAL[name][0])
    X, y = frame.filter(regex="^f_").to_numpy(), np.array(frame["label"].tolist())
    is_known, is_wrong = frame["gold"].notna().to_numpy(), (frame["gold"] != y).to_numpy()

    def doubts(**given: Any) -> Any:
        return np.sort(tune(X, y, random_state=seed, n_jobs=1, **given).review, order="row")[
            "score"
        ]

    scores = {
        "cleanlab": -_label_quality(X, np.unique(y, return_inverse=True)[1], seed),
        "labels alone": doubts(),
        "with the quality": doubts(quality=frame[trials.REAL[name][0]].to_numpy()),
    }
    return {
        own: metrics.average_precision_score(is_wrong[is_known], score[is_known])
        for own, score in scores.items()
    }


def _label_quality(X: Any, y: Any, seed: int) -> Any:
    folds = model_selection.StratifiedKFold(5, shuffle=True, random_state=seed)
    model = pipeline.make_pipeline(
        preprocessing.StandardScaler(), linear_model.LogisticRegression(max_iter=1000)
    )
    grid = {"logisticregression__C": np.logspace(-4, 2, 7)}
    best = (
        model_selection.GridSearchCV(model, grid, scoring="neg_log_loss", cv=folds)
        .fit(X, y)
        .best_estimator_
    )
    return get_label_quality_scores(
        y, model_selection.cross_val_predict(best, X, y, cv=folds, method="predict_proba")
    )
