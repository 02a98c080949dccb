"""Rosenblatt's perceptron."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.validation import validate_data

from margrave import _arrays, _core, _lazy, _rules
from margrave._alignment import check_order
from margrave._arrays import FEATURE_RULES, Floats, MatrixLike, Rows
from margrave._base import PREPARATION, Estimator, Preparation
from margrave._in_parts import score
from margrave._run import Run, seed_of, warn_if_short


class Perceptron(ClassifierMixin, Estimator):  # type: ignore[misc]
    """Rosenblatt's perceptron, as in yaplf: a unit's output is 1 when w·x − θ ≥ 0.

    Two classes share one unit. More classes get one each, and so does each column of a
    two-dimensional `y` of zeros and ones.

    Parameters
    ----------
    threshold : bool, default=True
        Whether θ is learned, or stays 0.
    n_steps : int, default=None
        The most steps, of one row each. The default is 100 for each row, and at least 10,000.
    target_error : float, default=None
        Stop once the mean squared error on the training rows is at most this.
    shuffle : bool, default=False
        Take rows at random instead of in order.
    random_state : int or RandomState, default=None
        Decides the random start, uniform in ±0.1, and the random order.
    preparation : Preparation, default=None
        As in `SVC`.

    Attributes
    ----------
    coef_, intercept_
        Each unit's w and −θ.
    n_iter_, training_error_, status_
        How the fit ended.
    """

    _learner = "perceptron"
    score = score
    _parameter_rules: ClassVar = {
        "threshold": _rules.BOOLEAN,
        "n_steps": _rules.OPTIONS["steps"],
        "shuffle": _rules.BOOLEAN,
        "random_state": _rules.SEED,
        "preparation": PREPARATION,
    }

    def __init__(
        self,
        *,
        threshold: bool = True,
        n_steps: int | None = None,
        target_error: float | None = None,
        shuffle: bool = False,
        random_state: int | np.random.RandomState | None = None,
        preparation: Preparation | None = None,
    ) -> None:
        self.threshold = threshold
        self.n_steps = n_steps
        self.target_error = target_error
        self.shuffle = shuffle
        self.random_state = random_state
        self.preparation = preparation

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        coef_init: ArrayLike | None = None,
        intercept_init: ArrayLike | None = None,
    ) -> "Perceptron":
        """Fit the model, from `coef_init` and `intercept_init` if they are given."""
        self._check_target(None)
        X, known = _lazy.gathered(X, {"y": y})
        check_order(X, known["y"], "y")
        X, schema = self._begin_fit(X)
        X, y = validate_data(self, X, known["y"], multi_output=True, **FEATURE_RULES)
        outputs = _arrays.dense(y)
        if outputs.ndim == 2 and outputs.shape[1] > 1:
            classes = np.arange(outputs.shape[1])
            rows = Rows(_arrays.pack(X), (outputs.astype(np.float64).ravel(), len(classes)))
        else:
            classes, targets = _arrays.encode(column_or_1d(outputs, warn=True))
            rows = Rows(_arrays.pack(X), targets)
        start, settings = _start(coef_init, intercept_init), self._settings(classes)
        rows = self._prepared(rows, schema)
        model = _core.fit_perceptron(settings, start, rows, Run())
        self._adopt(self._aimed(model, rows, None), classes)
        warn_if_short(self.status_)
        return self

    def decision_function(self, X: MatrixLike) -> Floats:
        """w·x − θ of each unit."""
        values = self._fitted().decision_values(self._query(X), Run())
        units = _core.PerceptronParts(self._model).units
        return values if units == 1 else values.reshape(-1, units)

    def predict(self, X: MatrixLike) -> NDArray[Any]:
        """The class of each row, or each unit's output if `y` had several columns."""
        if not self._fitted().classes:
            return (self.decision_function(X) >= 0).astype(int)
        return self._predicted_classes(X, None, Run())

    @property
    def coef_(self) -> Any:
        """A row with the weights w of each unit, in the units of the input."""
        return _arrays.frozen(_arrays.dense(_arrays.unpack(self._fitted().weights()[0])))

    @property
    def intercept_(self) -> Any:
        """−θ of each unit."""
        return _arrays.frozen(np.array(self._fitted().weights()[1]))

    @property
    def n_iter_(self) -> int:
        """The steps taken, of one row each."""
        return _core.PerceptronParts(self._fitted()).steps

    @property
    def training_error_(self) -> float:
        """The mean squared error on the training rows, summed over the units."""
        return _core.PerceptronParts(self._fitted()).training_error

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _settings(self, classes: NDArray[Any]) -> "_core.Options":
        return super()._settings(classes) | {
            "no_threshold": not self.threshold,
            "steps": self.n_steps,
            "order": "random" if self.shuffle else "sequential",
            "seed": seed_of(self.random_state),
        }

    @classmethod
    def _arguments_of(cls, model: _core.Model) -> dict[str, Any]:
        return super()._arguments_of(model) | {
            "threshold": "no_threshold" not in model.setting,
            "n_steps": model.setting.get("steps"),
            "shuffle": model.setting["order"] == "random",
            "random_state": model.setting["seed"],
        }

    def _adopt(self, model: _core.Model, classes: NDArray[Any]) -> None:
        super()._adopt(model, classes)
        if not model.classes:
            self.classes_ = np.arange(_core.PerceptronParts(model).units)


def _start(
    coef: ArrayLike | None, intercept: ArrayLike | None
) -> list[tuple[list[float], float]] | None:
    if coef is None:
        if intercept is not None:
            raise ValueError("intercept_init needs coef_init too")
        return None
    weights = np.atleast_2d(np.asarray(coef, dtype=np.float64))
    offsets = np.broadcast_to(np.asarray(0 if intercept is None else intercept), len(weights))
    return [(w.tolist(), -float(offset)) for w, offset in zip(weights, offsets, strict=True)]
