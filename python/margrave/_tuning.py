"""What `tune` returns."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from margrave import _core
from margrave._arrays import Floats, MatrixLike


class Tuning:
    """The result of `tune`. It prints as the command's summary.

    Attributes
    ----------
    model
        The chosen setting, trained on all rows. It carries its scaling, and any threshold.
    findings : dict
        The command's JSON document.
    estimate : dict
        The `error` to expect on new rows, and its 95% `interval`. `value` and `value_interval` are the
        same as people say the metric, such as the ROC AUC itself.
    setting, error, standard_error, operating_point, feature_weights, importance, p_value
        The fields of these names in `findings`.
    out_of_fold : dict of arrays
        The columns that `--predictions` writes.
    review : record array
        The columns that `--review` writes, with the most doubtful label first. With votes, `label`
        is the inferred one.
    annotators : dict
        With votes, the estimated accuracy of each annotator, the lowest first.
    """

    def __init__(
        self, model: Any, found: _core.Found, ids: Mapping[str, NDArray[Any]], classes: NDArray[Any]
    ) -> None:
        def typed(numbers: NDArray[Any]) -> NDArray[Any]:
            return classes.take(numbers.astype(np.intp)) if len(classes) else numbers

        def with_ids(columns: dict[str, Any]) -> dict[str, Any]:
            return columns | {
                f"id_{name}" if name in columns else name: each[columns["row"]]
                for name, each in ids.items()
            }

        self.model = model
        self.findings: dict[str, Any] = json.loads(found.json)
        self.estimate: dict[str, Any] = self.findings["estimate"]
        self.setting: dict[str, Any] = self.findings["setting"]
        self.error: float = self.findings["error"]
        self.standard_error: float = self.findings["standard_error"]
        self.operating_point: dict[str, Any] | None = self.findings["operating_point"]
        self.importance: list[dict[str, Any]] | None = self.findings["importance"]
        self.feature_weights: dict[str, float] | None = self.findings["feature_weights"]
        self.p_value: float | None = self.findings["p_value"]
        self.annotators: dict[str, float] = {
            each["annotator"]: each["accuracy"] for each in self.findings["annotators"]
        }
        row, repeat, fold = found.places.astype(np.intp).reshape(-1, 3).T
        self.out_of_fold = with_ids(
            {
                "row": row,
                "repeat": repeat,
                "fold": fold,
                "label": typed(found.labels),
                "prediction": typed(found.predicted),
                **dict(found.numbers),
            }
        )
        doubtful, label, suggested, score = found.review
        review = with_ids(
            {
                "row": doubtful.astype(np.intp),
                "label": typed(label),
                "suggested": typed(suggested),
                "score": score,
            }
        )
        self.review = np.rec.fromarrays(
            list(review.values()), dtype=[(name, each.dtype) for name, each in review.items()]
        )
        self._text: str = found.text

    def predict(self, X: MatrixLike, errors: Any = None) -> NDArray[Any]:
        """What `model` predicts. It passes over `errors` if tuning found no use for them."""
        return np.asarray(self.model.predict(X, **self._wanted(errors)))

    def predict_interval(self, X: MatrixLike, coverage: float = 0.9, errors: Any = None) -> Floats:
        """For each row, the ends of an interval that holds its number with the chance `coverage`."""
        return np.asarray(self.model.predict_interval(X, coverage, **self._wanted(errors)))

    def predict_set(
        self, X: MatrixLike, coverage: float = 0.9, errors: Any = None
    ) -> NDArray[np.bool_]:
        """For each row and each of `model.classes_`, whether the class is in the row's set."""
        return np.asarray(self.model.predict_set(X, coverage, **self._wanted(errors)))

    def novelty(self, X: MatrixLike, errors: Any = None) -> Floats:
        """For each row, from 0 to 1, how unlike the training rows it is."""
        return np.asarray(self.model.novelty(X, **self._wanted(errors)))

    def _wanted(self, errors: Any) -> dict[str, Any]:
        return {} if errors is None or not self.model._model.errors else {"errors": errors}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model's file."""
        self.model.save(path)

    def __repr__(self) -> str:
        return self._text.rstrip()
