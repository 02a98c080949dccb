"""Model files."""

import os
from typing import Any

from margrave import _core
from margrave._classifiers import SVC, NuSVC
from margrave._linear import LinearSVC, LinearSVR
from margrave._nystroem import NystroemSVC, NystroemSVR
from margrave._one_class import OneClassSVM
from margrave._perceptron import Perceptron
from margrave._regressors import SVR, NuSVR
from margrave._run import warn_about_data

MACHINES = (SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC, LinearSVR, Perceptron)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a model file that Python or the command line wrote, as the estimator of its kind.

    The model applies the encoding and scaling that are stored with it, and picks its features
    from a data frame by name.
    """
    model, notes = _core.Model.load(path)
    warn_about_data(notes)
    return estimator_of(model)


def estimator_of(model: _core.Model) -> Any:
    kinds: dict[str, Any] = {kind._learner: kind for kind in MACHINES}
    if "basis" in model.setting:
        kinds = {"svc": NystroemSVC, "svr": NystroemSVR}
    return kinds[model.learner]._from_model(model)
