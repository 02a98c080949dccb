"""What a `Pipeline` hides from the estimator at its end, and a calibration from its splitter.

scikit-learn gives them no way to ask, so it is found among the callers.
"""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.pipeline import Pipeline

from margrave import _arrays, _columns
from margrave._alignment import has_index
from margrave._arrays import MatrixLike
from margrave._parts import row_count


def original_rows(estimator: Any, X: MatrixLike, params: Mapping[str, Any]) -> MatrixLike:
    """X, or the data frame that a pipeline made it from, whose index names its rows.

    It refuses error bars on values that a pipeline has changed, since it leaves those as they are.
    """
    has_errors = params.get("errors") is not None
    lacks_index = not has_index(X) and any(map(has_index, params.values()))
    for pipeline, arguments in _fits(Pipeline) if has_errors or lacks_index else ():
        given = arguments["X"]
        # A step that works in place leaves nothing to compare with.
        overwrites = any(getattr(step, "copy", True) is False for _, step in pipeline.steps[:-1])
        if has_errors and len(pipeline) > 1 and (overwrites or not _is_unchanged(X, given)):
            raise ValueError(
                "the earlier steps of the Pipeline change the features but not their error bars, "
                "which would then be in other units; use margrave.tune(X, y, errors=errors), whose "
                "model scales both, or scale both yourself and fit the SVM without a Pipeline"
            )
        if lacks_index and pipeline.steps[-1][1] is estimator and row_count(given) == row_count(X):
            return given
    return X


def _fits(kind: type) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """Each estimator of this kind whose `fit` has led here, with its arguments."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        arguments = frame.f_locals if frame.f_code.co_name in ("fit", "fit_predict") else {}
        if isinstance(arguments.get("self"), kind) and "X" in arguments:
            yield arguments["self"], arguments


def withheld(splitter: Any, name: str, given: Any) -> Any:
    """An argument of `split`, unless `CalibratedClassifierCV(ensemble=False)` has it and kept it back."""
    for calibration, arguments in _fits(CalibratedClassifierCV) if given is None else ():
        if calibration.cv is splitter:
            return arguments.get("fit_params", {}).get(name)
    return given


def _is_unchanged(X: MatrixLike, given: MatrixLike) -> bool:
    if X is given:
        return True
    if _columns.has_names(X) and _columns.has_names(given) and set(X.columns) <= set(given.columns):
        given = given[list(X.columns)]
    after, before = _arrays.dense(X), _arrays.dense(given)
    return bool(
        np.array_equal(after, before, equal_nan=after.dtype.kind == before.dtype.kind == "f")
    )
