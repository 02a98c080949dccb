import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from margrave import _perceptron, _svm
from margrave._arrays import Floats, Label, Packed, Rows, Targets
from margrave._columns import Cells, Table
from margrave._run import Run

VERSION: str
INSTRUCTION_SET: str

Positions: TypeAlias = NDArray[np.uintp]
SweepFit: TypeAlias = tuple[list[Label], Floats, str, float, Model | None]

def multiply_add_peak() -> float: ...

class NoSolutionError(ValueError): ...

class Model:
    learner: str
    features: int
    feature_names: list[str] | None
    text_features: list[str]
    classes: list[Label]
    def __init__(self, bytes: bytes) -> None: ...
    @staticmethod
    def load(path: str | os.PathLike[str]) -> Model: ...
    def save(self, path: str | os.PathLike[str], feature_names: list[str] | None) -> None: ...
    def parameters(self) -> dict[str, Any]: ...
    def fact(self, name: str) -> Any: ...
    def decision_values(self, rows: Packed, run: Run) -> Floats: ...
    def probabilities(self, rows: Packed, run: Run) -> Floats: ...
    def encode(self, table: Table) -> tuple[Packed, list[str]]: ...
    def vote(self, rows: Packed, run: Run) -> Positions: ...

def fit_svm(settings: _svm.Settings, rows: Rows, run: Run) -> tuple[Model, list[str]]: ...
def sweep_svm(
    candidates: Sequence[_svm.Settings],
    rows: Rows,
    splits: Sequence[tuple[Positions, Positions]],
    run: Run,
    wants_models: bool,
) -> tuple[list[list[SweepFit | Exception]], list[str]]: ...
def fit_perceptron(settings: _perceptron.Settings, rows: Rows, run: Run) -> Model: ...

class Splitter:
    def __init__(
        self,
        folds: int,
        allocation: str,
        seed: int | None,
        repeats: int,
        strata: Sequence[Cells],
        groups: Positions | None,
    ) -> None: ...
    def assign(self, rows: int) -> list[Positions]: ...
    def hold_out(self, rows: int, proportions: list[float]) -> list[Positions]: ...

def error_of(metric: str, truth: Targets, predicted: Targets, scores: Floats | None) -> float: ...
def tune(
    table: Table,
    test: Table | None,
    options: dict[str, Any],
    report: tuple[str | os.PathLike[str], str] | None,
    run: Run,
) -> tuple[Model, dict[str, Any]]: ...
