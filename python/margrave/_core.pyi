import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from margrave._arrays import Floats, Label, Packed, Rows, Targets
from margrave._columns import Cells, Table
from margrave._run import Run

VERSION: str
INSTRUCTION_SET: str
OPTIONS: list[ModelOption]
METRICS: list[str]

Positions: TypeAlias = NDArray[np.uintp]
#: The learner, and a value, a list or None for any of `OPTIONS`.
Options: TypeAlias = dict[str, Any]
SweepFit: TypeAlias = tuple[list[Label], Floats, str, float, Model | None]

def command(arguments: list[str]) -> int: ...
def multiply_add_peak() -> float: ...

class NoSolutionError(ValueError):
    """The problem has no solution. The message says what to change."""

class ModelOption:
    name: str
    words: list[str]
    range: str | None
    takes_list: bool
    is_switch: bool
    has_default: bool
    def accepts(self, value: object) -> bool: ...

class Model:
    learner: str
    status: str
    setting: dict[str, bool | int | float | str | dict[Label, float]]
    features: int
    feature_names: list[str] | None
    text_features: list[str]
    classes: list[Label]
    scale: str
    imputes: bool
    marks_missing: bool
    date_features: list[str]
    feature_weights: list[float] | None
    has_vectors: bool
    has_times: bool
    errors_mode: str
    threshold: tuple[Label, float] | None
    errors: list[int]
    error_names: list[tuple[str, str]]
    target: tuple[str, bool] | None
    arguments: str
    readout: tuple[bool, bool]
    needs_doubles: bool
    def onnx(self, operator_set: int) -> bytes: ...
    def with_readout(self, break_ties: bool, scores_pairs: bool) -> Model: ...
    def aimed(
        self, target: str, positive: Label, rows: Rows, groups: Positions | None, run: Run
    ) -> Model | None: ...
    def __init__(self, bytes: bytes) -> None: ...
    @staticmethod
    def load(path: str | os.PathLike[str]) -> tuple[Model, list[str]]: ...
    def save(
        self, path: str | os.PathLike[str], feature_names: list[str] | None, arguments: str
    ) -> list[str]: ...
    def weights(self) -> tuple[Packed, list[float]]: ...
    def decision_values(self, rows: Packed, run: Run) -> Floats: ...
    def probabilities(self, rows: Packed, run: Run) -> Floats: ...
    def class_scores(self, rows: Packed, run: Run) -> Floats: ...
    def intervals(self, rows: Packed, coverage: float, run: Run) -> Floats: ...
    def sets(self, rows: Packed, coverage: float, run: Run) -> NDArray[np.bool_]: ...
    def novelties(self, rows: Packed, run: Run) -> Floats: ...
    def encode(self, table: Table) -> tuple[Packed, list[str]]: ...
    def vote(self, rows: Packed, run: Run) -> Positions: ...

class SvmParts:
    iterations: list[int]
    second: Model | None
    training_rows: int
    class_weights: list[float]
    support_rows: Positions
    support_counts: list[int]
    support_vectors: Packed
    is_sparse: bool
    gamma: float | None
    sigmoids: list[tuple[float, float]]
    biases: list[float]
    multipliers: Floats | None
    terms: list[tuple[NDArray[np.uint32], Floats]]
    def __init__(self, model: Model) -> None: ...

class FitReport:
    tol: float
    iterations: int
    violation: float
    objective: float
    duality_gap: float | None
    def __init__(self, model: Model) -> None: ...

class PerceptronParts:
    units: int
    steps: int
    training_error: float
    def __init__(self, model: Model) -> None: ...

class Found:
    json: str
    text: str
    page: str | None
    warnings: list[str]
    shortfall: str | None
    interruption: BaseException | None
    classes: list[Label]
    places: Positions
    labels: Floats
    predicted: Floats
    numbers: list[tuple[str, Floats]]
    review: list[Floats]

def fit_svm(options: Options, rows: Rows, run: Run) -> tuple[Model, list[str]]: ...
def sweep_svm(
    candidates: Sequence[Options],
    rows: Rows,
    splits: Sequence[tuple[Positions, Positions]],
    run: Run,
    wants_models: bool,
) -> tuple[list[list[SweepFit | Exception]], list[str]]: ...
def fit_linear(options: Options, rows: Rows, run: Run) -> tuple[Model, list[str]]: ...
def fit_perceptron(
    options: Options, start: list[tuple[list[float], float]] | None, rows: Rows, run: Run
) -> Model: ...

class Splitter:
    def __init__(
        self,
        folds: int,
        allocation: str,
        seed: int | None,
        repeats: int,
        columns: tuple[Sequence[Cells], Sequence[Cells]],
        groups: Positions | None,
    ) -> None: ...
    def assign(self, rows: int) -> list[Positions]: ...
    def hold_out(self, rows: int, proportions: list[float]) -> list[Positions]: ...

def forward_splits(table: Table, folds: int, groups: Positions | None) -> list[Positions]: ...

class Schema: ...

def prepare(
    table: Table, categorical: list[str], imputes: bool, errors: tuple[Any, ...]
) -> tuple[Packed, Schema]: ...
def soft_labels(
    table: Table, crowd: tuple[Any, ...]
) -> tuple[list[Label], Floats, list[int], list[str]]: ...
def validate(
    truth: Targets,
    splits: list[tuple[list[int], list[int]]],
    step: Callable[[int], tuple[Targets, Floats | None]],
    error: str | Callable[[int], float],
    aggregate: str | Callable[[Sequence[float]], float],
) -> tuple[float, list[float]]: ...
def write_page(path: str | os.PathLike[str], page: str) -> None: ...
def tune(
    table: Table,
    test: Table | None,
    arguments: dict[str, Any],
    report: tuple[str | os.PathLike[str], str] | None,
    run: Run,
    say: Callable[[str], None],
) -> tuple[Model, Found]: ...
def pilot_rows(
    basis: tuple[int, int], sizes: list[int], first: int, classes: NDArray[np.intp]
) -> list[int]: ...
def svm_template(
    options: Options,
    pilot: Rows,
    positions: list[int],
    totals: list[float],
    variance: float,
    run: Run,
) -> Model: ...
def linear_template(options: Options, sample: Rows, totals: list[float]) -> Model: ...
def partition_sums(template: Model, rows: Rows, first: int, request: Any, run: Run) -> Floats: ...
def solve_template(
    template: Model, rows: int, unit: float, sums: Callable[[Any], Floats], run: Run
) -> Model: ...
