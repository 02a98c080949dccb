"""Model files."""

import os

from margrave import _core
from margrave._perceptron import Perceptron
from margrave._svc import SVC


def load(path: str | os.PathLike[str]) -> SVC | Perceptron:
    """Open a model file that Python or the command line wrote.

    The model applies the scaling that is stored with it, and picks its features from a data
    frame by name.
    """
    return estimator_of(_core.Model.load(path))


def estimator_of(model: _core.Model) -> SVC | Perceptron:
    kind = SVC if model.learner == "svc" else Perceptron
    estimator: SVC | Perceptron = kind._from_model(model)
    return estimator
