"""Exact support vector machines on a CPU, for data whose rows differ in trustworthiness."""

from margrave import _import_hook, _skl2onnx
from margrave._classifiers import SVC, NuSVC
from margrave._core import VERSION as __version__
from margrave._core import NoSolutionError
from margrave._folds import StratifiedFolds, TimeFolds, hold_out
from margrave._linear import LinearSVC, LinearSVR
from margrave._load import load
from margrave._nystroem import NystroemSVC, NystroemSVR
from margrave._one_class import OneClassSVM
from margrave._perceptron import Perceptron
from margrave._regressors import SVR, NuSVR
from margrave._search import GridSearchCV
from margrave._tune import tune
from margrave._tuning import Tuning
from margrave._validate import Validation, validate

__all__ = [
    "SVC",
    "SVR",
    "GridSearchCV",
    "LinearSVC",
    "LinearSVR",
    "NoSolutionError",
    "NuSVC",
    "NuSVR",
    "NystroemSVC",
    "NystroemSVR",
    "OneClassSVM",
    "Perceptron",
    "StratifiedFolds",
    "TimeFolds",
    "Tuning",
    "Validation",
    "__version__",
    "hold_out",
    "load",
    "tune",
    "validate",
]

_ESTIMATORS = [SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC, LinearSVR, NystroemSVC, NystroemSVR]
_import_hook.after_import(
    "skl2onnx", lambda: _skl2onnx.register([*_ESTIMATORS, Perceptron], GridSearchCV)
)
